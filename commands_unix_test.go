//go:build unix

package skilldriver_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/proc"
)

// otherAgent stands in for an agent: given an MCP server to add, it runs it.
const otherAgent = `#!/bin/sh
[ "$1" = mcp ] || exit 0
while [ $# -gt 0 ] && [ "$1" != -- ]; do shift; done
[ $# -eq 0 ] || { shift; exec "$@" </dev/null; }
`

func buildCommand(t *testing.T) (bin string) {
	bin = t.TempDir()
	build := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "./cmd/skilldriver", "./examples/embed")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, name := range []string{"claude", "codex"} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte(otherAgent), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	return bin
}

func TestManual(t *testing.T) {
	gittest.Need(t, "bash")
	bin := buildCommand(t)
	repo, _ := os.Getwd()
	variables := append(startHosts(t), goVariables(t)...)
	shell := func(t *testing.T, files fstest.MapFS, script string) (string, error) {
		texts := script
		for _, file := range files {
			texts += string(file.Data)
		}
		for _, address := range addresses.FindAllString(texts, -1) {
			if !strings.HasPrefix(address, "://127.0.0.1:") {
				t.Fatalf("%s is not on loopback; add it to the placeholders", address)
			}
		}
		cmd := proc.Command(t.Context(), "bash", "-c", prelude+script)
		cmd.Dir = t.TempDir()
		cmd.Env = append(gittest.Environ(variables...), "HOME="+t.TempDir(), "TMPDIR="+t.TempDir(),
			"PATH="+bin+":"+os.Getenv("PATH"), "REPO="+repo, "SKILLDRIVER_STRICT=true")
		if err := os.CopyFS(cmd.Dir, files); err != nil {
			t.Fatal(err)
		}
		output, err := cmd.CombinedOutput()
		return string(output), err
	}

	for _, p := range manual(t) {
		t.Run(p.path, func(t *testing.T) {
			script, outputs := p.script()
			printed, err := shell(t, p.files(), script)
			if err != nil {
				t.Fatalf("%v running\n%s\n%s", err, script, printed)
			}
			parts := strings.Split(printed, separator)
			for i, want := range outputs {
				if got := parts[2*i+1]; !want.matches(got) {
					t.Errorf("%s printed\n%s\nand not\n%s", want.command, got, want.output)
				}
			}
		})
	}

	t.Run("every flag is documented", func(t *testing.T) {
		help, err := shell(t, nil, "skilldriver serve --help")
		page := read(t, "docs/configuration.md")
		for _, match := range regexp.MustCompile(`(?m)^ {6}(--[a-z-]+)`).FindAllStringSubmatch(help, -1) {
			if !strings.Contains(page, "`"+match[1]) {
				t.Errorf("docs/configuration.md lacks %s", match[1])
			}
		}
		if err != nil || !strings.Contains(help, "--skill") {
			t.Errorf("%v: %s", err, help)
		}
	})

	t.Run("the embedding example serves", func(t *testing.T) {
		output, err := shell(t, nil, `echo 'skill: acme/kit:deploy' >agent.yaml
coproc embed agent.yaml
echo '{"jsonrpc":"2.0","id":1,"method":"tools/call",' \
	'"params":{"name":"get_skill","arguments":{"skill_id":"deploy"}}}' >&"${COPROC[1]}"
head -n 1 <&"${COPROC[0]}"`)
		if err != nil || !strings.Contains(output, "Ships the app.") {
			t.Errorf("%v: %s", err, output)
		}
	})
}
