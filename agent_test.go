package skilldriver_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	mcpclient "github.com/mark3labs/mcp-go/client"
	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"go.uber.org/goleak"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// isolated gives cfg a working directory, a home and a cache of the test's own.
func isolated(t *testing.T, cfg skilldriver.Config) skilldriver.Config {
	cfg.WorkDir, cfg.Home, cfg.CacheDir, cfg.GitEnv = t.TempDir(), t.TempDir(), t.TempDir(), gittest.Environ()
	return cfg
}

func start(t *testing.T, cfg skilldriver.Config) *skilldriver.Agent {
	t.Helper()
	agent := must(skilldriver.Start(t.Context(), isolated(t, cfg)))(t)
	t.Cleanup(func() {
		if err := agent.Close(); err != nil {
			t.Error(err)
		}
	})
	return agent
}

func wantSkills(t *testing.T, agent *skilldriver.Agent, want ...string) {
	t.Helper()
	var got []string
	view := agent.View(t.Context())
	for skill := range view.All() {
		got = append(got, skill.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the skills %q, want %q; the problems are %v", got, want, view.Problems())
	}
}

func connect(t *testing.T, session *mcpclient.Client) *mcpclient.Client {
	t.Helper()
	t.Cleanup(func() { session.Close() })
	if err := session.Start(t.Context()); err != nil {
		t.Fatal(err)
	}
	must(session.Initialize(t.Context(), mcp.InitializeRequest{}))(t)
	return session
}

func listOverMCP(t *testing.T, session *mcpclient.Client) string {
	t.Helper()
	request := mcp.CallToolRequest{Params: mcp.CallToolParams{Name: "list_skills"}}
	return mcp.GetTextFromContent(must(session.CallTool(t.Context(), request))(t).Content[0])
}

func hasWriteTools(t *testing.T, session *mcpclient.Client) bool {
	t.Helper()
	tools := must(session.ListTools(t.Context(), mcp.ListToolsRequest{}))(t).Tools
	return slices.ContainsFunc(tools, func(tool mcp.Tool) bool { return tool.Name == "create_skill" })
}

// newRegistry has the subscriptions "billing" and "ops", and knows the token as an agent's.
func newRegistry(t *testing.T, token string) *feedtest.Server {
	registry := feedtest.NewServer(100)
	t.Cleanup(registry.Close)
	registry.SetAgent(token, "ag_ant", "own")
	registry.Put("billing", feedtest.Skill("refund", "Ask first."))
	registry.Put("ops", feedtest.Skill("rotate", "Rotate the keys."))
	return registry
}

func TestNothingShowsAToken(t *testing.T) {
	cfg := must(skilldriver.LoadConfigEnv(func(name string) string {
		if strings.HasSuffix(name, "_TOKEN") || strings.HasSuffix(name, "_SECRET") {
			return "hunter2"
		}
		return ""
	}))(t)
	for _, token := range []skilldriver.Secret{
		cfg.GitToken, cfg.GitHubToken, cfg.RegistryToken, cfg.HTTPToken, cfg.WebhookSecret,
	} {
		if token.Reveal() != "hunter2" {
			t.Fatalf("a token is %q", token.Reveal())
		}
	}
	var shown strings.Builder
	inPrivateField := struct{ cfg skilldriver.Config }{cfg}
	for _, value := range []any{cfg, &cfg, cfg.GitToken, inPrivateField} {
		for _, verb := range []string{"%v", "%+v", "%#v", "%s", "%q", "%d"} {
			fmt.Fprintf(&shown, verb, value)
		}
		shown.Write(must(json.Marshal(value))(t))
		slog.New(slog.NewTextHandler(&shown, nil)).Info("text", "value", value)
		slog.New(slog.NewJSONHandler(&shown, nil)).Info("json", "value", value)
	}
	if strings.Contains(shown.String(), "hunter2") {
		t.Errorf("a token is in:\n%s", &shown)
	}
}

func TestVariablesAreReadOnlyOnRequest(t *testing.T) {
	t.Setenv("SKILLDRIVER_EXCLUDE", "deploy")
	t.Setenv("SKILLDRIVER_CONFIG", "absent.yaml")
	wantSkills(t, start(t, must(skilldriver.LoadConfig("testdata/agent.yaml"))(t)), "deploy")
}

func TestVisibleBindsEveryInterface(t *testing.T) {
	agent := start(t, skilldriver.Config{
		Dirs:         []string{"testdata/skills"},
		Skills:       []string{"deploy", "payroll"},
		Authenticate: func(r *http.Request) (string, error) { return r.Header.Get("User"), nil },
		Visible: func(ctx context.Context, skill *skilldriver.Skill) bool {
			return skill.Name != "payroll" || skilldriver.Caller(ctx) == "accounts"
		},
	})
	web := httptest.NewServer(must(agent.Handler())(t))
	t.Cleanup(web.Close)
	overHTTP := func(user string) string {
		headers := transport.WithHTTPHeaders(map[string]string{"User": user})
		return listOverMCP(t, connect(t, must(mcpclient.NewStreamableHttpClient(web.URL, headers))(t)))
	}
	if text := overHTTP("accounts"); !strings.Contains(text, "payroll") {
		t.Errorf("the caller who may have it got %s", text)
	}

	own := server.NewMCPServer("harness", "1")
	agent.AddTools(own)
	handover := must(agent.HandOver(t.Context(), "claude"))(t)
	defer handover.Close()
	for way, text := range map[string]string{
		"Handler":   overHTTP("sales"),
		"MCP":       listOverMCP(t, connect(t, agent.MCP().Client())),
		"AddTools":  listOverMCP(t, connect(t, must(mcpclient.NewInProcessClient(own))(t))),
		"Report":    string(must(json.Marshal(agent.Report(t.Context()).Skills))(t)),
		"SkillsDir": fmt.Sprint(must(os.ReadDir(must(agent.SkillsDir(t.Context()))(t)))(t)),
		"HandOver":  fmt.Sprint(must(os.ReadDir(filepath.Join(handover.Dir, ".claude", "skills")))(t)),
	} {
		if !strings.Contains(text, "deploy") {
			t.Errorf("%s lacks the visible skill: %s", way, text)
		}
		if strings.Contains(text, "payroll") {
			t.Errorf("%s has the hidden skill: %s", way, text)
		}
	}
	wantSkills(t, agent, "deploy")
}

func TestStrictFailsTheStartAndTheServer(t *testing.T) {
	report := filepath.Join(t.TempDir(), "report.json")
	cfg := isolated(t, skilldriver.Config{Skills: []string{"absent"}, Strict: true, Report: report})
	if _, err := skilldriver.Start(t.Context(), cfg); !errors.Is(err, skilldriver.ErrStrict) {
		t.Errorf("Start: %v", err)
	}
	if text := read(t, report); !strings.Contains(text, "skill_not_found") {
		t.Errorf("the report is %s", text)
	}

	agent := must(skilldriver.Begin(t.Context(), cfg))(t)
	defer agent.Close()
	in, client := io.Pipe()
	defer client.Close()
	if err := agent.ServeStdio(t.Context(), in, io.Discard); !errors.Is(err, skilldriver.ErrStrict) {
		t.Errorf("ServeStdio: %v", err)
	}
}

func TestCloseEndsAServerAndItsStart(t *testing.T) {
	host := gittest.Start(t, gittest.Options{})
	asked := make(chan struct{}, 10)
	host.SetFault(func(_ http.ResponseWriter, r *http.Request, _ http.Handler) {
		asked <- struct{}{}
		_, _ = io.Copy(io.Discard, r.Body) // only then is a closed connection noticed
		<-r.Context().Done()
	})
	agent := must(skilldriver.Begin(t.Context(), isolated(t, skilldriver.Config{
		GitBase: host.URL, Skills: []string{"acme/kit:deploy"}, HTTP: "127.0.0.1:0", NoAuth: true,
	})))(t)
	served := make(chan error)
	go func() { served <- agent.Serve(t.Context(), nil, nil) }()
	<-asked
	if err := errors.Join(agent.Close(), agent.Close(), <-served); err != nil {
		t.Error(err)
	}
	must(net.Listen("tcp", agent.Addr().String()))(t).Close()
}

// TestMain checks that these leave no catalog or webhook behind.
func TestBadSettingsFailAtOnce(t *testing.T) {
	url, secret := newRegistry(t, "token").URL, skilldriver.NewSecret("c2VjcmV0")
	for want, cfg := range map[string]skilldriver.Config{
		"is not a pattern":   {Exclude: []string{"["}},
		"need --registry":    {Subscriptions: []string{"ops"}},
		"the shared secret":  {Registry: url, Webhook: "127.0.0.1:0"},
		"needs a bearer":     {Registry: url, Webhook: "127.0.0.1:0", WebhookSecret: secret, HTTP: "127.0.0.1:0"},
		"only on a loopback": {HTTP: "0.0.0.0:0", NoAuth: true},
	} {
		_, err := skilldriver.Begin(t.Context(), isolated(t, cfg))
		if _, ok := errors.AsType[skilldriver.ConfigError](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a ConfigError with %q", err, want)
		}
	}
}

func TestTheRegistryIsAskedWhoAmIOnce(t *testing.T) {
	token := "sd_ag_ant_first"
	registry := newRegistry(t, token)
	agent := start(t, skilldriver.Config{Registry: registry.URL, RegistryToken: skilldriver.NewSecret(token)})
	if !hasWriteTools(t, connect(t, agent.MCP().Client())) {
		t.Error("an agent's token got no write tools")
	}
	requests := registry.TakeRequests()
	if count := strings.Count(strings.Join(requests, " "), "whoami"); count != 1 {
		t.Errorf("whoami was asked %d times: %q", count, requests)
	}
}

func TestTheEmbeddingExampleIsShort(t *testing.T) {
	program := read(t, "examples/embed/main.go")
	if lines := strings.Count(program, "\n"); lines > 30 {
		t.Errorf("it has %d lines", lines)
	}
	if imports := strings.Count(program, `"github.com/`); imports != 1 {
		t.Errorf("it imports %d packages from outside the standard library", imports)
	}
}
