package skillfs

import (
	"path"
	"path/filepath"
	"strings"
)

// IsCheckout reports whether a real directory is the root of a checkout. An empty .git
// does not make it one: Codex's sandbox puts that into /tmp while a command runs.
func (r *Reader) IsCheckout(dir string) bool {
	if !r.has(dir, ".git") {
		return false
	}
	gitDir := Join(dir, ".git")
	if info := r.lstat(gitDir); info != nil && !info.IsDir() {
		return info.Size() > 0
	}
	return r.has(gitDir, "HEAD")
}

// IsCheckout reports whether the directory at an OS path is the root of a checkout.
func IsCheckout(dir string) bool {
	dir, err := filepath.Abs(dir)
	tree := volumeTree(dir, nil)
	return err == nil && NewReader(tree).IsCheckout(tree.Root)
}

// IsLinkedWorkTree reports whether `git worktree add` made a real directory.
func (r *Reader) IsLinkedWorkTree(dir string) bool {
	if entry, ok := r.lookup(dir, ".git"); !ok || !entry.Type.IsRegular() {
		return false
	}
	pointer, _, _ := r.Read(Join(dir, ".git"))
	gitDir := strings.ReplaceAll(strings.TrimSpace(pointer), `\`, "/")
	return path.Base(path.Dir(gitDir)) == "worktrees"
}

// workTreeOf returns the root of the checkout that holds a real directory, or "".
func (r *Reader) workTreeOf(dir string) string {
	return r.workTrees.get(dir, func() string {
		switch {
		case r.IsCheckout(dir):
			return dir
		case dir == ".":
			return ""
		}
		return r.workTreeOf(parentOf(dir))
	})
}

// WorkTree returns the root of the git checkout that holds a directory, or "". Both are absolute OS paths.
func WorkTree(dir string) string { return WorkTrees()(dir) }

// WorkTrees returns a [WorkTree] that looks into each directory once. It is safe for concurrent use.
func WorkTrees() func(dir string) string {
	var byVolume memo[*Reader]
	return func(dir string) string {
		r := byVolume.get(filepath.VolumeName(dir), func() *Reader { return NewReader(volumeTree(dir, nil)) })
		if top := r.workTreeOf(r.FromOS(dir)); top != "" {
			return r.ToOS(top)
		}
		return ""
	}
}
