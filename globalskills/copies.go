package globalskills

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills/internal/collection"
	"github.com/skilldriver/skilldriver/globalskills/internal/snapshot"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/skills"
)

// load gives the targets their files at a revision: from the cache, or else from the host.
func (j *job) load(ctx context.Context, revision source.Revision, targets []*target, hasFallback bool) {
	query := j.query(revision, targets)
	if !j.locking { // a new lock must not rest on the cache's word
		j.reuse(ctx, revision, j.snapshotKey(query), targets)
	}
	if len(withoutCopy(targets)) == 0 {
		return
	}
	query.HasFallback = hasFallback
	if hasFallback {
		query.Silence = j.timeouts.quickSilence
	}
	var delivery *source.Delivery
	fetching, cancel := j.host.withDeadline(ctx)
	defer cancel() // not before the delivery is released
	reply := j.host.ask(fetching, func() (reply source.Reply) {
		delivery, reply = j.host.fetcher.Fetch(fetching, query)
		return reply
	})
	if reply.Err == nil {
		j.host.gaveFiles = j.host.gaveFiles || delivery.FromOwnHost
		reply = source.Reply{Err: j.store(ctx, query, delivery, targets)}
	}
	for _, t := range withoutCopy(targets) {
		t.failure = reply
		if reply.Err == nil {
			t.failure = failureOf(delivery, t.selectors(revision))
		}
	}
}

func failureOf(delivery *source.Delivery, selectors []string) source.Reply {
	for _, selector := range selectors {
		if failure, failed := delivery.Failures[selector]; failed {
			return failure
		}
	}
	return source.Reply{Err: errors.New("the source gave no answer for this spec")}
}

// loadCached is load without the host. It serves as many of the targets as it
// can, also from the snapshots of these keys, which were made for other lists of specs.
func (j *job) loadCached(ctx context.Context, revision source.Revision, targets []*target, keys []string) {
	keys = append([]string{j.snapshotKey(j.query(revision, targets))}, keys...)
	for _, old := range j.previous.copies {
		if old.revision == revision {
			keys = append(keys, old.key)
		}
	}
	for i, key := range keys {
		if len(targets) > 0 && !slices.Contains(keys[:i], key) {
			j.reuse(ctx, revision, key, targets)
			targets = withoutCopy(targets)
		}
	}
	j.rebuild(ctx, revision, targets, false)
	// A skill that is named now may have come as a part of a collection.
	targets = withoutCopy(targets)
	if len(targets) > 0 && collection.IsCached(ctx, j.Cache, j.location.Key) {
		j.rebuild(ctx, revision, targets, true)
	}
}

// rebuild serves the targets from what the fetcher has cached.
func (j *job) rebuild(ctx context.Context, revision source.Revision, targets []*target, asTree bool) {
	if len(targets) == 0 {
		return
	}
	query := j.query(revision, targets)
	query.CachedOnly, query.AsTree = true, asTree
	delivery, reply := j.host.fetcher.Fetch(ctx, query)
	if reply.Err == nil {
		_ = j.store(ctx, query, delivery, targets) // the targets keep their first failure
	}
}

func (j *job) snapshotKey(query source.Query) string {
	return snapshot.Key(j.location.Key, query.Revision.ID, query.Selectors)
}

func (j *job) query(revision source.Revision, targets []*target) source.Query {
	query := source.Query{
		Revision: revision,
		AsTree:   j.asTree,
		ForLock:  j.locking || j.Lock != nil,
		LockV1:   anyPin(targets, LockedSkill.hasDigestV1),
		Locators: map[string]string{},
		Silence:  j.timeouts.silence,
	}
	if len(j.history.Revisions) > 0 {
		query.Previous = j.history.Revisions[0].ID
	}
	for _, t := range targets {
		query.Selectors = append(query.Selectors, t.selectors(revision)...)
		for _, pin := range t.pins {
			if pin.Locator != "" {
				query.Locators[pin.Path] = pin.Locator
			}
		}
	}
	slices.Sort(query.Selectors)
	query.Selectors = slices.Compact(query.Selectors)
	return query
}

