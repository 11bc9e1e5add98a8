package driver

import (
	"context"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

// configFor is fetchConfig for one request. A required skill must be
// loadable whatever the host does later, so its files cannot follow the start.
func (r *Run) configFor(cfg *settings, request globalskills.Request) globalskills.Config {
	config := r.fetchConfig(cfg)
	config.AllFiles = slices.ContainsFunc(request.Specs, func(spec skills.Spec) bool {
		return spec.IsAll() && cfg.isRequired(spec)
	})
	return config
}

// completeFetches begins to download the files that large collections still lack.
func (r *Run) completeFetches(s *state) {
	for _, f := range s.fetches {
		if s.Follow && f.isServed() && !f.completing.Swap(true) {
			r.background.Go(func() { r.complete(r.life, f) })
		}
	}
}

// complete tries again after an outage, for as long as the fetch is served.
func (r *Run) complete(ctx context.Context, f *fetch) {
	for pause := 5 * time.Second; ; pause = min(2*pause, 10*time.Minute) {
		err := f.result.Complete(ctx)
		isServed := f.isServed() && slices.Contains(r.current().fetches, f)
		if err == nil || ctx.Err() != nil || !isServed {
			return
		}
		r.config.Logger.Warn("some skills' files are not fetched yet", "repo", f.Name(), "error", err)
		if code := skills.CodeOf(err); code == skills.CodeTooLarge || code == skills.CodeRepoDenied {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}
