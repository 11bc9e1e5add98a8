package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	git "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/skills"
)

// cloneInProcess makes a plain, full clone with go-git. It does not call
// PlainClone, whose transports know nothing of githost's tokens and settings.
func (j *job) cloneInProcess(ctx context.Context, dir string) error {
	if j.outage != nil {
		return fmt.Errorf("%w, and without git no repository is cached", j.outage)
	}
	j.result.Method = MethodGoGit
	j.warn(skills.CodeNoGit, "", "git is not installed, so this is a slower, full clone by go-git, without the cache, submodules or LFS")
	j.step("fetch")
	var repo *git.Repository
	var remote listing
	err := githost.Retry(ctx, func() (err error) {
		if err = os.RemoveAll(dir); err == nil {
			repo, err = git.PlainInit(dir, false)
		}
		if err == nil {
			remote, err = download(ctx, j.endpoint, repo.Storer, j.repo.Ref)
		}
		return err
	})
	if err != nil {
		return err
	}
	t, err := findInProcess(repo, remote, j.repo.Ref)
	if err == nil {
		err = track(repo, j.repo.URL, remote, t)
	}
	if err != nil || t.commit == "" {
		return err
	}
	j.step("checkout")
	j.result.Commit = t.commit
	return cmp.Or(j.checkOutInProcess(repo, dir), ctx.Err())
}

func findInProcess(repo *git.Repository, remote listing, ref string) (t target, err error) {
	t, found := remote.refs.find(ref)
	switch {
	case ref == "":
		if t, err = remote.refs.findDefault(remote.head); err != nil || t.commit == "" {
			return t, err
		}
	case !found && mayBeHash(ref):
		t.commit = strings.ToLower(ref)
	case !found:
		return t, errNoRef(ref)
	}
	commit, err := repo.ResolveRevision(plumbing.Revision(t.commit)) // peels a tag
	if err != nil {
		return t, errNoRef(ref)
	}
	t.commit = commit.String()
	return t, nil
}

// track writes the remote, refs and HEAD that git clone would.
func track(repo *git.Repository, url string, remote listing, t target) error {
	_, err := repo.CreateRemote(&config.RemoteConfig{Name: origin, URLs: []string{url}})
	set := func(name, value string) {
		ref := plumbing.NewReferenceFromStrings(name, value)
		err = errors.Join(err, repo.Storer.SetReference(ref))
	}
	for name, hash := range remote.refs {
		if branch, ok := strings.CutPrefix(name, headsPrefix); ok {
			set(trackingPrefix(origin)+branch, hash)
		} else if strings.HasPrefix(name, tagsPrefix) {
			set(name, hash)
		}
	}
	if branch, ok := strings.CutPrefix(remote.head, headsPrefix); ok && remote.refs[remote.head] != "" {
		set(trackingPrefix(origin)+"HEAD", "ref: "+trackingPrefix(origin)+branch)
	}
	switch {
	case t.branch() != "":
		set(t.name, t.commit)
		set("HEAD", "ref: "+t.name)
		return errors.Join(err, repo.CreateBranch(&config.Branch{Name: t.branch(), Remote: origin, Merge: plumbing.ReferenceName(t.name)}))
	case t.commit != "":
		set("HEAD", t.commit)
	}
	return err
}

func (j *job) checkOutInProcess(repo *git.Repository, dir string) error {
	tree, err := repo.Worktree()
	if err != nil {
		return err
	}
	if err := tree.Reset(&git.ResetOptions{Mode: git.HardReset, Commit: plumbing.NewHash(j.result.Commit)}); err != nil {
		return fmt.Errorf("a path of the commit cannot be checked out: %w", err)
	}
	index, err := repo.Storer.Index()
	if err != nil {
		return err
	}
	var files []string
	for _, entry := range index.Entries {
		if entry.Mode == filemode.Submodule {
			j.warn(skills.CodeSubmodule, entry.Name, "the submodule is not checked out, as git is not installed")
		} else {
			files = append(files, entry.Name)
		}
	}
	j.reportPointers(dir, "", files)
	return nil
}

// reuseInProcess never moves a checkout: go-git cannot promise to spare files
// that are not committed.
func (j *job) reuseInProcess() error {
	dir := j.result.Dir
	repo, err := git.PlainOpenWithOptions(dir, &git.PlainOpenOptions{EnableDotGitCommonDir: true})
	var remotes []*git.Remote
	if err == nil {
		remotes, err = repo.Remotes()
	}
	if err != nil {
		return fmt.Errorf("%s cannot be read without git, which is not installed: %w", dir, err)
	}
	urls := map[string]string{}
	for _, remote := range remotes {
		if c := remote.Config(); len(c.URLs) > 0 {
			urls[c.Name] = c.URLs[0]
		}
	}
	if _, err := j.matchRemote(urls); err != nil {
		return err
	}
	if head, err := repo.Head(); err == nil {
		j.result.Commit = head.Hash().String()
	}
	if j.satisfied() {
		return nil
	}
	if at, err := repo.ResolveRevision(plumbing.Revision(j.repo.Ref)); err != nil || at.String() != j.result.Commit {
		return fmt.Errorf("%s is not at %s, and moving it needs git, which is not installed", dir, j.repo.Ref)
	}
	j.warn(skills.CodeNoGit, "", "git is not installed, so the host was not asked whether %s has moved", j.repo.Ref)
	return nil
}
