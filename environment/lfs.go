package environment

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	skipSmudge = "GIT_LFS_SKIP_SMUDGE"
	installLFS = "run `git lfs install` and `git lfs pull`"
)

// A pointer is a file of a work tree that stands in for its content in Git LFS.
type pointer struct {
	name string // from the repository's root
	mode fs.FileMode
	text string
}

// fillLFS gives the pointers that a checkout left their content, from the cache or else from
// the host, if git is set up for LFS. It warns, once, of those that stay.
func (j *job) fillLFS(ctx context.Context, checkout, sub string) {
	dir := filepath.Join(checkout, sub)
	tracked, _ := j.git(ctx, dir, "ls-files", "-z", "--", ":(attr:filter=lfs)")
	if tracked == "" {
		return
	}
	names := strings.Split(tracked, "\x00")
	pointers := pointersAmong(dir, names)
	advice := installLFS
	if len(pointers) > 0 && j.skipsSmudge() && j.wantsLFS(ctx, dir) && j.mayAskLFS(ctx, dir, sub) {
		if err := j.replacePointers(ctx, dir, pointers); err != nil {
			advice = messageOf(err)
			if gitremote.IsBarred(err) {
				j.warn(skills.CodeOf(err), path.Join(sub, pointers[0].name), "the LFS files are not fetched: %s", advice)
			}
		}
		pointers = pointersAmong(dir, names)
	}
	j.reportPointers(sub, pointers, advice)
}

func (j *job) reportPointers(sub string, pointers []pointer, advice string) {
	if len(pointers) > 0 {
		j.warn(skills.CodeLFSPointer, path.Join(sub, pointers[0].name),
			"the file holds a Git LFS pointer and not its content (%d in all); %s", len(pointers), advice)
	}
}

// skipsSmudge is true where a checkout leaves the pointers to fillLFS: the cache
// may have their content, or their download needs a tunnel.
func (j *job) skipsSmudge() bool { return !j.result.Reused || j.Host.Sources != nil || j.hidesToken() }

// withSmudge returns a call in which Git LFS gives files their content.
func withSmudge(call gitremote.Call) gitremote.Call {
	call.Env = slices.DeleteFunc(slices.Clone(call.Env), func(variable string) bool {
		return strings.HasPrefix(variable, skipSmudge)
	})
	return call
}

// wantsLFS reports whether git's own checkout would fetch LFS files.
func (j *job) wantsLFS(ctx context.Context, dir string) bool {
	filters := j.settingsLike(ctx, dir, `^filter\.lfs\.(process|smudge)$`)
	for _, command := range filters {
		if command == "" || strings.Contains(command, "--skip") {
			return false
		}
	}
	return len(filters) > 0 && !gitconfig.IsTrue(gitconfig.Env(j.environ()).Get(skipSmudge))
}

func pointersAmong(dir string, names []string) (pointers []pointer) {
	for _, name := range names {
		file := filepath.Join(dir, name)
		info, err := os.Lstat(file)
		if err != nil || !info.Mode().IsRegular() || info.Size() >= gitsyntax.MaxPointerSize {
			continue
		}
		if data, _ := os.ReadFile(file); gitsyntax.IsLFSPointer(data) {
			pointers = append(pointers, pointer{name, info.Mode().Perm(), string(data)})
		}
	}
	return pointers
}

func (j *job) replacePointers(ctx context.Context, dir string, pointers []pointer) error {
	missing, err := j.restoreLFS(ctx, dir, pointers)
	switch {
	case err != nil || len(missing) == 0:
		return err
	case j.outage != nil:
		return fmt.Errorf("%w, and the cache does not have it", j.outage)
	}
	err = j.downloadLFS(ctx, dir, missing)
	j.saveLFS(ctx, dir, missing)
	return err
}

// downloadLFS has git check the files out again, now through the filter, which fetches them in
// batches. git lfs pull would fetch every blob that a sparse checkout leaves out.
func (j *job) downloadLFS(ctx context.Context, dir string, pointers []pointer) error {
	for _, p := range pointers {
		_ = os.Remove(filepath.Join(dir, p.name)) // one that stays is reported
	}
	call := j.call(dir, "-c", "core.hooksPath="+os.DevNull, "--literal-pathspecs",
		"checkout", "--quiet", "--no-recurse-submodules", "--pathspec-from-file=-", "--pathspec-file-nul")
	err := j.runLFS(ctx, withSmudge(call), pointers)
	if err == nil {
		return nil
	}
	// git stops at the first file that fails. The others get their pointers back.
	call.Stdin = nameList(pointers)
	_, restoreErr := j.runGit(context.WithoutCancel(ctx), call)
	return errors.Join(err, restoreErr)
}

func nameList(pointers []pointer) *strings.Reader {
	var list strings.Builder
	for _, p := range pointers {
		list.WriteString(p.name + "\x00")
	}
	return strings.NewReader(list.String())
}
