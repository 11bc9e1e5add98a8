// Package globalskills fetches the skills that specs such as acme/kit:deploy
// name, and nothing else of their sources. A source is a git repo, a plugin of a
// marketplace, a site, an archive or an OCI artifact.
//
// [Resolve] groups specs by source and ref. [Fetch] gets their files, in process,
// and keeps them in a cache that it verifies on every use. When the host is down
// it serves the last good copy; when the host refuses, nothing. A [Lock] pins
// revisions and content.
package globalskills

import (
	"context"
	"log/slog"
	"time"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/skills"
)

// DefaultTimeout bounds the requests for one source, unless [Config.Timeout] is set.
const DefaultTimeout = 2 * time.Minute

// Config says how skills are fetched. The zero value fetches from github.com and caches nothing.
type Config struct {
	Host  githost.Config
	Cache *cache.Dir
	// Lock, if set, fixes the commit and content of every spec.
	Lock *Lock
	// MaxStale is how long ago the host may last have confirmed a copy that is
	// served without it. Zero means no limit. Locked skills do not age.
	MaxStale time.Duration
	// Timeout bounds the requests for one source. Zero means [DefaultTimeout].
	Timeout time.Duration
	// AllFiles fetches all the files of a large collection before its skills are
	// listed. Otherwise they follow at a skill's first load, or by [Result.Complete].
	AllFiles bool
	Logger   *slog.Logger

	timeouts timeouts
	// asTree has even a few skills served as a large collection is.
	asTree bool
	// selectors are those of the job that the copy of a Config belongs to.
	selectors []string
}

// Fetch gets the skills of one request. It does not fail: a spec that yields
// nothing has a problem of severity error. It may be called from several
// goroutines and processes on one cache. Close the result when its skills are
// no longer used.
func Fetch(ctx context.Context, cfg Config, request Request) *Result {
	return newJob(cfg, request).run(ctx)
}

// Refresh is [Fetch] for a program that keeps running. It asks the host even
// under a lock, so that a refusal takes effect. Previous is the last result for
// a request of the same [Request.Key], or nil. It counts as a last good copy even
// if the cache cannot be written, and must stay open until Refresh returns.
//
// A skill that has not changed keeps its pointer, and if nothing has changed, so does the Set.
func Refresh(ctx context.Context, cfg Config, request Request, previous *Result) *Result {
	j := newJob(cfg, request)
	j.refreshing = true
	if previous != nil {
		j.previous = previous
	}
	return j.run(ctx)
}

// Probe tells what the request's source and ref have under a name or path,
// whatever a lock says. It leaves nothing in the cache, so the files of the
// skills that it returns cannot be read.
func Probe(ctx context.Context, cfg Config, request Request, skill string) SpecResult {
	spec := request.Specs[0]
	spec = spec.WithRefs([]string{newJob(cfg, request).lastRef()})
	spec.Skill = skill
	request.Specs, request.referrals = []skills.Spec{spec}, nil
	scratch, err := cfg.Cache.Temp(ctx)
	if err != nil {
		return failAll(request.Specs, skills.ProblemOf(err, skills.CodeCacheFailed, skills.SeverityError)).Specs[0]
	}
	defer scratch.Close()
	cfg.Cache, cfg.Lock = cache.Open(scratch.Path()), nil
	result := Fetch(ctx, cfg, request)
	defer result.Close()
	return result.Specs[0]
}
