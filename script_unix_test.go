//go:build unix

package skilldriver_test

import (
	"fmt"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/ocitest"
	"github.com/skilldriver/skilldriver/internal/sitetest"
)

// prelude lets a page's commands run one after another, as a reader types them.
// A server goes to the background, on a free port, which later commands use in
// place of the one that the page names. Other agents, docker and gh are not installed,
// and the project's own checks would call this test again, so only their paths are
// checked. Go really runs on a page that has a program, with no module proxy.
const prelude = `
set -euo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
skilldriver() {
	case "$*" in
	*--http* | 'registry serve'*) start_server "$@" ;;
	'registry init'*) command skilldriver "$@" | tee -a tokens ;;
	*) command skilldriver "$@" </dev/null ;;
	esac
}
start_server() {
	: >server.log
	"$(type -P skilldriver)" "$@" --http 127.0.0.1:0 2>server.log &
	until URL=$(grep -Eo -m1 'http://127\.0\.0\.1:[0-9]+' server.log); do
		kill -0 $! || { cat server.log; return 1; }
		sleep 0.05
	done
}
agent_token() { grep -Eo 'sd_ag_\w+' tokens | tail -n 1; }
start_registry() {
	skilldriver registry init --db other.db
	skilldriver registry publish team ./skills --entitle everyone --db other.db
	skilldriver registry serve --db other.db
}
go() {
	if [[ -e main.go ]]; then
		command go telemetry off # or a child of go would outlive the test
		export GOPROXY=off GOTOOLCHAIN=local
		[[ $1 == run ]] || { command go "$@"; return; }
		# The workspace could need go.mod files that only a download would bring.
		command go build -C "$REPO" -o "$PWD/program" "$PWD/main.go" && ./program
		return
	fi
	for word; do [[ $word != ./* ]] || test -e "$REPO/${word%...}"; done
}
source() { test -e "$REPO/$1"; }
.ci/run() { test -x "$REPO/.ci/run"; }
openssl() { echo 0123456789abcdef; }
docker() { :; }
gh() { echo 0123456789abcdef; }
`

// placeholders are what a reader would fill in. The variables name servers on loopback.
var placeholders = strings.NewReplacer(
	"export SKILLDRIVER_REGISTRY_TOKEN=…", "start_registry; export SKILLDRIVER_REGISTRY_TOKEN=$(agent_token)",
	"sd_ag_…", "$(agent_token)",
	"=…", "=a-token",
	"$DOCS_TOKEN", "a-token",
	"$FILES_TOKEN", "a-token",
	"../skilldriver", `"$REPO"`,
	"https://skills.example.com", "$URL",
	"=http://127.0.0.1:8765", "=$URL",
	"https://git.example.com", "$GIT_HOST",
	"https://github.example.com", "$GIT_HOST",
	"https://docs.example.com", "$SITE",
	"https://example.com", "$SITE",
	"https://files.example.com:8443", "$GIT_HOST",
	"oci://registry.example.com", "oci://$OCI_HOST",
)

// addresses finds the URLs and SSH addresses that no placeholder has replaced.
var addresses = regexp.MustCompile(`://[^$\s]\S*|\w@[\w-]+\.[\w.-]+:`)

// startHosts serves all that the manual's commands name, and returns the variables that lead there.
func startHosts(t *testing.T) []string {
	deploy := gittest.Skill("deploy", "Ships the app.")
	kit := gittest.Commit{Files: gittest.Files{"skills/deploy/SKILL.md": deploy}}
	git := gittest.Start(t, gittest.Options{})
	git.Push("acme/kit", kit)
	for repo, files := range map[string]gittest.Files{
		"acme/app":     {".agents/skills/test/SKILL.md": gittest.Skill("test", "Runs the tests.")},
		"acme/mono":    {"services/api/README.md": "An API."},
		"acme/support": {"refund/SKILL.md": gittest.Skill("refund", "Refunds an order.")},
		"acme/market": {
			".claude-plugin/marketplace.json":    `{"plugins": [{"name": "ops", "source": "./plugins/ops"}]}`,
			"plugins/ops/skills/rotate/SKILL.md": gittest.Skill("rotate", "Rotates keys."),
		},
	} {
		git.Push(repo, gittest.Commit{Files: files})
	}

	site := sitetest.Start(t, gittest.Options{})
	site.Publish(sitetest.V2, map[string]gittest.Commit{"deploy": {Files: gittest.Files{"SKILL.md": deploy}}})
	site.Put("/kit.zip", sitetest.Zip(kit))

	var images ocitest.Memory
	images.Put("acme/kit", "v2", ocitest.Image(kit))
	oci := httptest.NewServer(&images)
	t.Cleanup(oci.Close)

	return []string{
		"SKILLDRIVER_GIT_BASE=" + git.URL, "GIT_HOST=" + git.URL,
		"SITE=" + site.URL, "OCI_HOST=" + oci.Listener.Addr().String(),
	}
}

// goVariables let go find its caches from another home directory.
func goVariables(t *testing.T) (variables []string) {
	for _, name := range []string{"GOCACHE", "GOMODCACHE", "GOFLAGS"} {
		value, err := exec.CommandContext(t.Context(), "go", "env", name).Output()
		if err != nil {
			t.Fatal(err)
		}
		variables = append(variables, name+"="+strings.TrimSpace(string(value)))
	}
	return variables
}

// shown is a command of a console block, with the output that the page shows for it.
type shown struct{ command, output string }

// matches compares what the command printed. An ellipsis stands for a word, or on a line of its own for any lines.
func (s shown) matches(printed string) bool {
	wildcards := strings.NewReplacer("\n…\n", `\n(?:.*\n)*`, "…", `\S+`)
	pattern := "^" + wildcards.Replace(regexp.QuoteMeta("\n"+s.output)) + "$"
	return regexp.MustCompile(pattern).MatchString("\n" + printed)
}

// separator stands before and after the output of each shown command.
const separator = "<shown>"

// script joins a page's commands. One in a console block may fail, since its output is checked.
func (p page) script() (script string, outputs []shown) {
	for _, b := range p.blocks("sh", "bash", "console") {
		if b.language != "console" {
			script += b.text
			continue
		}
		for _, part := range strings.Split("\n"+strings.TrimSuffix(b.text, "\n"), "\n$ ")[1:] {
			command, output, _ := strings.Cut(part+"\n", "\n")
			outputs = append(outputs, shown{command, output})
			script += fmt.Sprintf("printf %[1]q\nSKILLDRIVER_STRICT=false %[2]s || true\nprintf %[1]q\n", separator, command)
		}
	}
	return placeholders.Replace(script), outputs
}

// files returns what a page's commands find in their directory.
func (p page) files() fstest.MapFS {
	const pdf = "---\nname: PDF Tools\ndescription: For billing: merges PDFs.\n---\nMerge them.\n"
	files := fstest.MapFS{"skills/pdf/SKILL.md": {Data: []byte(pdf)}}
	for _, b := range p.blocks("yaml", "go") {
		if name := b.fileName(); name != "" {
			files[name] = &fstest.MapFile{Data: []byte(b.text)}
		}
	}
	return files
}
