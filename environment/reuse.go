package environment

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// reuse accepts what is in the checkout's place, if it is the repository.
func (j *job) reuse(ctx context.Context) error {
	dir := j.result.Dir
	j.result.Reused, j.result.Method = true, MethodReused
	if _, err := os.Stat(filepath.Join(dir, ".git")); err != nil {
		return fmt.Errorf("%s exists and is not a git checkout; move it away, or use another working directory", dir)
	}
	if !githost.HasGit() {
		return j.reuseInProcess()
	}
	var err error
	if j.result.Commit, err = j.commitOf(ctx, dir, "HEAD"); err != nil {
		return fmt.Errorf("git cannot read %s: %w", dir, err)
	}
	remote, err := j.findRemote(ctx)
	if err == nil {
		j.gitDir, err = j.findGitDir(ctx)
	}
	if err != nil || j.satisfied() && !exists(filepath.Join(j.gitDir, moveName)) {
		return err
	}
	return j.connected(ctx, func(ctx context.Context) error { return j.takeTurn(ctx, remote) })
}

func (j *job) findGitDir(ctx context.Context) (string, error) {
	dir := filepath.Join(j.result.Dir, ".git")
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return dir, nil
	}
	return j.git(ctx, j.result.Dir, "rev-parse", "--absolute-git-dir")
}

// satisfied reports whether the checkout is right whatever the host may say.
func (j *job) satisfied() bool {
	return j.repo.Ref == "" || strings.EqualFold(j.repo.Ref, j.result.Commit)
}

func (j *job) findRemote(ctx context.Context) (string, error) {
	out, err := j.git(ctx, j.result.Dir, "config", "--local", "-z", "--get-regexp", `^remote\..*\.url$`)
	if err != nil && !saidNo(err) {
		return "", err
	}
	urls := map[string]string{}
	for _, entry := range slices.Backward(strings.Split(out, "\x00")) { // a remote fetches from its first URL
		if key, url, ok := strings.Cut(entry, "\n"); ok {
			urls[strings.TrimSuffix(strings.TrimPrefix(key, "remote."), ".url")] = url
		}
	}
	return j.matchRemote(urls)
}

// matchRemote returns the name of the remote that is the repository. A fork is
// another repository, so where there is an origin only that counts.
func (j *job) matchRemote(urls map[string]string) (string, error) {
	if url, ok := urls[origin]; ok {
		urls = map[string]string{origin: url}
	}
	holds := "a repository without a remote"
	for _, name := range slices.Sorted(maps.Keys(urls)) {
		other, err := j.Host.Repo(urls[name])
		if err == nil && (other.Key() == j.repo.Key() || j.resolvedKey(other) == j.resolvedKey(j.repo.Repo)) {
			return name, nil
		}
		holds = "a checkout of " + gitsyntax.Redact(urls[name])
	}
	return "", fmt.Errorf("%s holds %s; move it away, or use another working directory", j.result.Dir, holds)
}

func (j *job) resolvedKey(repo githost.Repo) string {
	if resolved, err := j.Host.Resolve(repo); err == nil {
		repo = resolved
	}
	return repo.Key()
}
