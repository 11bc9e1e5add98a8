package globalskills

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/internal/refusal"
	"github.com/skilldriver/skilldriver/skills"
)

// A fallback is the cached revision that answers the most specs.
type fallback struct {
	revision
	snap   *snapshot
	orders []order // those that snap answers
	total  int
	// expired is set if a copy was passed over for its age.
	expired bool
}

func (b fallback) complete() bool { return b.snap != nil && len(b.orders) == b.total }

func (b fallback) close() { b.snap.close() }

// lastGood finds the newest copy that may stand in after cause.
func (f *fetcher) lastGood(ctx context.Context, past history, cause error) fallback {
	best := fallback{total: len(f.Specs)}
	gone := errors.Is(cause, errNoSuchRef) || errors.Is(cause, gitwire.ErrNoSuchCommit)
	if gone || f.needsHost || f.refusal(cause) != nil || ctx.Err() != nil {
		return best
	}
	if commit, pinned := gitwire.ParseHash(f.Ref); pinned && len(past) == 0 {
		past = history{{Ref: f.Ref, Commit: commit.String()}}
	}
	for _, old := range past {
		if f.MaxStale > 0 && time.Since(old.Confirmed).Abs() > f.MaxStale {
			best.expired = true
			continue
		}
		all := f.orders(old.Ref)
		next := fallback{revision: old, snap: f.cachedSnapshot(ctx, old.commit(), wantsOf(all)), total: best.total}
		if next.orders, _ = split(all, next.snap); len(next.orders) > len(best.orders) {
			best, next = next, best
		}
		if next.close(); best.complete() {
			break
		}
	}
	return best
}

// split separates the orders that a snapshot answers from the rest.
func split(orders []order, snap *snapshot) (held, lacking []order) {
	for _, o := range orders {
		if snap.holds(o) {
			held = append(held, o)
		} else {
			lacking = append(lacking, o)
		}
	}
	return held, lacking
}

func (f *fetcher) serveFallback(ctx context.Context, last fallback, cause error) {
	if last.snap != nil {
		f.serve(ctx, last.snap, last.Ref, last.orders)
	}
	for _, o := range last.orders {
		f.out.report(o.spec, warning(skills.CodeStale, "", "serving the cached commit %.12s%s: %v", last.Commit, last.age(), cause))
	}
	if last.expired {
		cause = fmt.Errorf("%w; the cached copy is older than the limit of %s", cause, f.MaxStale)
	}
	_, lacking := split(f.orders(last.Ref), last.snap)
	f.fail(lacking, cause)
}

// fail reports that the orders could not be served.
func (f *fetcher) fail(orders []order, cause error) {
	problem := skills.ProblemOf(cause, skills.CodeFetchFailed, skills.SeverityError)
	switch denial := f.refusal(cause); {
	case denial != nil:
		problem.Code, problem.Message = skills.CodeRepoDenied, denial.Error()
	case errors.Is(cause, githost.ErrOffline) && !f.needsHost:
		problem.Message = "the cache has no usable copy: " + problem.Message
	}
	for _, o := range orders {
		f.out.report(o.spec, problem)
	}
}

// refusal returns the host's refusal: cause itself, or an earlier one that still stands.
func (f *fetcher) refusal(cause error) error {
	if refusal.Is(cause) {
		return cause
	}
	if earlier, refused := refusal.Standing(f.Cache, f.Repo); refused && !f.reached {
		return fmt.Errorf("the host refused when it last answered (%s), and cannot be asked now: %w", earlier, cause)
	}
	return nil
}
