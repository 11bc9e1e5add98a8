package globalskills

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/globalskills/internal/collection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
)

// gatherLatest gives each target what its ref names now, or else its last good copy.
func (j *job) gatherLatest(ctx context.Context) {
	j.history = j.readHistory()
	j.followExpected(ctx)
	j.early = j.checkMembersEarly(ctx)
	quick := !j.locking && (len(j.history.Revisions) > 0 || j.location.Fixed.ID != "")
	gaveUp := j.askForLatest(ctx, quick)
	j.findLastGood(ctx)
	unserved := slices.ContainsFunc(j.targets, func(t *target) bool {
		status, _ := j.decide(ctx, t)
		return !status.Serves()
	})
	if gaveUp && unserved && time.Now().Before(j.host.deadline) {
		// The cache cannot stand in after all, so the host gets its full time.
		j.host = j.host.reopen()
		j.askForLatest(ctx, false)
		j.findLastGood(ctx)
	}
}

// askForLatest asks the host, and records its answer in the history. If quick is
// set it does not wait long where a copy may stand in, and reports whether it gave up for that.
func (j *job) askForLatest(ctx context.Context, quick bool) (gaveUp bool) {
	hasFallback := quick && len(j.history.Revisions) > 0
	revision, reply := j.location.Fixed, source.Reply{}
	if revision.ID == "" {
		revision, reply = j.host.latest(ctx, j.history.revisions(), hasFallback)
	}
	for _, t := range j.targets {
		*t = target{spec: t.spec, selector: t.selector, failure: reply}
	}
	if reply.Err == nil {
		j.load(ctx, revision, j.targets, hasFallback)
	}
	if !j.host.asked() { // the spec names its revision, and the cache has it
		hasFallback = quick
		j.host.checkAccess(ctx, hasFallback)
	}
	j.updateHistory()
	return hasFallback && slices.ContainsFunc(j.targets, func(t *target) bool {
		err := j.reply(t).Err
		return errors.Is(err, source.ErrTimeout) || errors.Is(err, source.ErrIncomplete)
	})
}

// findLastGood gives each target that met an outage the newest copy that has it.
func (j *job) findLastGood(ctx context.Context) {
	var waiting []*target
	for _, t := range j.targets {
		if j.reply(t).Outcome != freshness.Outage {
			continue
		}
		t.copy = nil
		if !j.locking && ctx.Err() == nil && j.earlierVerdict(ctx, t).Err == nil {
			waiting = append(waiting, t)
		}
	}
	if len(waiting) == 0 {
		return
	}
	candidates := slices.Clone(j.history.Revisions)
	isFixed := func(c confirmation) bool { return c.ID == j.location.Fixed.ID }
	if at := slices.IndexFunc(candidates, isFixed); at > 0 { // a marketplace has gone back to an earlier pin
		candidates = slices.Concat(candidates[at:at+1], candidates[:at], candidates[at+1:])
	}
	if len(candidates) == 0 && j.location.Fixed.ID != "" {
		// A spec with another ref may have brought this revision into the cache.
		candidates = []confirmation{{Revision: j.location.Fixed}}
	}
	// A collection that lacks some skills' files is the last resort.
	partial := map[*target]target{}
	for _, candidate := range candidates {
		if len(partial) == len(waiting) && !collection.WasWhole(ctx, j.Cache, j.location.Key, candidate.ID) {
			continue
		}
		j.loadCached(ctx, candidate.Revision, waiting, candidate.Snapshots)
		for _, t := range waiting {
			t.confirmed = candidate.At
			_, hasNewer := partial[t]
			switch {
			case t.copy == nil:
			case t.copy.lacksSkillsOf(t) && !hasNewer:
				partial[t], t.copy = *t, nil
			case t.copy.lacksSkillsOf(t), hasNewer && j.isExpired(t):
				t.copy = nil
			default:
				delete(partial, t)
			}
		}
		waiting = withoutCopy(waiting)
		if len(waiting) == 0 {
			return
		}
	}
	for t, newest := range partial {
		*t = newest
	}
}

func (j *job) isExpired(t *target) bool {
	past := freshness.History{HasCopy: true, Confirmed: t.confirmed}
	return freshness.Policy{MaxStale: j.MaxStale}.Decide(freshness.Outage, past, time.Now()) == Expired
}
