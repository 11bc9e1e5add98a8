package driver

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

// takesLockSpecs reports whether the lock file's own specs are loaded, since nothing else gives one.
// A list that has failed, expired or been revoked still counts, or losing it would bring other agents' skills.
func (s *state) takesLockSpecs(steered []string) bool {
	hasOwn := s.GlobalSkillsFunc != nil || len(s.GlobalSkills)+len(s.RequiredSkills)+len(steered) > 0
	return s.lock != nil && !hasOwn && !slices.ContainsFunc(s.steerers(), Steerer.DecidesSpecs)
}

// unpinnedWarning is for a start that has specs to pin. It tells of a lock file
// in the working directory or the current one, unless the start was given any.
func (s *settings) unpinnedWarning() []skills.Problem {
	if s.lock != nil {
		return nil
	}
	for _, dir := range []string{s.WorkDir, absolute(".")} {
		file := filepath.Join(dir, globalskills.DefaultLockFile)
		if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() {
			return []skills.Problem{{
				Code: skills.CodeUnpinned, Severity: skills.SeverityWarning,
				Message: fmt.Sprintf("the global skills are unpinned, since --lock does not name %s", file),
			}}
		}
	}
	return nil
}
