package mcpserver

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// explainMissing adds to a skill_not_found error what may have caused it.
func (s *service) explainMissing(view *skills.View, ref string, err error) error {
	if pending := s.startup.pending(); pending != nil {
		err = fmt.Errorf("%w\nSkills are still loading; try again shortly. Pending: %s",
			err, strings.Join(pending, ", "))
	}
	if problems := s.problems(view, ref); len(problems) > 0 {
		err = fmt.Errorf("%w\nThese problems may be the cause:\n%s", err, strings.Join(problems, "\n"))
	}
	return err
}

// problems words what went wrong in loading: a broken file that ref names, then
// everything that was asked for and is missing.
func (s *service) problems(view *skills.View, ref string) []string {
	if s.hidesSkills() {
		return nil
	}
	all := view.Problems()
	if len(all) == 0 {
		return nil
	}
	var lines []string
	// Why also explains skills that are kept from the model, and those must
	// answer like any other name.
	if ref != "" {
		if why := view.Why(ref); why.Skill == nil {
			for _, p := range why.Problems {
				if p.Path != "" {
					lines = append(lines, p.String())
				}
			}
		}
	}
	named := len(lines)
	for _, p := range all {
		if isFailure(p) && !slices.Contains(lines[:named], p.String()) {
			lines = append(lines, p.String())
		}
	}
	return abridged(lines)
}

// isFailure reports whether something that was asked for is missing. A revoked skill must look as if it never was.
func isFailure(p skills.Problem) bool {
	return p.Severity == skills.SeverityError && p.Code != skills.CodeRevoked
}

// abridged bounds a list of notes, and says how many it left out.
func abridged(notes []string) []string {
	const most, length = 5, 300
	var kept []string
	for _, note := range notes[:min(len(notes), most)] {
		kept = append(kept, skills.Shorten(note, length))
	}
	if len(notes) > most {
		kept = append(kept, fmt.Sprintf("and %d more", len(notes)-most))
	}
	return kept
}
