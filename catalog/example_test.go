package catalog_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/skills"
)

func Example() {
	ctx := context.Background()
	registry := feedtest.NewServer(100)
	defer registry.Close()
	registry.Put("team", feedtest.Skill("refund", "Ask for the order number first."))
	dir, err := os.MkdirTemp("", "catalog-")
	check(err)
	defer os.RemoveAll(dir)

	client, err := catalog.NewHTTPClient(catalog.HTTPConfig{URL: registry.URL, Token: "the agent's token"})
	check(err)
	subscribed, err := catalog.Open(ctx, catalog.Config{
		Path:          filepath.Join(dir, client.Account().FileName()),
		Client:        client,
		Subscriptions: []string{"team"},
	})
	check(err)
	defer subscribed.Close()
	check(subscribed.Tick(ctx))

	manager := skills.NewManager(subscribed)
	found, _ := manager.View(ctx, skills.Filter{}).Search(ctx, "order number", 10)
	fmt.Println(found[0].ID, "from", found[0].Subscription)

	check(subscribed.Revoke(ctx, "team"))
	fmt.Println(manager.View(ctx, skills.Filter{}).Len(), "skills after the revocation")
	// Output:
	// catalog:refund from team
	// 0 skills after the revocation
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
