package globalskills

import (
	"context"
	"slices"

	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/skills"
)

// MakeLock locks the specs of the requests. Those that cfg.Lock has keep their
// entries; the others get what their hosts have now. If a spec yields no skill,
// or its host cannot be asked, the lock is nil and the problems say why.
func MakeLock(ctx context.Context, cfg Config, requests []Request) (*Lock, []skills.Problem) {
	lists, problems := make([][]LockedSkill, len(requests)), make([][]skills.Problem, len(requests))
	eachRequest(requests, func(i int) { lists[i], problems[i] = lockRequest(ctx, cfg, requests[i]) })
	all := slices.Concat(problems...)
	if slices.ContainsFunc(all, isError) {
		return nil, all
	}
	lock, err := newLock(slices.Concat(lists...))
	if err != nil {
		all = append(all, skills.ProblemOf(err, skills.CodeLockMismatch, skills.SeverityError))
	}
	return lock, all
}

// eachRequest calls do for several requests at once.
func eachRequest(requests []Request, do func(i int)) {
	const connections = 16
	parallel.EachUpTo(connections, len(requests), do)
}

// Verify fetches the requests as a locked start with an empty cache would, and
// returns its errors, such as for a commit that a forced push has removed.
func (l *Lock) Verify(ctx context.Context, cfg Config, requests []Request) []skills.Problem {
	cfg.Lock, cfg.Cache = l, nil
	problems := make([][]skills.Problem, len(requests))
	eachRequest(requests, func(i int) {
		result := Fetch(ctx, cfg, requests[i])
		defer result.Close()
		problems[i] = result.Set.Problems()
	})
	return slices.DeleteFunc(slices.Concat(problems...), func(p skills.Problem) bool { return !isError(p) })
}

func lockRequest(ctx context.Context, cfg Config, request Request) (list []LockedSkill, problems []skills.Problem) {
	var unlocked []skills.Spec
	seen := map[skills.Spec]bool{}
	for _, spec := range request.Specs {
		if seen[spec.Canonical()] {
			continue
		}
		seen[spec.Canonical()] = true
		if kept := cfg.Lock.skillsOf(spec); kept != nil {
			list = append(list, kept...)
		} else {
			unlocked = append(unlocked, spec)
		}
	}
	cfg.Lock, request.Specs = nil, unlocked
	j := newJob(cfg, request)
	j.locking = true
	result := j.run(ctx)
	defer result.Close()
	for i, t := range j.targets {
		for _, skill := range result.Specs[i].Skills {
			list = append(list, j.lockEntry(t, skill))
		}
	}
	return list, result.Set.Problems()
}
