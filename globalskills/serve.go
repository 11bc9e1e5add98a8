package globalskills

import (
	"context"
	"path"
	"slices"

	"github.com/skilldriver/skilldriver/skills"
)

// An order is a spec and what it wants from the tree: its own name or path, or the paths that a lock gives it.
type order struct {
	spec  skills.Spec
	wants []string
	// locked has one element for each want, or is nil.
	locked []LockedSkill
}

// A servedSkill is a loaded skill and the snapshot that holds its files.
type servedSkill struct {
	*skills.Skill
	snap *snapshot
}

// orders returns the request's specs as they read once the ref is known.
func (f *fetcher) orders(ref string) []order {
	orders := make([]order, len(f.Specs))
	for i, spec := range f.Specs {
		orders[i] = order{spec: spec, wants: []string{spec.WithRefs([]string{ref}).Skill}}
	}
	return orders
}

func wantsOf(orders []order) []string {
	var wants []string
	for _, o := range orders {
		wants = append(wants, o.wants...)
	}
	slices.Sort(wants)
	return slices.Compact(wants)
}

// holds reports whether the snapshot has an answer for all that an order wants.
func (s *snapshot) holds(o order) bool {
	return s != nil && !slices.ContainsFunc(o.wants, func(want string) bool { return s.Picks[want] == nil })
}

// serve loads a snapshot's skills into the result, which takes over the snapshot.
func (f *fetcher) serve(ctx context.Context, snap *snapshot, ref string, orders []order) {
	f.result.snapshots = append(f.result.snapshots, snap)
	if f.result.Commit == "" {
		f.result.Commit, f.result.ref = snap.commit.String(), ref
	}
	set := f.scan(ctx, snap, ref)
	rank := make(map[string]int, len(set.All()))
	for i, skill := range set.All() {
		rank[skill.Path] = i
	}
	for _, o := range orders {
		paths, problems := snap.picked(o)
		chosen := loadedAt(paths, set, rank)
		problems = append(problems, concerning(o.spec, chosen, set.Problems())...)
		if o.locked != nil {
			chosen, problems = verifyLocked(ctx, o, snap, chosen, problems)
		}
		if len(chosen) == 0 && !slices.ContainsFunc(problems, isError) {
			problems = append(problems, whyUnloaded(ctx, o, paths, set))
		}
		f.out.add(o.spec, chosen, problems)
		for _, skill := range chosen {
			f.result.served[o.spec] = append(f.result.served[o.spec], servedSkill{skill, snap})
		}
	}
}

func (f *fetcher) scan(ctx context.Context, snap *snapshot, ref string) *skills.Set {
	only := []string{}
	for _, p := range snap.Picks {
		only = append(only, p.Paths...)
	}
	slices.Sort(only)
	prefix := f.Repo.Name
	if ref != "" {
		prefix += "@" + ref
	}
	return skills.Scan(ctx, skills.ScanConfig{
		Dir: snap.dir(), Only: slices.Compact(only), IDPrefix: prefix,
		Origin: skills.Origin{Source: skills.SourceGlobal, Repo: f.Repo.Name, Commit: snap.commit.String()},
	})
}

func (s *snapshot) picked(o order) (paths []string, problems []skills.Problem) {
	for _, want := range o.wants {
		paths, problems = append(paths, s.Picks[want].Paths...), append(problems, s.Picks[want].Problems...)
	}
	return paths, problems
}

// loadedAt returns the skills of set at these paths, in order of precedence.
func loadedAt(paths []string, set *skills.Set, rank map[string]int) []*skills.Skill {
	var list []*skills.Skill
	for _, file := range paths {
		if i, ok := rank[file]; ok {
			list = append(list, set.All()[i])
		}
	}
	slices.SortFunc(list, func(a, b *skills.Skill) int { return rank[a.Path] - rank[b.Path] })
	return list
}

// whyUnloaded explains why the files that an order picked gave no skill.
func whyUnloaded(ctx context.Context, o order, paths []string, set *skills.Set) skills.Problem {
	if ctx.Err() != nil {
		return skills.ProblemOf(context.Cause(ctx), skills.CodeFetchFailed, skills.SeverityError)
	}
	spec := o.spec
	if len(paths) == 1 {
		spec.Skill = path.Join(path.Dir(paths[0]), skills.MainFile)
	}
	return whyMissing(spec, nil, set.Problems())
}

func isError(p skills.Problem) bool { return p.Severity == skills.SeverityError }