// reuse gives a snapshot to the targets that it has, if it exists, is intact and
// can be trusted. That of the previous result will do if the cache has none.
func (j *job) reuse(ctx context.Context, revision source.Revision, key string, targets []*target) {
	c := &revisionCopy{key: key, revision: revision}
	at := slices.IndexFunc(j.previous.copies, func(old *revisionCopy) bool { return old.key == key })
	old := &revisionCopy{}
	if at >= 0 && j.Host.Admit(ctx, j.previous.copies[at].via) == nil {
		old = j.previous.copies[at]
	}
	switch {
	case old.collection != nil && !old.collection.Withheld:
		old.collection.Serve(j.dial(j.query(revision, nil)))
		c.collection, c.delivered = old.collection, old.delivered
	case old.snapshot != nil && old.snapshot.Intact():
		c.snapshot, c.delivered = old.snapshot.Share(), old.delivered
	default:
		c.snapshot = snapshot.Open(ctx, j.Cache, j.Host, key)
		if c.snapshot == nil {
			return
		}
	}
	held := slices.DeleteFunc(slices.Clone(targets), func(t *target) bool { return !c.has(t) })
	if len(held) == 0 || !c.vouchedFor(held) || j.missesRootSkill(c) {
		_ = c.storage().Close()
		return
	}
	j.assign(ctx, c, held)
}

// missesRootSkill reports whether a snapshot says that an archive has no skill of the archive's own name.
// It may date from when such a skill had the extension in its name, so the archive is searched again.
func (j *job) missesRootSkill(c *revisionCopy) bool {
	match, wasAsked := c.storage().Match(j.location.RootName)
	return wasAsked && match.Paths == nil && match.Referral == nil
}

func (j *job) assign(ctx context.Context, c *revisionCopy, targets []*target) {
	c.via = gitremote.TrailOf(ctx).URLs()
	j.copies = append(j.copies, c)
	for _, t := range targets {
		if c.has(t) {
			t.copy = c
		}
	}
}

// store puts a delivery into the cache, gives it to the targets that it has, and releases it.
func (j *job) store(ctx context.Context, query source.Query, delivery *source.Delivery, targets []*target) error {
	if delivery.Release != nil {
		defer delivery.Release()
	}
	query.Revision.ID = cmp.Or(delivery.RevisionID, query.Revision.ID)
	if delivery.Tree != nil {
		return j.openCollection(ctx, query, delivery.Tree, targets)
	}
	if len(delivery.Matches) == 0 {
		return nil
	}
	// Another process may hold the entry's lock.
	ctx, cancel := context.WithTimeout(ctx, max(j.Timeout, DefaultTimeout))
	defer cancel()
	snap, err := snapshot.Store(ctx, j.Cache, j.Host, j.location.Key, query.Revision.ID, delivery)
	if err != nil {
		return skills.Errorf(skills.CodeCacheFailed, "the skills cannot be stored: %w", err)
	}
	stored := &revisionCopy{key: snap.Key(), snapshot: snap, revision: query.Revision}
	if query.ForLock {
		if stored.delivered, err = describeDelivery(snap, delivery); err != nil {
			_ = snap.Close()
			return skills.Errorf(skills.CodeLockMismatch, "the skills cannot be verified: %w", err)
		}
	}
	j.assign(ctx, stored, targets)
	return nil
}

// cacheWarning returns the one warning about a cache that cannot be written, if any is due.
func (j *job) cacheWarning(served []*revisionCopy) []skills.Problem {
	fault := cmp.Or(j.host.saveFault, j.cacheFault)
	for _, c := range served {
		fault = cmp.Or(fault, c.storage().Uncached())
	}
	if fault == nil || j.Cache == nil {
		return nil
	}
	return []skills.Problem{skills.ProblemOf(fault, skills.CodeCacheFailed, skills.SeverityWarning)}
}
