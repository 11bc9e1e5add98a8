package globalskills

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/skills"
)

// MakeLock locks the specs of the requests. Those that cfg.Lock has keep their
// entries; the others get what their hosts have now. If a spec yields no skill,
// or its host cannot be asked, the lock is nil and the problems say why.
func MakeLock(ctx context.Context, cfg Config, requests []Request) (*Lock, []skills.Problem) {
	const parallel = 16
	lists, problems := make([][]LockedSkill, len(requests)), make([][]skills.Problem, len(requests))
	var group errgroup.Group
	group.SetLimit(parallel)
	for i, request := range requests {
		group.Go(func() error {
			lists[i], problems[i] = lockRequest(ctx, cfg, request)
			return nil
		})
	}
	_ = group.Wait() // failures are problems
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

func lockRequest(ctx context.Context, cfg Config, request Request) (list []LockedSkill, problems []skills.Problem) {
	var unlocked []skills.Spec
	seen := map[skills.Spec]bool{}
	for _, spec := range request.Specs {
		if seen[lockKey(spec)] {
			continue
		}
		seen[lockKey(spec)] = true
		if kept := cfg.Lock.skillsOf(spec); kept != nil {
			list = append(list, kept...)
		} else {
			unlocked = append(unlocked, spec)
		}
	}
	cfg.Lock, cfg.needsHost, request.Specs = nil, true, unlocked
	result := Fetch(ctx, cfg, request)
	defer result.Close()
	problems = result.Set.Problems()
	for _, spec := range unlocked {
		for _, skill := range result.served[spec] {
			digest, err := skill.digest(ctx)
			if err != nil {
				problem := skills.ProblemOf(err, skills.CodeInvalidSkill, skills.SeverityError)
				problem.Spec = spec.String()
				problems = append(problems, problem)
			}
			list = append(list, LockedSkill{
				Spec: spec.String(), Repo: skill.Repo, Ref: result.ref, Commit: skill.Commit,
				Name: skill.Name, Path: skill.Path, Digest: digest,
			})
		}
	}
	return list, problems
}

// A Change is a difference between two locks. Old is nil for a skill that was added, and New for one that was removed.
type Change struct {
	Old *LockedSkill `json:"old,omitempty"`
	New *LockedSkill `json:"new,omitempty"`
}

// Diff returns what differs in next, sorted by spec and path.
func (l *Lock) Diff(next *Lock) []Change {
	type identity struct {
		spec skills.Spec
		path string
	}
	identify := func(skill LockedSkill) identity {
		spec, _ := skills.ParseSpec(skill.Spec) // it parsed when the lock was made
		if spec.WithRefs([]string{skill.Ref}).IsAll() {
			return identity{lockKey(spec), skill.Path}
		}
		return identity{spec: lockKey(spec)}
	}
	before := map[identity]*LockedSkill{}
	for _, skill := range l.Skills() {
		before[identify(skill)] = &skill
	}
	changes := []Change{}
	for _, skill := range next.Skills() {
		id := identify(skill)
		if old := before[id]; old == nil || old.Commit != skill.Commit || old.Path != skill.Path || old.Digest != skill.Digest {
			changes = append(changes, Change{old, &skill})
		}
		delete(before, id)
	}
	for _, old := range before {
		changes = append(changes, Change{Old: old})
	}
	slices.SortFunc(changes, func(a, b Change) int {
		x, y := cmp.Or(a.New, a.Old), cmp.Or(b.New, b.Old)
		return cmp.Or(strings.Compare(x.Spec, y.Spec), strings.Compare(x.Path, y.Path))
	})
	return changes
}
