package client_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

func Example() {
	ctx := context.Background()
	dir := must(os.MkdirTemp("", "client"))
	defer os.RemoveAll(dir)
	r := must(registry.Open(ctx, registry.Config{DB: filepath.Join(dir, "registry.db")}))
	defer r.Close()
	server := httptest.NewServer(r.Handler())
	defer server.Close()
	token := must(r.Init(ctx, registry.Names{})).AgentToken

	agent := must(client.New(client.Config{URL: server.URL, Token: token}))
	skill := must(agent.Create(ctx, client.CreateRequest{Name: "refund", Description: "Refund an order", Content: "Ask first."}))
	skill = must(agent.Update(ctx, client.UpdateRequest{SkillID: skill.ID, Description: new("Refund a paid order")}))
	fmt.Println(skill.Content)

	_, err := agent.Get(ctx, "sk_unknown")
	fmt.Println(skills.CodeOf(err))
	// Output:
	// ---
	// name: refund
	// description: Refund a paid order
	// ---
	//
	// Ask first.
	// skill_not_found
}
