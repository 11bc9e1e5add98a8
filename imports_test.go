package skilldriver_test

import (
	"os/exec"
	"strings"
	"testing"
)

const module = "github.com/skilldriver/skilldriver/"

// What a package may not link, directly or not, and why.
func TestImportBoundaries(t *testing.T) {
	const (
		git      = "github.com/go-git/"
		sqlite   = "modernc.org/"
		postgres = "github.com/jackc/"
		mcp      = "github.com/mark3labs/"
		http     = "net/http"
		watcher  = "github.com/fsnotify/"
		cobra    = "github.com/spf13/cobra"
		server   = module + "registry/internal"
	)
	for _, rule := range []struct {
		pkg, reason string
		banned      []string
	}{
		{"skills", "a harness that only reads skills stays small", []string{git, sqlite, postgres, mcp, http, watcher}},
		{"skills/watch", "it only adds fsnotify", []string{git, sqlite, postgres, mcp, http}},
		{"harness", "it only copies files", []string{git, sqlite, postgres, mcp, http}},
		{"globalskills", "fetching knows nothing of how skills are stored or served",
			[]string{sqlite, postgres, mcp, module + "environment"}},
		{"driver", "the catalog and the server plug in as values",
			[]string{sqlite, postgres, mcp, module + "catalog", module + "registry", module + "mcpserver"}},
		{"mcpserver", "it serves a Manager, wherever the skills came from",
			[]string{git, sqlite, postgres, module + "driver", module + "catalog"}},
		{"catalog", "it knows the registry only through its client", []string{git, postgres, mcp, server}},
		{"registry/client", "an agent links no database to call the registry", []string{git, sqlite, postgres, mcp}},
		{".", "an agent is no registry and no command line", []string{postgres, server, cobra}},
		{"cmd/skilldriver", "test code stays out of the binary",
			[]string{module + "internal/gittest", "github.com/go-rod/", "github.com/modelcontextprotocol/"}},
		{"cmd/skilldriver", "every start would pay for its initialisation", []string{"github.com/prometheus/"}},
		{"cmd/skilldriver", "hosts are reached through one wire client", []string{git + "go-git/v5/plumbing/transport"}},
	} {
		for _, dep := range dependencies(t, "./"+rule.pkg) {
			for _, banned := range rule.banned {
				if strings.HasPrefix(dep, banned) {
					t.Errorf("%s links %s, but %s", rule.pkg, dep, rule.reason)
				}
			}
		}
	}
}

func TestInternalPackagesImportNothingAboveThem(t *testing.T) {
	for _, dep := range dependencies(t, "./internal/...") {
		isOurs := strings.HasPrefix(dep+"/", module)
		if isOurs && !strings.HasPrefix(dep, module+"internal/") {
			t.Errorf("a package under internal/ links %s", dep)
		}
	}
}

func dependencies(t *testing.T, pattern string) []string {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", pattern).Output()
	if err != nil {
		t.Fatalf("go list %s: %v", pattern, err)
	}
	return strings.Fields(string(output))
}
