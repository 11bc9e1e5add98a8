package gitsource

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/gitwire"
)

// Fetch builds the skills from git objects, which the commit's id vouches for:
// from cached ones as far as they go, and else from the host's.
func (f *downloader) Fetch(ctx context.Context, query source.Query) (*source.Delivery, source.Reply) {
	commit, _ := gitwire.ParseHash(query.Revision.ID)
	d := &download{fetcher: f.fetcher, query: query, commit: commit, objects: f.objectsOf(query.Revision.ID)}
	delivery, err := d.run(ctx)
	if err != nil {
		d.store.Close()
		return nil, replyOf(err)
	}
	// The objects are saved while the caller stores the files.
	var saving sync.WaitGroup
	hasNews := d.asked || delivery.Tree == nil
	if hasNews && !query.CachedOnly && f.Cache != nil {
		saving.Go(func() { d.save(ctx) })
	}
	keepsStore := delivery.Tree != nil && d.gotAll
	if keepsStore {
		f.keepWhole(&d.store)
	}
	delivery.Release = func() {
		saving.Wait()
		if !keepsStore {
			d.store.Close()
		}
	}
	if !d.asked {
		return delivery, source.Reply{}
	}
	return delivery, replyOf(nil)
}

// A download is one call of Fetch. It is the [selection.Partial] of its tree.
type download struct {
	*fetcher
	query   source.Query
	commit  gitwire.Hash
	objects objectEntry
	asked   bool
	// gotAll is set if the host sent the blobs along with the trees.
	gotAll bool

	store   gitwire.Store
	tree    *gitwire.Tree
	headers headers
	// kept holds the blobs that the selection rests on, and missing those that it lacked.
	kept, missing []gitwire.Hash
}

// run selects, and fetches what the selection lacks, until it lacks nothing.
func (d *download) run(ctx context.Context) (*source.Delivery, error) {
	if err := d.openTree(ctx); err != nil {
		return nil, err
	}
	if selection.WantsTree(d.tree, d.query) {
		return d.deliverTree(), nil
	}
	tree := &selection.Tree{FS: d.tree, Name: d.repo.Name, Committed: true, Partial: d, Headers: d.headers}
	for range selection.MaxRounds {
		d.missing = nil
		delivery, err := tree.Select(ctx, d.query)
		if err != nil || len(d.missing) == 0 || d.query.CachedOnly {
			return delivery, err
		}
		if err := d.fetchMissing(ctx); err != nil {
			return nil, err
		}
	}
	return nil, selection.ErrTooManyRounds()
}

func (d *download) openTree(ctx context.Context) (err error) {
	d.headers = d.objects.load(ctx, &d.store)
	d.tree, err = d.store.Tree(d.commit)
	if !errors.Is(err, gitwire.ErrNotFetched) || d.query.CachedOnly {
		return err
	}
	if previous := d.query.Previous; previous != "" && previous != d.query.Revision.ID {
		// Most of its blobs have not changed. The new tree vouches for those, whichever way they came.
		d.objectsOf(previous).load(gitremote.WithTrail(ctx), &d.store)
	}
	if err := d.ask(ctx); err != nil {
		return err
	}
	before := d.store.BlobBytes()
	d.tree, err = d.remote.FetchTree(ctx, d.commit, &d.store)
	d.gotAll = d.store.BlobBytes() > before
	return err
}

func (d *download) fetchMissing(ctx context.Context) error {
	if err := d.ask(ctx); err != nil {
		return err
	}
	ids := gitwire.Unique(d.missing)
	d.Logger.DebugContext(ctx, "fetching files", "repo", d.repo.Name, "count", len(ids))
	return d.remote.FetchBlobs(ctx, d.commit, ids, &d.store)
}

func (d *download) ask(ctx context.Context) error {
	d.asked = true
	return d.connect(ctx, d.query.Silence)
}

func (d *download) save(ctx context.Context) {
	if err := d.objects.save(ctx, &d.store, slices.Concat(d.tree.Structure(), d.kept), d.headers); err != nil {
		d.Logger.WarnContext(ctx, "git objects were not cached", "repo", d.repo.Name, "error", err)
	}
}

func (d *download) Checkpoint(keep bool) (lacking bool) {
	used, missing := d.tree.Take()
	if keep {
		d.kept = append(d.kept, used...)
	}
	d.missing = append(d.missing, missing...)
	return len(missing) > 0
}

func (d *download) Unsearched() string {
	const most = 5
	paths := d.tree.Submodules()
	if len(paths) == 0 {
		return ""
	}
	if len(paths) > most {
		paths = append(paths[:most], fmt.Sprintf("and %d more", len(paths)-most))
	}
	return fmt.Sprintf("not searched: %s; %s", strings.Join(paths, ", "), selection.SubmoduleAdvice)
}
