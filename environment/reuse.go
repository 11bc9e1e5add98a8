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
	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// reuse accepts what is in the checkout's place, if it is the repository.
func (j *job) reuse(ctx context.Context) error {
	dir := j.result.Dir
	j.result.Reused, j.result.Method = true, MethodReused
	if _, err := os.Stat(filepath.Join(dir, ".git")); err != nil {
		return fmt.Errorf("%s exists and is not a git checkout; move it away, or use another working directory", dir)
	}
	if !gitremote.HasGit() {
		return j.reuseInProcess()
	}
	var err error
	if j.result.Commit, err = j.commitOf(ctx, dir, "HEAD"); err != nil {
		return fmt.Errorf("git cannot read %s: %w", dir, err)
	}
	remote, url, err := j.findRemote()
	if err != nil {
		return err
	}
	j.gitDir, _ = gitconfig.GitDirs(dir)
	if j.satisfied() && !skillfs.Exists(filepath.Join(j.gitDir, moveName)) {
		return nil
	}
	j.remote = remote
	return j.withEndpoint(ctx, func(ctx context.Context) error {
		return j.withTunnel(ctx, dir, url, func(ctx context.Context) error { return j.lockAndMove(ctx, remote) })
	})
}

// satisfied reports whether the checkout is right whatever the host may say.
func (j *job) satisfied() bool {
	return j.repo.Ref == "" || strings.EqualFold(j.repo.Ref, j.result.Commit)
}

// findRemote returns the name and URL of the checkout's remote that is the repository.
// A fork is another repository, so where there is an origin only that counts.
func (j *job) findRemote() (name, url string, err error) {
	urls, err := remoteURLs(j.result.Dir)
	if err != nil {
		return "", "", err
	}
	if url, ok := urls[origin]; ok {
		urls = map[string]string{origin: url}
	}
	holds := "a repository without a remote"
	for _, name := range slices.Sorted(maps.Keys(urls)) {
		if other, err := j.Host.Repo(urls[name]); err == nil && j.isRepo(other) {
			return name, urls[name], nil
		}
		holds = "a checkout of " + gitsyntax.Redact(urls[name])
	}
	return "", "", fmt.Errorf("%s holds %s; move it away, or use another working directory", j.result.Dir, holds)
}

// ownSettings are those of the checkout in dir: git's, with no home and no system file.
func ownSettings(dir string) (gitconfig.Settings, error) {
	return gitconfig.LoadFor(gitconfig.Env{"GIT_CONFIG_NOSYSTEM=1"}, dir)
}

// remoteURLs returns what each remote of the checkout in dir fetches from, by name.
func remoteURLs(dir string) (map[string]string, error) {
	settings, err := ownSettings(dir)
	urls := map[string]string{}
	for _, setting := range slices.Backward(settings) { // a remote fetches from its first URL
		if name, isURL := setting.Subsection("remote", "url"); isURL {
			urls[name] = setting.Value
		}
	}
	return urls, err
}

// isRepo reports whether other is the job's repository, before or after git's insteadOf.
func (j *job) isRepo(other githost.Repo) bool {
	return other.Key() == j.repo.Key() ||
		gitremote.Rewritten(j.Host, other).Key() == gitremote.Rewritten(j.Host, j.repo.Repo).Key()
}
