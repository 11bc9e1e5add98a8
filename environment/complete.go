package environment

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	gitlinkMode        = "160000 " // a submodule's mode in git's index
	parallelSubmodules = 8
)

// complete fetches the submodules of the repository at sub in a checkout, and
// reports what its work tree lacks. The agent can work without either, so they
// are warnings.
func (j *job) complete(ctx context.Context, checkout, sub string) {
	dir := filepath.Join(checkout, sub)
	if skillfs.Exists(filepath.Join(dir, ".gitmodules")) {
		j.updateSubmodules(ctx, checkout, sub)
	}
	// git's LFS filter has fetched these during the checkout, if it is set up.
	tracked, _ := j.git(ctx, dir, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	if tracked != "" && j.Host.Sources != nil && j.online() && !j.onlyCaching {
		j.pullLFS(ctx, checkout, sub)
	}
	j.reportPointers(checkout, sub, strings.Split(tracked, "\x00"))
}

// updateSubmodules gives each submodule its own git. In a recursive update, one
// failure leaves the others cloned but empty, which a second update accepts.
func (j *job) updateSubmodules(ctx context.Context, checkout, sub string) {
	j.step("submodules")
	dir := filepath.Join(checkout, sub)
	paths := j.gitlinks(ctx, dir)
	if j.onlyCaching {
		for _, name := range paths {
			j.warn(skills.CodeSubmodule, name, "submodules are not cached, so an offline start will lack this one")
		}
		return
	}
	errs := make([]error, len(paths))
	for i, name := range paths { // in turn, as each writes .git/config
		_, errs[i] = j.git(ctx, dir, "--literal-pathspecs", "submodule", "--quiet", "init", "--", name)
		if errs[i] == nil {
			errs[i] = j.checkSubmodule(ctx, dir, name)
		}
	}
	var updates errgroup.Group
	updates.SetLimit(parallelSubmodules)
	for i, name := range paths {
		updates.Go(func() error {
			if errs[i] == nil {
				_, errs[i] = j.gitRetry(ctx, dir,
					"--literal-pathspecs", "submodule", "--quiet", "update", "--", name)
			}
			return nil
		})
	}
	_ = updates.Wait() // the errors are in errs
	for i, name := range paths {
		if errs[i] != nil {
			code := skills.CodeSubmodule
			if giterr.IsForbidden(errs[i]) {
				code = skills.CodeSourceDenied
			}
			j.warn(code, path.Join(sub, name), "the submodule is not checked out: %v", errs[i])
			continue
		}
		j.complete(ctx, checkout, path.Join(sub, name))
	}
}

func (j *job) gitlinks(ctx context.Context, dir string) (paths []string) {
	index, _ := j.git(ctx, dir, "ls-files", "-z", "--stage") // of a checkout that has just succeeded
	for line := range strings.SplitSeq(index, "\x00") {
		_, name, _ := strings.Cut(line, "\t")
		// A sparse checkout has no directory for a submodule that it leaves out.
		if strings.HasPrefix(line, gitlinkMode) && skillfs.Exists(filepath.Join(dir, name)) {
			paths = append(paths, name)
		}
	}
	return paths
}

// reportPointers warns, once, of those files under sub that hold an LFS pointer.
func (j *job) reportPointers(checkout, sub string, names []string) {
	var pointers []string
	for _, name := range names {
		file := filepath.Join(checkout, sub, name)
		info, err := os.Lstat(file)
		if err != nil || !info.Mode().IsRegular() || info.Size() >= gitsyntax.MaxPointerSize {
			continue
		}
		if data, _ := os.ReadFile(file); gitsyntax.IsLFSPointer(data) {
			pointers = append(pointers, path.Join(sub, name))
		}
	}
	if len(pointers) > 0 && j.onlyCaching {
		j.warn(skills.CodeLFSPointer, pointers[0],
			"Git LFS files are not cached, so an offline start will have pointers (%d in all)", len(pointers))
	} else if len(pointers) > 0 {
		j.warn(skills.CodeLFSPointer, pointers[0], "the file holds a Git LFS pointer and not its content (%d in all); "+
			"run `git lfs install` and `git lfs pull`", len(pointers))
	}
}
