package catalog

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// syncAsChild is the main function of the processes that these tests start.
func syncAsChild(path, url string) error {
	ctx := context.Background()
	client, err := NewHTTPClient(HTTPConfig{URL: url, Token: "token", Timeout: time.Minute})
	if err != nil {
		return err
	}
	c, err := Open(ctx, Config{Path: path, Client: client, Subscriptions: []string{"team"}})
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.Tick(ctx); err != nil {
		return err
	}
	set, err := c.Skills(ctx)
	fmt.Print(len(set.All()), len(set.Problems()))
	return err
}

func (w *world) child() *exec.Cmd {
	child := exec.CommandContext(w.t.Context(), os.Args[0])
	child.Env = append(os.Environ(), "TEST_CATALOG="+w.path, "TEST_REGISTRY="+w.URL, "GORACE=atexit_sleep_ms=0")
	return child
}

// edition replaces all of the skills, and returns what a catalog then serves.
func (w *world) edition(count int, body string) string {
	specs := make([]string, count)
	for i := range specs {
		specs[i] = fmt.Sprintf("s%03d=%s", i, body)
	}
	w.put("team", specs...)
	return strings.Join(specs, " ")
}

func TestManyProcessesShareOneNewCatalog(t *testing.T) {
	t.Parallel()
	w := worldIn(t, t.TempDir(), 50)
	w.edition(300, "1")
	var group errgroup.Group
	for range 32 {
		group.Go(func() error {
			if out, err := w.child().CombinedOutput(); err != nil || string(out) != "300 0" {
				return fmt.Errorf("a process printed %q: %w", out, err)
			}
			return nil
		})
	}
	w.must(group.Wait())
	if downloads := strings.Count(fmt.Sprint(w.TakeRequests()), "since_version=250"); downloads != 1 {
		t.Errorf("the feed was downloaded %d times", downloads)
	}
	w.wantBodies(w.open("token"), 300)
}

// TEST_KILL_ROUNDS lengthens this test.
func TestKillDuringSync(t *testing.T) {
	t.Parallel()
	const count, pageSize = 40, 10
	w := worldIn(t, t.TempDir(), pageSize)
	rounds, _ := strconv.Atoi(os.Getenv("TEST_KILL_ROUNDS"))
	random := rand.New(rand.NewPCG(1, 2))
	before := w.edition(count, "first")
	c := w.tick(w.open("token", "team"))
	for round := range max(rounds, 16) {
		if round%2 == 1 { // with a lower version, the fetch is a full one
			w.Rewind("team", 0)
		}
		after := w.edition(count, strconv.Itoa(round))
		var left atomic.Int32
		left.Store(2 + random.Int32N(count/pageSize))
		reached := make(chan struct{})
		w.SetIntercept(func(http.ResponseWriter, *http.Request) bool {
			if left.Add(-1) == 0 {
				close(reached)
			}
			return false
		})
		child := w.child()
		w.must(child.Start())
		<-reached
		time.Sleep(time.Duration(random.IntN(8000)) * time.Microsecond) // the moment of the kill, not a wait
		_ = child.Process.Kill()
		_ = child.Wait()
		if got := w.serves(w.open("token", "team")); got != before && got != after {
			t.Fatalf("round %d serves a mixture: %s", round, got)
		}
		w.want(w.tick(c), after)
		w.wantBodies(c, count)
		before = after
	}
	var verdict string
	if err := c.db.QueryRowContext(t.Context(), "PRAGMA integrity_check").Scan(&verdict); verdict != "ok" {
		t.Error(verdict, err)
	}
}
