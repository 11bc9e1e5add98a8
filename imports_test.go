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
	)
	for _, rule := range []struct {
		pkg, reason string
		banned      []string
	}{
		{"skills", "a harness that only reads skills stays small", []string{git, sqlite, postgres, mcp, http, watcher}},
		{"skills/watch", "it only adds fsnotify", []string{git, sqlite, postgres, mcp, http}},
		{"harness", "it only copies files", []string{git, sqlite, postgres, mcp, http}},
		{"globalskills", "fetching knows nothing of how skills are stored or served", []string{sqlite, postgres, mcp, module + "environment"}},
		{"driver", "the catalog and the server plug in as values", []string{sqlite, postgres, mcp, module + "catalog", module + "registry", module + "mcpserver"}},
		{"mcpserver", "it serves a Manager, wherever the skills came from", []string{git, sqlite, postgres, module + "driver", module + "catalog"}},
		{"catalog", "it knows the registry only by its feed", []string{git, postgres, mcp, module + "registry/internal"}},
		{"registry/client", "an agent links no database to call the registry", []string{git, sqlite, postgres, mcp}},
		{".", "an agent is no registry and no command line", []string{postgres, module + "registry/internal", "github.com/spf13/cobra"}},
		{"cmd/skilldriver", "test code stays out of the binary", []string{module + "internal/gittest", "github.com/go-rod/", "github.com/modelcontextprotocol/"}},
	} {
		deps, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "./"+rule.pkg).Output()
		if err != nil {
			t.Errorf("go list %s: %v", rule.pkg, err)
		}
		for dep := range strings.FieldsSeq(string(deps)) {
			for _, banned := range rule.banned {
				if strings.HasPrefix(dep, banned) {
					t.Errorf("%s links %s, but %s", rule.pkg, dep, rule.reason)
				}
			}
		}
	}
}
