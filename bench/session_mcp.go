package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"
)

const (
	httpToken       = "only-for-this-benchmark"
	protocolVersion = "2025-11-25"
)

// mcpSession is the least that an MCP client can be. A library's own work would
// be added to skilldriver and its floor alike, and so flatter the ratio.
type mcpSession struct {
	// send returns the response, or nothing for a notification.
	send  func(message []byte, wait bool) ([]byte, error)
	stop  func() (usage, error)
	calls int
}

func openStdio(l *lab, s start) (session, error) {
	return l.dialStdio(l.skilldriver([]string{"serve"}, s.flags())...)
}

func openHTTP(l *lab, s start) (session, error) {
	return l.dialHTTP(l.skilldriver([]string{"serve", "--http", "127.0.0.1:0"}, s.flags())...)
}

func (l *lab) dialStdio(args ...string) (session, error) {
	c := l.child(l.dir, args...)
	in, err1 := c.StdinPipe()
	out, err2 := c.StdoutPipe()
	if err := errors.Join(err1, err2); err != nil {
		return nil, err
	}
	if err := c.Start(); err != nil {
		return nil, err
	}
	lines := bufio.NewReaderSize(out, 64<<10)
	s := &mcpSession{stop: func() (usage, error) {
		in.Close()
		return c.usage(c.Wait())
	}}
	s.send = func(message []byte, wait bool) (line []byte, err error) {
		_, err = in.Write(append(message, '\n'))
		for wait && err == nil {
			line, err = lines.ReadBytes('\n')
			wait = isNotification(line)
		}
		return line, err
	}
	return s, s.handshake()
}

func isNotification(message []byte) bool {
	return bytes.Contains(message[:min(len(message), 64)], []byte(`"method":"notifications/`))
}

// httpSession is a session with a server that more clients can join.
type httpSession struct {
	*mcpSession
	url string
}

func (l *lab) dialHTTP(args ...string) (session, error) {
	server, err := l.listen(args...)
	if err != nil {
		return nil, err
	}
	s, err := l.join(server.url, server.stop)
	return httpSession{s, server.url}, err
}

// join opens a session on a connection of its own. Closing it calls stop.
func (l *lab) join(url string, stop func() (usage, error)) (*mcpSession, error) {
	web := l.webClient(url, httpToken)
	web.header.Set("Accept", "application/json, text/event-stream")
	web.header.Set("Mcp-Protocol-Version", protocolVersion)
	s := &mcpSession{stop: func() (usage, error) {
		web.CloseIdleConnections()
		return stop()
	}}
	s.send = func(message []byte, _ bool) ([]byte, error) {
		body, header, err := web.do(webRequest{http.MethodPost, "/mcp", string(message)})
		if id := header.Get("Mcp-Session-Id"); id != "" {
			web.header.Set("Mcp-Session-Id", id)
		}
		if header.Get("Content-Type") == "text/event-stream" {
			body = responseEvent(body)
		}
		return body, err
	}
	return s, s.handshake()
}

func responseEvent(stream []byte) []byte {
	for line := range bytes.Lines(stream) {
		if data, ok := bytes.CutPrefix(line, []byte("data: ")); ok && !isNotification(data) {
			return data
		}
	}
	return stream
}

// handshake closes the session if it fails.
func (s *mcpSession) handshake() error {
	_, err := s.send([]byte(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"`+protocolVersion+
		`","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`), true)
	if err == nil {
		_, err = s.send([]byte(`{"jsonrpc":"2.0","method":"notifications/initialized"}`), false)
	}
	if err != nil {
		_, stopped := s.stop()
		return errors.Join(err, stopped)
	}
	return nil
}

func (s *mcpSession) ask(q question) (a answer, err error) {
	args, err := json.Marshal(q.args)
	if err != nil {
		return a, err
	}
	method, params := q.tool, q.params
	if params == "" {
		method, params = "tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, q.tool, args)
	}
	s.calls++
	request := fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`, s.calls, method, params)
	a.sent = time.Now()
	response, err := s.send(request, true)
	a.received = time.Now()
	if err != nil || q.params != "" {
		a.Text = string(response)
		return a, err
	}
	if a.Text, err = s.toolText(response); err == nil && (q.tool == listTool || q.tool == searchTool) {
		err = a.decode(a.Text)
	}
	return a, err
}

func (s *mcpSession) toolText(message []byte) (string, error) {
	var response struct {
		ID     int
		Result struct {
			IsError bool
			Content []struct{ Text string }
		}
	}
	if json.Unmarshal(message, &response) != nil || response.ID != s.calls || response.Result.IsError || len(response.Result.Content) == 0 {
		return "", fmt.Errorf("the call failed: %.400s", message)
	}
	return response.Result.Content[0].Text, nil
}

func (s *mcpSession) close() (usage, error) { return s.stop() }
