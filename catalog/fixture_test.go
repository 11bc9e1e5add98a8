package catalog

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/skills"
)

func TestMain(m *testing.M) {
	if path := os.Getenv("TEST_CATALOG"); path != "" {
		if err := syncAsChild(path, os.Getenv("TEST_REGISTRY")); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	goleak.VerifyTestMain(m)
}

// tester is what testing.T, testing.B and rapid.T share.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	Context() context.Context
}

// world is a registry and the file in which its catalog is kept.
type world struct {
	*feedtest.Server
	t    tester
	path string
}

// newWorld has two changes to a page, so that most syncs are paged.
func newWorld(t *testing.T) *world {
	t.Parallel()
	return worldIn(t, t.TempDir(), 2)
}

func worldIn(t tester, dir string, pageSize int) *world {
	w := &world{Server: feedtest.NewServer(pageSize), t: t, path: filepath.Join(dir, "catalog.db")}
	t.Cleanup(w.Close)
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatalf("%v", err)
	}
}

func (w *world) client(token string) *HTTPClient {
	client, err := NewHTTPClient(HTTPConfig{URL: w.URL, Token: token, Transport: w.Client().Transport})
	w.must(err)
	return client
}

// open opens the catalog as a process would that holds these subscriptions.
func (w *world) open(token string, subscriptions ...string) *Catalog {
	return w.openWith(Config{Client: w.client(token), Subscriptions: subscriptions})
}

func (w *world) openWith(cfg Config) *Catalog {
	w.t.Helper()
	cfg.Path = w.path
	c, err := Open(w.t.Context(), cfg)
	w.must(err)
	w.t.Cleanup(func() { w.must(c.Close()) })
	return c
}

func (w *world) tick(c *Catalog) *Catalog {
	w.t.Helper()
	w.must(c.Tick(w.t.Context()))
	return c
}

func (w *world) failTick(c *Catalog, want string) *Catalog {
	w.t.Helper()
	if err := c.Tick(w.t.Context()); skills.CodeOf(err) != skills.CodeSyncFailed || !strings.Contains(err.Error(), want) {
		w.t.Fatalf("Tick = %v, want a failure with %q", err, want)
	}
	return c
}

func (w *world) set(c *Catalog) *skills.Set {
	w.t.Helper()
	set, err := c.Skills(w.t.Context())
	w.must(err)
	return set
}

// put adds skills given as "id=body".
func (w *world) put(subscription string, specs ...string) {
	for _, spec := range specs {
		id, body, _ := strings.Cut(spec, "=")
		w.Put(subscription, feedtest.Skill(id, body))
	}
}

// serves gives each skill as "name=body", and then each problem as "severity:code".
func (w *world) serves(c *Catalog) string {
	w.t.Helper()
	set := w.set(c)
	var words []string
	for _, skill := range set.All() {
		doc, err := skill.Content.Document(w.t.Context())
		w.must(err)
		words = append(words, skill.Name+"="+doc.Body)
	}
	for _, p := range set.Problems() {
		words = append(words, fmt.Sprintf("%s:%s", p.Severity, p.Code))
	}
	return strings.Join(words, " ")
}

func (w *world) want(c *Catalog, want string) {
	w.t.Helper()
	if got := w.serves(c); got != want {
		w.t.Fatalf("the catalog serves %q, want %q; problems: %v", got, want, w.set(c).Problems())
	}
}

func (w *world) wantRequests(want ...string) {
	w.t.Helper()
	if got := w.TakeRequests(); fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Fatalf("requests = %q, want %q", got, want)
	}
}

// wantBodies checks that the file holds no debris.
func (w *world) wantBodies(c *Catalog, want int) {
	w.t.Helper()
	var bodies, indexed, packed int
	w.must(c.db.QueryRowContext(w.t.Context(), `SELECT (SELECT count(*) FROM bodies), (SELECT count(*) FROM skills),
		(SELECT coalesce(sum(size), 0) FROM blocks)`).Scan(&bodies, &indexed, &packed))
	if bodies != want || indexed != want || packed != want {
		w.t.Fatalf("the file has %d bodies, %d indexed and %d packed skills; want %d", bodies, indexed, packed, want)
	}
}

// pragma leaves the catalog one connection, since a pragma holds for only one.
func (w *world) pragma(c *Catalog, setting string) {
	c.db.SetMaxOpenConns(1)
	_, err := c.db.ExecContext(w.t.Context(), "PRAGMA "+setting)
	w.must(err)
}

// answer makes the registry give this body to the requests whose URI ends so.
func (w *world) answer(suffix string, status int, body string) {
	w.SetIntercept(func(out http.ResponseWriter, r *http.Request) bool {
		if !strings.HasSuffix(r.URL.RequestURI(), suffix) {
			return false
		}
		out.WriteHeader(status)
		_, _ = io.WriteString(out, body)
		return true
	})
}

// hold delays the first request whose URI ends so, until release is called.
func (w *world) hold(suffix string) (arrived <-chan struct{}, release func()) {
	came, released := make(chan struct{}), make(chan struct{})
	var once sync.Once
	w.SetIntercept(func(_ http.ResponseWriter, r *http.Request) bool {
		first := false
		if strings.HasSuffix(r.URL.RequestURI(), suffix) {
			once.Do(func() { first = true })
		}
		if first {
			close(came)
			select {
			case <-released:
			case <-r.Context().Done():
			}
		}
		return false
	})
	return came, func() { close(released) }
}

func (w *world) tickInBackground(c *Catalog) <-chan error {
	done := make(chan error, 1)
	go func() { done <- c.Tick(w.t.Context()) }()
	return done
}
