package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

const (
	headsPrefix = "refs/heads/"
	tagsPrefix  = "refs/tags/"
	peeled      = "^{}" // ends the name under which a tag's commit is listed
	// fetchedPrefix marks commits that came from the remote by no branch.
	fetchedPrefix = "refs/skilldriver/"
)

// refs maps a remote's refs, by its own names for them, to hashes.
type refs map[string]string

// parseRefs reads the output of ls-remote or show-ref.
func parseRefs(text string) refs {
	list := refs{}
	for line := range strings.Lines(text) {
		if fields := strings.Fields(line); len(fields) == 2 {
			list[fields[1]] = fields[0]
		}
	}
	return list
}

func trackingPrefix(remote string) string { return "refs/remotes/" + remote + "/" }

// knownRefs returns what the repository in dir knows of a remote's refs.
func (j *job) knownRefs(ctx context.Context, dir, remote string) (refs, error) {
	out, err := j.git(ctx, dir, "show-ref", "--dereference")
	if err != nil && !saidNo(err) {
		return nil, err
	}
	known := refs{}
	for name, hash := range parseRefs(out) {
		if branch, ok := strings.CutPrefix(name, trackingPrefix(remote)); ok && branch != "HEAD" {
			known[headsPrefix+branch] = hash
		} else if strings.HasPrefix(name, tagsPrefix) {
			known[name] = hash
		}
	}
	return known, nil
}

// saidNo reports whether git exited with 1, which is an answer and no failure.
func saidNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// A target is what a ref stands for.
type target struct {
	name   string // the remote's full name; empty for a bare commit
	commit string
}

// branch is empty if the target is to be checked out detached.
func (t target) branch() string {
	if branch, ok := strings.CutPrefix(t.name, headsPrefix); ok {
		return branch
	}
	return ""
}

// find prefers a branch to a tag of the same name, as git clone does.
func (r refs) find(ref string) (target, bool) {
	for _, name := range gitwire.Spellings(ref) {
		if hash, ok := r[name]; ok {
			return target{name, cmp.Or(r[name+peeled], hash)}, true
		}
	}
	return target{}, false
}

// findDefault returns the zero target for a repository without commits.
func (r refs) findDefault(head string) (target, error) {
	t, ok := r.find(head)
	if !ok && len(r) > 0 {
		return t, fmt.Errorf("%w: the repository has no default branch; name a branch, tag or commit with @REF",
			giterr.ErrNoSuchRef)
	}
	return t, nil
}

func mayBeHash(ref string) bool {
	return len(ref) >= 4 && len(ref) <= 64 && gitsyntax.IsHex(ref)
}

func isFullHash(ref string) bool { return mayBeHash(ref) && (len(ref) == 40 || len(ref) == 64) }

func errNoRef(ref string) error {
	return fmt.Errorf("%w: the repository has no branch, tag or commit %q", giterr.ErrNoSuchRef, ref)
}

// errNoRef adds why the start of a hash may not be found.
func (j *job) errNoRef() error {
	if ref := j.repo.Ref; j.repo.Depth > 0 && mayBeHash(ref) && !isFullHash(ref) {
		return fmt.Errorf("%w; with --depth, write the commit's full hash", errNoRef(ref))
	}
	return errNoRef(j.repo.Ref)
}

// fetch runs git fetch. It keeps a shallow checkout shallow, and never makes another so.
func (j *job) fetch(ctx context.Context, dir, remote, refspec string) error {
	args := []string{"fetch", "--quiet", "--no-recurse-submodules", "--no-prune"}
	if _, common := gitconfig.GitDirs(dir); j.repo.Depth > 0 && skillfs.Exists(filepath.Join(common, "shallow")) {
		args = append(args, "--depth="+strconv.Itoa(j.repo.Depth))
	}
	_, err := j.gitRetry(ctx, dir, append(args, "--", remote, refspec)...)
	return err
}

// commitOf returns "" if rev names no commit.
func (j *job) commitOf(ctx context.Context, dir, rev string) (string, error) {
	commit, err := j.git(ctx, dir, "rev-parse", "--quiet", "--verify", rev+"^{commit}")
	if saidNo(err) {
		return "", nil
	}
	return commit, err
}

// findOther resolves a ref that is no branch or tag: a commit, or a ref such as
// refs/pull/7/head, which a clone leaves out.
func (j *job) findOther(ctx context.Context, dir, remote string) (target, error) {
	ref := j.repo.Ref
	if mayBeHash(ref) {
		commit, _ := j.commitOf(ctx, dir, ref) // on failure, the fetch says why
		switch {
		case commit != "" && j.result.Reused:
			return target{commit: commit}, nil
		case commit != "":
			return j.markFetched(ctx, dir, commit)
		}
	}
	canBeFetched := isFullHash(ref) || strings.HasPrefix(ref, "refs/")
	if !canBeFetched || !j.online() {
		return target{}, j.errNoRef()
	}
	if err := j.fetch(ctx, dir, remote, ref); err != nil {
		if giterr.NoSuchObject.In(err.Error()) {
			return target{}, errNoRef(ref)
		}
		return target{}, err
	}
	commit, err := j.commitOf(ctx, dir, "FETCH_HEAD")
	if err != nil || commit == "" {
		return target{}, cmp.Or(err, errNoRef(ref))
	}
	return j.markFetched(ctx, dir, commit)
}

// markFetched keeps a later move from taking the commit for unpushed work.
func (j *job) markFetched(ctx context.Context, dir, commit string) (target, error) {
	_, err := j.git(ctx, dir, "update-ref", fetchedPrefix+commit, commit)
	return target{commit: commit}, err
}

// switchTo checks the target out. guard says what to do about files in the way.
func (j *job) switchTo(ctx context.Context, dir, remote string, t target, guard string) error {
	j.step("checkout")
	if err := j.writeCone(ctx, dir, t.commit); err != nil {
		return err
	}
	where := []string{"--detach", t.commit}
	if branch := t.branch(); branch != "" {
		where = []string{"--force-create=" + branch, trackingPrefix(remote) + branch}
	}
	args := append([]string{"switch", "--quiet", "--no-recurse-submodules", guard}, where...)
	_, err := j.gitRetry(ctx, dir, args...)
	return err
}
