package globalskills

import (
	"context"
	"errors"
	"time"

	"github.com/skilldriver/skilldriver/globalskills/internal/collection"
	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/skills"
)

// openCollection is store for a delivery that is only a tree.
func (j *job) openCollection(ctx context.Context, query source.Query, tree *source.Tree, targets []*target) error {
	var download collection.Download
	if !query.CachedOnly {
		download = j.host.downloader(query)
	}
	opened, err := collection.Open(ctx, collection.Config{
		Cache: j.Cache, SourceKey: j.location.Key, Tree: tree, Query: query, Scan: j.scanConfig(query.Revision),
	}, download)
	if err != nil {
		return err
	}
	defer opened.Close()
	c := &revisionCopy{key: j.snapshotKey(query), revision: query.Revision, collection: opened}
	if query.ForLock {
		c.delivered, err = j.digestCollection(ctx, opened, download, targets)
	} else {
		err = j.fetchFirstFiles(ctx, opened, download)
	}
	if err != nil {
		return err
	}
	opened.Serve(j.dial(query))
	j.assign(ctx, c, targets)
	return nil
}

// fetchFirstFiles gets the files that cannot follow later.
func (j *job) fetchFirstFiles(ctx context.Context, c *collection.Collection, download collection.Download) error {
	switch {
	case download == nil:
		return c.KeepWhole(ctx)
	case j.AllFiles || j.host.fetcher.(source.Downloader).HasAll():
		return c.FetchRest(ctx, download)
	}
	isNamed := func(selector string) bool { return !selection.IsAll(selector) }
	return c.Fetch(ctx, c.Paths(isNamed), download)
}

// digestCollection returns what a lock says of each skill. That takes all the
// files, so it is done only until the pins have once agreed with the revision.
// From then on the revision alone vouches for what is served.
func (j *job) digestCollection(
	ctx context.Context, c *collection.Collection, download collection.Download, targets []*target,
) (entries map[string]deliveredSkill, err error) {
	digests := c.KnownDigests()
	disagrees := func(pin LockedSkill) bool { return pin.among(digests[pin.Path]) != pin.Digest }
	if j.locking || anyPin(targets, disagrees) {
		if digests, err = c.Digests(ctx, download); err != nil {
			return nil, err
		}
	}
	entries = make(map[string]deliveredSkill, len(digests))
	for main, digest := range digests {
		entries[main] = deliveredSkill{Digests: digest}
	}
	return entries, nil
}

// dial returns the way to the host for when the job is over. Each download has the full time limit.
func (j *job) dial(query source.Query) collection.Dial {
	cfg, location := j.Config, j.location
	query.Silence = j.timeouts.silence
	return func() (collection.Download, func()) {
		h := newHost(cfg, location, source.Reply{})
		download := h.downloader(query)
		return func(ctx context.Context, ids []string, put func(source.Blob) error) error {
			h.deadline = time.Now().Add(cfg.Timeout)
			return download(ctx, ids, put)
		}, h.fetcher.Close
	}
}

func (h *host) downloader(query source.Query) collection.Download {
	return func(ctx context.Context, ids []string, put func(source.Blob) error) error {
		ctx, cancel := h.withDeadline(ctx)
		defer cancel()
		return errorOf(h.ask(ctx, func() source.Reply {
			return h.fetcher.(source.Downloader).Download(ctx, query, ids, put)
		}))
	}
}

func errorOf(reply source.Reply) error {
	if reply.Outcome == freshness.Refused {
		return skills.Errorf(skills.CodeRepoDenied, "%w", reply.Err)
	}
	return reply.Err
}

// Complete downloads the files that a large collection still lacks, so that no
// later load needs the host. It costs little if an earlier run has done so.
// It may run beside any other use of the result, and Close ends it.
func (r *Result) Complete(ctx context.Context) error {
	var errs []error
	for _, c := range r.collections {
		errs = append(errs, c.Complete(ctx))
	}
	return errors.Join(errs...)
}

// Verify is [Result.Complete] that trusts no earlier run. It fails unless every
// file of every skill is then intact in the cache, where a later start finds it.
func (r *Result) Verify(ctx context.Context) error {
	var errs []error
	for _, c := range r.copies {
		if c.collection != nil {
			errs = append(errs, c.collection.Verify(ctx))
		} else {
			errs = append(errs, c.snapshot.Uncached())
		}
	}
	return errors.Join(errs...)
}
