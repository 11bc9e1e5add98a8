package driver

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

// localSpec is a spec that causes no request: it names no owner, or else a repo
// that the environment checks out.
type localSpec struct {
	skills.Spec
	repo *environmentRepo
	// candidates is set if the spec names no owner.
	candidates *candidates
}

// match is what one spec selects.
type match struct {
	spec   skills.Spec
	skills []*skills.Skill
	// err is why the spec has no skills, or not all of them.
	err error
	// problems concern the spec, and are reported by no source.
	problems []skills.Problem
	// dir and scope tell which scan has the skills, if the spec was looked for on disk.
	dir   *directory
	scope scope
	// elsewhere is set if that directory's marketplace has the spec's plugin in another source.
	elsewhere globalskills.SpecResult
}

// matchOf takes the loss of one skill of a "*" as the spec's error.
func matchOf(result globalskills.SpecResult) match {
	m := match{spec: result.Spec, skills: result.Skills, err: result.Err}
	for _, problem := range result.Problems {
		if m.err == nil && m.spec.IsAll() && problem.Severity == skills.SeverityError {
			m.err = skills.Errorf(problem.Code, "%s: %s", cmp.Or(problem.Path, problem.Repo), problem.Message)
		}
	}
	return m
}

func (m match) isFound() bool { return len(m.skills) > 0 }

// isOfPlugin reports whether the spec names a plugin that is not on disk.
func (m match) isOfPlugin() bool {
	code := skills.CodeOf(m.err)
	return code == skills.CodePluginSkipped || code == skills.CodeSourceDenied
}

func (s *state) allMatches() []match {
	var all []match
	for _, f := range s.fetches {
		all = append(all, f.matches()...)
	}
	return append(all, s.matches...)
}

// isBareName is true of a spec such as "deploy", which means whichever skill has that name.
func isBareName(spec skills.Spec) bool {
	return spec.Remote() == "" && spec.Repo == "" && !spec.IsAll() && !spec.IsPath()
}

// withMatches returns a copy of the state in which each local spec has been
// looked for again.
func (r *Run) withMatches(ctx context.Context, loaded *state) *state {
	s := *loaded
	s.matches, s.neighbours = nil, nil
	for _, spec := range s.localSpecs {
		s.addNeighbour(spec.Spec, r.current())
	}
	// The other specs come first, because they decide who has a name.
	for _, bare := range []bool{false, true} {
		for _, spec := range s.localSpecs {
			if isBareName(spec.Spec) == bare && !s.isFetched(spec.Spec) {
				s.matches = append(s.matches, r.matchLocal(ctx, &s, spec))
			}
		}
	}
	return &s
}

// addNeighbour adds WORKDIR/REPO, if the spec names that directory and no other.
func (s *state) addNeighbour(spec skills.Spec, previous *state) {
	known := slices.ContainsFunc(s.directories(), func(d *directory) bool { return d.isNamedBy(spec) })
	if !known && spec.Remote() == "" && isDir(filepath.Join(s.WorkDir, spec.Repo)) {
		s.neighbours = append(s.neighbours, previous.directoryFor(neighbourScan(s.WorkDir, spec.Repo)))
	}
}

func (r *Run) matchLocal(ctx context.Context, s *state, spec localSpec) match {
	switch {
	case spec.repo == nil:
		return r.matchOwnerless(ctx, s, spec)
	case spec.repo.dir == nil:
		err := skills.Errorf(skills.CodeCloneFailed, "its repo %s could not be cloned", spec.repo.Name)
		return unmatched(spec.Spec, err)
	}
	return r.matchInDirectories(ctx, spec.Spec, []*directory{spec.repo.dir})
}

// matchOwnerless prefers what is loaded anyway to the rest of a repo's tree.
func (r *Run) matchOwnerless(ctx context.Context, s *state, local localSpec) match {
	spec := local.Spec
	if isBareName(spec) {
		skill, offered := r.lookUp(ctx, s, local)
		if offered && skill.Priority != skills.PriorityRequired && r.isKeptForAnother(s, skill.Name) {
			err := skills.Errorf(skills.CodeSkillNotFound, "its name is kept for a required skill, which is missing")
			return unmatched(spec, err)
		}
		if offered {
			return match{spec: spec, skills: []*skills.Skill{skill}}
		}
	}
	onDisk := r.matchInDirectories(ctx, spec, s.directoriesOf(spec))
	if onDisk.isFound() {
		return onDisk
	}
	// The spec may be an id, or name a fetched repo. A hidden skill counts, so
	// that the gate's reason is given, and not that the skill does not exist.
	if skill, _ := r.lookUp(ctx, s, local); skill != nil {
		return match{spec: spec, skills: []*skills.Skill{skill}}
	}
	if onDisk.err != nil && spec.Repo != "" && (onDisk.isOfPlugin() || spec.IsAll()) {
		return onDisk
	}
	return unmatched(spec, r.notOnDisk(ctx, s, spec))
}

// directoriesOf lists the directories that an ownerless spec may mean.
func (s *state) directoriesOf(spec skills.Spec) []*directory {
	return slices.DeleteFunc(s.directories(), func(d *directory) bool {
		if spec.Ref != "" {
			isAtRef := func(repo *environmentRepo) bool { return repo.dir == d && repo.Ref == spec.Ref }
			return !d.isNamedBy(spec) || !slices.ContainsFunc(s.repos, isAtRef)
		}
		return !d.isNamedBy(spec) || d.isNeighbour() && spec.Repo == ""
	})
}

// matchInDirectories looks in the usual places of each directory, and then
// beyond them. If no directory has the skill, the last one's answer says why.
func (r *Run) matchInDirectories(ctx context.Context, spec skills.Spec, dirs []*directory) match {
	var m match
	for _, dir := range dirs {
		covered := usualPlaces
		if spec.IsAll() && dir.config.Layout == skills.CodeRepo {
			covered = wholeTree
		}
		m = r.matchInScope(ctx, spec, dir, covered)
		if m.isFound() {
			return m
		}
	}
	for _, dir := range dirs {
		for _, covered := range dir.widerScopes(spec) {
			m = r.matchInScope(ctx, spec, dir, covered)
			if m.isFound() {
				return m
			}
		}
	}
	return m
}

func (r *Run) matchInScope(ctx context.Context, spec skills.Spec, dir *directory, covered scope) match {
	set := r.skillsIn(ctx, dir, covered)
	var found globalskills.SpecResult
	// Only a scan of everything can tell that a path has no skill, and that a plugin is meant.
	if covered == wholeTree || covered == usualPlaces && dir.config.Layout == skills.Collection {
		found = globalskills.SelectIn(ctx, dir.config.Dir, set, spec)
	} else {
		found = globalskills.Select(set, spec)
	}
	m := matchOf(found)
	m.dir, m.scope = dir, covered
	if found.IsElsewhere() {
		m.elsewhere = found
	}
	warningsAreReported := covered == usualPlaces && !dir.isNeighbour()
	for _, problem := range found.Problems {
		if problem.Severity == skills.SeverityError || !warningsAreReported {
			m.problems = append(m.problems, problem)
		}
	}
	return m
}

func unmatched(spec skills.Spec, err error) match {
	return match{spec: spec, err: err, problems: []skills.Problem{specProblem(spec, err)}}
}

func specProblem(spec skills.Spec, err error) skills.Problem {
	problem := skills.ProblemOf(err, skills.CodeSkillNotFound, skills.SeverityError)
	problem.Spec = spec.String()
	return problem
}
