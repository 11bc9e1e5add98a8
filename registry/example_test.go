package registry_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
)

// An agent creates a skill, and can delete it only once its owner has approved.
func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "registry")
	defer os.RemoveAll(dir)
	r, err := registry.Open(ctx, registry.Config{DB: filepath.Join(dir, "registry.db")})
	if err != nil {
		panic(err)
	}
	defer r.Close()
	server := httptest.NewServer(r.Handler())
	defer server.Close()

	setup, _ := r.Init(ctx, registry.Names{})
	agent, _ := client.New(client.Config{URL: server.URL, Token: setup.AgentToken})
	human, _ := client.New(client.Config{URL: server.URL, Token: setup.HumanToken})

	skill, _ := agent.Create(ctx, client.CreateRequest{Name: "Refund", Description: "Refund an order"})
	request := client.DeleteRequest{SkillID: skill.ID, RequestID: "tidy-1"}
	result, _ := agent.Delete(ctx, request)
	fmt.Println(result.Status)

	approval, _ := human.Approve(ctx, result.ApprovalID)
	fmt.Println(approval.Summary)
	result, _ = agent.Delete(ctx, request)
	fmt.Println(result.Status)
	// Output:
	// pending
	// Delete “Refund” (refund, version 1)
	// deleted
}
