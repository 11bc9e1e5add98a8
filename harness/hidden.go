package harness

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// A HiddenSkill is one that the rules hide, and that the agent finds by itself.
// Only the agent's own switch keeps it from the model.
type HiddenSkill struct {
	skills.Verdict
	ID string
	// File is its SKILL.md, and Name is what the agent calls it.
	File, Name string
	// RivalsRequired is true if the agent could load it in place of a required skill.
	RivalsRequired bool
}

// A switchKey is what an agent's switch for one skill goes by.
type switchKey int

const (
	byFile switchKey = iota
	byEntry
	// byFileName is the name without case, and with a hyphen for what a file's name cannot have.
	byFileName
	// byPattern is the name as a pattern, in which nothing escapes a wildcard.
	byPattern
)

var notInFileName = regexp.MustCompile(`[:\\/<>*?"|]`)

// nameOf returns the name by which the agent's switch knows a skill.
func (h Harness) nameOf(skill foundSkill) string {
	switch h.switchKey {
	case byEntry:
		return skill.entry
	case byFileName:
		return strings.ToLower(notInFileName.ReplaceAllString(skill.Name, "-"))
	case byPattern:
		return strings.ReplaceAll(skill.Name, "*", "?") // which matches the fewest other names
	}
	return skill.Name
}

// covers reports whether the switch for a hidden skill turns off the skill with this name and file.
func (h Harness) covers(off HiddenSkill, name, file string) bool {
	switch {
	case h.switchKey == byFile:
		return off.File == file
	case h.switchKey == byPattern && strings.Contains(off.Name, "?"):
		return slices.EqualFunc([]rune(off.Name), []rune(name), func(a, b rune) bool { return a == '?' || a == b })
	}
	return off.Name == name
}

func mainFile(skill *skills.Skill) string { return filepath.Join(skill.Dir, path.Base(skill.Path)) }

// switches is what the agent was started with.
type switches struct {
	project skills.Origin
	off     []HiddenSkill
	// replaced are hidden but left on, since the agent prefers an allowed skill of that name.
	replaced []HiddenSkill
	// allowed are the other skills that the agent finds by itself.
	allowed []foundSkill
}

// Hide returns the skills that the caller must turn off when it starts the agent.
// Call it once, before the first update, which then reports each allowed skill that
// goes off with a namesake. project is the origin of the skills in the working directory.
func (p *Publication) Hide(ctx context.Context, manager *skills.Manager, project skills.Origin) []HiddenSkill {
	now := p.judge(ctx, manager, project)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.switches = now
	return slices.Clone(now.off)
}

// HiddenSince returns the skills that [Publication.Hide] would return now, and that its switches leave on.
func (p *Publication) HiddenSince(ctx context.Context, manager *skills.Manager) []HiddenSkill {
	p.mu.Lock()
	atStart := p.switches
	p.mu.Unlock()
	return slices.DeleteFunc(p.judge(ctx, manager, atStart.project).off, func(skill HiddenSkill) bool {
		return slices.ContainsFunc(atStart.off, func(off HiddenSkill) bool {
			return off.File == skill.File || p.harness.covers(off, skill.Name, skill.File)
		})
	})
}

