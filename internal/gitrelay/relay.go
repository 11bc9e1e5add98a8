// Package gitrelay lets the git of a child process fetch from private
// repositories whose token the child must not have.
//
// A server on loopback passes git-upload-pack requests and the downloads of Git LFS
// on, with a fresh token. It does so for the repositories that were added and their
// submodules, and for callers that know its key. The child's git finds it through
// GIT_EXEC_PATH: see helper.sh and lfs.sh. skilldriver's own git uses a [Tunnel].
package gitrelay

import (
	"context"
	"crypto/rand"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/internal/gitremote"
)

// A Relay serves from its first [Relay.Add] until it is closed. It is safe for concurrent use.
type Relay struct {
	makeDir func(context.Context) (string, error)
	key     string

	mu       sync.Mutex
	starting sync.Once
	startErr error
	dir      string
	listener net.Listener
	server   *http.Server // nil until a repository needs it
	serving  sync.WaitGroup
	routes   map[string]*route // by routeName
	roots    []*route          // those that were added
	closed   bool

	searching sync.Mutex              // guards searched; taken before mu
	searched  map[revision][]revision // the submodules of each
}

// New returns a relay that calls makeDir, when a repository needs it, for an empty
// directory. The caller removes that after Close.
func New(makeDir func(context.Context) (string, error)) *Relay {
	return &Relay{
		makeDir: makeDir, key: rand.Text(), routes: map[string]*route{}, searched: map[revision][]revision{},
	}
}

// Add lets children fetch a repository, and the submodules that it has on the host at
// one of the refs or commits. It does nothing if their git has all that skilldriver's
// has: over SSH, or without a token.
//
// Git's settings are read now and never again, because a child could write
// some that send the token elsewhere.
func (r *Relay) Add(ctx context.Context, host gitremote.Config, repo gitremote.Repo, refs ...string) error {
	if host.Offline || !gitremote.HasGit() {
		return nil
	}
	endpoint, err := gitremote.Open(ctx, host, repo)
	if err != nil {
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed || !endpoint.NeedsToken() {
		endpoint.Close()
		return nil
	}
	root := &route{first: endpoint, latest: endpoint, refs: refs}
	r.routes[routeName(endpoint.URL)] = root
	r.roots = append(r.roots, root)
	r.starting.Do(func() { r.startErr = r.start(ctx, host) })
	if r.startErr != nil {
		return r.startErr
	}
	return r.list(endpoint.URL)
}

// routeName is a repository's path at the relay, in lower case.
func routeName(url string) string {
	_, hostAndPath, _ := strings.Cut(strings.TrimSuffix(url, ".git"), "://")
	return "/" + strings.ToLower(hostAndPath)
}

func (r *Relay) route(name string) *route {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.routes[strings.ToLower(name)]
}

func (r *Relay) start(ctx context.Context, host gitremote.Config) (err error) {
	if r.dir, err = r.makeDir(ctx); err != nil {
		return err
	}
	if err := r.listen(ctx); err != nil {
		return err
	}
	if err := r.writeExecPath(ctx, host); err != nil {
		r.listener.Close()
		return err
	}
	r.serve()
	return nil
}

func (r *Relay) listen(ctx context.Context) (err error) {
	r.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	return err
}

func (r *Relay) serve() {
	silent := slog.NewLogLogger(slog.DiscardHandler, slog.LevelError)
	r.server = &http.Server{Handler: r, ReadHeaderTimeout: time.Minute, ErrorLog: silent}
	r.serving.Go(func() { _ = r.server.Serve(r.listener) }) // it ends with Close
}

// keyVariable has the port in its name, so that a run within a run has both keys. It
// has none of the words, such as KEY, for which some agents withhold a variable.
func (r *Relay) keyVariable() string {
	return "GIT_RELAY_" + strconv.Itoa(r.listener.Addr().(*net.TCPAddr).Port)
}

// Env returns the variables for a child, or nil if no repository needs the relay.
// Other users cannot read a process's environment, so the key is there alone.
func (r *Relay) Env() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.server == nil || r.closed {
		return nil
	}
	return []string{"GIT_EXEC_PATH=" + r.dir, r.keyVariable() + "=" + r.key}
}

// Close ends the fetches that are under way.
func (r *Relay) Close() {
	r.mu.Lock()
	wasClosed := r.closed
	r.closed = true
	r.mu.Unlock()
	if wasClosed {
		return
	}
	if r.server != nil {
		_ = r.server.Close() // a listener that cannot be closed is of no more use either
	}
	r.serving.Wait()
	for _, root := range r.roots {
		root.first.Close()
	}
}
