package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/skilldriver/skilldriver/skills"
)

// The tests speak to the server through the official SDK's client, which shares
// no code with it.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const testToken = "test-token"

// tree maps paths to contents.
type tree map[string]string

func skillText(name, description string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: %s\n---\nSteps of %s.\n", name, description, name)
}

func (files tree) write(t testing.TB, dir string) string {
	t.Helper()
	for name, content := range files {
		name = filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(name), 0o755))
		check(t, os.WriteFile(name, []byte(content), 0o644))
	}
	return dir
}

func scan(t testing.TB, dir string) *skills.Set {
	return skills.Scan(t.Context(), skills.ScanConfig{Dir: dir, Layout: skills.Collection})
}

func (files tree) manager(t testing.TB) *skills.Manager {
	return skills.NewManager(scan(t, files.write(t, t.TempDir())))
}

// manySkills returns n skills that share the content of one.
func manySkills(t testing.TB, n int) []*skills.Skill {
	content := scan(t, tree{"one/SKILL.md": skillText("one", "Lends its content.")}.write(t, t.TempDir())).All()[0].Content
	list := make([]*skills.Skill, n)
	for i := range list {
		name := fmt.Sprintf("skill-%06d", i)
		list[i] = &skills.Skill{
			ID: "dir:" + name, Name: name, Kind: skills.KindKnowledge, Content: content,
			Description: strings.Repeat("Explains one routine task. ", 15) + name,
		}
	}
	return list
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%.2000s", part, text)
		}
	}
}

func lacks(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("found %q in:\n%.2000s", part, text)
		}
	}
}

func asJSON(t testing.TB, value any) string {
	data, err := compactJSON(value)
	check(t, err)
	return string(data)
}

func newServer(t testing.TB, cfg Config) *Server {
	s := New(cfg)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

// overPipes runs serve on a pair of pipes until the test ends.
func overPipes(t testing.TB, serve func(context.Context, io.Reader, io.Writer) error) *sdk.IOTransport {
	serverIn, clientOut := io.Pipe()
	clientIn, serverOut := io.Pipe()
	done := make(chan error, 1)
	go func() { done <- serve(context.WithoutCancel(t.Context()), serverIn, serverOut) }()
	t.Cleanup(func() {
		clientOut.Close()
		clientIn.Close()
		if err := <-done; err != nil && !errors.Is(err, io.ErrClosedPipe) {
			t.Error(err)
		}
	})
	return &sdk.IOTransport{Reader: clientIn, Writer: clientOut}
}

// listen serves HTTP on loopback until stop is called or the test ends.
func listen(t testing.TB, s *Server, cfg HTTPConfig) (url string, stop func()) {
	listener, err := Listen("127.0.0.1:0", cfg)
	check(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan struct{})
	go func() {
		defer close(done)
		if err := s.Serve(ctx, listener, cfg); err != nil {
			t.Error(err)
		}
	}()
	stop = func() { cancel(); <-done }
	t.Cleanup(stop)
	return "http://" + listener.Addr().String(), stop
}

type bearer struct {
	token string
	*http.Transport
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.Transport.RoundTrip(r)
}

func overHTTP(t testing.TB, url, token string) *sdk.StreamableClientTransport {
	pool := &http.Transport{}
	t.Cleanup(pool.CloseIdleConnections)
	return &sdk.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: bearer{token, pool}}, MaxRetries: -1}
}

type peer struct {
	*sdk.ClientSession
	t testing.TB
}

type customParams struct {
	sdk.ParamsBase
	URI    string `json:"uri,omitempty"`
	Cursor string `json:"cursor,omitempty"`
}

type customResult struct {
	sdk.ResultBase
	ResultType string         `json:"resultType"`
	TTL        *int           `json:"ttlMs"`
	CacheScope string         `json:"cacheScope"`
	Skills     []skillEntry   `json:"skills"`
	Skill      skillEntry     `json:"skill"`
	Resources  []sdk.Resource `json:"resources"`
	NextCursor string         `json:"nextCursor"`
}

