//go:build unix

package proof

import (
	"context"
	"errors"
	"io"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// An accessSource is one way to get the skill "deploy", whose description is its edition.
type accessSource struct {
	name  string
	model *accessModel
	// tokens are those that a client may have.
	tokens []string
	// canLock and canRefresh say what applies to the source; warnsOffline, whether offline use counts as stale.
	canLock, canRefresh, warnsOffline bool
	// expiresFirst says that a marketplace's copy which is too old is reported in place of the source's refusal.
	expiresFirst bool
	// configure adds the source to a configuration. What it returns, if anything, is closed after the run.
	configure func(*driver.Config, accessClient) io.Closer
}

// accessSetups holds one function for each host. Each starts its host, has it
// follow w.host, and returns the sources on it. A new kind of source goes here.
var accessSetups = map[string]func(*accessWorld) []*accessSource{
	"git":         accessGitSources,
	"collection":  accessCollectionSources,
	"plugin":      accessPluginSources,
	"marketplace": accessMarketplaceSources,
	"site":        accessSiteSources,
	"old-site":    accessOldSiteSources,
	"archive":     accessArchiveSources,
	"oci":         accessOCISources,
	"catalog":     accessCatalogSources,
}

func accessNewModel(verdicts *accessVerdicts) *accessModel {
	return &accessModel{accessVerdicts: verdicts, confirmed: map[string]accessSpan{}}
}

// skill returns the SKILL.md that the hosts have now.
func (w *accessWorld) skill() string {
	return gittest.Skill("deploy", "edition "+strconv.Itoa(w.host.edition))
}

// guard makes a private host of content, or of the host that it is given.
func (w *accessWorld) guard(content http.Handler) gittest.Fault {
	return func(rw http.ResponseWriter, r *http.Request, git http.Handler) {
		token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		if !isBearer {
			_, token, _ = r.BasicAuth()
		}
		switch down, refused := w.answerTo(token); {
		case down:
			rw.Header().Set("Retry-After", "3600") // spares the retries
			rw.WriteHeader(http.StatusServiceUnavailable)
		case token == "", refused && !strings.HasPrefix(r.URL.Path, "/"+accessOpenOwner+"/"):
			gittest.Status(http.StatusUnauthorized)(rw, r, git)
		case content != nil:
			content.ServeHTTP(rw, r)
		default:
			git.ServeHTTP(rw, r)
		}
	}
}

// accessOpenOwner has the repos that take any token.
const accessOpenOwner = "open"

// accessHostFor gives a client's token to git hosts and sites.
func accessHostFor(base string) func(accessClient) githost.Config {
	return func(client accessClient) githost.Config {
		token := func() (string, error) {
			if client.token == "" {
				return "", errors.New("the vault is down")
			}
			return client.token, nil
		}
		return githost.Config{
			Base: base, Env: gittest.Environ(), Offline: client.offline,
			Token:     func(context.Context, githost.Repo) (string, error) { return token() },
			SiteToken: func(context.Context, string) (string, error) { return token() },
		}
	}
}

// fetching returns the source of one spec, which it locks at the first edition.
func (w *accessWorld) fetching(spec string, hostFor func(accessClient) githost.Config) *accessSource {
	host, lockFile := hostFor(accessClient{token: "first"}), filepath.Join(w.t.TempDir(), "lock")
	requests, _, _ := globalskills.Resolve([]string{spec}, host)
	lock, problems := globalskills.MakeLock(w.t.Context(), globalskills.Config{Host: host}, requests)
	if lock == nil {
		w.t.Fatal(problems)
	}
	w.check(lock.Write(lockFile))
	return &accessSource{
		name: "fetch", model: accessNewModel(&accessVerdicts{refused: map[string]bool{}}),
		tokens: []string{"first", "second", "first", "second", "rare", ""}, canLock: true, canRefresh: true, warnsOffline: true,
		configure: func(cfg *driver.Config, client accessClient) io.Closer {
			cfg.Host, cfg.GlobalSkills = hostFor(client), []string{spec}
			if client.locked {
				cfg.LockFile = lockFile
			}
			return nil
		},
	}
}

func accessCatalogSources(w *accessWorld) []*accessSource {
	server := feedtest.NewServer(100)
	w.t.Cleanup(server.Close)
	tokens := []string{"first", "second"}
	for _, token := range tokens {
		server.SetAgent(token, "agent", "own")
	}
	w.onChange(func() {
		if w.host.deleted {
			server.Remove("team", "deploy")
			return
		}
		skill := feedtest.Skill("deploy", "Body")
		skill.Description = "edition " + strconv.Itoa(w.host.edition)
		server.Put("team", skill)
	})
	server.SetIntercept(func(rw http.ResponseWriter, r *http.Request) bool {
		down, refused := w.answerTo(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		switch {
		case down:
			rw.WriteHeader(http.StatusServiceUnavailable)
		case refused:
			rw.WriteHeader(http.StatusUnauthorized)
			_, _ = io.WriteString(rw, `{"code": "token_revoked"}`)
		}
		return down || refused
	})
	model := accessNewModel(&accessVerdicts{refused: map[string]bool{}})
	model.ownCopies = true
	return []*accessSource{{
		name: "catalog", model: model, tokens: tokens,
		configure: func(cfg *driver.Config, client accessClient) io.Closer {
			registry, err := catalog.NewHTTPClient(catalog.HTTPConfig{URL: server.URL, Token: client.token})
			w.check(err)
			opened, err := catalog.Open(w.t.Context(), catalog.Config{
				Cache: cache.Open(cfg.CacheDir), Client: registry, Subscriptions: []string{"team"},
				Offline: client.offline, MaxStale: client.maxStale, WarmWait: time.Minute,
			})
			w.check(err)
			cfg.Sources = append(cfg.Sources, opened)
			return opened
		},
	}}
}
