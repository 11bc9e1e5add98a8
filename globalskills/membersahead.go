package globalskills

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/webclient"
)

// An earlyCheck asks about the cached members of an index while the index itself is being
// asked, so that a start notices a withdrawn one without a further round trip.
type earlyCheck struct {
	checks  []source.MemberCheck
	replies []source.Reply
	// isSample is set if there are more members than can be asked about at once.
	isSample bool

	began  time.Time
	cancel context.CancelFunc
	asking sync.WaitGroup
}

// checkMembersEarly returns nil if there is nothing to ask. Otherwise the caller stops the result.
func (j *job) checkMembersEarly(ctx context.Context) *earlyCheck {
	index, isIndex := j.host.fetcher.(source.Index)
	if !isIndex || len(j.history.Revisions) == 0 || j.refreshing || j.locking || j.Host.Offline {
		return nil
	}
	ctx = gitremote.WithTrail(ctx) // nothing that is cached comes of it
	checks := index.MembersAhead(ctx, j.history.Revisions[0].Revision, j.timeouts.quickSilence)
	if len(checks) == 0 {
		return nil
	}
	e := &earlyCheck{checks: checks, isSample: len(checks) > webclient.MaxParallel, began: time.Now()}
	if e.isSample {
		rand.Shuffle(len(checks), func(a, b int) { checks[a], checks[b] = checks[b], checks[a] })
		e.checks = checks[:webclient.MaxParallel]
	}
	e.replies = make([]source.Reply, len(e.checks))
	ctx, e.cancel = context.WithCancel(ctx)
	for i, check := range e.checks {
		e.asking.Go(func() { e.replies[i] = check.Ask(ctx) })
	}
	return e
}

// wait gives the members' hosts until limit after the start of the check. One that is slower has an outage.
func (e *earlyCheck) wait(limit time.Duration) {
	defer time.AfterFunc(time.Until(e.began.Add(limit)), e.cancel).Stop()
	e.asking.Wait()
}

// stop accepts nil.
func (e *earlyCheck) stop() {
	if e != nil {
		e.cancel()
		e.asking.Wait()
	}
}

// verdicts returns, by name, what the hosts have said of the members that a revision has too. It accepts nil.
func (e *earlyCheck) verdicts(ctx context.Context, served source.Revision) map[string]source.Reply {
	if e == nil {
		return nil
	}
	verdicts := map[string]source.Reply{}
	for i, check := range e.checks {
		if e.replies[i].Outcome != freshness.Outage && check.Holds(ctx, served) {
			verdicts[check.Name] = e.replies[i]
		}
	}
	return verdicts
}
