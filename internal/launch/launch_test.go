//go:build unix

package launch

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// The tests in cmd/skilldriver/internal/clients show that the agents take what is planned here.

func plan(t *testing.T, request Request) *Plan {
	t.Helper()
	request.TempDir = t.TempDir()
	p, err := New(request)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = p.Close() })
	return p
}

func TestWhereTheFlagsGo(t *testing.T) {
	t.Setenv("CODEX_HOME", t.TempDir())
	for _, test := range []struct{ harness, line, want string }{
		{"claude", "/bin/claude -p go", "/bin/claude --append-system-prompt=NOTE -p go"},
		{"claude", "npx @anthropic-ai/claude-code@2", "npx @anthropic-ai/claude-code@2 --append-system-prompt=NOTE"},
		{"claude", "claude --append-system-prompt mine go", "claude --append-system-prompt=mine\n\nNOTE go"},
		{"claude", "cat claude.md", "cat claude.md"},
		{"codex", "codex exec go", `codex -c developer_instructions="NOTE" exec --skip-git-repo-check go`},
		{"codex", "codex go", `codex -c developer_instructions="NOTE" go`},
	} {
		got, _, _ := plan(t, Request{Harness: test.harness, Note: "NOTE"}).Command(strings.Fields(test.line))
		if line := strings.Join(got, " "); line != test.want {
			t.Errorf("%q became %q", test.line, line)
		}
	}
}

func TestNoServerTakesAnothersName(t *testing.T) {
	p := &Plan{Request: Request{Servers: []Server{
		{Name: "own"}, {Name: "own", Repo: "app"}, {Name: "a.b", Repo: "app"}, {Name: "a.b", Repo: "lib"},
		{Name: "a b", Repo: "lib"},
	}}}
	got := slices.Sorted(maps.Keys(p.serversByName(false)))
	if want := []string{"a-b", "app-own", "lib-a-b", "lib-a-b-2", "own"}; !slices.Equal(got, want) {
		t.Errorf("the names are %q", got)
	}
}

func TestTheRelayNeedsItsToken(t *testing.T) {
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusAccepted)
	}))
	defer remote.Close()
	relayed, err := plan(t, Request{Harness: "codex"}).relay(Server{URL: remote.URL + "/key"})
	if err != nil {
		t.Fatal(err)
	}
	for want, headers := range map[int]map[string]string{http.StatusAccepted: relayed.Headers, http.StatusNotFound: nil} {
		request, _ := http.NewRequest(http.MethodPost, relayed.URL, nil)
		for name, value := range headers {
			request.Header.Set(name, value)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != want {
			t.Errorf("the status is %d, want %d", response.StatusCode, want)
		}
	}
}

func TestWhatGeminiSavesIsNotLost(t *testing.T) {
	home := t.TempDir()
	t.Setenv("GEMINI_CLI_HOME", home)
	settings := gittest.WriteFile(t, home, ".gemini/settings.json", "{}")
	login := gittest.WriteFile(t, home, ".gemini/login.json", "old")
	p := plan(t, Request{Harness: "gemini", Note: "NOTE"})
	gittest.WriteFile(t, p.TempDir, "home/.gemini/login.json", "new")
	gittest.WriteFile(t, p.TempDir, "home/.gemini/settings.json", "changed")

	err := p.Close()
	if err == nil {
		t.Fatal("nothing says where the changed settings are")
	}
	_, kept, _ := strings.Cut(err.Error(), "kept in ")
	for file, want := range map[string]string{login: "new", settings: "{}", kept + "/settings.json": "changed"} {
		if got, _ := os.ReadFile(file); string(got) != want {
			t.Errorf("%s holds %q", file, got)
		}
	}
}
