package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/skills"
)

type headers map[string]string

// post sends a body with the right token, unless extra says otherwise.
func post(t *testing.T, url, body string, extra headers) (status int, header http.Header, text string) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+"/mcp", strings.NewReader(body))
	check(t, err)
	r.Header.Set("Content-Type", "application/json")
	r.Header.Set("Authorization", "Bearer "+testToken)
	for name, value := range extra {
		r.Header.Set(name, value)
	}
	r.Host, r.Close = extra["Host"], true
	response, err := http.DefaultClient.Do(r)
	check(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	check(t, err)
	return response.StatusCode, response.Header, string(data)
}

func TestHTTPGuards(t *testing.T) {
	t.Parallel()
	s := newServer(t, Config{Skills: basicSkills().manager(t)})
	url, _ := listen(t, s, HTTPConfig{Token: testToken + "\n", AllowedHosts: []string{"skills.example"}})
	const list = `{"jsonrpc":"2.0","id":1,"method":"skills/list","params":{` + modernMeta + `}}`
	for _, c := range []struct {
		name, value string
		want        int
	}{
		{"Authorization", "bearer " + testToken, http.StatusOK},
		{"Authorization", "", http.StatusUnauthorized},
		{"Authorization", "Bearer other", http.StatusUnauthorized},
		{"Authorization", "Basic " + testToken, http.StatusUnauthorized},
		{"Host", "skills.example", http.StatusOK},
		{"Host", "other.example", http.StatusForbidden},
		{"Origin", url, http.StatusOK},
		{"Origin", "https://other.example", http.StatusForbidden},
		{"Origin", "null", http.StatusForbidden},
		{"Mcp-Method", "tools/list", http.StatusBadRequest},
	} {
		extra := headers{"Mcp-Protocol-Version": "2026-07-28", "Mcp-Method": "skills/list"}
		extra[c.name] = c.value
		if status, _, text := post(t, url, list, extra); status != c.want || strings.Contains(text, "deploy") != (status == http.StatusOK) {
			t.Errorf("%s %q: %d %s", c.name, c.value, status, text)
		}
	}
	if status, _, _ := post(t, url, `{"jsonrpc":"2.0","id":1,"method":"skills/list"}`, headers{"Mcp-Session-Id": "unknown"}); status != http.StatusNotFound {
		t.Errorf("an unknown session got %d", status)
	}
	if status, _, _ := post(t, url, strings.Repeat(" ", maxMessageSize+1), nil); status != http.StatusRequestEntityTooLarge {
		t.Errorf("a body past the limit got %d", status)
	}
}

func TestUnsafeHTTPConfigsAreRefused(t *testing.T) {
	t.Parallel()
	s := newServer(t, Config{Skills: skills.NewManager()})
	for _, cfg := range []HTTPConfig{{}, {Token: " "}, {Token: testToken, NoAuth: true}} {
		if _, err := s.Handler(cfg); err == nil {
			t.Errorf("%+v was accepted", cfg)
		}
	}
	// The addresses are only judged, never opened.
	public := &net.TCPAddr{IP: net.ParseIP("192.0.2.1")}
	for _, addr := range []*net.TCPAddr{{}, {IP: net.IPv4zero}, public} {
		contains(t, fmt.Sprint(HTTPConfig{NoAuth: true}.checkAt(addr)), "loopback")
	}
	handler, err := s.Handler(HTTPConfig{NoAuth: true})
	check(t, err)
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, httptest.NewRequestWithContext(context.WithValue(t.Context(), http.LocalAddrContextKey, public), http.MethodPost, "/", nil))
	if w.Code != http.StatusUnauthorized {
		t.Errorf("a handler without authentication answered %d off loopback", w.Code)
	}
}

