package harness

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// A foundSkill is one that the agent finds by itself.
type foundSkill struct {
	*skills.Skill
	// entry is its name in the agent's directory, where it may be a link.
	entry string
	// scope is the directory below the agent's own to which it belongs, if that is known.
	scope  string
	inHome bool
}

// found returns every skill that the agent finds by itself, hidden or not. It reads
// only those that the view lacks, as it does the user's when home is not scanned.
// project is the origin of such a skill in workDir.
func (h Harness) found(ctx context.Context, workDir string, project skills.Origin, view *skills.View) []foundSkill {
	if realDir, err := filepath.EvalSymlinks(workDir); err == nil {
		workDir = realDir
	}
	projectDirs, homeDirs := h.everyDir(workDir)
	dirs := slices.Concat(projectDirs, homeDirs)
	entries := realEntries(dirs)
	listed := map[string][]*skills.Skill{} // by the entry's real path
	var found []foundSkill
	for skill := range view.Unfiltered() {
		if entry := h.entryWith(entries, skill.Dir); entry != "" {
			listed[entry] = append(listed[entry], skill)
		}
		if below, ok := h.foundBelow(workDir, skill); ok {
			found = append(found, below)
		}
	}
	for _, dir := range dirs {
		origin, inHome := project, slices.Contains(homeDirs, dir)
		if inHome {
			origin = skills.Origin{Source: skills.SourceHome}
		}
		for _, skill := range h.foundIn(ctx, dir, origin, listed) {
			skill.inHome = inHome
			found = append(found, skill)
		}
	}
	return found
}

// foundBelow reports whether the agent finds the skill once it works on files in a directory below workDir.
func (h Harness) foundBelow(workDir string, skill *skills.Skill) (found foundSkill, ok bool) {
	if !h.looksDown || !strings.Contains(skill.Path, h.SkillDir) {
		return found, false
	}
	parent, entry := path.Split(path.Dir(skill.Path))
	below, isBelow := strings.CutPrefix(filepath.ToSlash(skill.Dir), filepath.ToSlash(workDir)+"/")
	if !isBelow || !strings.HasSuffix("/"+parent, "/"+h.SkillDir+"/") || below == h.SkillDir+"/"+entry {
		return found, false
	}
	found = foundSkill{Skill: skill, entry: entry}
	if scope, isInPlace := strings.CutSuffix(below, "/"+h.SkillDir+"/"+entry); isInPlace {
		found.scope = scope
	}
	return found, true
}

// everyDir is nativeDirs with those above workDir, and those under another spelling.
func (h Harness) everyDir(workDir string) (project, home []string) {
	dirs := h.ProjectDirs(workDir)
	if h.looksUpWithoutRepo && skillfs.WorkTree(workDir) == "" {
		dirs = dirsDownFrom("", workDir)
	}
	for _, dir := range dirs {
		var inDir []string
		inDir, home = h.nativeDirs(dir)
		project = append(project, inDir...)
	}
	project = slices.DeleteFunc(project, func(dir string) bool { return slices.Contains(home, dir) })
	if h.readsSingular {
		return withSingulars(project), withSingulars(home)
	}
	return project, home
}

func withSingulars(dirs []string) []string {
	for _, dir := range dirs {
		dirs = append(dirs, strings.TrimSuffix(dir, "s"))
	}
	return dirs
}

// foundIn returns the skills in one of the agent's directories, but not our copies.
func (h Harness) foundIn(
	ctx context.Context, dir string, origin skills.Origin, listed map[string][]*skills.Skill,
) (found []foundSkill) {
	unlisted := map[string]string{} // real paths by entry
	for entry, realPath := range entriesOf(dir) {
		for _, skill := range listed[realPath] {
			found = append(found, foundSkill{Skill: skill, entry: entry})
		}
		isListed := slices.ContainsFunc(listed[realPath], func(skill *skills.Skill) bool { return skill.Dir == realPath })
		if !isListed && h.mayHoldSkills(entry, realPath) {
			unlisted[entry] = realPath
		}
	}
	if len(unlisted) == 0 {
		return found
	}
	loaded := map[string]bool{}
	for _, skill := range h.scanNative(ctx, skills.ScanConfig{Dir: dir, Origin: origin}).All() {
		if entry, _, _ := strings.Cut(skill.Path, "/"); unlisted[entry] != "" {
			found = append(found, foundSkill{Skill: skill, entry: entry})
			loaded[skill.Dir] = true
		}
	}
	// The agent may take a skill that is not valid for us. It is judged by its directory's name.
	for entry, realPath := range unlisted {
		if !loaded[realPath] && skillfs.Exists(filepath.Join(realPath, skills.MainFile)) {
			found = append(found, foundSkill{Skill: unloadedSkill(entry, realPath, origin), entry: entry})
		}
	}
	return found
}

// mayHoldSkills is false for what skilldriver wrote, and for Codex's built-in skills.
func (h Harness) mayHoldSkills(entry, realPath string) bool {
	isOurs := strings.HasPrefix(entry, skills.PrivatePrefix) ||
		skillfs.Exists(filepath.Join(realPath, skills.PublishedMarker))
	return !isOurs && entry != ".system" && (h.Nested || skillfs.Exists(filepath.Join(realPath, skills.MainFile)))
}

func unloadedSkill(entry, dir string, origin skills.Origin) *skills.Skill {
	prefix := cmp.Or(origin.Repo, string(origin.Source))
	origin.Dir, origin.Path = dir, path.Join(entry, skills.MainFile)
	return &skills.Skill{ID: prefix + ":" + skills.FoldName(entry), Name: entry, Origin: origin}
}
