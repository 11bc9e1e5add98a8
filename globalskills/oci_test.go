package globalskills

import (
	"maps"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/ocitest"
)

// An ociWorld is a world whose host is an OCI registry.
type ociWorld struct {
	*world
	*ocitest.Memory
	host, dockerDir string
}

func asRegistry(w *world) *ociWorld {
	_, host, _ := strings.Cut(w.URL, "://")
	o := &ociWorld{world: w, Memory: &ocitest.Memory{}, host: host, dockerDir: w.t.TempDir()}
	w.cfg.Host.Env = append(w.cfg.Host.Env, "DOCKER_CONFIG="+o.dockerDir)
	o.serve(o.ServeHTTP)
	return o
}

// newOCIWorld has the skill deploy in acme/kit:v1.
func newOCIWorld(t *testing.T) *ociWorld {
	o := asRegistry(newWorld(t, gittest.Options{}))
	o.Put(kit, "v1", imageOf(gittest.Files{"SKILL.md": ok("deploy"), "a": "A"}))
	return o
}

func imageOf(files gittest.Files) ocitest.Node { return ocitest.Image(gittest.Commit{Files: files}) }

func (o *ociWorld) serve(handler http.HandlerFunc) {
	o.SetFault(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { handler(w, r) })
}

// serveReal puts a real docker-registry in place of the one in memory.
func (o *ociWorld) serveReal(private bool) *ocitest.Real {
	gittest.Need(o.t, "docker-registry")
	registry, err := ocitest.StartReal(private)
	must(o.t, err)
	o.t.Cleanup(func() { must(o.t, registry.Close()) })
	o.serve(registry.ServeHTTP)
	return registry
}

func (o *ociWorld) at(rest string) string { return "oci://" + o.host + "/" + kit + rest }
func (o *ociWorld) configure(config string) {
	gittest.WriteFile(o.t, o.dockerDir, "config.json", config)
}
func (o *ociWorld) logIn(password string) { o.configure(ocitest.DockerConfig(o.host, password)) }

const missingHelper = `{"credsStore": "that-nobody-has"}`

type ociBackend struct {
	*ociWorld
	files   gittest.Files
	down    atomic.Bool
	refused sync.Map
	// asked leaves out the requests that only earn a challenge.
	asked atomic.Int64
}

func init() { backends["oci"] = newOCIBackend }

func newOCIBackend(w *world) backend {
	b := &ociBackend{ociWorld: asRegistry(w), files: gittest.Files{}}
	b.serve(func(rw http.ResponseWriter, r *http.Request) {
		_, token, _ := r.BasicAuth()
		switch refused, _ := b.refused.Load(token); {
		case b.down.Load():
			rw.Header().Set("Retry-After", "3600") // spares the retries
			rw.WriteHeader(http.StatusServiceUnavailable)
		case token == "":
			ocitest.Fail(rw, http.StatusUnauthorized, "UNAUTHORIZED")
			return
		case refused == true:
			ocitest.Fail(rw, http.StatusForbidden, "DENIED")
		default:
			b.asked.Add(1)
			b.ServeHTTP(rw, r)
		}
	})
	return b
}

// spec comes before each start, so it gives Docker the client's token.
func (b *ociBackend) spec(skill string) string {
	if token, err := b.cfg.Host.Token(b.t.Context(), githost.Repo{}); err == nil {
		b.logIn(token)
	} else {
		b.configure(missingHelper)
	}
	return b.at(":live#" + skill)
}

func (b *ociBackend) publish(files gittest.Files) {
	maps.Copy(b.files, files)
	b.Put(kit, "live", imageOf(b.files))
}

func (b *ociBackend) setDown(down bool)                     { b.down.Store(down) }
func (b *ociBackend) setRefused(token string, refused bool) { b.refused.Store(token, refused) }
func (b *ociBackend) remove()                               { b.Remove(kit, "live") }
func (b *ociBackend) requestCount() int                     { return int(b.asked.Load()) }
func (*ociBackend) sendsAll()                               {}
