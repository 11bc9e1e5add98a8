package globalskills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills/internal/snapshot"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// gatherLocked gives each target its files at the locked revision and paths.
func (j *job) gatherLocked(ctx context.Context) {
	var revisions []source.Revision
	targetsAt := map[source.Revision][]*target{}
	for _, t := range j.targets {
		if t.pins == nil {
			t.failure.Err = skills.Errorf(skills.CodeLockMismatch,
				"the lock file does not have this spec; run `skilldriver lock` to add it")
			continue
		}
		revision := source.Revision{ID: t.pins[0].Commit, Ref: t.pins[0].Ref}
		revision.Ref = t.specAt(revision).Ref
		if targetsAt[revision] == nil {
			revisions = append(revisions, revision)
		}
		targetsAt[revision] = append(targetsAt[revision], t)
	}
	for _, revision := range revisions {
		j.load(ctx, revision, targetsAt[revision], false)
		if j.host.access.Outcome != freshness.Refused {
			j.loadCached(ctx, revision, withoutCopy(targetsAt[revision]), nil)
		}
	}
	switch {
	case j.host.asked() || len(revisions) == 0:
	case j.host.standingRefusal(ctx).Err != nil:
		j.host.checkAccess(ctx, false) // only the host can lift it
	case j.refreshing:
		j.host.checkAccess(ctx, true)
	}
}

// lockEntries returns what a lock says of each delivered skill.
func lockEntries(snap *snapshot.Snapshot, delivery *source.Delivery) (map[string]LockedSkill, error) {
	entries := map[string]LockedSkill{}
	for main, skill := range delivery.Skills {
		entry := LockedSkill{Path: main, Locator: skill.Locator}
		var err error
		if skill.Digested == nil {
			entry.Digest = snap.Digest(main)
		} else if entry.Digest, err = snapshot.DigestFiles(main, skill.Digested); err != nil {
			return nil, err
		}
		entries[main] = entry
	}
	return entries, nil
}

// digest returns what a pin's digest is compared with.
func (c *revisionCopy) digest(main string) string {
	if c.delivered != nil {
		return c.delivered[main].Digest
	}
	return c.snapshot.Digest(main)
}

// vouchedFor reports whether the copy may be served under the targets' pins, if they have any.
//
// The manifest alone proves nothing to a locked start, since whoever can edit
// the files can rewrite it too. So either this process had the files from the
// fetcher, or the pins' digests must account for every one of them. No digest
// covers the order of namesakes, so that takes the fetcher. So do the owners of
// files, but only once they matter; see confirmOwners.
func (c *revisionCopy) vouchedFor(targets []*target) bool {
	if c.delivered != nil {
		return true
	}
	var mains []string
	pathOf := map[string]string{} // by name
	for _, t := range targets {
		for _, pin := range t.pins {
			if c.snapshot == nil || c.snapshot.Digest(pin.Path) != pin.Digest {
				return false
			}
			match, _ := c.snapshot.Match(pin.Path)
			name := skills.FoldName(pin.Name)
			hasNamesake := cmp.Or(pathOf[name], pin.Path) != pin.Path
			if hasNamesake || !slices.Equal(match.Paths, []string{pin.Path}) {
				return false
			}
			mains, pathOf[name] = append(mains, pin.Path), pin.Path
		}
	}
	return mains == nil || c.snapshot.HoldsOnly(mains)
}

// confirmOwners returns a call that asks the fetcher whose the files of a query are.
// It reaches the host only if the fetcher's own cache cannot tell.
func (j *job) confirmOwners(query source.Query) func(context.Context) (map[string][]skillfs.Owner, error) {
	cfg, location := j.Config, j.location
	return func(ctx context.Context) (map[string][]skillfs.Owner, error) {
		h := newHost(cfg, location, source.Reply{})
		defer h.fetcher.Close()
		ctx, cancel := h.withDeadline(ctx)
		defer cancel()
		query := query
		query.ForLock, query.CachedOnly = false, cfg.Host.Offline && !h.fetcher.IsLocal()
		delivery, reply := h.fetcher.Fetch(ctx, query)
		if reply.Outcome != freshness.Outage {
			h.remember(ctx, reply)
		}
		if reply.Err == nil && delivery.Release != nil {
			defer delivery.Release()
		}
		if reply.Err == nil && len(delivery.Matches) < len(query.Selectors) {
			reply.Err = errors.New("the cache lacks a part of it")
		}
		if reply.Err != nil {
			return nil, skills.Errorf(skills.CodeFetchFailed,
				"the skill's files cannot be checked against the locked revision: %w", reply.Err)
		}
		return snapshot.OwnersOf(delivery), nil
	}
}

// checkPins keeps the loaded skills whose content is what the lock says, and gives a problem for each other pin.
func (j *job) checkPins(t *target, loaded []*skills.Skill) (verified []*skills.Skill, problems []skills.Problem) {
	spec := t.specAt(t.copy.revision)
	byPath := make(map[string]*skills.Skill, len(loaded))
	for _, skill := range loaded {
		if spec.IsAll() || spec.Select([]*skills.Skill{skill}) != nil {
			byPath[skill.Path] = skill
		}
	}
	for _, pin := range t.pins {
		var fault string
		switch digest := t.copy.digest(pin.Path); {
		case byPath[pin.Path] == nil:
			fault = j.kind.DescribeRevision(pin.Commit) + " has no skill for this spec at the locked path"
		case digest != pin.Digest:
			fault = fmt.Sprintf("the content is %s, but the lock file says %s", digest, pin.Digest)
		default:
			continue
		}
		delete(byPath, pin.Path)
		problems = append(problems, skills.Problem{
			Code: skills.CodeLockMismatch, Severity: skills.SeverityError, Path: pin.Path,
			Message: fault + "; if that is intended, run `skilldriver lock --update`",
		})
	}
	return slices.DeleteFunc(loaded, func(s *skills.Skill) bool { return byPath[s.Path] == nil }), problems
}