func TestExtensionAnswerKeepsWaitingNotifications(t *testing.T) {
	t.Parallel()
	manager := skills.NewManager()
	url, _ := listen(t, newServer(t, Config{Skills: manager}), HTTPConfig{Token: testToken})
	_, header, _ := post(t, url, initializeLine, nil)
	session := headers{"Mcp-Session-Id": header.Get("Mcp-Session-Id")}
	post(t, url, `{"jsonrpc":"2.0","method":"notifications/initialized"}`, session)
	manager.SetSources(scan(t, basicSkills().write(t, t.TempDir())))
	_, _, text := post(t, url, `{"jsonrpc":"2.0","id":1,"method":"skills\/list"}`, session)
	contains(t, text, "notifications/tools/list_changed", "\ndata: {\"jsonrpc\":\"2.0\",\"id\":1,\"result\"", "skill://deploy", "}\n\n")
}

func TestHealth(t *testing.T) {
	t.Parallel()
	start := newSlowStart()
	s := newServer(t, Config{Skills: skills.NewManager(), Startup: start})
	for _, step := range []struct {
		change func()
		want   string
	}{
		{func() {}, `503 {"status":"starting"}`},
		{func() { close(start.ready) }, `200 {"status":"ready"}`},
		{func() { start.err = errors.New("no") }, `503 {"status":"failed"}`},
		{func() { s.Close() }, `503 {"status":"stopping"}`},
	} {
		step.change()
		w := httptest.NewRecorder()
		s.Health(w, nil)
		contains(t, fmt.Sprint(w.Code, " ", w.Body), step.want)
	}
}

func TestStopFinishesRequests(t *testing.T) {
	t.Parallel()
	for _, version := range []string{"2025-11-25", "2026-07-28"} {
		running, release := make(chan struct{}), make(chan struct{})
		s := newServer(t, Config{Skills: basicSkills().manager(t), OnEvent: func(context.Context, Event) { close(running); <-release }})
		url, stop := listen(t, s, HTTPConfig{Token: testToken})
		_, header, _ := post(t, url, initializeLine, nil)
		// This client holds a stream open, which must not hold up the stop.
		connect(t, overHTTP(t, url, testToken), version, &sdk.ClientOptions{ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) {}})
		go stopWhen(running, stop, url, release)
		_, _, text := post(t, url, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get_skill","arguments":{"skill_id":"deploy"}}}`,
			headers{"Mcp-Session-Id": header.Get("Mcp-Session-Id")})
		contains(t, text, "Steps of deploy.")
		stop()
	}
}

// stopWhen stops the server during a request, and releases that request once
// the server has closed a connection that was idle.
func stopWhen(running <-chan struct{}, stop func(), url string, release chan<- struct{}) {
	defer close(release)
	<-running
	idle, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err != nil {
		return
	}
	defer idle.Close()
	fmt.Fprint(idle, "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n")
	_, _ = idle.Read(make([]byte, 1))
	go stop()
	_, _ = io.Copy(io.Discard, idle)
}

// crowd has clients load and list skills while some of them reload the skills.
func crowd(t testing.TB, clients, rounds int) {
	dir := basicSkills().write(t, t.TempDir())
	sets := []*skills.Set{scan(t, dir), scan(t, tree{"extra/SKILL.md": skillText("extra", "Comes and goes.")}.write(t, dir))}
	manager := skills.NewManager(sets[0])
	url, _ := listen(t, newServer(t, Config{Skills: manager}), HTTPConfig{Token: testToken})
	var group errgroup.Group
	start := make(chan struct{})
	for i := range clients {
		p := connect(t, overHTTP(t, url, testToken), []string{"2025-11-25", "2026-07-28"}[i%2], nil)
		group.Go(func() error {
			<-start
			for round := range rounds {
				if i%20 == 0 {
					manager.SetSources(sets[(i/20+round)%2])
				}
				result, err := p.CallTool(t.Context(), &sdk.CallToolParams{Name: toolGet, Arguments: getArgs{SkillID: "deploy"}})
				if err != nil || !strings.Contains(textOf(result), "Steps of deploy.") {
					return fmt.Errorf("get_skill: %+v, %w", result, err)
				}
				if list, err := p.custom("skills/list", "", ""); err != nil || len(list.Skills) < 2 {
					return fmt.Errorf("skills/list: %+v, %w", list, err)
				}
			}
			return nil
		})
	}
	close(start)
	check(t, group.Wait())
}

func TestTwoHundredClientsDuringReloads(t *testing.T) { crowd(t, 200, 2) }
