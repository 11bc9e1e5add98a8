package mcpserver

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/skills"
)

// A pipedEndpoint is an endpoint whose clients have no buffer, in a synctest bubble.
type pipedEndpoint struct {
	*endpoint
	t     *testing.T
	conns chan net.Conn
}

func newPipedEndpoint(t *testing.T, cfg Config) pipedEndpoint {
	e, err := newServer(t, cfg).endpoint(t.Context(), HTTPConfig{Token: testToken})
	check(t, err)
	conns := make(chan net.Conn)
	web := &http.Server{Handler: e, ConnState: limitIdle(3)}
	go func() { _ = web.Serve(pipeListener{conns, func() { close(conns) }}) }() // until Close
	t.Cleanup(func() { web.Close() })
	return pipedEndpoint{e, t, conns}
}

// open sends text, and reads nothing.
func (p pipedEndpoint) open(text string) net.Conn {
	client, server := net.Pipe()
	p.t.Cleanup(func() { client.Close() })
	p.conns <- server
	if text != "" {
		fmt.Fprint(client, strings.Replace(text, "\r\n", "\r\nAuthorization: Bearer "+testToken+"\r\n", 1))
	}
	synctest.Wait()
	return client
}

// rest reads until the server closes the connection.
func rest(conn net.Conn) string {
	text, _ := io.ReadAll(conn)
	return string(text)
}

func (p pipedEndpoint) newSession() string {
	_, id, _ := strings.Cut(rest(p.open(rawPost("", initializeLine))), "Mcp-Session-Id: ")
	return strings.Fields(id)[0]
}

func rawStream(session string) string { return strings.Replace(rawPost(session, ""), "POST", "GET", 1) }

// listenOn opens a stream whose client takes all, and returns a context that ends with it.
func (p pipedEndpoint) listenOn(session string) context.Context {
	open, ended := context.WithCancel(context.Background())
	conn := p.open(rawStream(session))
	go func() {
		defer ended()
		rest(conn)
	}()
	synctest.Wait()
	return open
}

func TestAbandonedSessionsMakeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipedEndpoint(t, Config{Skills: skills.NewManager()})
		p.sessions.idle.limit = 2
		streaming := p.newSession()
		p.listenOn(streaming)
		busy, abandoned := p.newSession(), p.newSession()
		for range 5 {
			contains(t, rest(p.open(rawPost(busy, listLine))), "200 OK")
			p.newSession()
		}
		contains(t, rest(p.open(rawPost(streaming, listLine))), "200 OK")
		contains(t, rest(p.open(rawPost(abandoned, listLine))), "404 Not Found")
		contains(t, rest(p.open(rawStream(abandoned))), "404 Not Found")
		if p.server.host.SendNotificationToSpecificClient(abandoned, "x", nil) == nil || len(p.sessions.byID) != 3 {
			t.Errorf("ended sessions are still kept, among %d", len(p.sessions.byID))
		}
	})
}

func TestASessionKeepsLittleOfItsHandshake(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipedEndpoint(t, Config{Skills: skills.NewManager()})
		kept := make(chan string, 1)
		p.server.host.GetHooks().AddOnRegisterSession(func(_ context.Context, session server.ClientSession) {
			client := session.(server.SessionWithClientInfo)
			kept <- fmt.Sprint(client.GetClientInfo(), client.GetClientCapabilities())
		})
		long := strings.Repeat("x", 100_000)
		for _, c := range []struct{ capabilities, client, want string }{
			{`"experimental":{"mine":1}`, `"name":"raw","title":"Raw"`, "mine"},
			{`"experimental":{"a":"` + long + `"},"extensions":{"ui":1}`, `"name":"raw"`, "ui"},
			{`"extensions":{"a":"` + long + `"}`, `"name":"raw","icons":[{"src":"` + long + `"}]`, "raw"},
			{``, `"name":"` + long + `","version":"` + long + `"`, "xxx"},
		} {
			line := strings.NewReplacer("{}", "{"+c.capabilities+"}", `"name":"raw","version":"1"`, c.client).Replace(initializeLine)
			contains(t, rest(p.open(rawPost("", line))), "200 OK")
			got := <-kept
			if !strings.Contains(got, c.want) || len(got) > maxHandshakePart {
				t.Errorf("the session keeps %d bytes, want few that have %q: %.200s", len(got), c.want, got)
			}
		}
	})
}

