package main

import (
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/skilldriver/skilldriver/bench/internal/measure"
)

const tlsMethod = `The link of the group "fetch", with TLS 1.3 and HTTP/2. Each new connection costs two more round
trips, for TCP's handshake and for that of TLS. Cold, hand-tuned git is a sparse clone of depth 1 without blobs; warm,
it is a pull in that clone. It runs for all repos at once. The floor is a new connection and as many requests in turn
as skilldriver makes, in a process that is running already. Warm, that is three round trips to git's four, so no
client that asks the host can be twice as fast.`

func raceTLS(l *lab) error {
	return l.withHost(func(h *gitHost) error {
		front := httptest.NewUnstartedServer(h.Server)
		link := &handshakeListener{Listener: front.Listener, delay: 2 * h.latency}
		front.Listener, front.EnableHTTP2 = link, true
		front.StartTLS()
		link.client = front.Client()
		defer front.Close()
		h.URL = front.URL

		authority := l.newPath()
		certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
		if err := os.WriteFile(authority, certificate, 0o644); err != nil {
			return err
		}
		if err := os.Setenv("GIT_SSL_CAINFO", authority); err != nil {
			return err
		}
		defer os.Unsetenv("GIT_SSL_CAINFO")

		kit, err := h.create("acme/kit", l.skillsRepo())
		if err != nil {
			return err
		}
		if err := h.raceOverTLS("One skill", link, kit); err != nil {
			return err
		}
		many, err := h.createMany("many/kit", l.scaled(10, 2))
		if err != nil {
			return err
		}
		return h.raceOverTLS(fmt.Sprintf("A skill from each of %d repos", len(many)), link, many...)
	})
}

func (h *gitHost) raceOverTLS(what string, link *handshakeListener, repos ...repo) error {
	l, q := h.lab, listAll(len(repos), "")
	var clones, pulls, files []string
	for i, r := range repos {
		clones = append(clones, fmt.Sprintf(
			"git clone -q --depth=1 --filter=blob:none --no-tags --no-checkout %[1]s %[2]d && cd %[2]d && "+
				"git sparse-checkout set --no-cone /%[3]s/ && git checkout -q", h.CloneURL(r.name), i, r.skillDir))
		pulls = append(pulls, fmt.Sprintf("git -C %d pull -q --ff-only", i))
		files = append(files, filepath.Join(fmt.Sprint(i), r.skillDir, "SKILL.md"))
	}
	ours, git := l.startRows(h.named(repos...), q), l.commands("hand-tuned git", files, sideBySide(clones))
	first := h.CloneURL(repos[0].name)
	h.race(what+" over TLS, cold", append(ours, git, link.floor(first, 3))...).Faster(ours[0], git, 2)

	warm, checkouts := h.named(repos...), l.newPath()
	warm.workDir, warm.cacheDir = l.dir, l.newPath()
	if err := os.Mkdir(checkouts, 0o755); err != nil {
		return err
	}
	if _, _, err := l.exec(checkouts, sideBySide(clones)...); err != nil {
		return err
	}
	link.accepted.Store(0)
	if _, err := l.firstAnswer(cliFace, warm, q); err != nil {
		return err
	}
	connections := int(link.accepted.Load())
	ours, git = l.startRows(warm, q), &measure.Row{Name: "hand-tuned git", Run: func(int) (measure.Sample, error) {
		_, used, err := l.exec(checkouts, sideBySide(pulls)...)
		return used.sample(), err
	}}
	table := h.race(what+" over TLS, warm", append(ours, git, link.floor(first, 1))...)
	table.Faster(ours[0], git, 2)
	table.Count(ours[0], "connections to fill the cache", connections, 1)
	return nil
}

// sideBySide returns a command that runs the shell scripts at once, and fails if one does.
func sideBySide(scripts []string) []string {
	var all strings.Builder
	for _, script := range scripts {
		fmt.Fprintf(&all, "(%s) & jobs=\"$jobs $!\"\n", script)
	}
	return []string{"sh", "-ec", all.String() + "for job in $jobs; do wait $job; done"}
}

// A handshakeListener counts connections, and delays the first read of each.
type handshakeListener struct {
	net.Listener
	delay    time.Duration
	accepted atomic.Int64
	client   *http.Client
}

// floor is a new connection and n requests, each of which starts git on the host.
func (l *handshakeListener) floor(repoURL string, n int) *measure.Row {
	ask := func() error {
		req, err := http.NewRequest(http.MethodGet, repoURL+"/info/refs?service=git-upload-pack", nil)
		if err != nil {
			return err
		}
		req.Header.Set("Git-Protocol", "version=2")
		resp, err := l.client.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		_, err = io.Copy(io.Discard, resp.Body)
		return err
	}
	name := "floor: the handshakes and " + english.Plural(n, "request", "")
	return &measure.Row{Name: name, Run: func(int) (measure.Sample, error) {
		defer l.client.CloseIdleConnections()
		return measure.Timed(func() (err error) {
			for i := 0; i < n && err == nil; i++ {
				err = ask()
			}
			return err
		})
	}}
}

func (l *handshakeListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	l.accepted.Add(1)
	return delayedConn{conn, sync.OnceFunc(func() { time.Sleep(l.delay) })}, nil
}

type delayedConn struct {
	net.Conn
	wait func()
}

func (c delayedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.wait()
	return n, err
}
