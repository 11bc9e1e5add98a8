package environment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// cloneInProcess makes a plain, full clone where git is not installed.
func (j *job) cloneInProcess(ctx context.Context, dir string) error {
	if j.outage != nil {
		return j.withoutCopy(ctx, "without git no repository is cached")
	}
	j.result.Method = MethodGoGit
	j.warn(skills.CodeNoGit, "",
		"git is not installed, so this is a slower, full clone by go-git, "+
			"without the cache, submodules, LFS, --depth or --sparse")
	j.step("fetch")
	repo := openRepository(filepath.Join(dir, ".git"))
	defer repo.Close()
	download := j.download
	if j.endpoint.IsLocal() {
		download = j.copyLocal
	}
	known, head, err := download(ctx, repo)
	if err != nil {
		return err
	}
	j.recordGrant()
	t, err := repo.resolve(known, head, j.repo.Ref)
	if err != nil {
		return err
	}
	err = errors.Join(repo.Init(), addSettings(repo.gitDir, gitconfig.Settings{
		{Key: "core.repositoryformatversion", Value: "0"},
		{Key: "core.filemode", Value: strconv.FormatBool(runtime.GOOS != "windows")},
		{Key: "remote." + origin + ".url", Value: j.repo.URL},
	}), j.track(repo.gitDir, &manifest{Head: head, Refs: known}, t))
	if err != nil || t.commit == "" {
		return err
	}
	j.step("checkout")
	j.result.Commit = t.commit
	checkedOut, err := repo.checkOut(ctx, t.commit, dir)
	if err != nil {
		return fmt.Errorf("a path of the commit cannot be checked out: %w", err)
	}
	var files []string
	for _, file := range checkedOut {
		if file.Mode == filemode.Submodule {
			j.warn(skills.CodeSubmodule, file.Name, "the submodule is not checked out, as git is not installed")
		} else {
			files = append(files, file.Name)
		}
	}
	j.reportPointers("", pointersAmong(dir, files), installLFS)
	return nil
}

// download stores the host's branches and tags, and the ref that was asked for.
// It returns them, and the name of the one that is HEAD.
func (j *job) download(ctx context.Context, into repository) (known refs, head string, err error) {
	remote := j.newRemote()
	defer remote.Close()
	state, err := j.listRefs(ctx, remote)
	if err != nil {
		return nil, "", err
	}
	known, head = state.Refs, state.Head
	tips := refs{}.lacks(known)
	if len(tips) == 0 {
		return known, head, nil
	}
	return known, head, remote.Download(ctx, tips, func(_ context.Context, pack io.Reader) error {
		if err := os.RemoveAll(packDir(into.gitDir)); err != nil { // of a try that failed
			return err
		}
		return packfile.UpdateObjectStorage(into, pack)
	})
}

// copyLocal is download for a directory. Like git, it copies the objects as files.
func (j *job) copyLocal(_ context.Context, into repository) (known refs, head string, err error) {
	gitDir, commonDir := gitconfig.GitDirs(j.endpoint.URL)
	for _, bare := range []string{j.endpoint.URL, j.endpoint.URL + ".git"} {
		if !skillfs.Exists(filepath.Join(gitDir, "HEAD")) {
			gitDir, commonDir = bare, bare
		}
	}
	if known, head, err = openRepository(commonDir).refs(gitDir); err != nil {
		return nil, "", giterr.New(giterr.ErrMissing, fmt.Errorf("%s: %w", j.endpoint.URL, err))
	}
	return known, head, os.CopyFS(filepath.Join(into.gitDir, "objects"), os.DirFS(filepath.Join(commonDir, "objects")))
}

// reuseInProcess never moves a checkout: only git can promise to spare files
// that are not committed.
func (j *job) reuseInProcess() error {
	dir := j.result.Dir
	gitDir, commonDir := gitconfig.GitDirs(dir)
	repo := openRepository(commonDir)
	defer repo.Close()
	known, _, err := repo.refs(gitDir)
	if err != nil {
		return fmt.Errorf("%s cannot be read without git, which is not installed: %w", dir, err)
	}
	if _, _, err := j.findRemote(); err != nil {
		return err
	}
	j.result.Commit = known["HEAD"]
	if j.satisfied() {
		return nil
	}
	if t, err := repo.resolve(known, "", j.repo.Ref); err != nil || t.commit != j.result.Commit {
		return fmt.Errorf("%s is not at %s, and moving it needs git, which is not installed", dir, j.repo.Ref)
	}
	j.warn(skills.CodeNoGit, "", "git is not installed, so the host was not asked whether %s has moved", j.repo.Ref)
	return nil
}