func (q *quota) holders() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.shares.Len()
}

func TestStreamsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipedEndpoint(t, Config{Skills: skills.NewManager()})
		p.streams.limit = 2
		session := p.newSession()
		oldest, kept := p.listenOn(session), p.listenOn(session)
		p.open(rawStream(session)) // its client takes nothing
		if oldest.Err() == nil {
			t.Error("the oldest stream was not ended")
		}
		time.Sleep(2 * sessionIdle)
		if kept.Err() != nil || p.streams.holders() != 1 {
			t.Errorf("%d streams are open, want only the one that is read", p.streams.holders())
		}
	})
}

func TestUnreadAnswersDelayNobody(t *testing.T) {
	const size = 4 * largeSize
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte("---\nname: big\ndescription: Big.\n---\n"), 0o644))
	check(t, os.WriteFile(filepath.Join(dir, "a.txt"), []byte(strings.Repeat("x", size)), 0o644))
	set := scan(t, dir)
	synctest.Test(t, func(t *testing.T) {
		p := newPipedEndpoint(t, Config{Skills: skills.NewManager(set)})
		p.unsent.limit = 5 * size
		read := func(id int) net.Conn {
			const line = `{"jsonrpc":"2.0","id":%d,"method":"resources/read","params":{"uri":"skill://big/a.txt"}}`
			return p.open(rawPost(p.newSession(), fmt.Sprintf(line, id)))
		}
		var unread []net.Conn
		takes(t, 0, func() {
			for id := range 8 {
				unread = append(unread, read(id))
			}
			if first, last := len(rest(unread[0])), len(rest(unread[7])); first > 0 || last < size {
				t.Errorf("the first client got %d bytes, and the last %d", first, last)
			}
		})
		time.Sleep(writeTimeout + time.Second)
		if p.unsent.holders() > 0 {
			t.Errorf("%d answers still wait for their clients", p.unsent.holders())
		}
	})
}

func TestHalfRequestsMakeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPipedEndpoint(t, Config{Skills: skills.NewManager()})
		p.arriving.limit = 10 * messageUnit
		long := rawPost("", strings.Repeat(" ", 3*messageUnit)+initializeLine)
		for _, half := range []string{"", "POST /m", long[:len(long)-1]} {
			takes(t, 0, func() {
				first := p.open(half)
				for range 3 {
					p.open(half)
				}
				lacks(t, rest(first), "200 OK")
				contains(t, rest(p.open(long)), "200 OK")
			})
		}
	})
}

func TestFloodOfRequestsIsRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := newSlowStart()
		p := newPipedEndpoint(t, Config{Skills: skills.NewManager(), Startup: start})
		session := p.newSession()
		p.requests.TryAcquire(maxRequests - 1)
		waiting := p.open(rawPost(session, listLine))
		contains(t, rest(p.open(rawPost(session, listLine))), "503", "Retry-After")
		close(start.ready)
		contains(t, rest(waiting), "200 OK")
		contains(t, rest(p.open(rawPost(session, listLine))), "200 OK")
	})
}

func TestSubscriptionsNeverBlockStdio(t *testing.T) {
	t.Parallel()
	var lines []string
	for i := range maxListens + 1 {
		lines = append(lines, fmt.Sprintf(`{"jsonrpc":"2.0","id":"l%d","method":"subscriptions/listen","params":{%s,"notifications":{"toolsListChanged":true}}}`, i, modernMeta))
	}
	out := transcript(t, Config{Skills: basicSkills().manager(t)}, append(lines, initializeLine, listLine)...)
	contains(t, out, "cancel one first", "dir:deploy")
}
