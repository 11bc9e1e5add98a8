package driver

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/internal/agenthome"
	"github.com/skilldriver/skilldriver/internal/gitfiles"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// This file says how each sort of directory is scanned. No scan enters the
// directories in skip.

func checkoutScan(checkout environment.Checkout, skip []string) skills.ScanConfig {
	config := checkout.ScanConfig()
	config.Skip = skip
	return config
}

// workDirScan leaves out the environment's checkouts, which are sources of their own.
func workDirScan(cfg *settings, skip []string) skills.ScanConfig {
	scan := skills.ScanConfig{Dir: cfg.WorkDir, Layout: skills.ProvidersOnly, FollowOutside: true}
	if root := repoRoot(cfg.WorkDir, cfg.Home); root != "" {
		scan = skills.ScanConfig{Dir: root, Layout: skills.CodeRepo, WorkDir: cfg.WorkDir}
	}
	scan.Origin.Source = skills.SourceWorkDir
	scan.Skip = append(scan.Skip, skip...)
	for _, repo := range cfg.wantedRepos {
		scan.Skip = append(scan.Skip, filepath.Join(cfg.WorkDir, repo.Dir()))
	}
	return scan
}

func neighbourScan(workDir, name string) skills.ScanConfig {
	return skills.ScanConfig{
		Dir: filepath.Join(workDir, name), Layout: skills.Collection,
		Origin: skills.Origin{Source: skills.SourceWorkDir, Repo: name},
	}
}

// collectionScans covers Config.Dirs, and then home.
func collectionScans(cfg *settings, skip []string) []skills.ScanConfig {
	var scans []skills.ScanConfig
	for i, dir := range cfg.Dirs {
		scan := collectionScan(dir, skip)
		if i > 0 {
			scan.IDPrefix = fmt.Sprintf("%s%d", skills.SourceDir, i+1)
		}
		scans = append(scans, scan)
	}
	if !cfg.NoHome && isDir(cfg.Home) {
		scans = append(scans, homeScan(cfg.Home, skip))
	}
	if !cfg.NoHome {
		scans = append(scans, movedHomeScans(cfg.Home, skip)...)
	}
	return scans
}

func collectionScan(dir string, skip []string) skills.ScanConfig {
	return skills.ScanConfig{
		Dir: absolute(dir), Layout: skills.Collection, Skip: skip, FollowOutside: !skillfs.IsCheckout(dir),
	}
}

// DirScan returns how a start with this configuration would scan dir, as the
// first of Config.Dirs.
func DirScan(cfg Config, dir string) skills.ScanConfig {
	scan := collectionScan(dir, cacheStore(cache.Open(cfg.CacheDir)))
	scan.Git = gitfiles.New(withDefaults(cfg).Home)
	return scan
}

func homeScan(home string, skip []string) skills.ScanConfig {
	return skills.ScanConfig{
		Dir: home, Layout: skills.ProvidersOnly, Skip: skip, FollowOutside: true,
		Origin: skills.Origin{Source: skills.SourceHome},
	}
}

// movedHomeScans covers the agents' directories that a variable such as
// CLAUDE_CONFIG_DIR has moved. The variables say nothing about another user's home.
func movedHomeScans(home string, skip []string) []skills.ScanConfig {
	if own, _ := os.UserHomeDir(); home != own {
		return nil
	}
	var scans []skills.ScanConfig
	for _, dir := range agenthome.Moved() {
		if isDir(dir) {
			moved := homeScan(dir, skip)
			moved.Layout, moved.IDPrefix = scan.OneProvider, fmt.Sprintf("%s%d", skills.SourceHome, len(scans)+2)
			scans = append(scans, moved)
		}
	}
	return scans
}

// cacheStore lists the cache's own directory, if it has one, for a scan to skip.
func cacheStore(dir *cache.Dir) []string {
	if store := dir.StorePath(); store != "" {
		return []string{store}
	}
	return nil
}

// repoRoot returns the root of the git work tree that holds dir, or "". A home
// directory that is kept in git is no code repo. Nor is a directory that users
// share, such as /tmp: another user could have made it a work tree.
func repoRoot(dir, home string) string {
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	root := skillfs.WorkTree(dir)
	if resolved, _ := filepath.EvalSymlinks(home); resolved == root || isSticky(root) {
		return ""
	}
	return root
}

func isSticky(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&os.ModeSticky != 0
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}
