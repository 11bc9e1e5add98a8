package globalskills

import (
	"path"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// Filter returns the skills of set that the specs name, each once and marked
// with the first spec that named it. A path matches exactly; a name matches the
// first skill of that name in order of precedence. A spec that matches nothing
// gives a problem with the cause or the nearest names. Of the set's own
// problems, those about the chosen skills are kept.
func Filter(set *skills.Set, specs []skills.Spec) *skills.Set {
	all := newCollector(nil)
	for _, spec := range specs {
		all.add(Select(set, spec))
	}
	return all.set()
}

// Select is [Filter] for one spec. The result has the set's own skills, unmarked.
func Select(set *skills.Set, spec skills.Spec) SpecResult {
	candidates := set.All()
	if spec.Remote() == "" && spec.Repo != "" {
		elsewhere := func(s *skills.Skill) bool { return !spec.InRepo(s.Repo) }
		candidates = slices.DeleteFunc(slices.Clone(candidates), elsewhere)
	}
	chosen := spec.Select(candidates)
	problems := concerning(spec, chosen, set.Problems())
	if len(chosen) == 0 {
		problems = append(problems, selection.WhyMissing("", spec, candidates, set.Problems()))
	}
	return newSpecResult(spec, Fresh, chosen, problems)
}

// concerning returns a new list of the problems about the files of the skills that a spec chose.
func concerning(spec skills.Spec, chosen []*skills.Skill, problems []skills.Problem) []skills.Problem {
	return slices.DeleteFunc(slices.Clone(problems), func(p skills.Problem) bool {
		return !spec.IsAll() && !slices.ContainsFunc(chosen, func(s *skills.Skill) bool {
			return p.Repo == s.Repo && skillfs.Within(p.Path, path.Dir(s.Path))
		})
	})
}

// A collector makes one set of what several specs came to.
type collector struct {
	skills   []*skills.Skill
	problems []skills.Problem
	marked   map[*skills.Skill]*skills.Skill
	warned   map[skills.Problem]bool

	// previous is an earlier set, whose pointers are kept where nothing has changed.
	previous  *skills.Set
	unchanged map[skills.Origin]*skills.Skill
}

func newCollector(previous *skills.Set) *collector {
	c := &collector{
		marked:    map[*skills.Skill]*skills.Skill{},
		warned:    map[skills.Problem]bool{},
		previous:  previous,
		unchanged: map[skills.Origin]*skills.Skill{},
	}
	for _, skill := range previous.All() {
		c.unchanged[skill.Origin] = skill // an origin holds the revision and the directory
	}
	return c
}

// add returns the result with the set's skills in place of its own.
func (c *collector) add(result SpecResult) SpecResult {
	label := result.Spec.String()
	result.Skills = slices.Clone(result.Skills)
	for i, skill := range result.Skills {
		if c.marked[skill] == nil {
			c.marked[skill] = c.mark(*skill, label)
			c.skills = append(c.skills, c.marked[skill])
		}
		result.Skills[i] = c.marked[skill]
	}
	// A warning about a file is given once, but each spec gets its own errors.
	for _, problem := range result.Problems {
		ofAnySpec := problem
		ofAnySpec.Spec = ""
		if !c.warned[ofAnySpec] {
			c.warned[ofAnySpec] = !isError(problem) && problem.Path != ""
			c.problems = append(c.problems, problem)
		}
	}
	return result
}

func (c *collector) mark(skill skills.Skill, spec string) *skills.Skill {
	skill.Spec = spec
	if old := c.unchanged[skill.Origin]; old != nil && old.ID == skill.ID {
		return old
	}
	return &skill
}

func (c *collector) set() *skills.Set {
	same := slices.Equal(c.skills, c.previous.All()) && slices.Equal(c.problems, c.previous.Problems())
	if same && c.previous != nil {
		return c.previous
	}
	return skills.NewSet(c.skills, c.problems)
}
