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
	// configure adds the source to a configuration. What it returns, if anything, is closed after the run.
	configure func(*driver.Config, accessClient) io.Closer
}

// accessSetups holds one function for each host. Each starts its host, has it
// follow w.host, and returns the sources on it. A new kind of source goes here.
var accessSetups = []func(*accessWorld) []*accessSource{accessGitSources, accessCatalogSources}

func accessNewModel(verdicts *accessVerdicts) *accessModel {
	return &accessModel{accessVerdicts: verdicts, confirmed: map[string]accessSpan{}}
}

// accessGitSources fetches from and clones the same repo, so that each learns of the other's refusals.
func accessGitSources(w *accessWorld) []*accessSource {
	const repo, spec = "acme/kit", "acme/kit@live:deploy"
	server := gittest.Start(w.t, gittest.Options{})
	server.Push(repo, gittest.Commit{})
	w.onChange(func() {
		if w.host.deleted {
			gittest.MustGit(w.t, server.Dir(repo), "update-ref", "-d", "refs/heads/live")
			return
		}
		skill := gittest.Skill("deploy", "edition "+strconv.Itoa(w.host.edition))
		server.Push(repo, gittest.Commit{Branch: "live", Files: gittest.Files{".agents/skills/deploy/SKILL.md": skill}})
	})
	host := githost.Config{Base: server.URL, Env: gittest.Environ()}
	lockFile := filepath.Join(w.t.TempDir(), "lock")
	requests, _, _ := globalskills.Resolve([]string{spec}, host)
	lock, problems := globalskills.MakeLock(w.t.Context(), globalskills.Config{Host: host}, requests)
	if lock == nil {
		w.t.Fatal(problems)
	}
	w.check(lock.Write(lockFile))

	server.SetFault(func(rw http.ResponseWriter, r *http.Request, git http.Handler) {
		_, token, _ := r.BasicAuth()
		switch down, refused := w.answerTo(token); {
		case down:
			rw.Header().Set("Retry-After", "3600") // spares the retries
			rw.WriteHeader(http.StatusServiceUnavailable)
		case refused || token == "":
			gittest.Status(http.StatusUnauthorized)(rw, r, git)
		default:
			git.ServeHTTP(rw, r)
		}
	})
	connect := func(cfg *driver.Config, client accessClient) {
		cfg.Host = host
		cfg.Host.Offline = client.offline
		cfg.Host.Token = func(context.Context, githost.Repo) (string, error) {
			if client.token == "" {
				return "", errors.New("the vault is down")
			}
			return client.token, nil
		}
	}
	verdicts := &accessVerdicts{refused: map[string]bool{}}
	tokens := []string{"first", "second", "first", "second", "rare", ""}
	return []*accessSource{{
		name: "fetch", model: accessNewModel(verdicts), tokens: tokens, canLock: true, canRefresh: true, warnsOffline: true,
		configure: func(cfg *driver.Config, client accessClient) io.Closer {
			connect(cfg, client)
			cfg.GlobalSkills = []string{spec}
			if client.locked {
				cfg.LockFile = lockFile
			}
			return nil
		},
	}, {
		name: "clone", model: accessNewModel(verdicts), tokens: tokens, warnsOffline: true,
		configure: func(cfg *driver.Config, client accessClient) io.Closer {
			connect(cfg, client)
			cfg.Environment.Repos = []string{repo + "@live"}
			return nil
		},
	}}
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
