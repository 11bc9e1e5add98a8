package driver

import (
	"context"
	"path/filepath"
	"slices"
	"sync"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// earlyListing lets the start list a repo's skills while the repo is being cloned.
type earlyListing struct {
	// wanted is closed by want, once someone looks at the skills. Until then no request is spent on it.
	wanted chan struct{}
	want   func()
	// unlisted counts the parts of the start whose skills are not listed yet.
	unlisted sync.WaitGroup
	listed   chan struct{}
}

func newEarlyListing() *earlyListing {
	e := &earlyListing{wanted: make(chan struct{}), listed: make(chan struct{})}
	e.want = sync.OnceFunc(func() { close(e.wanted) })
	return e
}

// ListedEarly is closed when every source's skills can be listed and searched
// although a large repo is still being cloned. Its skills then have their ids, and
// reading one waits for the checkout. Setup may still add skills. Most starts have
// no such moment, so wait for [Run.Ready] as well.
func (r *Run) ListedEarly() <-chan struct{} {
	r.early.want()
	return r.early.listed
}

// counted returns task, which ListedEarly waits for until it ends or calls listed.
func (r *Run) counted(previous *state, task func(listed func()) error) func() error {
	if !previous.isEmpty() {
		return func() error { return task(nil) }
	}
	r.early.unlisted.Add(1)
	listed := sync.OnceFunc(r.early.unlisted.Done)
	return func() error {
		err := task(listed)
		if err != nil {
			r.update(func() { r.dropPreviews() }) // the start has failed
		}
		listed()
		return err
	}
}

// announceListing closes ListedEarly if only clones with a preview are left. Call it after the last counted.
func (r *Run) announceListing(ctx context.Context, s, previous *state) {
	if !previous.isEmpty() {
		return
	}
	r.early.unlisted.Wait()
	r.mu.Lock()
	hasPreview := slices.ContainsFunc(s.repos, func(repo *environmentRepo) bool { return repo.preview != nil })
	r.mu.Unlock()
	if hasPreview && ctx.Err() == nil {
		close(r.early.listed)
	}
}

func (r *Run) dropPreviews() {
	for _, repo := range r.state.repos {
		repo.preview = nil
	}
}

// previewer returns the repo's Cloner.Preview. cloned is closed when the repo has been scanned, or has failed.
func (r *Run) previewer(
	repo *environmentRepo, cloned <-chan struct{}, listed func(),
) func(context.Context, func() (*skills.Set, error)) {
	if listed == nil || r.config.SkipLoading || r.config.OneShot {
		return nil
	}
	arrived := func(ctx context.Context) (*skills.Set, error) {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-cloned:
		}
		if repo.dir == nil {
			return nil, skills.Errorf(skills.CodeCloneFailed, "%s could not be cloned", repo.Name)
		}
		return r.skillsIn(ctx, repo.dir, usualPlaces), nil
	}
	return func(ctx context.Context, scan func() (*skills.Set, error)) {
		select {
		case <-ctx.Done():
			return
		case <-r.early.wanted:
		}
		early, err := scan()
		if err != nil {
			r.config.Logger.Debug("the skills are listed only after the clone", "repo", repo.Name, "error", err)
			return
		}
		dir := skillfs.FuturePath(filepath.Join(r.config.WorkDir, repo.Dir()))
		preview := skills.Pending(early, dir, arrived)
		r.update(func() { repo.preview = preview })
		listed()
	}
}

// layers returns the checkout's scans, or the preview until there is one.
func (repo *environmentRepo) layers(matches []match) (layers []layer) {
	if repo.dir != nil {
		layers = repo.dir.layers(matches)
	}
	if len(layers) == 0 && repo.preview != nil {
		return []layer{{source: repo.preview}}
	}
	return layers
}

// fetchOlderTrees completes the checkouts' histories in the background, one at a
// time. What fails is tried again at the next refresh or start.
func (r *Run) fetchOlderTrees(s *state) {
	if r.config.OneShot && len(r.config.Environment.Setup) == 0 {
		return
	}
	var checkouts []environment.Checkout
	r.mu.Lock()
	for _, repo := range s.repos {
		if repo.checkout != nil {
			checkouts = append(checkouts, *repo.checkout)
		}
	}
	r.mu.Unlock()
	r.background.Go(func() {
		if !r.fetchingTrees.TryLock() {
			return
		}
		defer r.fetchingTrees.Unlock()
		for _, checkout := range checkouts {
			err := r.cloner(s.settings).FetchTrees(r.life, checkout)
			if err != nil && r.life.Err() == nil {
				r.config.Logger.Info("a checkout's history was not completed", "error", err)
			}
		}
	})
}
