package mcpserver

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/skilldriver/skilldriver/skills"
)

// A wire is a stdio connection inside a synctest bubble, for what no client library sends.
type wire struct {
	t        *testing.T
	requests io.Writer
	lines    chan string
}

func dialWire(t *testing.T, cfg Config) *wire {
	pipes := overPipes(t, newServer(t, cfg).ServeStdio)
	w := &wire{t, pipes.Writer, make(chan string, 100)}
	go func() {
		for lines := bufio.NewScanner(pipes.Reader); lines.Scan(); {
			w.lines <- lines.Text()
		}
	}()
	return w
}

// send returns all that the server writes before it comes to rest.
func (w *wire) send(line string) (answers string) {
	_, err := io.WriteString(w.requests, line+"\n")
	check(w.t, err)
	synctest.Wait()
	for range len(w.lines) {
		answers += <-w.lines + "\n"
	}
	return answers
}

func message(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s%s}}`, id, method, modernMeta, params)
}

func cancellation(id int) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id)
}

func TestACancelledRequestGetsNoAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := newSlowStart()
		w := dialWire(t, Config{Skills: skills.NewManager(), Startup: start})
		answers := w.send(message(1, "tools/call", `,"name":"list_skills"`)) + w.send(message(2, "skills/list", ""))
		answers += w.send(message(3, "tools/call", `,"name":"list_skills"`))
		answers += w.send(cancellation(1)) + w.send(cancellation(2)) + w.send(cancellation(99))
		close(start.ready)
		answers += w.send("")
		lacks(t, answers, `"id":1`, `"id":2`)
		contains(t, answers, `"id":3`)
	})
}

func TestACancelledRequestOfAnHTTPSessionGetsNoAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler, err := newServer(t, Config{Skills: skills.NewManager(), Startup: newSlowStart()}).
			Handler(HTTPConfig{NoAuth: true})
		check(t, err)
		session := ""
		post := func(body string) *httptest.ResponseRecorder {
			r := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(body))
			r.Header = http.Header{"Content-Type": {"application/json"}, "Mcp-Session-Id": {session}}
			response := httptest.NewRecorder()
			handler.ServeHTTP(response, r)
			return response
		}
		session = post(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25"}}`).
			Header().Get("Mcp-Session-Id")
		answer := make(chan *httptest.ResponseRecorder)
		go func() {
			answer <- post(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_skills"}}`)
		}()
		synctest.Wait()
		post(cancellation(1))
		if got := <-answer; got.Body.Len() > 0 || got.Header().Get("Content-Type") != "text/event-stream" {
			t.Errorf("got %v and %s", got.Header(), got.Body)
		}
		contains(t, post(`{"jsonrpc":"2.0","id":1,"method":"ping"}`).Body.String(), `"result"`)
	})
}

func TestEachListenGetsItsOwnNotifications(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		manager := skills.NewManager()
		w := dialWire(t, Config{Skills: manager})
		changes := func() (tagged string) {
			manager.SetSources()
			for line := range strings.Lines(w.send("")) {
				_, id, _ := strings.Cut(line, `subscriptionId":`)
				tagged += strings.Split(line, "/")[1] + ":" + id[:min(len(id), 1)] + " "
			}
			return tagged
		}
		contains(t, w.send(message(1, "subscriptions/listen", `,"notifications":{"toolsListChanged":true}`)), "acknowledged")
		contains(t, w.send(message(2, "subscriptions/listen", `,"notifications":{"promptsListChanged":true}`)), "acknowledged")
		if got := changes(); got != "tools:1 prompts:2 " && got != "prompts:2 tools:1 " {
			t.Errorf("with both: %s", got)
		}
		if got := w.send(cancellation(2)) + changes(); got != "tools:1 " {
			t.Errorf("after the second was cancelled: %s", got)
		}
	})
}

func TestAnUnknownProtocolVersionIsRefused(t *testing.T) {
	for _, version := range []string{"1900-01-01", "2999-01-01"} {
		synctest.Test(t, func(t *testing.T) {
			cfg := Config{Skills: skills.NewManager()}
			request := strings.Replace(message(1, "tools/list", ""), "2026-07-28", version, 1)
			refusal := []string{`"code":-32022`, `"requested":"` + version, `"supported":["2026-07-28"`}
			contains(t, dialWire(t, cfg).send(request), refusal...)

			handler, err := newServer(t, cfg).Handler(HTTPConfig{NoAuth: true})
			check(t, err)
			r, response := httptest.NewRequest(http.MethodPost, "/mcp", strings.NewReader(request)), httptest.NewRecorder()
			r.Header = http.Header{
				"Content-Type": {"application/json"}, "Mcp-Protocol-Version": {version}, "Mcp-Method": {"tools/list"},
			}
			handler.ServeHTTP(response, r)
			contains(t, fmt.Sprint(response.Code, response.Body), append(refusal, "400 ")...)
		})
	}
}

func TestAJunkCursorIsRefused(t *testing.T) {
	manager := basicSkills().manager(t)
	synctest.Test(t, func(t *testing.T) {
		w := dialWire(t, Config{Skills: manager})
		for _, method := range []string{
			"tools/list", "prompts/list", "resources/list", "resources/templates/list", "skills/list",
			"resources/directory/read",
		} {
			for _, cursor := range []string{"junk", "not base64"} {
				contains(t, w.send(message(1, method, `,"uri":"skill://deploy","cursor":"`+cursor+`"`)), `"code":-32602`)
			}
		}
	})
}
