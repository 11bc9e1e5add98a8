// Package globalskills fetches the skills that specs such as acme/kit:deploy
// name, and nothing else of their repos.
//
// [Resolve] groups specs by repo and ref. [Fetch] asks the host for the ref, for
// the commit's trees and for one batch of blobs, in process, and keeps the files
// in a cache that it verifies on every use. When the host is down it serves the
// last good copy; when the host refuses, nothing. A [Lock] pins commits and content.
package globalskills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/skills"
)

// DefaultTimeout bounds the requests for one repo, unless [Config.Timeout] is set.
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
	// Timeout bounds the requests for one repo. Zero means [DefaultTimeout].
	Timeout time.Duration
	Logger  *slog.Logger

	patience patience
	// needsHost rules out the last good copy.
	needsHost bool
}

// A Result is the outcome of a [Request].
type Result struct {
	// Set holds the skills and the problems, each with its spec. It is never nil.
	Set *skills.Set
	// Commit is the commit that the skills came from, or "" if none could be
	// had. If a lock gives the specs different commits, it is the first.
	Commit string
	// Specs holds what each spec came to, in the request's order.
	Specs []SpecResult

	snapshots []*snapshot
	// served holds, for each spec, its skills, even if an earlier spec named them too.
	served map[skills.Spec][]servedSkill
	ref    string
}

// Close lets the skills' files be pruned from the cache. It can be repeated.
func (r *Result) Close() error {
	var errs []error
	for _, s := range r.snapshots {
		errs = append(errs, s.entry.Close())
	}
	r.snapshots = nil
	return errors.Join(errs...)
}

// Fetch gets the skills of one request. It does not fail: a spec that yields
// nothing has a problem of severity error. It may be called from several
// goroutines and processes on one cache. Close the result when its skills are
// no longer used.
func Fetch(ctx context.Context, cfg Config, request Request) *Result {
	cfg.Timeout = cmp.Or(cfg.Timeout, DefaultTimeout)
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	cfg.patience = cmp.Or(cfg.patience, usualPatience())
	f := &fetcher{Config: cfg, Request: request, key: request.Repo.Key(), deadline: time.Now().Add(cfg.Timeout)}
	f.result = &Result{served: map[skills.Spec][]servedSkill{}}
	defer f.hangUp()
	switch {
	case len(request.Specs) == 0:
	case cfg.Lock != nil:
		f.fetchLocked(ctx)
	default:
		f.fetchLatest(ctx)
	}
	for i := range f.out.problems {
		f.out.problems[i].Repo = request.Repo.Name
	}
	f.result.Set = f.out.set()
	for _, spec := range request.Specs {
		f.result.Specs = append(f.result.Specs, f.result.of(spec))
	}
	return f.result
}

// A fetcher carries out one request.
type fetcher struct {
	Config
	Request
	key      string
	deadline time.Time

	remote *gitwire.Remote
	// reached is set once the host has granted a request.
	reached bool
	// hurried is set while there may be a copy to fall back on.
	hurried bool
	// pins are the lock's entries for the commit that is being served.
	pins []LockedSkill

	out    selection
	result *Result
}

// fetchLatest serves what the ref names now, or else the last good copy.
func (f *fetcher) fetchLatest(ctx context.Context) {
	past := f.readHistory()
	f.hurried = len(past) > 0 && !f.needsHost
	err := f.serveCurrent(ctx, past)
	if err == nil {
		return
	}
	last := f.lastGood(ctx, past, err)
	if f.hurried && errors.Is(err, githost.ErrTimeout) && !last.complete() && time.Now().Before(f.deadline) {
		// The cache cannot stand in after all, so the host gets its full time.
		f.hurried = false
		last.close()
		if err = f.serveCurrent(ctx, past); err == nil {
			return
		}
		last = f.lastGood(ctx, past, err)
	}
	f.serveFallback(ctx, last, err)
}

func (f *fetcher) serveCurrent(ctx context.Context, past history) error {
	now, err := f.locate(ctx, past)
	if errors.Is(err, errNoSuchRef) {
		f.forgetHistory()
	}
	if err != nil {
		return err
	}
	orders := f.orders(now.Ref)
	snap, err := f.snapshot(ctx, now.commit(), wantsOf(orders), past)
	if err == nil {
		f.hurried = !f.needsHost
		err = f.confirmAccess(ctx)
	}
	if err != nil {
		snap.close()
		return err
	}
	now.Confirmed = time.Now().UTC() // a local time would load the time zone
	f.writeHistory(past.with(now))
	f.serve(ctx, snap, now.Ref, orders)
	return nil
}

// confirmAccess asks the host, if nothing else did, so that withdrawn access takes effect.
func (f *fetcher) confirmAccess(ctx context.Context) error {
	if f.reached {
		return nil
	}
	_, err := f.refs(ctx, "HEAD")
	return err
}

var errNoSuchRef = errors.New("no such ref")

// locate finds the commit that the request's ref names.
func (f *fetcher) locate(ctx context.Context, past history) (revision, error) {
	if commit, ok := gitwire.ParseHash(f.Ref); ok {
		return revision{Ref: f.Ref, Commit: commit.String()}, nil
	}
	refs, err := f.refs(ctx, gitwire.Spellings(f.Ref)...)
	if err != nil {
		return revision{}, err
	}
	ref := f.Ref
	if first := f.Specs[0]; first.WebPath != "" {
		ref = first.WithRefs(refs.ShortNames()).Ref
	}
	commit, ok := refs.Find(ref)
	switch at := slices.IndexFunc(past, func(r revision) bool { return r.abbreviates(ref) }); {
	case ok:
	case at >= 0:
		return past[at], nil
	case isAbbreviation(ref):
		err = f.ask(ctx, f.patience.pack, func(ctx context.Context, remote *gitwire.Remote) (err error) {
			commit, err = remote.Expand(ctx, ref)
			return err
		})
	case ref == "":
		err = fmt.Errorf("%w: the repo is empty or has no default branch; name one with @REF", errNoSuchRef)
	default:
		err = f.noSuchRef(ctx, ref)
	}
	return revision{Ref: ref, Commit: commit.String()}, err
}

func (f *fetcher) noSuchRef(ctx context.Context, ref string) error {
	all, _ := f.refs(ctx, "refs/heads/", "refs/tags/") // only for the hint
	near := skills.NearNames(ref, slices.Values(all.ShortNames()))
	return fmt.Errorf("%w: the repo has no branch or tag %q%s", errNoSuchRef, ref, skills.DidYouMean(near))
}
