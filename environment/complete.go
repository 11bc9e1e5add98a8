package environment

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// gitlinkMode is a submodule's mode in git's index.
const gitlinkMode = "160000 "

// complete fetches a checkout's submodules, and reports what the work tree
// lacks. The agent can work without either, so they are warnings.
func (j *job) complete(ctx context.Context, dir string) {
	if _, err := os.Lstat(filepath.Join(dir, ".gitmodules")); err == nil {
		j.updateSubmodules(ctx, dir)
	}
	// git's LFS filter has fetched these during the checkout, if it is set up.
	tracked, _ := j.git(ctx, dir, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	j.reportPointers(dir, strings.Split(tracked, "\x00"))
}

func (j *job) updateSubmodules(ctx context.Context, dir string) {
	j.step("submodules")
	update := []string{"--literal-pathspecs", "submodule", "--quiet", "update", "--init", "--recursive", "--jobs=8", "--"}
	if _, err := j.git(ctx, dir, update...); err == nil {
		return
	}
	// One failure stops them all, so take them one by one.
	index, _ := j.git(ctx, dir, "ls-files", "-z", "--stage")
	for entry := range strings.SplitSeq(index, "\x00") {
		if _, path, _ := strings.Cut(entry, "\t"); strings.HasPrefix(entry, gitlinkMode) {
			if _, err := j.gitRetry(ctx, dir, append(update, path)...); err != nil {
				j.warn(skills.CodeSubmodule, path, "the submodule is not checked out: %v", err)
			}
		}
	}
}

// reportPointers warns, once, of those files that hold a Git LFS pointer.
func (j *job) reportPointers(dir string, paths []string) {
	var pointers []string
	for _, path := range paths {
		file := filepath.Join(dir, path)
		if info, err := os.Lstat(file); err == nil && mayBePointer(info.Mode(), info.Size()) {
			if data, _ := os.ReadFile(file); skills.IsLFSPointer(data) {
				pointers = append(pointers, path)
			}
		}
	}
	if len(pointers) == 0 {
		return
	}
	j.warn(skills.CodeLFSPointer, pointers[0],
		"the file holds a Git LFS pointer and not its content (%d in all); run `git lfs install` and `git lfs pull`", len(pointers))
}

func mayBePointer(mode fs.FileMode, size int64) bool { return mode.IsRegular() && size < 1024 }
