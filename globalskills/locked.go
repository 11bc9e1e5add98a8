package globalskills

import (
	"context"
	"fmt"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills/internal/snapshot"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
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
	return c.Digest(main)
}

// vouchedFor reports whether the copy may be served under the targets' pins, if they have any.
//
// The manifest alone proves nothing to a locked start, since whoever can edit
// the files can rewrite it too. So either this process had the files from the
// fetcher, or the pins' digests must account for every one of them.
func (c *revisionCopy) vouchedFor(targets []*target) bool {
	if c.delivered != nil {
		return true
	}
	var mains []string
	for _, t := range targets {
		for _, pin := range t.pins {
			match, _ := c.Match(pin.Path)
			if !slices.Equal(match.Paths, []string{pin.Path}) || c.Digest(pin.Path) != pin.Digest {
				return false
			}
			mains = append(mains, pin.Path)
		}
	}
	return mains == nil || c.HoldsOnly(mains)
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
