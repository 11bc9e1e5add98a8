package environment_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	if err := prepare(context.Background(), dir); err != nil {
		log.Print(err)
	}
	// Output:
	// acme/app@v1 is in app
	// it declares docs at https://mcp.example.com
	// hello
}

func prepare(ctx context.Context, workDir string) error {
	// A directory stands in for the git host.
	host := githost.Config{Base: filepath.Join(workDir, "host")}
	if _, err := gittest.Write(filepath.Join(host.Base, "acme/app.git"), gittest.Commit{Tag: "v1", Files: gittest.Files{
		"README": "hello\n", ".mcp.json": `{"mcpServers": {"docs": {"url": "https://mcp.example.com/mcp"}}}`,
	}}); err != nil {
		return err
	}

	cfg := environment.Config{Repos: []string{"acme/app@v1"}, Setup: []string{"cat app/README"}, Output: os.Stdout}
	repos, err := environment.ParseRepos(cfg.Repos, host)
	if err != nil {
		return err
	}
	checkout, err := environment.Cloner{WorkDir: workDir, Host: host}.Clone(ctx, repos[0])
	if err != nil {
		return err
	}
	fmt.Println(checkout.Repo, "is in", filepath.Base(checkout.Dir))
	servers, _ := environment.MCPServers(checkout.Dir)
	fmt.Println("it declares", servers[0].Name, "at", servers[0].Host)

	stop, err := environment.RunSetup(ctx, workDir, cfg, nil)
	defer stop()
	return err
}
