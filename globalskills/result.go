package globalskills

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/globalskills/internal/collection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/skills"
)

// A Result is what a [Request] came to.
type Result struct {
	// Set holds the skills and the problems, each with its spec. It is never nil.
	Set *skills.Set
	// Specs holds what each spec came to, in the request's order.
	Specs []SpecResult
	// Commit is the revision that the skills came from, or "" if none could be
	// had. If the specs have different revisions, it is the first.
	Commit string

	// collections are those of the copies.
	collections []*collection.Collection
	// These let a refresh do without the cache.
	copies         []*revisionCopy
	history        history
	unsavedVerdict source.Reply
	withdrawn      map[string]source.Reply
	// plugins are the results of the plugins' sources, by [Request.Key]. Their copies are among these.
	plugins map[string]*Result
}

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
	// PassedOver tells where the source has a skill of the spec's name, if that is
	// a place that is not searched, such as a test fixture. Err then says so too.
	PassedOver string
	// Expires is when a stale copy passes [Config.MaxStale], or else zero.
	Expires time.Time

	referral *source.Referral
}

// newSpecResult takes over problems, which must hold an error if there is no skill.
func newSpecResult(spec skills.Spec, status Status, chosen []*skills.Skill, problems []skills.Problem) SpecResult {
	result := SpecResult{Spec: spec, Status: status, Skills: chosen, Problems: problems}
	label := spec.String()
	for i := range problems {
		problems[i].Spec = label
	}
	if len(chosen) == 0 {
		cause := problems[slices.IndexFunc(problems, isError)]
		result.Err = skills.Errorf(cause.Code, "%s", cause.Message)
	}
	return result
}

// failAll returns the result of specs for which nothing could be tried.
func failAll(specs []skills.Spec, problem skills.Problem) *Result {
	result, all := &Result{}, newCollector(nil)
	for _, spec := range specs {
		result.Specs = append(result.Specs, all.add(newSpecResult(spec, Unavailable, nil, []skills.Problem{problem})))
	}
	result.Set = all.set()
	return result
}

func isError(p skills.Problem) bool { return p.Severity == skills.SeverityError }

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

// Expires returns when the first stale copy passes [Config.MaxStale], or else the zero time.
func (r *Result) Expires() (first time.Time) {
	for _, spec := range r.Specs {
		if !spec.Expires.IsZero() && (first.IsZero() || spec.Expires.Before(first)) {
			first = spec.Expires
		}
	}
	return first
}

// WithoutExpired returns what is left of r at a time: a spec whose stale copy has passed
// [Config.MaxStale] has an error in place of its skills. It shares r's files, and needs no Close.
func (r *Result) WithoutExpired(now time.Time) *Result {
	left, all := &Result{Commit: r.Commit}, newCollector(r.Set)
	for _, found := range r.Specs {
		if !found.Expires.IsZero() && !now.Before(found.Expires) {
			err := errors.New("the cached copy is now older than the limit (--max-stale)")
			problem := skills.ProblemOf(err, skills.CodeFetchFailed, skills.SeverityError)
			found = newSpecResult(found.Spec, Expired, nil, []skills.Problem{problem})
		}
		left.Specs = append(left.Specs, all.add(found))
	}
	left.Set = all.set()
	return left
}

// Close lets the skills' files be pruned from the cache. It can be repeated.
func (r *Result) Close() error {
	var errs []error
	for _, c := range r.copies {
		errs = append(errs, c.storage().Close())
	}
	r.copies = nil
	return errors.Join(errs...)
}
