package harness

import (
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// nativeDirs returns the directories in which a harness that runs in workDir
// finds skills by itself.
func (h Harness) nativeDirs(workDir string) (project, home []string) {
	for _, dir := range append([]string{h.SkillDir}, h.OtherDirs...) {
		project = append(project, filepath.Join(workDir, dir))
	}
	for _, dir := range h.homes {
		if found := dir.Path(); found != "" {
			home = append(home, filepath.Join(found, "skills"))
		}
	}
	return project, home
}

// ProjectDirs returns workDir and the directories above it in its repo whose
// skills and settings the agent reads too. The outermost comes first.
func (h Harness) ProjectDirs(workDir string) []string {
	if top := skillfs.WorkTree(workDir); h.looksUp && top != "" {
		return dirsDownFrom(top, workDir)
	}
	return []string{workDir}
}

// dirsDownFrom returns the directories from top to dir. An empty top stands for the root.
func dirsDownFrom(top, dir string) []string {
	dirs := []string{dir}
	for len(dirs[0]) > len(top) && dirs[0] != filepath.Dir(dirs[0]) {
		dirs = slices.Insert(dirs, 0, filepath.Dir(dirs[0]))
	}
	return dirs
}

// Finds returns a test for whether the agent, run in workDir, lists a skill by
// itself. The test knows the agent's directories as they are now.
func (h Harness) Finds(workDir string) func(skills.Skill) bool {
	entries := realEntries(slices.Concat(h.nativeDirs(workDir)))
	return func(skill skills.Skill) bool { return h.entryWith(entries, skill.Dir) != "" }
}

// entryWith returns the one of the entries through which the agent finds the skill in dir, or "".
func (h Harness) entryWith(entries map[string]bool, dir string) string {
	for h.Nested && !entries[dir] && dir != filepath.Dir(dir) {
		dir = filepath.Dir(dir)
	}
	if !entries[dir] {
		return ""
	}
	return dir
}

// missing returns the skills to publish: those that win their names, less those
// that the harness finds by itself. A project may keep a variant of one of its
// skills for this harness. That stands in for the skill, unless a spec asked for it.
func (h Harness) missing(workDir string, list []skills.Skill) []skills.Skill {
	if h.NoCopies {
		return nil
	}
	isNative := h.Finds(workDir)
	type variant struct {
		name, repo string
		source     skills.SourceKind
	}
	variantOf := func(s skills.Skill) variant { return variant{skills.FoldName(s.Name), s.Repo, s.Source} }
	hasVariant := map[variant]bool{}
	for _, skill := range list {
		if isNative(skill) {
			hasVariant[variantOf(skill)] = true
		}
	}
	return slices.DeleteFunc(unshadowed(list), func(skill skills.Skill) bool {
		return isNative(skill) || skill.Priority == skills.PriorityFound && hasVariant[variantOf(skill)]
	})
}

// realEntries returns the paths of the directories' entries, with links resolved.
func realEntries(dirs []string) map[string]bool {
	paths := map[string]bool{}
	for _, dir := range dirs {
		for _, realPath := range entriesOf(dir) {
			paths[realPath] = true
		}
	}
	return paths
}

// entriesOf yields the name and the real path of each entry of dir.
func entriesOf(dir string) iter.Seq2[string, string] {
	return func(yield func(name, realPath string) bool) {
		dir, err := filepath.EvalSymlinks(dir)
		if err != nil {
			return
		}
		entries, _ := os.ReadDir(dir) // the harness cannot list it either
		for _, entry := range entries {
			realPath := filepath.Join(dir, entry.Name())
			if !entry.IsDir() {
				// A link of ours lasts only for as long as its skill is published.
				link, _ := os.Readlink(realPath)
				isOurs := strings.HasPrefix(filepath.ToSlash(link), sourceLinkPrefix)
				if realPath, err = filepath.EvalSymlinks(realPath); err != nil || isOurs {
					continue
				}
			}
			if !yield(entry.Name(), realPath) {
				return
			}
		}
	}
}

// rivals tells, by id, of each skill that a spec selected and in whose place the
// harness may load a different skill that it finds by itself. It looks on disk,
// since the harness also finds what the manager hides or does not scan.
// A skill that is turned off is no rival.
func (h Harness) rivals(ctx context.Context, workDir string, list []skills.Skill, s switches) map[string]error {
	var selected []*skills.Skill
	for _, skill := range unshadowed(list) {
		if skill.Spec != "" || skill.Priority > skills.PriorityFound {
			selected = append(selected, &skill)
		}
	}
	if len(selected) == 0 {
		return nil
	}
	dirs, home := h.nativeDirs(workDir)
	if !h.ProjectWins {
		dirs = append(dirs, home...)
	}
	// A manager tells a namesake from a copy of the same skill.
	sources := []skills.Source{skills.NewSet(selected, nil)}
	for i, dir := range dirs {
		sources = append(sources, h.scanNative(ctx, skills.ScanConfig{Dir: dir, IDPrefix: fmt.Sprint("native", i)}))
	}
	rivals := map[string]error{}
	for native := range skills.NewManager(sources...).View(ctx, skills.Filter{}).All() {
		if native.ShadowedBy != "" && !s.isOff(&native) {
			rivals[native.ShadowedBy] = fmt.Errorf(
				"the agent finds a different skill named %q in %s, and may load that instead; rename or remove it",
				native.Name, native.Dir)
		}
	}
	return rivals
}

// scanNative returns the skills that the harness finds in cfg.Dir, but not our copies.
func (h Harness) scanNative(ctx context.Context, cfg skills.ScanConfig) *skills.Set {
	if !skillfs.Exists(cfg.Dir) {
		return nil
	}
	cfg.Layout, cfg.FollowOutside = skills.Collection, true
	found := slices.DeleteFunc(slices.Clone(skills.Scan(ctx, cfg).All()), func(skill *skills.Skill) bool {
		return !h.Nested && strings.Count(skill.Path, "/") != 1
	})
	return skills.NewSet(found, nil)
}
