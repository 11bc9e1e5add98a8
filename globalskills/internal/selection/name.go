package selection

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// matchName tries each directory of that name, with only the skills that could
// win against it. If none holds the name, any skill could.
func (t *Tree) matchName(ctx context.Context, spec skills.Spec, found *discovery) *match {
	name := text.FoldName(spec.Skill)
	for i, main := range found.mains {
		if t.dirName(main) != name {
			continue
		}
		rivals := i
		for rivals > 0 && !t.outranks(found.mains[rivals-1], main) {
			rivals--
		}
		contenders := append(slices.Clone(found.mains[:rivals]), main)
		if found.orderGuessed && !strings.Contains("/"+main, "/skills/") {
			// It is probably in no plugin, so any plugin's skill may turn out to win against it.
			t.readHeaders(found.mains)
		}
		if !t.readHeaders(contenders) {
			return matchOf(main, true)
		}
		if text.FoldName(t.Headers[main].Name) == name {
			return t.matchAmong(ctx, spec, found, contenders)
		}
	}
	if !t.readHeaders(found.mains) {
		return &match{pending: true}
	}
	return t.matchAmong(ctx, spec, found, found.mains)
}

// dirName returns the folded name of a skill's directory.
func (t *Tree) dirName(main string) string {
	dir := path.Dir(main)
	if dir == "." {
		dir = t.Name
	}
	return text.FoldName(path.Base(dir))
}

// matchAmong applies a name to contenders whose headers are known.
func (t *Tree) matchAmong(ctx context.Context, spec skills.Spec, found *discovery, contenders []string) *match {
	var list []*skills.Skill
	problems := slices.Clone(found.problems)
	for _, main := range contenders {
		if header := t.Headers[main]; header.Name != "" {
			list = append(list, placeholder(header.Name, main))
		} else {
			problems = append(problems, header.Problems...)
		}
	}
	if chosen := spec.Select(list); chosen != nil {
		return matchOf(chosen[0].Path, found.pending)
	}
	problem := WhyMissing(t.Noun, spec, list, problems)
	missing := noMatch(problem, found.pending)
	if problem.Code == skills.CodeSkillNotFound {
		missing.PassedOver = t.passedOver(ctx, spec)
		missing.addToError(cmp.Or(missing.PassedOver, t.unsearched()))
	}
	return missing
}
