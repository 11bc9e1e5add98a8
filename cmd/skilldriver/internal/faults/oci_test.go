//go:build linux

package faults

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/ocitest"
)

const pulled source = "pulled"

// An ociRegistry has one tag, which flags select.
type ociRegistry struct {
	ocitest.Memory
	host   *gittest.Fixture
	flags  string
	latest edition
}

func newOCIRegistry(t *testing.T) *ociRegistry {
	r := &ociRegistry{host: gittest.Start(t, gittest.Options{})}
	r.flags = " --skill " + strings.Replace(r.host.URL, "http", "oci", 1) + "/acme/pulled:live"
	r.fail(nil)
	return r
}

// fail gives the registry a fault. Nil heals.
func (r *ociRegistry) fail(fault gittest.Fault) {
	r.host.SetFault(func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		if fault == nil {
			r.ServeHTTP(w, req)
		} else {
			fault(w, req, &r.Memory)
		}
	})
}

// publish puts the next edition in a layer over the one before, which a whiteout hides.
func (r *ociRegistry) publish() edition {
	below, above := r.latest.tree(pulled), (r.latest + 1).tree(pulled)
	above[shelf+"/.wh..wh..opq"] = ""
	r.Put("acme/pulled", "live", ocitest.Image(gittest.Commit{Files: below}, gittest.Commit{Files: above}))
	r.latest++
	return r.latest
}

func isBlob(r *http.Request) bool { return strings.Contains(r.URL.Path, "/blobs/") }

// flipped changes the middle byte of each answer.
func flipped() gittest.Fault {
	return damaged(func(w http.ResponseWriter, _ *http.Request, body []byte) {
		if len(body) > 0 {
			body[len(body)/2] ^= 0x55
		}
		_, _ = w.Write(body)
	})
}

func TestKillDuringPull(t *testing.T) {
	w, r := newWorld(t), newOCIRegistry(t)
	w.survivesKilledDownloads(pulled, r.flags, r.publish, rounds(3, 40))
}

func TestFailingOCIRegistry(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name  string
		fault gittest.Fault
		quick bool
	}{
		{"cut layer", cutAt(0.5, true).When(isBlob), true},
		{"corrupt layer", flipped().When(isBlob), true},
		{"corrupt manifest", flipped(), false},
		{"missing layer", gittest.Status(http.StatusNotFound).When(isBlob), false},
		{"stall", gittest.Stall(), false},
		{"stalled layer", gittest.Stall().When(isBlob), false},
		{"429", gittest.Status(http.StatusTooManyRequests), false},
		{"500", gittest.Status(http.StatusInternalServerError), false},
	} {
		if !c.quick && !*full {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			w, r := newWorld(t), newOCIRegistry(t)
			had := r.publish()
			w.recovers(r.flags, had, pulled)
			next := r.publish()

			r.fail(c.fault)
			w.servesOnce(r.flags).has(pulled, had).reports("stale")
			cold := w.machine
			cold.cache = t.TempDir()
			cold.servesOnce(r.flags).has(pulled, nothing).reports("fetch_failed")

			r.fail(nil)
			w.recovers(r.flags, next, pulled)
			holdsOnly(t, w.temp)
		})
	}
}

func TestErraticOCIRegistry(t *testing.T) {
	w, r := newWorld(t), newOCIRegistry(t)
	w.recovers(r.flags, r.publish(), pulled)
	fault := erratic(dice(t))
	for range rounds(2, 40) {
		had := r.latest
		next := r.publish()
		r.fail(fault)
		if got := w.serves(r.flags).has(pulled, had, next); got.editions[pulled] == had && got.problems == "" {
			t.Error("the skills are old, and no problem says so")
		}
		r.fail(nil)
		w.recovers(r.flags, next, pulled)
	}
}

func TestOCILimits(t *testing.T) {
	w, r := capped(t), newOCIRegistry(t)
	w.write(gittest.Files{shelf + "/local/SKILL.md": plain("local")})
	r.publish()
	r.fail(endless(t, ocispec.MediaTypeImageManifest, `{"layers": [`, `{},`))
	w.lists(r.flags, "local", "fetch_failed", "more than 4.0 MiB")
	r.fail(endless(t, "application/octet-stream", "", "\x00").When(isBlob))
	w.lists(r.flags, "local", "fetch_failed", "sends more than")

	r.fail(nil)
	skill := ocitest.Tar(gittest.Commit{Files: gittest.Files{"SKILL.md": plain("x")}})
	layers := slices.Repeat([]ocitest.Node{ocitest.Blob(ocispec.MediaTypeImageLayer, skill)}, 1001)
	r.Put("acme/pulled", "live", ocitest.Artifact("x", layers...))
	w.lists(r.flags, "local", "too_large", "1000 layers")
	r.Put("acme/pulled", "live", ocitest.Artifact("x", layers[1:]...))
	w.lists(r.flags, "local x")

	// In the full campaign each layer is within the limit, and only the two together are not.
	bomb := ocitest.Blob(ocispec.MediaTypeImageLayerGzip, []byte(tarBomb(t, rounds(257, 129))))
	r.Put("acme/pulled", "live", ocitest.Artifact("x", bomb, bomb))
	w.cache = t.TempDir()
	w.lists(r.flags, "local", "too_large", "256 MiB")
	holdsOnly(t, w.temp)
}
