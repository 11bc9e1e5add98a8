//go:build linux

package faults

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

const initializeParams = `{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"faults","version":"1"}}`

func message(id int, method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, id, method, params)
}

// An httpServer is a command that listens on loopback. Nobody reads its log after the line with its address.
type httpServer struct {
	*process
	t       *testing.T
	address string
	log     io.ReadCloser
}

func (m machine) serveHTTP(flags string) *httpServer {
	return m.listening(m.command("serve --http 127.0.0.1:0 --no-auth" + flags))
}

func (m machine) listening(p *process) *httpServer {
	m.t.Helper()
	p.Stderr = nil
	log, err := p.StderrPipe()
	must(m.t, err)
	must(m.t, p.start())
	announcement := regexp.MustCompile(`(?:Serving MCP at |listening" url=)http://([\d.:]+)`)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := announcement.FindStringSubmatch(lines.Text()); match != nil {
			return &httpServer{process: p, t: m.t, address: match[1], log: log}
		}
		fmt.Fprintln(&p.stderr, lines.Text())
	}
	m.t.Fatal("it did not start: ", &p.stderr)
	return nil
}

func (s *httpServer) stop() {
	s.t.Helper()
	must(s.t, s.Process.Signal(syscall.SIGTERM))
	must(s.t, s.succeed())
}

func (s *httpServer) newRequest(method, path, session, body string) *http.Request {
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.address+path, strings.NewReader(body))
	must(s.t, err)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Mcp-Session-Id", session)
	return request
}

// send returns the whole answer to a request that must succeed.
func (s *httpServer) send(method, path, session, body string) (http.Header, string) {
	s.t.Helper()
	response, err := http.DefaultClient.Do(s.newRequest(method, path, session, body))
	must(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(s.t, err)
	if response.StatusCode != http.StatusOK {
		s.t.Fatalf("%s %.200s: %s: %.200s", method, body, response.Status, text)
	}
	return response.Header, string(text)
}

func (s *httpServer) newSession() string {
	header, _ := s.send(http.MethodPost, "/mcp", "", message(0, "initialize", initializeParams))
	return header.Get("Mcp-Session-Id")
}

// call returns the text of a tool's answer.
func (s *httpServer) call(session, tool, arguments string, values ...any) string {
	s.t.Helper()
	params := fmt.Sprintf(`{"name":%q,"arguments":{%s}}`, tool, fmt.Sprintf(arguments, values...))
	_, body := s.send(http.MethodPost, "/mcp", session, message(1, "tools/call", params))
	events := strings.Split(body, "\ndata: ")
	var answer struct {
		Result struct{ Content []struct{ Text string } }
	}
	if json.Unmarshal([]byte(events[len(events)-1]), &answer) != nil || len(answer.Result.Content) == 0 {
		s.t.Fatalf("%s: %.500s", tool, body)
	}
	return answer.Result.Content[0].Text
}

func (s *httpServer) metrics() map[string]float64 {
	_, text := s.send(http.MethodGet, "/metrics", "", "")
	values := map[string]float64{}
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		values[name], _ = strconv.ParseFloat(value, 64) // a comment has none
	}
	return values
}
