package harness

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// Export makes dir hold a copy of each skill, in a directory that [DirName]
// names. A skill that is shadowed by another in the list is left out.
// One skill that cannot be copied is a problem and does not stop the others.
//
// Calling it again with the same dir updates that: changed skills are replaced,
// and those no longer listed are removed. A copy that someone has edited stays as
// it is, with a warning. Calls on one dir take turns, also between processes.
//
// If a skill names files outside its directory, such as ../../shared/rules.md,
// its directory is a link into a private tree that has them at those places.
func Export(ctx context.Context, dir string, list []skills.Skill) []skills.Problem {
	return Exporter{Dir: dir}.Export(ctx, list)
}

// An Exporter is [Export] with options.
type Exporter struct {
	Dir string
	// ForAgents makes the copies fit for any agent to load from Dir: frontmatter is
	// repaired, path placeholders are filled in, and invocation policy is written in
	// each convention. Otherwise the copies have the skills' own bytes.
	ForAgents bool
	// KeepIn is for a Dir that does not last. An edited copy is then updated or
	// removed like any other, and what was written in it moves to KeepIn/.skilldriver-kept.
	KeepIn string
}

// Export is [Export] with these options.
func (e Exporter) Export(ctx context.Context, list []skills.Skill) []skills.Problem {
	locked, _, err := awaitDir(ctx, e.Dir)
	if err != nil {
		return withFailure(nil, e.Dir, err)
	}
	var f format
	if e.ForAgents {
		f = format{forAgent: true, policy: inFrontmatter | inPolicyFile}
	}

	d := targetDir{root: locked.root, keeper: &keeper{dir: e.KeepIn}}
	list = unshadowed(list)
	prepared := make([]*preparedSkill, len(list))
	var problems []skills.Problem
	for range maxReadings {
		pass := scan.OnePass(ctx)
		parallel.Each(len(list), func(i int) {
			if prepared[i] == nil || prepared[i].mayRetry() {
				prepared[i] = prepareSkill(pass, list[i], f)
			}
		})
		wanted := digests(prepared)
		problems, err = d.sync(ctx, prepared, func(m manifest) bool { return wanted[m.Name] == m.Digest })
		if !slices.ContainsFunc(prepared, (*preparedSkill).mayRetry) {
			break
		}
	}
	return withFailure(append(d.keeper.notices, problems...), e.Dir, errors.Join(err, locked.unlock()))
}

// Wrote returns a test for whether a skill is, or lies in, a copy that an export put in Dir.
// An agent may read Dir, so a scan may find those. They must not be exported in place of their sources.
func (e Exporter) Wrote() func(skills.Skill) bool {
	dir, err := skillfs.RealPath(e.Dir)
	inside := dir + string(filepath.Separator)
	return func(skill skills.Skill) bool {
		for at := skill.Dir; err == nil && strings.HasPrefix(at, inside); at = filepath.Dir(at) {
			if skillfs.Exists(filepath.Join(at, exportManifest)) {
				return true
			}
		}
		return false
	}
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

// withFailure adds a failure of the whole directory.
func withFailure(problems []skills.Problem, dir string, err error) []skills.Problem {
	if err == nil {
		return problems
	}
	return append(problems, skills.Problem{
		Code: skills.CodePublishFailed, Severity: skills.SeverityError, Message: err.Error(), Path: dir,
	})
}
