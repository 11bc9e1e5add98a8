package skills

import (
	"cmp"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// Get returns the skill that ref means: an id, a name, or failing those a
// directory name, a path, a spec or an id without its prefix. The error has
// the code [CodeSkillNotFound] and suggests near names.
func (v *View) Get(ref string) (Skill, error) {
	if i := v.find(ref, v.allowed); i >= 0 {
		return v.skill(v.listedAs(i)), nil
	}
	return Skill{}, Errorf(CodeSkillNotFound, "there is no skill %q%s", Shorten(gitsyntax.Redact(ref), MaxNameLength), DidYouMean(v.near(ref)))
}

// find returns the row that ref means among those that are ok, or -1.
func (v *View) find(ref string, ok func(int) bool) int {
	ref = strings.TrimSpace(ref)
	if i, found := v.findID(ref); found && ok(i) {
		return i
	}
	name := FoldName(ref)
	start, end := v.namesakes(name)
	if i := v.best(start, end, ok); i >= 0 || ref == "" {
		return i
	}
	spec, _ := ParseSpec(ref)
	suffix, named := ":"+ref, spec.matcher()
	matches := func(s *Skill) bool { return strings.HasSuffix(s.ID, suffix) || s.Path != "" && named(s) }
	return v.best(0, len(v.rows), func(i int) bool {
		return (matches(v.rows[i].skill) || slices.ContainsFunc(v.rows[i].twins, matches)) && ok(i)
	})
}

func (v *View) findID(id string) (int, bool) {
	// Most ids end in the skill's name, and need no map.
	if i, found := v.position(Key{Name: id[strings.LastIndex(id, ":")+1:], ID: id}); found {
		return i, true
	}
	i, found := v.byID()[id]
	return i, found
}

func (v *View) best(start, end int, ok func(int) bool) int {
	best := -1
	for i := start; i < end; i++ {
		if (best < 0 || v.rows[i].order < v.rows[best].order) && ok(i) {
			best = i
		}
	}
	return best
}

// matcher returns a test of whether the spec could have asked for a scanned skill.
func (s Spec) matcher() func(*Skill) bool {
	text, remote, dir, name := s.String(), s.Remote(), s.Dir(), FoldName(s.Skill)
	return func(skill *Skill) bool {
		switch {
		case s.Ref != "" || s.WebPath != "":
			return skill.Spec == text
		case s.Skill == "" || !s.InRepo(skill.Repo) || s.Owner != "" && !strings.EqualFold(remote, skill.Repo):
			return false
		case s.IsPath():
			return path.Dir(skill.Path) == dir
		}
		return FoldName(skill.Name) == name || FoldName(dirName(skill.Path)) == name
	}
}

func (v *View) near(ref string) []string {
	return NearNames(ref[strings.LastIndex(ref, ":")+1:], func(yield func(string) bool) {
		hidden, _ := v.mask()
		for i := range v.rows {
			if (hidden == nil || !hidden[i]) && !yield(v.rows[i].skill.Name) {
				return
			}
		}
	})
}

// NearNames returns up to three of the names that look like a mistyped or
// shortened name, nearest first.
func NearNames(name string, names iter.Seq[string]) []string {
	type near struct {
		name     string
		distance int
	}
	var best []near
	if name = FoldName(name); name == "" || len(name) > 4*MaxNameLength {
		return nil
	}
	reach := min(max(2, len(name)/3), 4, len(name)-1)
	for candidate := range names {
		folded := FoldName(candidate)
		distance := max(len(folded)-len(name), len(name)-len(folded))
		if distance <= reach {
			distance = levenshtein.ComputeDistance(name, folded)
		}
		related := min(len(name), len(folded)) >= 3 && (strings.Contains(folded, name) || strings.Contains(name, folded))
		if found := (near{candidate, distance}); (distance <= reach || related) && !slices.Contains(best, found) {
			best = append(best, found)
			slices.SortFunc(best, func(a, b near) int { return cmp.Or(a.distance-b.distance, strings.Compare(a.name, b.name)) })
			best = best[:min(len(best), 3)]
		}
	}
	var found []string
	for _, n := range best {
		found = append(found, n.name)
	}
	return found
}

// DidYouMean words near names as the end of a message, or returns "".
func DidYouMean(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "; did you mean " + strings.Join(names, ", ") + "?"
}
