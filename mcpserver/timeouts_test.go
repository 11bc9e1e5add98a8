package mcpserver

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skilldriver/skilldriver/skills"
)

// pipeListener lets an HTTP server run on the clock of a synctest bubble.
type pipeListener struct {
	conns chan net.Conn
	close func()
}

func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv6loopback} }
func (l pipeListener) Close() error   { l.close(); return nil }

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l.conns; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// servePipes returns a function that sends raw text on a new connection, and
// reads until the server closes it.
func servePipes(t *testing.T) func(string) string {
	conns := make(chan net.Conn)
	s := newServer(t, Config{Skills: skills.NewManager()})
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait) // the bubble's clock stops with the test
	serving.Go(func() {
		if err := s.Serve(t.Context(), pipeListener{conns, sync.OnceFunc(func() { close(conns) })}, HTTPConfig{NoAuth: true}); err != nil {
			t.Error(err)
		}
	})
	return func(request string) string {
		client, server := net.Pipe()
		defer client.Close()
		conns <- server
		fmt.Fprint(client, request)
		answer, _ := io.ReadAll(client)
		return string(answer)
	}
}

func rawPost(session, body string) string {
	return fmt.Sprintf("POST /mcp HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Type: application/json\r\n"+
		"Mcp-Session-Id: %s\r\nContent-Length: %d\r\n\r\n%s", session, len(body), body)
}

func TestStalledRequestsAreEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send, request := servePipes(t), rawPost("", initializeLine)
		takes(t, readTimeout, func() { send(request[:20]) })
		takes(t, readTimeout, func() { contains(t, send(request[:len(request)-1]), "did not arrive") })
	})
}

func TestIdleSessionsExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		send := servePipes(t)
		response, err := http.ReadResponse(bufio.NewReader(strings.NewReader(send(rawPost("", initializeLine)))), nil)
		check(t, err)
		defer response.Body.Close()
		list := rawPost(response.Header.Get("Mcp-Session-Id"), listLine)
		time.Sleep(sessionIdle - time.Second)
		contains(t, send(list), "200 OK")
		time.Sleep(sessionIdle * 3 / 2)
		contains(t, send(list), "404 Not Found")
	})
}
