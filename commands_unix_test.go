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

// prelude lets a page's commands run one after another, as a reader types them.
// A server goes to the background, on a free port, which later commands use in
// place of the one that the page names. Other agents are not installed, and the
// project's own checks would call this test again, so only their paths are checked.
const prelude = `
set -euo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
skilldriver() {
	if [[ "$*" != *--http* && "$*" != 'registry serve'* ]]; then
		command skilldriver "$@" </dev/null | tee -a output
		return
	fi
	: >server.log
	"$(type -P skilldriver)" "$@" --http 127.0.0.1:0 2>server.log &
	until URL=$(grep -Eo -m1 'http://127\.0\.0\.1:[0-9]+' server.log); do
		kill -0 $! || { cat server.log; return 1; }
		sleep 0.05
	done
}
agent_token() { grep -Eo 'sd_ag_\w+' output | tail -n 1; }
start_registry() {
	skilldriver registry init --db other.db
	skilldriver registry publish team ./skills --entitle everyone --db other.db
	skilldriver registry serve --db other.db
}
go() { for word; do [[ $word != ./* ]] || test -e "$REPO/${word%...}"; done; }
source() { test -e "$REPO/$1"; }
.ci/run() { test -x "$REPO/.ci/run"; }
openssl() { echo 0123456789abcdef; }
`

// placeholders are what a reader would fill in.
var placeholders = strings.NewReplacer(
	"export SKILLDRIVER_REGISTRY_TOKEN=…", "start_registry; export SKILLDRIVER_REGISTRY_TOKEN=$(agent_token)",
	"sd_ag_…", "$(agent_token)",
	"https://skills.example.com", "$URL",
	"=http://127.0.0.1:8765", "=$URL",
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
	host := gittest.Start(t, gittest.Options{})
	host.Push("acme/kit", gittest.Commit{Files: gittest.Files{
		"skills/deploy/SKILL.md": gittest.Skill("deploy", "Ships the app."),
	}})
	host.Push("acme/app", gittest.Commit{Files: gittest.Files{"README.md": "An app."}})
	shell := func(t *testing.T, files fstest.MapFS, script string) (string, error) {
		cmd := proc.Command(t.Context(), "bash", "-c", prelude+script)
		cmd.Dir = t.TempDir()
		cmd.Env = gittest.Environ("HOME="+t.TempDir(), "XDG_CACHE_HOME="+t.TempDir(), "PATH="+bin+":"+os.Getenv("PATH"),
			"REPO="+repo, "SKILLDRIVER_GIT_BASE="+host.URL, "SKILLDRIVER_STRICT=true")
		if err := os.CopyFS(cmd.Dir, files); err != nil {
			t.Fatal(err)
		}
		output, err := cmd.CombinedOutput()
		return string(output), err
	}

	for _, p := range manual(t) {
		t.Run(p.path, func(t *testing.T) {
			const pdf = "---\nname: PDF Tools\ndescription: For billing: merges PDFs.\n---\nMerge them.\n"
			files := fstest.MapFS{"skills/pdf/SKILL.md": {Data: []byte(pdf)}}
			script := ""
			for _, b := range p.blocks("sh", "yaml") {
				if name := b.fileName(); name != "" {
					files[name] = &fstest.MapFile{Data: []byte(b.text)}
				} else if b.language == "sh" {
					script += placeholders.Replace(b.text)
				}
			}
			if output, err := shell(t, files, script); err != nil {
				t.Errorf("%v running\n%s\n%s", err, script, output)
			}
			for _, b := range p.blocks("console") {
				command, want, _ := strings.Cut(strings.TrimPrefix(b.text, "$ "), "\n")
				if got, _ := shell(t, files, command); got != want {
					t.Errorf("%s printed\n%s\nand not\n%s", command, got, want)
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
