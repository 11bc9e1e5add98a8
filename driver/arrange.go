package driver

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/skills"
)

// arrange decides which directories are scanned, and how.
func (l *layers) arrange(cfg Config, repos []environment.Repo, cacheStore string) {
	skip := []string{}
	if cacheStore != "" {
		skip = append(skip, cacheStore)
	}
	clones := slices.Clone(skip)
	for _, repo := range repos {
		dir := filepath.Join(cfg.WorkDir, repo.Dir())
		clones = append(clones, dir)
		l.repos = append(l.repos, &place{repo: &repo, name: repo.Name, cfg: skills.ScanConfig{
			Dir: dir, Layout: skills.CodeRepo, Skip: skip, Origin: skills.Origin{Source: skills.SourceEnvironment, Repo: repo.Name},
		}})
	}

	work := skills.ScanConfig{Dir: cfg.WorkDir, Layout: skills.ProvidersOnly, FollowOutside: true}
	if root := repoRoot(cfg.WorkDir, cfg.Home); root != "" {
		work = skills.ScanConfig{Dir: root, Layout: skills.CodeRepo, WorkDir: cfg.WorkDir}
	}
	work.Skip, work.Origin.Source = clones, skills.SourceWorkDir
	l.workDir = &place{name: filepath.Base(work.Dir), cfg: work}

	for i, dir := range cfg.Dirs {
		prefix := string(skills.SourceDir)
		if i > 0 {
			prefix += fmt.Sprint(i + 1)
		}
		abs, _ := filepath.Abs(dir) // it fails only if WorkDir's would have
		l.dirs = append(l.dirs, &place{name: filepath.Base(abs), cfg: skills.ScanConfig{
			Dir: cmp.Or(abs, dir), Layout: skills.Collection, IDPrefix: prefix, Skip: skip, FollowOutside: !isRepo(abs),
		}})
	}
	if info, err := os.Stat(cfg.Home); err == nil && info.IsDir() && !cfg.NoHome {
		l.dirs = append(l.dirs, &place{cfg: homeScan(cfg.Home, skip)})
	}
}

func homeScan(home string, skip []string) skills.ScanConfig {
	return skills.ScanConfig{Dir: home, Layout: skills.ProvidersOnly, Skip: skip, FollowOutside: true, Origin: skills.Origin{Source: skills.SourceHome}}
}

// repoRoot returns the root of the git work tree that holds dir, or "". A home
// directory that is kept in git is no code repo.
func repoRoot(dir, home string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	for ; !isRepo(dir); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
	if resolved, _ := filepath.EvalSymlinks(home); resolved == dir {
		return ""
	}
	return dir
}

func isRepo(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git"))
	return err == nil
}
