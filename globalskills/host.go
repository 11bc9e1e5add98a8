package globalskills

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/internal/refusal"
)

// patience is how long a host may keep a start waiting.
type patience struct {
	// While the cache can stand in: refs bounds the whole question for a ref,
	// and pack the silence before or within a pack.
	refs, pack time.Duration
	// silence applies to both when there is nothing to fall back on.
	silence time.Duration
}

// A host that is preparing a pack sends a keep-alive every five seconds.
func usualPatience() patience {
	return patience{refs: 3 * time.Second, pack: 6 * time.Second, silence: 15 * time.Second}
}

// ask puts a question to the host, within the request's time.
func (f *fetcher) ask(ctx context.Context, hurriedSilence time.Duration, question func(context.Context, *gitwire.Remote) error) (err error) {
	ctx, cancel := context.WithDeadlineCause(ctx, f.deadline, timedOut(f.Timeout))
	defer cancel()
	if f.remote == nil {
		f.remote, err = gitwire.Open(ctx, f.Host, f.Repo)
	}
	if err == nil {
		if f.remote.Silence = f.patience.silence; f.hurried {
			f.remote.Silence = hurriedSilence
		}
		err = question(ctx, f.remote)
	}
	switch {
	case err == nil && !f.reached:
		f.reached = true
		f.warnCache(refusal.Forget(f.Cache, f.Repo))
	case refusal.Is(err):
		f.warnCache(refusal.Remember(f.Cache, f.Repo, err))
	case errors.Is(err, githost.ErrUnreachable) && ctx.Err() != nil:
		return fmt.Errorf("%w, after: %w", context.Cause(ctx), err)
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return err
}

func timedOut(limit time.Duration) error {
	return fmt.Errorf("%w: the fetch did not finish within %s", githost.ErrTimeout, limit)
}

func (f *fetcher) refs(ctx context.Context, prefixes ...string) (refs gitwire.Refs, err error) {
	if f.hurried {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, f.patience.refs, timedOut(f.patience.refs))
		defer cancel()
	}
	err = f.ask(ctx, f.patience.refs, func(ctx context.Context, remote *gitwire.Remote) (err error) {
		refs, err = remote.Refs(ctx, prefixes...)
		return err
	})
	return refs, err
}

func (f *fetcher) hangUp() {
	if f.remote != nil {
		f.remote.Close()
	}
}
