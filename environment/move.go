package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/filelock"
)

// lockAndMove repairs and moves the checkout while no other start does.
func (j *job) lockAndMove(ctx context.Context, remote string) error {
	lock, err := filelock.Wait(ctx, filepath.Join(j.gitDir, moveLockName), exclusive)
	if ctx.Err() != nil {
		return errors.Join(cmp.Or(err, ctx.Err()), lock.Release())
	}
	defer func() { _ = lock.Release() }() // a read-only checkout has no lock, and may need no move
	if j.result.Commit, err = j.commitOf(ctx, j.result.Dir, "HEAD"); err != nil {
		return err
	}
	if err := j.recoverMove(ctx); err != nil || j.satisfied() {
		return err
	}
	return j.move(ctx, remote)
}

// move brings the checkout to the asked ref.
func (j *job) move(ctx context.Context, remote string) error {
	dir := j.result.Dir
	before, err := j.knownRefs(ctx, dir, remote)
	if err != nil {
		return err
	}
	t, err := j.refresh(ctx, remote, before)
	if err != nil {
		return err
	}
	current, err := j.git(ctx, dir, "branch", "--show-current")
	isThere := t.commit == j.result.Commit && (t.branch() == "" || t.branch() == current)
	if err != nil || isThere {
		return err
	}
	if err = j.checkNoWork(ctx, remote, current, t, before); err == nil {
		err = j.recordMove(t)
	}
	if err != nil {
		return fmt.Errorf("%s was not moved to %s: %w", dir, j.repo.Ref, err)
	}
	if err := j.switchTo(ctx, dir, remote, t, "--no-overwrite-ignore"); err != nil {
		notMoved := fmt.Errorf("%s was not moved to %s: %w", dir, j.repo.Ref, err)
		return errors.Join(j.outage, notMoved, j.afterFailedSwitch(ctx, err))
	}
	j.result.Commit = t.commit
	j.complete(ctx, dir, "")
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return j.forgetMove()
}

// refresh resolves the ref at the host or, in an outage, by what the checkout knows.
func (j *job) refresh(ctx context.Context, remote string, known refs) (t target, err error) {
	if j.online() {
		j.step("fetch")
		fetch := func(ctx context.Context) error {
			t, err = j.fetchRef(ctx, remote)
			return err
		}
		if _, ok := known.find(j.repo.Ref); ok {
			err = j.withLivenessProbe(ctx, fetch)
		} else {
			err = fetch(ctx)
		}
		if !j.enterOutage(ctx, err) {
			return t, err
		}
	}
	t, ok := known.find(j.repo.Ref)
	if !ok {
		if t, err = j.findOther(ctx, j.result.Dir, remote); err != nil {
			return t, j.withoutCopy(ctx, "the checkout does not have this revision")
		}
	}
	return t, j.useCopy(ctx, lastFetch(j.gitDir))
}

// fetchRef fetches by explicit refspecs, which also work in a single-branch
// clone. It changes no local branch or tag.
func (j *job) fetchRef(ctx context.Context, remote string) (target, error) {
	dir := j.result.Dir
	fetch := func(from, to string) error { return j.fetch(ctx, dir, remote, "+"+from+":"+to) }
	out, err := j.gitRetry(ctx, dir, "ls-remote", "--heads", "--tags", "--", remote)
	if err != nil {
		return target{}, err
	}
	j.recordGrant()
	t, found := parseRefs(out).find(j.repo.Ref)
	if !found {
		if mayBeHash(j.repo.Ref) {
			if err := fetch(headsPrefix+"*", trackingPrefix(remote)+"*"); err != nil {
				return t, err
			}
		}
		return j.findOther(ctx, dir, remote)
	}
	if t.branch() == "" {
		return t, fetch(t.name, fetchedPrefix+t.commit)
	}
	tracking := trackingPrefix(remote) + t.branch()
	if err = fetch(t.name, tracking); err == nil {
		t.commit, err = j.commitOf(ctx, dir, tracking) // it may have moved meanwhile
	}
	return t, err
}

// lastFetch is when the checkout last heard from a remote.
func lastFetch(gitDir string) time.Time {
	for _, name := range []string{"FETCH_HEAD", "packed-refs", ""} {
		if info, err := os.Stat(filepath.Join(gitDir, name)); err == nil && info.Size() > 0 {
			return info.ModTime()
		}
	}
	return time.Time{}
}

// checkNoWork fails if the work tree, the current commit or the branch to be
// reset has anything that the remote lacks.
func (j *job) checkNoWork(ctx context.Context, remote, current string, t target, before refs) error {
	dir := j.result.Dir
	status, err := j.git(ctx, dir,
		"--no-optional-locks", "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=none")
	if err != nil {
		return err
	}
	if first, _, _ := strings.Cut(status, "\n"); len(first) > 3 {
		return fmt.Errorf("it has uncommitted changes, such as %s; commit and push them, or stash them", first[3:])
	}
	// What the remote had before a forced push is not the user's work.
	pushed := []string{"--not", "--remotes=" + remote, "--glob=" + fetchedPrefix + "*"}
	if old := before[t.name]; old != "" && t.branch() != "" {
		pushed = append(pushed, old)
	}
	tips := []string{"HEAD"}
	if t.branch() != "" && t.branch() != current {
		tips = append(tips, t.name)
	}
	for _, tip := range tips {
		args := append([]string{"rev-list", "--max-count=1", "--abbrev-commit", "--ignore-missing", tip}, pushed...)
		if tip == "HEAD" && current == "" {
			args = append(args, "--tags") // leaving a tag loses nothing
		}
		commit, err := j.git(ctx, dir, append(args, "--")...)
		if err != nil {
			return err
		}
		if commit != "" {
			name := strings.TrimPrefix(tip, headsPrefix)
			return fmt.Errorf("%s has unpushed commits, such as %s; push them first", name, commit)
		}
	}
	return nil
}
