package driver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// lookUp returns the loaded skill that an ownerless spec means, or nil, and
// whether the gate lets it pass.
//
// The run's own view cannot answer. It still has this spec's last mark, so the
// skill that won before would always win again. A manager is asked about the few
// skills in question, with the marks of the other specs only.
func (r *Run) lookUp(ctx context.Context, s *state, spec localSpec) (skill *skills.Skill, offered bool) {
	if spec.IsAll() {
		return nil, false
	}
	layers, sets := r.loadedLayers(ctx, s)
	var marked []*skills.Skill
	var sources []skills.Source
	marks := s.marks()
	for i, list := range spec.candidates.in(sets) {
		source := markedSource{layer: layers[i], marks: marks}
		set := source.mark(skills.NewSet(list, nil))
		marked, sources = append(marked, set.All()...), append(sources, set)
	}
	manager := skills.NewManager(sources...)
	manager.SetRules(s.gate...)
	answer := manager.View(ctx, skills.Filter{HasTool: s.HasTool}).Why(spec.String())
	if answer.Skill == nil {
		return nil, false
	}
	return originalOf(answer.Skill, marked), answer.Found
}

// loadedLayers returns the layers that can be read, and the skills of each without their marks.
func (r *Run) loadedLayers(ctx context.Context, s *state) (layers []layer, sets []*skills.Set) {
	for _, dir := range s.directories() {
		r.skillsIn(ctx, dir, usualPlaces) // with SkipLoading, this is its first use
	}
	for _, layer := range s.layers() {
		if set, err := layer.source.Skills(ctx); err == nil { // the run's view reports a failure
			layers, sets = append(layers, layer), append(sets, set)
		}
	}
	return layers, sets
}

// originalOf returns a skill under its source's id. A view gives it another if a namesake has that.
func originalOf(listed *skills.Skill, candidates []*skills.Skill) *skills.Skill {
	if slices.ContainsFunc(candidates, func(skill *skills.Skill) bool { return keyOf(skill) == keyOf(listed) }) {
		return listed
	}
	for _, skill := range candidates {
		if skill.Origin == listed.Origin {
			return skill
		}
	}
	return listed
}

func (r *Run) notOnDisk(ctx context.Context, s *state, spec skills.Spec) error {
	advice := "to fetch it, write OWNER/REPO:" + spec.Skill
	if spec.Repo != "" {
		advice = "to fetch it, write OWNER/" + spec.String()
	} else if spec.IsPath() {
		advice = repoAdvice(spec.Skill)
	}
	near := r.manager.View(ctx, skills.Filter{HasTool: s.HasTool}).Why(spec.Skill).Near
	return skills.Errorf(skills.CodeSkillNotFound,
		"%s is not on disk, and a spec without an owner is never fetched; %s%s", spec, advice, text.DidYouMean(near))
}

// repoAdvice is for a path that may have been meant as OWNER/REPO or OWNER/REPO/SKILL.
func repoAdvice(path string) string {
	segments, repoLength := strings.Split(path, "/"), 2
	if startsWithHost := strings.Contains(segments[0], "."); startsWithHost {
		repoLength++
	}
	if len(segments) <= repoLength {
		return fmt.Sprintf("if it is a repo, write %s:SKILL, or %[1]s:* for all its skills", path)
	}
	return fmt.Sprintf("to fetch it, put a colon after the repo, and write %s:%s",
		strings.Join(segments[:repoLength], "/"), strings.Join(segments[repoLength:], "/"))
}
