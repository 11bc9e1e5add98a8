package registry_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

func TestWebhooks(t *testing.T) {
	t.Parallel()
	const secret = "whsec_c2lnbmluZyBrZXkgZm9yIHRoZSB0ZXN0cw=="
	pushes := make(chan error, 100)
	var tries atomic.Int32
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if tries.Add(1) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		pushes <- got(standardwebhooks.NewWebhook(secret)).Verify(got(io.ReadAll(r.Body)), r.Header)
	}))
	defer receiver.Close()
	stalled := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer stalled.Close()
	pushed := func(after string) {
		t.Helper()
		select {
		case err := <-pushes:
			check(t, err)
		case <-time.After(8 * time.Second): // less than the stalled receiver's timeout
			t.Fatal("no push after " + after)
		}
	}

	cfg := registry.Config{DB: sqliteDB(t), Webhooks: []string{stalled.URL, receiver.URL}}
	if _, err := registry.Open(t.Context(), cfg); err == nil {
		t.Error("webhooks without a secret were accepted")
	}
	cfg.WebhookSecret = secret
	w := newWorld(t, cfg)
	check(t, w.AddSubscription(w.ctx, "team"))
	ctx, stop := context.WithCancel(w.ctx)
	defer stop()
	listener, ended := got(net.Listen("tcp", "127.0.0.1:0")), make(chan error)
	go func() { ended <- w.Serve(ctx, listener) }()
	pushed("the start and a failed try")
	w.create(w.client("http://"+listener.Addr().String(), w.setup.AgentToken), "fig")
	pushed("an agent's change")
	elsewhere, _ := w.replica()
	check(t, got(elsewhere.Admin(w.ctx, "")).Entitle(w.ctx, "team", "ant"))
	pushed("a change in another process")
	stop()
	check(t, <-ended)
}

// The test is not parallel, since it stops the server that the others use.
func TestDatabaseRestart(t *testing.T) {
	ctl := os.Getenv("TEST_POSTGRES_CTL")
	needs(t, ctl != "", "a PostgreSQL that it may restart: source .ci/postgres")
	w := newWorld(t, registry.Config{DB: postgresDB(t)})
	postgres := func(args ...string) {
		if err := exec.Command(ctl, args...).Run(); err != nil {
			t.Errorf("pg_ctl %s: %v", args, err)
		}
	}
	own := w.mirror(w.setup.AgentToken, "")
	own.sync()

	var acknowledged sync.Map
	var writers sync.WaitGroup
	progress, finished := make(chan struct{}), make(chan struct{})
	for i := range 4 {
		writers.Go(func() {
			for j := 0; ; j++ {
				name := fmt.Sprint(i, "-", j)
				if skill, err := w.ant.Create(w.ctx, client.CreateRequest{Name: name, Description: "d", Content: "Body of " + name}); err == nil {
					acknowledged.Store(skill.ID, true)
				} else if skills.CodeOf(err) != skills.CodeUnavailable {
					t.Error(err)
				}
				select {
				case progress <- struct{}{}:
				case <-finished:
					return
				default:
				}
			}
		})
	}
	for _, mode := range []string{"fast", "immediate"} {
		for range 20 {
			<-progress
		}
		postgres("stop", "--mode", mode)
		if health := send("GET", w.url+"/healthz", "", ""); health.code() != "unavailable" || strings.Contains(health.body, "postgres") {
			t.Errorf("health without a database: %+v", health)
		}
		postgres("start")
		check(t, errOf(w.ant.List(w.ctx, client.ListRequest{})))
		own.sync()
	}
	close(finished)
	writers.Wait()

	same(t, "health", send("GET", w.url+"/healthz", "", "").status, http.StatusOK)
	own.sync()
	acknowledged.Range(func(id, _ any) bool {
		if _, ok := own.skills[id.(string)]; !ok {
			t.Errorf("%s was acknowledged, and is lost", id)
		}
		return true
	})
	names := map[string]bool{}
	for _, s := range own.skills {
		if names[s.Name] || !strings.HasSuffix(s.Content, "Body of "+s.Name) {
			t.Errorf("%s is partial, or was made twice", s.Name)
		}
		names[s.Name] = true
	}
}
