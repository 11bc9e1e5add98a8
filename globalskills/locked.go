package globalskills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/globalskills/internal/snapshot"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// gatherLocked gives each target its files at the locked revision and paths.
func (j *job) gatherLocked(ctx context.Context) {
	var groups []*pinGroup
	for _, t := range j.targets {
		if t.pins == nil {
			t.failure.Err = skills.Errorf(skills.CodeLockMismatch,
				"the lock file does not have this spec; run `skilldriver lock` to add it")
			continue
		}
		revision := t.lockedRevision()
		at := slices.IndexFunc(groups, func(g *pinGroup) bool { return g.admits(revision, t) })
		if at < 0 {
			at = len(groups)
			groups = append(groups, &pinGroup{revision: revision, locators: map[string]string{}})
		}
		groups[at].add(t)
	}
	for _, g := range groups {
		j.load(ctx, g.revision, g.targets, false)
		if j.host.access.Outcome != freshness.Refused {
			j.loadCached(ctx, g.revision, withoutCopy(g.targets), nil)
		}
	}
	if len(groups) > 0 {
		j.recheckLocked(ctx)
	}
}

// recheckLocked settles access for a source that was served without the host's verdict.
// It asks the host where a refusal may have come or gone.
func (j *job) recheckLocked(ctx context.Context) {
	switch {
	case j.host.asked():
	case j.host.standingRefusal(ctx).Err != nil:
		j.host.checkAccess(ctx, false) // only the host can lift it
	case j.refreshing:
		j.host.checkAccess(ctx, true)
	case j.host.gaveFiles: // so that a later refusal of another credential does not bind this one
		j.host.remember(ctx, source.Reply{Outcome: freshness.Answered})
	}
}

func (t *target) lockedRevision() source.Revision {
	pin := t.pins[0]
	return source.Revision{ID: pin.Commit, Ref: t.specAt(source.Revision{Ref: pin.Ref}).Ref}
}

// A pinGroup is the targets that one query can serve: they have one revision, and one locator for each path.
type pinGroup struct {
	revision source.Revision
	targets  []*target
	locators map[string]string // by path
}

func (g *pinGroup) admits(revision source.Revision, t *target) bool {
	return g.revision == revision && !slices.ContainsFunc(t.pins, func(pin LockedSkill) bool {
		locator, taken := g.locators[pin.Path]
		return taken && locator != pin.Locator
	})
}

func (g *pinGroup) add(t *target) {
	g.targets = append(g.targets, t)
	for _, pin := range t.pins {
		g.locators[pin.Path] = pin.Locator
	}
}

func anyPin(targets []*target, is func(LockedSkill) bool) bool {
	return slices.ContainsFunc(targets, func(t *target) bool { return slices.ContainsFunc(t.pins, is) })
}

// A deliveredSkill is what a lock would say of a skill, as its fetcher gave it.
type deliveredSkill struct {
	snapshot.Digests
	locator string
}

// describeDelivery returns the delivered skills by the path of SKILL.md.
func describeDelivery(snap *snapshot.Snapshot, delivery *source.Delivery) (map[string]deliveredSkill, error) {
	described := map[string]deliveredSkill{}
	for main, skill := range delivery.Skills {
		digests, err := snapshot.DigestsOf(main, skill, snap.Digest(main))
		if err != nil {
			return nil, err
		}
		described[main] = deliveredSkill{digests, skill.Locator}
	}
	return described, nil
}

// among returns the digest that the pin's own is compared with.
func (s LockedSkill) among(digests snapshot.Digests) string {
	if s.hasDigestV1() && digests.V1 != "" {
		return digests.V1
	}
	return digests.Served
}

func (c *revisionCopy) digests(main string) snapshot.Digests {
	if c.delivered != nil {
		return c.delivered[main].Digests
	}
	return snapshot.Digests{Served: c.snapshot.Digest(main)}
}

// hasFailureAt reports whether the fetcher has said why a skill is missing, as for a download that has changed.
func (c *revisionCopy) hasFailureAt(main string) bool {
	match, _ := c.storage().Match(main)
	return slices.ContainsFunc(match.Problems, func(p skills.Problem) bool {
		return isError(p) && p.Code != skills.CodeSkillNotFound
	})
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
		// It is the last result's, and the lock may have changed since.
		return !anyPin(targets, func(pin LockedSkill) bool { return pin.among(c.digests(pin.Path)) != pin.Digest })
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
			mains = append(mains, pin.Path)
			pathOf[name] = pin.Path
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
		query.ForLock, query.LockV1 = false, false
		query.CachedOnly = cfg.Host.Offline && !h.fetcher.IsLocal()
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

// namesRootByFile reports whether a spec calls the skill at an archive's root by the archive's whole
// file name. Released lock files have such specs.
func (j *job) namesRootByFile(spec skills.Spec, skill *skills.Skill) bool {
	isAtRoot := j.location.RootName != "" && path.Dir(skill.Path) == "."
	return isAtRoot && strings.EqualFold(path.Base(spec.Skill), path.Base(j.Name()))
}

// checkPins keeps the loaded skills whose content is what the lock says, and gives a problem for each other pin.
func (j *job) checkPins(t *target, loaded []*skills.Skill) (verified []*skills.Skill, problems []skills.Problem) {
	spec := t.specAt(t.copy.revision)
	byPath := make(map[string]*skills.Skill, len(loaded))
	for _, skill := range loaded {
		if spec.MayName(skill) || j.namesRootByFile(spec, skill) {
			byPath[skill.Path] = skill
		}
	}
	for _, pin := range t.pins {
		var fault string
		switch digest := pin.among(t.copy.digests(pin.Path)); {
		case byPath[pin.Path] == nil && t.copy.hasFailureAt(pin.Path):
			continue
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
