package selection

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// subjectOf begins a message about a source that is called noun. The default is a repo.
func subjectOf(noun string) string { return "the " + cmp.Or(noun, "repo") + " has" }

// WhyMissing explains why a spec matches none of the skills that a scan gave with these problems.
// noun is as in [Tree].
func WhyMissing(noun string, spec skills.Spec, list []*skills.Skill, problems []skills.Problem) skills.Problem {
	for _, problem := range problems {
		if problem.Path != "" && !spec.IsAll() && namesPlaceOf(spec, problem) {
			problem.Severity = skills.SeverityError
			return problem
		}
	}
	problem := skills.Problem{Code: skills.CodeSkillNotFound, Severity: skills.SeverityError}
	where := subjectOf(noun)
	if spec.Remote() == "" {
		where = "the directories on disk have"
	}
	switch {
	case spec.IsAll() && spec.Dir() != ".":
		problem.Message = fmt.Sprintf("%s no skills under %s", where, spec.Dir())
	case spec.IsAll():
		problem.Message = where + " no skills"
	case spec.IsPath():
		problem.Message = fmt.Sprintf("%s no skill at %s", where, spec.Dir()) + text.DidYouMean(nearPaths(spec, list))
	default:
		hint := text.DidYouMean(nearNames(spec, list))
		problem.Message = fmt.Sprintf("%s no skill named %q%s", where, spec.Skill, hint)
	}
	return problem
}

// passedOver tells of a skill in a directory of the spec's name, where no search looks. It returns "" if there is none.
func (t *Tree) passedOver(ctx context.Context, spec skills.Spec) (note string) {
	name := text.FoldName(spec.Skill)
	_ = fs.WalkDir(t.FS, ".", func(main string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != skills.MainFile || t.dirName(main) != name {
			return ctx.Err()
		}
		if why := scan.New(scan.Config{FS: t.FS}).WhyNot(ctx, main); why != "" {
			note = fmt.Sprintf("%s is not searched, since %s; a spec with that path loads it", path.Dir(main), why)
		}
		return fs.SkipAll
	})
	return note
}

func namesPlaceOf(spec skills.Spec, problem skills.Problem) bool {
	main := path.Join(skills.Spec{Skill: problem.Path}.Dir(), skills.MainFile)
	return spec.Select([]*skills.Skill{placeholder("", main)}) != nil
}

// placeholder returns as much of a skill as [skills.Spec.Select] looks at.
func placeholder(name, main string) *skills.Skill {
	return &skills.Skill{Name: name, Origin: skills.Origin{Path: main}}
}

func nearNames(spec skills.Spec, list []*skills.Skill) []string {
	return text.NearNames(spec.Skill, func(yield func(string) bool) {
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
		if skillfs.Within(dir, spec.Dir()) && len(below) < most {
			below = append(below, dir)
		}
		if name := path.Base(dir); dirOf[name] == "" {
			names, dirOf[name] = append(names, name), dir
		}
	}
	if below != nil {
		return below
	}
	near := text.NearNames(path.Base(spec.Dir()), slices.Values(names))
	for i, name := range near {
		near[i] = dirOf[name]
	}
	return near
}
