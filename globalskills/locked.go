package globalskills

import (
	"context"
	"fmt"
	"slices"

	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/refusal"
	"github.com/skilldriver/skilldriver/skills"
)

// fetchLocked serves each spec at its locked commit and paths.
func (f *fetcher) fetchLocked(ctx context.Context) {
	var revisions []revision
	orders := map[revision][]order{}
	for _, spec := range f.Specs {
		o := order{spec: spec, locked: f.Lock.skillsOf(spec)}
		if o.locked == nil {
			f.out.report(spec, mismatch("", "the lock file does not have this spec; run `skilldriver lock` to add it"))
			continue
		}
		for _, skill := range o.locked {
			o.wants = append(o.wants, skill.Path)
		}
		at := revision{Ref: spec.WithRefs([]string{o.locked[0].Ref}).Ref, Commit: o.locked[0].Commit}
		if orders[at] == nil {
			revisions = append(revisions, at)
		}
		orders[at] = append(orders[at], o)
	}
	for _, at := range revisions {
		f.serveLocked(ctx, at, orders[at])
	}
}

func (f *fetcher) serveLocked(ctx context.Context, at revision, orders []order) {
	f.pins = nil
	for _, o := range orders {
		f.pins = append(f.pins, o.locked...)
	}
	snap, err := f.snapshot(ctx, at.commit(), wantsOf(orders), nil)
	if _, refused := refusal.Standing(f.Cache, f.Repo); refused && err == nil {
		err = f.confirmAccess(ctx)
	}
	if err != nil {
		if snap.close(); f.refusal(err) == nil {
			snap = f.cachedSnapshot(ctx, at.commit(), wantsOf(orders))
		} else {
			snap = nil
		}
	}
	held, lacking := split(orders, snap)
	if snap != nil {
		f.serve(ctx, snap, at.Ref, held)
	}
	if lacking != nil {
		f.fail(lacking, err)
	}
}

// verifyLocked keeps the skills whose content is what the lock says, and adds a problem for each other one.
func verifyLocked(ctx context.Context, o order, snap *snapshot, loaded []*skills.Skill, problems []skills.Problem) ([]*skills.Skill, []skills.Problem) {
	const advice = "; if that is intended, run `skilldriver lock --update`"
	digests, errs := make([]string, len(loaded)), make([]error, len(loaded))
	parallel.Each(len(loaded), func(i int) { digests[i], errs[i] = snap.digest(ctx, loaded[i].Path) })
	index := make(map[string]int, len(loaded))
	for i, skill := range loaded {
		index[skill.Path] = i
	}
	// Whatever else says that a locked skill is missing, the lock's own problem replaces.
	problems = slices.DeleteFunc(problems, func(p skills.Problem) bool { return p.Code == skills.CodeSkillNotFound })
	good := map[string]bool{}
	for _, want := range o.locked {
		switch i, ok := index[want.Path]; {
		case !ok || o.spec.WithRefs([]string{want.Ref}).Select(loaded[i:i+1]) == nil:
			problems = append(problems, mismatch(want.Path, "commit %.12s has no skill for this spec at the locked path"+advice, want.Commit))
		case errs[i] != nil:
			problems = append(problems, mismatch(want.Path, "the skill cannot be verified: %v", errs[i]))
		case digests[i] != want.Digest:
			problems = append(problems, mismatch(want.Path, "the content is %s, but the lock file says %s"+advice, digests[i], want.Digest))
		default:
			good[want.Path] = true
		}
	}
	return slices.DeleteFunc(loaded, func(s *skills.Skill) bool { return !good[s.Path] }), problems
}

func mismatch(file, format string, args ...any) skills.Problem {
	return skills.Problem{Code: skills.CodeLockMismatch, Severity: skills.SeverityError, Path: file, Message: fmt.Sprintf(format, args...)}
}
