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
// names. Of skills that share a name it takes the first that is not shadowed.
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

	list = winners(list)
	bundles := make([]*bundle, len(list))
	var problems []skills.Problem
	for range maxReadings {
		parallel.Each(len(list), func(i int) {
			if bundles[i] == nil || bundles[i].overtaken() {
				bundles[i] = newBundle(ctx, list[i], false)
			}
		})
		wanted := digests(bundles)
		problems, _, err = shelf{root: root}.sync(ctx, bundles, func(m manifest) bool { return wanted[m.Name] == m.Digest })
		if !slices.ContainsFunc(bundles, (*bundle).overtaken) {
			break
		}
	}
	_ = root.Remove(stateDir) // it stays if it has trees
	return withFailure(problems, dir, err)
}

// digests maps the directory names of the bundles to their digests.
func digests(bundles []*bundle) map[string]string {
	byName := make(map[string]string, len(bundles))
	for _, b := range bundles {
		if b.err == nil {
			byName[b.name] = b.digest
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
	return append(problems, skills.Problem{Code: skills.CodePublishFailed, Severity: skills.SeverityError, Message: err.Error(), Path: dir})
}
