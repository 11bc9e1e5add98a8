//go:build linux

package faults

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

const plugged source = "plugged"

const (
	pluginRepo  = "acme/plugged"
	marketRepo  = "acme/market"
	pluginFlags = " --skill acme/market:ops/*"
)

// publishPlugin gives the plugin its next edition, and pins that in the marketplace.
func (w *world) publishPlugin() edition {
	w.latest++
	commit := w.git.Push(pluginRepo, gittest.Commit{Remove: []string{shelf}, Files: w.latest.tree(plugged)})
	market := fmt.Sprintf(`{"plugins": [{"name": "ops", "strict": false, "skills": %q,
		"source": {"source": "github", "repo": %q, "sha": %q}}]}`, shelf, pluginRepo, commit)
	w.git.Push(marketRepo, gittest.Commit{Files: gittest.Files{".claude-plugin/marketplace.json": market}})
	return w.latest
}

func TestFailingHostsOfAPlugin(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name  string
		fault gittest.Fault
		quick bool
	}{
		{"cut plugin", gittest.CutPack().For(pluginRepo), true},
		{"stalled plugin", gittest.Stall().For(pluginRepo), false},
		{"corrupt plugin", gittest.CorruptPack().For(pluginRepo), false},
		{"stalled marketplace", gittest.Stall().For(marketRepo), false},
		{"broken marketplace", gittest.Status(http.StatusInternalServerError).For(marketRepo), false},
	} {
		if !c.quick && !*full {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			had := w.publishPlugin()
			w.recovers(pluginFlags, had, plugged)
			next, other := w.publishPlugin(), w.publish(fetched)

			w.fail(c.fault, nil)
			w.servesOnce(pluginFlags+fetchFlags).has(plugged, had).has(fetched, other).reports("stale")
			w.fail(nil, nil)
			w.recovers(pluginFlags, next, plugged)
			holdsOnly(t, w.temp)
		})
	}
}

func TestErraticHostsOfAPlugin(t *testing.T) {
	w := newWorld(t)
	w.recovers(pluginFlags, w.publishPlugin(), plugged)
	fault := erratic(dice(t))
	for range rounds(2, 40) {
		had := w.latest
		next := w.publishPlugin()
		w.fail(fault, nil)
		if got := w.serves(pluginFlags).has(plugged, had, next); got.editions[plugged] == had && got.problems == "" {
			t.Error("the plugin's skills are old, and no problem says so")
		}
		w.fail(nil, nil)
		w.recovers(pluginFlags, next, plugged)
	}
}

func TestKillsWhileFetchingAPlugin(t *testing.T) {
	w := newWorld(t)
	w.recovers(pluginFlags, w.publishPlugin(), plugged)
	for s := newStriker(t, rounds(2, 40)); s.next(); {
		had := w.latest
		next := w.publishPlugin()
		s.kill(w.machine, "list"+pluginFlags, w.area("skills"))
		w.serves(pluginFlags+" --offline").has(plugged, had, next)
		w.recovers(pluginFlags, next, plugged)
	}
}
