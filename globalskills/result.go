package globalskills

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/skills"
)

// A Status says whether a spec was answered by its host, from the last good copy, or not at all.
type Status = freshness.Decision

// The statuses. Only Fresh and Stale can come with skills.
const (
	Fresh       = freshness.Fresh       // the host confirmed it, or the lock pins it
	Stale       = freshness.Stale       // the host could not be asked, so this is the last good copy
	Expired     = freshness.Expired     // the last good copy is older than [Config.MaxStale]
	Denied      = freshness.Denied      // the host refuses the credential
	Removed     = freshness.Removed     // the host no longer has the ref or revision
	Unavailable = freshness.Unavailable // there is neither an answer nor a copy
)

// A SpecResult is what one spec came to.
type SpecResult struct {
	Spec   skills.Spec
	Status Status
	// Skills are elements of the result's Set. A skill that two specs name is in the results of both.
	Skills []*skills.Skill
	// Err says why there is no skill, and is nil if there is one. It has a code; see [skills.CodeOf].
	Err error
	// Problems are those that concern the spec. If a spec that ends in * lost
	// only some of its skills, an error among them says so.
	Problems []skills.Problem
	// Expires is when a stale copy passes [Config.MaxStale], or else zero.
	Expires time.Time
}

// Expires returns when the first stale copy passes [Config.MaxStale], or else the zero time.
func (r *Result) Expires() (first time.Time) {
	for _, spec := range r.Specs {
		if !spec.Expires.IsZero() && (first.IsZero() || spec.Expires.Before(first)) {
			first = spec.Expires
		}
	}
	return first
}

// ParseSpec reads a spec of any kind of source.
func ParseSpec(text string) (skills.Spec, error) { return skills.ParseSpec(text) }

// Select is [Filter] for one spec. The result has the set's own skills, unmarked.
func Select(set *skills.Set, spec skills.Spec) SpecResult {
	filtered := Filter(set, []skills.Spec{spec})
	out := SpecResult{Spec: spec, Status: Fresh, Problems: filtered.Problems()}
	for _, skill := range set.All() {
		if slices.ContainsFunc(filtered.All(), func(s *skills.Skill) bool { return s.ID == skill.ID && s.Path == skill.Path }) {
			out.Skills = append(out.Skills, skill)
		}
	}
	if out.Skills == nil {
		last := out.Problems[len(out.Problems)-1]
		out.Err = skills.Errorf(last.Code, "%s", last.Message)
	}
	return out
}

// Of returns the result of one of the request's specs.
func (r *Result) Of(spec skills.Spec) (SpecResult, bool) {
	at := slices.IndexFunc(r.Specs, func(s SpecResult) bool { return s.Spec == spec })
	if at < 0 {
		return SpecResult{}, false
	}
	return r.Specs[at], true
}

// Err returns the first spec's error if no spec gave a skill, and otherwise nil.
func (r *Result) Err() error {
	if len(r.Set.All()) > 0 || len(r.Specs) == 0 {
		return nil
	}
	return fmt.Errorf("%s: %w", r.Specs[0].Spec, r.Specs[0].Err)
}

// Key is equal for requests that ask the same source for the same ref.
func (r Request) Key() string { return r.Repo.Key() + " " + r.Ref + " " + r.Specs[0].WebPath }

// Name returns the name of the source, for messages.
func (r Request) Name() string { return r.Repo.Name }

// SameSource reports whether repo is the request's source.
func (r Request) SameSource(repo githost.Repo) bool { return r.Repo.Key() == repo.Key() }

// Refresh is [Fetch] for a server that keeps running.
func Refresh(ctx context.Context, cfg Config, request Request, previous *Result) *Result {
	result := Fetch(ctx, cfg, request)
	if previous != nil && previous.Commit == result.Commit && slices.Equal(previous.Set.Problems(), result.Set.Problems()) &&
		slices.EqualFunc(previous.Specs, result.Specs, func(a, b SpecResult) bool { return a.Spec == b.Spec }) {
		result.Set, result.Specs = previous.Set, previous.Specs
		result.snapshots, previous.snapshots = previous.snapshots, result.snapshots
	}
	return result
}

// Probe tells what the request's source has under a name or path, and leaves nothing in the cache.
func Probe(ctx context.Context, cfg Config, request Request, skill string) SpecResult {
	spec := request.Specs[0].WithRefs(nil)
	spec.Skill = skill
	scratch, err := cfg.Cache.Temp(ctx)
	if err != nil {
		return SpecResult{Spec: spec, Err: err}
	}
	defer scratch.Close()
	cfg.Cache, cfg.Lock, request.Specs = cache.Open(scratch.Path()), nil, []skills.Spec{spec}
	result := Fetch(ctx, cfg, request)
	defer result.Close()
	return result.Specs[0]
}

func (r *Result) of(spec skills.Spec) SpecResult {
	out := SpecResult{Spec: spec, Status: Fresh}
	for _, skill := range r.Set.All() {
		if slices.ContainsFunc(r.served[spec], func(s servedSkill) bool { return s.Path == skill.Path }) {
			out.Skills = append(out.Skills, skill)
		}
	}
	for _, p := range r.Set.Problems() {
		if p.Spec != spec.String() {
			continue
		}
		out.Problems = append(out.Problems, p)
		if status, ok := map[skills.Code]Status{skills.CodeStale: Stale, skills.CodeRepoDenied: Denied, skills.CodeFetchFailed: Unavailable}[p.Code]; ok {
			out.Status = status
		}
		if isError(p) && out.Skills == nil && out.Err == nil {
			out.Err = skills.Errorf(p.Code, "%w", errors.New(p.Message))
		}
	}
	return out
}
