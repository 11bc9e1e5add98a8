package globalskills

import (
	"fmt"
	"path"
	"slices"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/skills"
)

// Filter returns the skills of set that the specs name, each once and marked
// with the first spec that named it. A path matches exactly; a name matches the
// first skill of that name in order of precedence. A spec that matches nothing
// gives a problem with the cause or the nearest names. Of the set's own
// problems, those about the chosen skills are kept.
func Filter(set *skills.Set, specs []skills.Spec) *skills.Set {
	var out selection
	for _, spec := range specs {
		candidates := set.All()
		if spec.Remote() == "" && spec.Repo != "" {
			candidates = slices.DeleteFunc(slices.Clone(candidates), func(s *skills.Skill) bool { return !spec.InRepo(s.Repo) })
		}
		chosen := spec.Select(candidates)
		out.add(spec, chosen, concerning(spec, chosen, set.Problems()))
		if len(chosen) == 0 {
			out.report(spec, whyMissing(spec, candidates, set.Problems()))
		}
	}
	return out.set()
}

// A selection collects what each spec yields.
type selection struct {
	skills   []*skills.Skill
	problems []skills.Problem
	added    map[*skills.Skill]bool
	reported map[skills.Problem]bool
}

func (s *selection) add(spec skills.Spec, chosen []*skills.Skill, problems []skills.Problem) {
	if s.added == nil {
		s.added = map[*skills.Skill]bool{}
	}
	label := spec.String()
	for _, skill := range chosen {
		if !s.added[skill] {
			s.added[skill] = true
			marked := *skill
			marked.Spec = label
			s.skills = append(s.skills, &marked)
		}
	}
	s.report(spec, problems...)
}

// report adds problems. A warning about a file is given once, but each spec gets its own errors.
func (s *selection) report(spec skills.Spec, problems ...skills.Problem) {
	if s.reported == nil {
		s.reported = map[skills.Problem]bool{}
	}
	for _, problem := range problems {
		if s.reported[problem] {
			continue
		}
		s.reported[problem] = problem.Severity == skills.SeverityWarning && problem.Path != ""
		problem.Spec = spec.String()
		s.problems = append(s.problems, problem)
	}
}

func (s *selection) set() *skills.Set { return skills.NewSet(s.skills, s.problems) }

// concerning returns the problems about the files of the skills that a spec chose.
func concerning(spec skills.Spec, chosen []*skills.Skill, problems []skills.Problem) []skills.Problem {
	if spec.IsAll() {
		return problems
	}
	return slices.DeleteFunc(slices.Clone(problems), func(p skills.Problem) bool {
		return !slices.ContainsFunc(chosen, func(s *skills.Skill) bool {
			return p.Repo == s.Repo && gitsyntax.Within(p.Path, path.Dir(s.Path))
		})
	})
}

// whyMissing explains why a spec matches none of the skills that a scan gave with these problems.
func whyMissing(spec skills.Spec, list []*skills.Skill, problems []skills.Problem) skills.Problem {
	for _, problem := range problems {
		place := &skills.Skill{Origin: skills.Origin{Path: path.Join(skills.Spec{Skill: problem.Path}.Dir(), skills.MainFile)}}
		if problem.Path != "" && !spec.IsAll() && spec.Select([]*skills.Skill{place}) != nil {
			problem.Severity = skills.SeverityError
			return problem
		}
	}
	problem := skills.Problem{Code: skills.CodeSkillNotFound, Severity: skills.SeverityError}
	where := "the repo has"
	if spec.Remote() == "" {
		where = "the directories on disk have"
	}
	switch {
	case spec.IsAll():
		problem.Message = where + " no skills"
	case spec.IsPath():
		problem.Message = fmt.Sprintf("%s no skill at %s%s", where, spec.Dir(), skills.DidYouMean(nearPaths(spec, list)))
	default:
		problem.Message = fmt.Sprintf("%s no skill named %q%s", where, spec.Skill, skills.DidYouMean(nearNames(spec, list)))
	}
	return problem
}

func nearNames(spec skills.Spec, list []*skills.Skill) []string {
	return skills.NearNames(spec.Skill, func(yield func(string) bool) {
		for _, skill := range list {
			if !yield(skill.Name) {
				return
			}
		}
	})
}

// nearPaths suggests skills below the directory that a spec names, or else in directories with a similar name.
func nearPaths(spec skills.Spec, list []*skills.Skill) []string {
	const most = 3
	var below, names []string
	dirOf := map[string]string{}
	for _, skill := range list {
		dir := path.Dir(skill.Path)
		if gitsyntax.Within(dir, spec.Dir()) && len(below) < most {
			below = append(below, dir)
		}
		if name := path.Base(dir); dirOf[name] == "" {
			names, dirOf[name] = append(names, name), dir
		}
	}
	if below != nil {
		return below
	}
	near := skills.NearNames(path.Base(spec.Dir()), slices.Values(names))
	for i, name := range near {
		near[i] = dirOf[name]
	}
	return near
}