func connect(t testing.TB, transport sdk.Transport, version string, options *sdk.ClientOptions) peer {
	t.Helper()
	client := sdk.NewClient(&sdk.Implementation{Name: "peer", Version: "1"}, options)
	for _, method := range []string{"skills/list", "skills/get", "resources/directory/read", "skills/other"} {
		check(t, sdk.AddSendingCustomMethod[*customParams, *customResult](client, method))
	}
	session, err := client.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
	check(t, err)
	t.Cleanup(func() { session.Close() })
	if got := session.InitializeResult().ProtocolVersion; version != "" && got != version {
		t.Fatalf("asked for protocol %s, got %s", version, got)
	}
	return peer{session, t}
}

// open serves cfg on stdio to a client of the newest protocol.
func open(t testing.TB, cfg Config) peer {
	return connect(t, overPipes(t, newServer(t, cfg).ServeStdio), "", nil)
}

type dialer func(*Server, *sdk.ClientOptions) peer

// everywhere runs a test on each transport with each protocol version.
func everywhere(t *testing.T, test func(*testing.T, dialer)) {
	for _, version := range []string{"2025-06-18", "2025-11-25", "2026-07-28"} {
		t.Run("stdio "+version, func(t *testing.T) {
			t.Parallel()
			test(t, func(s *Server, options *sdk.ClientOptions) peer {
				return connect(t, overPipes(t, s.ServeStdio), version, options)
			})
		})
		t.Run("http "+version, func(t *testing.T) {
			t.Parallel()
			test(t, func(s *Server, options *sdk.ClientOptions) peer {
				url, _ := listen(t, s, HTTPConfig{Token: testToken})
				return connect(t, overHTTP(t, url, testToken), version, options)
			})
		})
	}
}

func (p peer) call(tool, args string) *sdk.CallToolResult {
	p.t.Helper()
	result, err := p.CallTool(p.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: json.RawMessage(args)})
	check(p.t, err)
	return result
}

func textOf(result *sdk.CallToolResult) string { return result.Content[0].(*sdk.TextContent).Text }

func (p peer) text(tool, args string) string {
	p.t.Helper()
	result := p.call(tool, args)
	if result.IsError || len(textOf(result)) > maxResultSize {
		p.t.Fatalf("%s %.200s gave %d bytes: %.500s", tool, args, len(textOf(result)), textOf(result))
	}
	return textOf(result)
}

func (p peer) fails(tool, args string, code skills.Code) string {
	p.t.Helper()
	result := p.call(tool, args)
	if text := textOf(result); !result.IsError || !strings.HasPrefix(text, string(code)+": ") || len(text) > maxResultSize {
		p.t.Errorf("%s %.200s: want %s, got %.500s", tool, args, code, text)
	}
	return textOf(result)
}

type listed struct {
	listing
	Skills []summary `json:"skills"`
}

func (l listed) ids() string {
	var ids []string
	for _, s := range l.Skills {
		ids = append(ids, s.ID)
	}
	return strings.Join(ids, " ")
}

func (p peer) list(tool, args string) (l listed) {
	p.t.Helper()
	check(p.t, json.Unmarshal([]byte(p.text(tool, args)), &l))
	return l
}

func (p peer) custom(method, uri, cursor string) (*customResult, error) {
	return sdk.CallCustomMethod[*customParams, *customResult](p.t.Context(), p.ClientSession, method, &customParams{URI: uri, Cursor: cursor})
}

func (p peer) getSkillDescription() string {
	tools, err := p.ListTools(p.t.Context(), nil)
	check(p.t, err)
	for _, found := range tools.Tools {
		if found.Name == toolGet {
			return found.Description
		}
	}
	return ""
}

func wantCode(t testing.TB, err error, code int64) {
	t.Helper()
	if wire, ok := errors.AsType[*jsonrpc.Error](err); !ok || wire.Code != code {
		t.Errorf("want the error %d, got %v", code, err)
	}
}

// slowStart is a start-up that ends when the test says so.
type slowStart struct {
	ready chan struct{}
	err   error
}

func newSlowStart() *slowStart              { return &slowStart{ready: make(chan struct{})} }
func (s *slowStart) Ready() <-chan struct{} { return s.ready }
func (s *slowStart) Err() error             { return s.err }
func (s *slowStart) Pending() []string      { return []string{"clone acme/app"} }

func (p peer) missingResourceCode() int64 {
	if p.InitializeResult().ProtocolVersion < "2026-07-28" {
		return -32002
	}
	return -32602
}
