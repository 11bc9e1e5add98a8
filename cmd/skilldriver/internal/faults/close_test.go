//go:build linux

package faults

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/mcpserver"
	"github.com/skilldriver/skilldriver/skills"
)

// embedderVariable makes the test binary a harness that embeds the SDK. In a
// process of its own, nothing else opens descriptors or starts goroutines.
const embedderVariable = "FAULTS_EMBEDDER"

func TestNothingOutlivesClose(t *testing.T) {
	w := newWorld(t)
	w.publish(fetched, cloned, synced)
	embedder := func(life time.Duration) {
		t.Helper()
		self, err := os.Executable()
		must(t, err)
		p := w.inNewWorkDir().program(self, w.gitURL, w.feedURL, life.String())
		p.Env = append(p.Env, embedderVariable+"=1")
		must(t, p.run())
		holdsOnly(t, w.temp)
	}
	embedder(patience)
	w.fail(gittest.Stall(), gittest.Stall())
	embedder(300 * time.Millisecond)
	fault := erratic(dice(t))
	for _, life := range lives(t) {
		w.publish(fetched, cloned, synced)
		w.fail(fault, fault)
		embedder(life)
	}
	w.fail(nil, nil)
	w.inNewWorkDir().recovers(allFlags, w.latest, fetched, cloned, synced)
}

func lives(t *testing.T) (list []time.Duration) {
	for dice := dice(t); len(list) < rounds(2, 30); {
		list = append(list, time.Duration(dice.Int64N(int64(500*time.Millisecond))))
	}
	return list
}

// embed runs every part of the SDK until its start ends, or for the given
// time. It closes them, and reports what is left.
func embed(gitURL, feedURL, life string) error {
	limit, err := time.ParseDuration(life)
	if err != nil {
		return err
	}
	debug.SetGCPercent(-1) // a finalizer would close what was forgotten
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	_ = listener.Close() // the runtime keeps the descriptors that it opened for this
	before := descriptors()
	if err := useEverything(gitURL, feedURL, limit); err != nil {
		return err
	}
	if children := childrenOf(os.Getpid()); len(children) > 0 {
		return fmt.Errorf("the child %d is left", children[0].Pid)
	}
	// Each search for goroutines allows them half a second to return.
	for range 10 {
		if err = goleak.Find(); err == nil {
			break
		}
	}
	if after := descriptors(); !slices.Equal(before, after) {
		err = errors.Join(err, fmt.Errorf("the descriptors were %q and are %q", before, after))
	}
	return err
}

func descriptors() (targets []string) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if target, err := os.Readlink(link); err == nil {
			targets = append(targets, target)
		}
	}
	return targets
}

func useEverything(gitURL, feedURL string, limit time.Duration) error {
	ctx := context.Background()
	client, err := catalog.NewHTTPClient(catalog.HTTPConfig{URL: feedURL, Token: "token"})
	if err != nil {
		return err
	}
	subscribed, err := catalog.Open(ctx, catalog.Config{Path: filepath.Join(os.Getenv("HOME"), "catalog.db"), Client: client, Subscriptions: []string{"team"}})
	if err != nil {
		return err
	}
	run := driver.Begin(ctx, driver.Config{
		GlobalSkills: []string{"acme/fetched:*"},
		Environment:  environment.Config{Repos: []string{"acme/cloned"}, Setup: []string{"sleep 600 >/dev/null 2>&1 &"}},
		Sources:      []skills.Source{subscribed},
		Host:         githost.Config{Base: gitURL},
		CacheDir:     os.Getenv("SKILLDRIVER_CACHE_DIR"),
		Watch:        true, Follow: true, Refresh: time.Second,
	})
	server := mcpserver.New(mcpserver.Config{Skills: run.Skills(), Startup: run})
	select {
	case <-run.Ready():
		if limit == patience {
			err = errors.Join(run.Err(), readAll(ctx, run.Skills()))
		}
	case <-time.After(limit):
	}
	return errors.Join(err, server.Close(), run.Close(), subscribed.Close())
}

func readAll(ctx context.Context, manager *skills.Manager) error {
	found, _ := manager.View(ctx, skills.Filter{}).Search(ctx, "edition", 100)
	if len(found) != 9 {
		return fmt.Errorf("a search found %d skills, not 9", len(found))
	}
	for _, skill := range found {
		if _, err := skills.Digest(ctx, skill.Content); err != nil {
			return err
		}
	}
	return nil
}
