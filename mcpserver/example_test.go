package mcpserver_test

import (
	"context"
	"fmt"
	"log"
	"maps"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/mcpserver"
	"github.com/skilldriver/skilldriver/skills"
)

// Each caller sees only the skills that Visible gives it.
func Example() {
	ctx := context.Background()
	set := skills.Scan(ctx, skills.ScanConfig{Layout: skills.Collection, FS: fstest.MapFS{
		"deploy/SKILL.md":  {Data: []byte("---\nname: deploy\ndescription: Ships a release.\n---\nBuild, then tag.")},
		"payroll/SKILL.md": {Data: []byte("---\nname: payroll\ndescription: Pays salaries.\n---\nCheck the rates.")},
	}})
	s := mcpserver.New(mcpserver.Config{
		Skills: skills.NewManager(set),
		Visible: func(ctx context.Context, skill *skills.Skill) bool {
			return skill.Name != "payroll" || mcpserver.Caller(ctx) == "finance"
		},
	})
	defer s.Close()

	client := s.Client()
	defer client.Close()
	if err := client.Start(ctx); err != nil {
		log.Print(err)
		return
	}
	if _, err := client.Initialize(ctx, mcp.InitializeRequest{}); err != nil {
		log.Print(err)
		return
	}
	request := mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "get_skill", Arguments: map[string]any{"skill_id": "payroll"}}}
	for _, caller := range []string{"support", "finance"} {
		result, err := client.CallTool(mcpserver.WithCaller(ctx, caller), request)
		if err != nil {
			log.Print(err)
			return
		}
		firstLine, _, _ := strings.Cut(mcp.GetTextFromContent(result.Content[0]), "\n")
		fmt.Println(firstLine)
	}
	// Output:
	// skill_not_found: there is no skill "payroll"
	// Skill: payroll (id: dir:payroll)
}

func ExampleAddTools() {
	harness := server.NewMCPServer("my-harness", "1.0.0")
	tools := mcpserver.AddTools(harness, mcpserver.Config{Skills: skills.NewManager()})
	defer tools.Close()
	fmt.Println(slices.Sorted(maps.Keys(harness.ListTools())))
	// Output: [get_skill list_skills read_skill_file resolve_flow_template search_skills]
}
