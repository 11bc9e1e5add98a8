package environment

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/refusal"
	"github.com/skilldriver/skilldriver/skills"
)

// A host that we could do without gets probeAfter to finish, and then
// probeTimeout to show that it is alive.
const (
	probeAfter   = time.Second
	probeTimeout = 3 * time.Second
)

func isOutage(err error) bool {
	return errors.Is(err, githost.ErrUnreachable) || errors.Is(err, githost.ErrTimeout)
}

// unlessSilent runs work, but cuts it short if the host proves silent. Long
// transfers are fine, so it is a second, small request that decides.
func (j *job) unlessSilent(ctx context.Context, work func(context.Context) error) error {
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
		if j.silent(ctx) {
			cancel(fmt.Errorf("%w: the host did not answer within %s", githost.ErrTimeout, probeAfter+probeTimeout))
		}
	})
	err := work(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (j *job) silent(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// A GIT_DIR that is none keeps git from reading a repository's settings.
	_, err := j.endpoint.Git(ctx, githost.Call{
		Dir: j.WorkDir, Env: []string{"GIT_DIR=" + stagePrefix}, Args: []string{"ls-remote", "--heads", "--", j.repo.URL, "HEAD"},
	})
	return errors.Is(err, githost.ErrTimeout)
}

// acceptStale decides whether a copy that the host last confirmed at checked
// may stand in during the outage, and if so reports it.
func (j *job) acceptStale(checked time.Time) error {
	if _, refused := refusal.Standing(j.Cache, j.repo.Repo); refused {
		return fmt.Errorf("%w when the host last answered, so the local copy is not used until it grants access again (now: %s)",
			githost.ErrDenied, j.outage.Error())
	}
	age := time.Since(checked)
	if j.MaxStale > 0 && age > j.MaxStale {
		return fmt.Errorf("%w, and the last good copy is %s old, over the limit of %s", j.outage, age.Round(time.Second), j.MaxStale)
	}
	j.warn(skills.CodeStale, "", "using the copy of %s: %v", checked.UTC().Format(time.RFC3339), j.outage)
	return nil
}

func (j *job) rememberRefusal(cause error) {
	if err := refusal.Remember(j.Cache, j.repo.Repo, cause); err != nil {
		j.Logger.Warn("cannot remember that the host refused", "repo", j.repo.Name, "error", err)
	}
}

func (j *job) forgetRefusal() {
	if err := refusal.Forget(j.Cache, j.repo.Repo); err != nil {
		j.Logger.Warn("cannot forget that the host refused", "repo", j.repo.Name, "error", err)
	}
}
