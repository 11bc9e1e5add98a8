package globalskills

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/skills"
)

// maxRounds bounds the batches of blobs for one request. Each link that leads to another costs one.
const maxRounds = 48

// snapshot returns the files that the wants select at a commit: from the cache,
// else from cached objects, else from the host. The blobs of an earlier
// revision are used where they have not changed.
func (f *fetcher) snapshot(ctx context.Context, commit gitwire.Hash, wants []string, past history) (*snapshot, error) {
	snap, sound := f.openSnapshot(ctx, commit, wants)
	if sound {
		return snap, nil
	}
	var store gitwire.Store
	defer store.Close()
	objects := newObjectEntry(f.Cache, f.key, commit)
	c, err := f.cachedChooser(ctx, objects, commit, &store)
	if errors.Is(err, gitwire.ErrNotFetched) {
		if len(past) > 0 && past[0].commit() != commit {
			newObjectEntry(f.Cache, f.key, past[0].commit()).load(ctx, &store)
		}
		err = f.ask(ctx, f.patience.pack, func(ctx context.Context, remote *gitwire.Remote) (err error) {
			c.tree, err = remote.FetchTree(ctx, commit, &store)
			return err
		})
	}
	var p *plan
	if err == nil {
		p, err = f.complete(ctx, c, wants, commit, &store)
	}
	if err == nil {
		var saving sync.WaitGroup
		saving.Go(func() { f.saveObjects(ctx, objects, c, p, &store) })
		err = f.store(ctx, snap, p)
		saving.Wait()
	}
	if err != nil {
		snap.close()
		return nil, err
	}
	return snap, nil
}

// openSnapshot reports whether the cached snapshot can be served as it is. If
// not, it must be built from git objects, which the commit's id vouches for.
func (f *fetcher) openSnapshot(ctx context.Context, commit gitwire.Hash, wants []string) (snap *snapshot, sound bool) {
	snap = newSnapshot(f.key, commit, wants)
	return snap, snap.open(ctx, f.Cache) && (f.Lock == nil || snap.vouchedBy(ctx, f.pins, wants))
}

// cachedChooser loads what is cached of a commit. If that is not all its trees, the error is ErrNotFetched.
func (f *fetcher) cachedChooser(ctx context.Context, objects objectEntry, commit gitwire.Hash, store *gitwire.Store) (c *chooser, err error) {
	c = &chooser{repo: f.Repo.Name, headers: objects.load(ctx, store)}
	c.tree, err = store.Tree(commit)
	return c, err
}

// complete plans, and fetches what the plan lacks, until it lacks nothing.
func (f *fetcher) complete(ctx context.Context, c *chooser, wants []string, commit gitwire.Hash, store *gitwire.Store) (*plan, error) {
	ctx, cancel := context.WithDeadlineCause(ctx, f.deadline, timedOut(f.Timeout))
	defer cancel()
	for range maxRounds {
		p, err := c.plan(ctx, wants)
		if err != nil || len(p.missing) == 0 {
			return p, err
		}
		f.Logger.DebugContext(ctx, "fetching files", "repo", f.Repo.Name, "count", len(p.missing))
		err = f.ask(ctx, f.patience.pack, func(ctx context.Context, remote *gitwire.Remote) error {
			return remote.FetchBlobs(ctx, commit, p.missing, store)
		})
		if err != nil {
			return nil, err
		}
	}
	return nil, skills.Errorf(skills.CodeTooLarge, "the repo's links lead to further links more than %d times over", maxRounds)
}

func (f *fetcher) saveObjects(ctx context.Context, objects objectEntry, c *chooser, p *plan, store *gitwire.Store) {
	if f.Cache == nil {
		return
	}
	if err := objects.save(ctx, store, slices.Concat(c.tree.Structure(), p.keep), c.headers); err != nil {
		f.Logger.WarnContext(ctx, "git objects were not cached", "repo", f.Repo.Name, "error", err)
	}
}

func (f *fetcher) store(ctx context.Context, snap *snapshot, p *plan) error {
	ctx, cancel := context.WithTimeout(ctx, max(f.Timeout, DefaultTimeout)) // another process may hold the entry's lock
	defer cancel()
	if err := snap.store(ctx, f.Cache, p); err != nil {
		return skills.Errorf(skills.CodeCacheFailed, "the skills cannot be stored: %w", err)
	}
	if err := snap.entry.Uncached(); err != nil && f.Cache != nil {
		f.warnCache(err)
	}
	return nil
}

// cachedSnapshot is snapshot without the host. It leaves out the wants whose
// files are not all cached, and returns nil if that is all of them.
func (f *fetcher) cachedSnapshot(ctx context.Context, commit gitwire.Hash, wants []string) *snapshot {
	var store gitwire.Store
	defer store.Close()
	var c *chooser
	for len(wants) > 0 {
		snap, sound := f.openSnapshot(ctx, commit, wants)
		if sound {
			return snap
		}
		var p *plan
		var err error
		if c == nil {
			c, err = f.cachedChooser(ctx, newObjectEntry(f.Cache, f.key, commit), commit, &store)
		}
		if err == nil {
			p, err = c.plan(ctx, wants)
		}
		if err == nil && len(p.missing) == 0 && f.store(ctx, snap, p) == nil {
			return snap
		}
		if snap.close(); err != nil || len(p.settled(wants)) == len(wants) {
			break
		}
		wants = p.settled(wants)
	}
	return nil
}
