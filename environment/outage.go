package environment

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/skills"
)

// A host that the cache can stand in for gets probeAfter to finish, and then
// probeTimeout to show that it is alive.
const (
	probeAfter   = time.Second
	probeTimeout = 3 * time.Second
)

// enterOutage stops asking the host if err is an outage, and reports whether it is.
// A fault of this machine is none, since the last good copy would meet it too.
func (j *job) enterOutage(ctx context.Context, err error) bool {
	if giterr.Outcome(err) != freshness.Outage || giterr.IsLocal(err) || ctx.Err() != nil {
		return false
	}
	j.outage = err
	return true
}

func (j *job) verdicts() freshness.Verdicts {
	return freshness.Verdicts{Store: j.Cache, Source: j.repo.Key()}
}

// goneKey names the record, which counts by being there, that the host no longer has the ref.
func (j *job) goneKey() string { return j.repo.Key() + " clone gone v1 " + j.repo.Ref }

// recordGrant notes that the host has listed its refs.
func (j *job) recordGrant() {
	j.warnIfUnrecorded(j.verdicts().Record(j.endpoint.Credential(), freshness.Answered, nil))
}

// recordResult notes what the end of a clone or move says about the host.
func (j *job) recordResult(err error) {
	switch outcome := giterr.Outcome(err); {
	case j.outage != nil: // a verdict in err is one that was remembered
	case outcome == freshness.Refused:
		j.warnIfUnrecorded(j.verdicts().Record(j.endpoint.Credential(), outcome, err))
	case outcome == freshness.Gone:
		j.warnIfUnrecorded(j.Cache.WriteRecord(j.goneKey(), []byte(err.Error())))
	case outcome == freshness.Answered:
		j.warnIfUnrecorded(j.Cache.DeleteRecord(j.goneKey()))
	}
}

func (j *job) warnIfUnrecorded(err error) {
	if err != nil {
		j.Logger.Warn("cannot remember the host's answer", "repo", j.repo.Name, "error", err)
	}
}

// credential identifies this caller, also offline, where the endpoint was opened without the token.
func (j *job) credential(ctx context.Context) string {
	if !j.Host.Offline {
		return j.endpoint.Credential()
	}
	endpoint, err := gitremote.Open(ctx, j.Host, j.result.Repo.Repo)
	if err == nil && j.top != nil {
		defer endpoint.Close()
		endpoint, err = endpoint.Submodule(ctx, j.repo.Repo)
	}
	if err != nil {
		return ""
	}
	defer endpoint.Close()
	return endpoint.Credential()
}

// useCopy fails unless a copy that the host confirmed at that time may stand in during the outage.
func (j *job) useCopy(ctx context.Context, confirmed time.Time) error {
	return j.decide(ctx, freshness.History{HasCopy: true, Confirmed: confirmed}, "")
}

// withoutCopy returns the error for an outage that nothing can bridge, for this reason.
func (j *job) withoutCopy(ctx context.Context, reason string) error {
	return j.decide(ctx, freshness.History{}, reason)
}

func (j *job) decide(ctx context.Context, past freshness.History, whyNoCopy string) error {
	var refusal string
	past.Verdict, refusal = j.verdicts().Standing(func() string { return j.credential(ctx) })
	if _, err := j.Cache.ReadRecord(j.goneKey()); err == nil && past.Verdict != freshness.Refused {
		past.Verdict = freshness.Gone
	}
	confirmed := past.Confirmed.UTC().Format(time.RFC3339)
	switch (freshness.Policy{MaxStale: j.MaxStale}).Decide(freshness.Outage, past, time.Now()) {
	case freshness.Stale:
		j.warn(skills.CodeStale, "", "using the copy of %s: %v", confirmed, j.outage)
		return nil
	case freshness.Denied:
		return fmt.Errorf("%w when the host last answered (%s), so no local copy is used until it grants access again "+
			"(now: %s)", giterr.ErrDenied, refusal, j.outage.Error())
	case freshness.Removed:
		return fmt.Errorf("%w, and when the host last answered it had no such branch, tag or commit", j.outage)
	case freshness.Expired:
		return fmt.Errorf("%w, and the age of the last good copy, which is dated %s, is over the limit of %s",
			j.outage, confirmed, j.MaxStale)
	}
	if denial := gitremote.TrailOf(ctx).Denial(); denial != nil {
		return denial
	}
	return fmt.Errorf("%w, and %s", j.outage, whyNoCopy)
}

// clarify asks the host for its refs in process if git's words leave open whether it refused.
func (j *job) clarify(ctx context.Context, dir string, err error) error {
	if !giterr.IsUnclear(err) {
		return err
	}
	answer := j.askForHead(ctx, dir)
	switch giterr.Outcome(answer) {
	case freshness.Refused:
		return answer
	case freshness.Answered:
		return giterr.Retryable(err)
	}
	return err
}

// withLivenessProbe runs work, but cuts it short if the host proves silent. Long
// transfers are fine, so it is a second, small request that decides.
func (j *job) withLivenessProbe(ctx context.Context, work func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var probe sync.WaitGroup
	defer probe.Wait()
	defer cancel(nil)
	probe.Go(func() {
		select {
		case <-ctx.Done():
			return
		case <-time.After(probeAfter):
		}
		if j.isSilent(ctx) {
			cancel(fmt.Errorf("%w: the host did not answer within %s", giterr.ErrTimeout, probeAfter+probeTimeout))
		}
	})
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (j *job) isSilent(ctx context.Context) bool {
	ctx, cancel := gitremote.WithAnswerTimeout(ctx, probeTimeout, giterr.ErrTimeout)
	defer cancel()
	err := j.askForHead(ctx, j.gitWorkTree())
	return err != nil && errors.Is(errors.Join(err, context.Cause(ctx)), giterr.ErrTimeout)
}

// gitWorkTree is the checkout in which git runs, or "" for a new clone.
func (j *job) gitWorkTree() string {
	if j.result.Reused {
		return j.result.Dir
	}
	return ""
}

// askForHead makes the smallest request that shows whether the host gives its refs.
func (j *job) askForHead(ctx context.Context, dir string) error {
	endpoint := j.endpoint
	if dir != "" {
		endpoint = endpoint.AsGitIn(dir)
	}
	remote := gitwire.New(endpoint)
	remote.Silence = 15 * time.Second // giving up early would take a slow refusal for an outage
	defer remote.Close()
	_, err := remote.Refs(ctx, "HEAD")
	return err
}
