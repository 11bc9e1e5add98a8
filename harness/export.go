package harness

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/skills"
)

// Export makes dir hold a copy of each skill, in a directory that [DirName]
// names. A skill that is shadowed by another in the list is left out.
// One skill that cannot be copied is a problem and does not stop the others.
//
// Calling it again with the same dir updates that: changed skills are replaced,
// and those no longer listed are removed. Calls on one dir must not overlap.
//
// If a skill from a collection names files outside its directory, such as
// ../../shared/rules.md, its directory is a link into a private tree that has
// them at those places.
func Export(ctx context.Context, dir string, list []skills.Skill) []skills.Problem {
	if err := os.MkdirAll(filepath.Join(dir, stateDir), 0o755); err != nil {
		return withFailure(nil, dir, err)
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return withFailure(nil, dir, err)
	}
	defer root.Close()

	list = unshadowed(list)
	prepared := make([]*preparedSkill, len(list))
	var problems []skills.Problem
	for range maxReadings {
		parallel.Each(len(list), func(i int) {
			if prepared[i] == nil || prepared[i].sourceChanged() {
				prepared[i] = prepareSkill(ctx, list[i], false)
			}
		})
		wanted := digests(prepared)
		isCurrent := func(m manifest) bool { return wanted[m.Name] == m.Digest }
		problems, err = targetDir{root: root}.sync(ctx, prepared, isCurrent)
		if !slices.ContainsFunc(prepared, (*preparedSkill).sourceChanged) {
			break
		}
	}
	_ = root.Remove(stateDir) // it stays if it has trees
	return withFailure(problems, dir, err)
}

// digests maps the directory names of the skills to their digests.
func digests(prepared []*preparedSkill) map[string]string {
	byName := make(map[string]string, len(prepared))
	for _, s := range prepared {
		if s.err == nil {
			byName[s.name] = s.digest
		}
	}
	return byName
}

// withFailure adds a failure of the whole directory. Of the problems that this
// package returns, only that has a Path.
func withFailure(problems []skills.Problem, dir string, err error) []skills.Problem {
	if err == nil {
		return problems
	}
	return append(problems, skills.Problem{
		Code: skills.CodePublishFailed, Severity: skills.SeverityError, Message: err.Error(), Path: dir,
	})
}