// judge sorts the skills that the agent finds by itself. Without rules it looks at nothing.
func (p *Publication) judge(ctx context.Context, manager *skills.Manager, project skills.Origin) switches {
	h, s := p.harness, switches{project: project}
	if !manager.HasRules() {
		return s
	}
	view := manager.View(ctx, skills.Filter{})
	var hidden []foundSkill
	verdicts := map[*skills.Skill]skills.Verdict{}
	for _, skill := range h.found(ctx, p.workDir, project, view) {
		if verdicts[skill.Skill] = view.Judge(skill.Skill); verdicts[skill.Skill].Reason == "" {
			s.allowed = append(s.allowed, skill)
		} else {
			hidden = append(hidden, skill)
		}
	}
	if len(hidden) == 0 {
		return s
	}
	required, inProject := requiredNames(view), h.projectNames(p.workDir, view, s.allowed)
	for _, skill := range hidden {
		next := HiddenSkill{
			Verdict: verdicts[skill.Skill], ID: skill.ID, File: mainFile(skill.Skill), Name: h.nameOf(skill),
			RivalsRequired: required[skills.FoldName(skill.Name)],
		}
		// A block must hold even if the allowed namesake does not reach the agent.
		yields := inProject[h.nameOf(skill)] && !next.Blocked
		if yields && skill.inHome && h.ProjectWins {
			s.replaced = append(s.replaced, next)
			continue
		}
		if yields && skill.scope != "" {
			next.Name = skill.scope + ":" + next.Name // as the agent calls it beside a namesake
		}
		s.off = append(s.off, next)
	}
	slices.SortStableFunc(s.off, func(a, b HiddenSkill) int {
		return cmp.Or(strings.Compare(a.File, b.File), strings.Compare(a.Name, b.Name))
	})
	s.off = slices.CompactFunc(s.off, func(a, b HiddenSkill) bool { return a.File == b.File && a.Name == b.Name })
	return s
}

func requiredNames(view *skills.View) map[string]bool {
	names := map[string]bool{}
	for _, skill := range view.Selected() {
		names[skills.FoldName(skill.Name)] = skill.Priority == skills.PriorityRequired
	}
	return names
}

// projectNames returns the names of the allowed skills that the agent will have in workDir itself.
func (h Harness) projectNames(workDir string, view *skills.View, allowed []foundSkill) map[string]bool {
	names := map[string]bool{}
	for _, skill := range slices.DeleteFunc(h.missing(workDir, slices.Collect(view.All())), h.withholds) {
		names[h.nameOf(foundSkill{Skill: &skill, entry: DirName(skill.Name)})] = true
	}
	for _, skill := range allowed {
		if !skill.inHome && skill.scope == "" {
			names[h.nameOf(skill)] = true
		}
	}
	return names
}

func (s switches) isOff(skill *skills.Skill) bool {
	return slices.ContainsFunc(s.off, func(off HiddenSkill) bool { return off.File == mainFile(skill) })
}

// checkNamesakes returns a problem for each name that a hidden skill shares with an allowed one,
// if the agent's switch cannot tell them apart. The error is for a required skill that is lost so.
func (p *Publication) checkNamesakes(copies []*preparedSkill) (problems []skills.Problem, requiredErr error) {
	h, s := p.harness, p.switches
	for _, skill := range s.replaced {
		problems = append(problems, skills.Problem{
			Code: skills.CodeShadowed, Severity: skills.SeverityWarning, Path: skill.File,
			Message: fmt.Sprintf("%s is hidden but not turned off: %s would turn off an allowed skill named %q too, "+
				"which it prefers in a folder that it trusts", skill.ID, h.Name, skill.Name),
		})
	}
	if len(s.off) == 0 || h.switchKey == byFile {
		return problems, nil
	}
	allowed := slices.Clone(s.allowed)
	for _, copied := range copies {
		allowed = append(allowed, foundSkill{Skill: &copied.skill, entry: copied.name})
	}
	reported := map[string]bool{}
	for _, skill := range allowed {
		name := h.nameOf(skill)
		at := slices.IndexFunc(s.off, func(off HiddenSkill) bool { return h.covers(off, name, "") })
		if at < 0 || reported[skill.ID] {
			continue
		}
		reported[skill.ID] = true
		cause := fmt.Errorf("it is turned off with the hidden skill in %s, since %s turns skills off by name; "+
			"rename or remove that one", filepath.Dir(s.off[at].File), h.Name)
		severity := skills.SeverityWarning
		if skill.Priority > skills.PriorityFound && !h.NoCopies {
			severity = skills.SeverityError
		}
		problems = append(problems, problemOf(*skill.Skill, skills.CodeShadowed, severity, cause))
		if skill.Priority == skills.PriorityRequired && !h.NoCopies {
			requiredErr = cmp.Or(requiredErr, notHandedOver(*skill.Skill, skills.CodeShadowed, cause))
		}
	}
	return problems, requiredErr
}
