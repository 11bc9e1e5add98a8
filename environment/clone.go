package environment

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/internal/giterr"
)

const origin = "origin"

// cloneWithGit builds a partial clone in the stage, from the mirror's objects
// as far as they go.
func (j *job) cloneWithGit(ctx context.Context, stage *stage) error {
	mirror := j.openMirror(ctx, stage.seed())
	defer mirror.close()
	j.step("fetch")
	if err := j.fetchHistory(ctx, stage, mirror); err != nil {
		return err
	}
	if j.online() {
		j.recordGrant()
	}
	dir := stage.checkout()
	known, head, err := j.checkOutFresh(ctx, dir)
	switch {
	case err != nil && j.outage != nil:
		return fmt.Errorf("%w, and the cache does not have this revision", j.outage)
	case mirror.seeded != nil && j.enterOutage(ctx, err):
		// The host gave the history and failed before the files: start again without it.
		if err := os.RemoveAll(stage.seed()); err != nil {
			return err
		}
		return j.cloneWithGit(ctx, stage)
	case err != nil:
		return err
	}
	j.complete(ctx, dir, "")
	if j.online() {
		j.saveMirror(ctx, mirror, dir, known, head)
	}
	return ctx.Err()
}

func (j *job) fetchHistory(ctx context.Context, stage *stage, mirror *mirror) error {
	j.result.Method = MethodGit
	if mirror.seeded == nil {
		if j.outage != nil {
			return j.withoutCopy(ctx, "the repository is not in the cache")
		}
		return j.cloneRemote(ctx, stage)
	}
	j.result.Method = MethodCached
	if j.online() {
		err := j.withLivenessProbe(ctx, func(ctx context.Context) error { return j.cloneWarm(ctx, stage) })
		if giterr.IsLocal(err) && ctx.Err() == nil { // the seed may be at fault, as when the repository was made anew
			j.Logger.DebugContext(ctx, "cloning without the cache", "repo", j.repo.Name, "error", err)
			mirror.seeded, j.result.Method = nil, MethodGit
			return j.cloneRemote(ctx, stage)
		}
		if !j.enterOutage(ctx, err) {
			return err
		}
	}
	if err := j.useCopy(ctx, mirror.seeded.Checked); err != nil {
		return err
	}
	return j.cloneSeed(ctx, stage)
}

// cloneRemote clones commits and trees. With blob:none, and unlike with tree:0,
// git log of a file needs no request.
func (j *job) cloneRemote(ctx context.Context, stage *stage, options ...string) error {
	if !j.endpoint.IsLocal() {
		options = append(options, "--filter=blob:none")
	}
	return giterr.Retry(ctx, func() error { return j.clone(ctx, stage, j.repo.URL, options...) })
}

func (j *job) clone(ctx context.Context, stage *stage, from string, options ...string) error {
	if err := os.RemoveAll(stage.checkout()); err != nil {
		return err
	}
	args := append([]string{"clone", "--quiet", "--no-checkout", "--origin=" + origin}, options...)
	_, err := j.git(ctx, stage.dir, append(args, "--", from, stage.checkout())...)
	return err
}

// cloneWarm asks the host only for what the seed lacks, and then makes the
// seed's packs the clone's own. git's --dissociate would pack them anew.
func (j *job) cloneWarm(ctx context.Context, stage *stage) error {
	if err := j.cloneRemote(ctx, stage, "--reference="+stage.seed()); err != nil {
		return err
	}
	from, gitDir := packDir(stage.seed()), filepath.Join(stage.checkout(), ".git")
	files, err := os.ReadDir(from)
	for _, file := range files {
		to := filepath.Join(packDir(gitDir), file.Name())
		err = errors.Join(err, os.Rename(filepath.Join(from, file.Name()), to))
	}
	if err != nil {
		return err
	}
	return os.Remove(filepath.Join(gitDir, "objects", "info", "alternates"))
}

// cloneSeed makes the same clone without the host.
func (j *job) cloneSeed(ctx context.Context, stage *stage) error {
	if err := j.clone(ctx, stage, stage.seed(), "--local"); err != nil {
		return err
	}
	settings := map[string]string{"url": j.repo.URL, "promisor": "true", "partialclonefilter": "blob:none"}
	for name, value := range settings {
		if _, err := j.git(ctx, stage.checkout(), "config", "--", "remote."+origin+"."+name, value); err != nil {
			return err
		}
	}
	return nil
}

// checkOutFresh fills a new clone's work tree. It returns the remote's refs,
// and the name of the one that is its HEAD.
func (j *job) checkOutFresh(ctx context.Context, dir string) (known refs, head string, err error) {
	if known, err = j.knownRefs(ctx, dir, origin); err != nil {
		return nil, "", err
	}
	head, err = j.git(ctx, dir, "symbolic-ref", "--quiet", "HEAD")
	if err != nil && !saidNo(err) {
		return nil, "", err
	}
	t, found := known.find(j.repo.Ref)
	switch {
	case j.repo.Ref == "" && head == "": // the remote's HEAD is detached
		t.commit, err = j.commitOf(ctx, dir, "HEAD")
	case j.repo.Ref == "":
		t, err = known.findDefault(head)
	case !found:
		t, err = j.findOther(ctx, dir, origin)
	}
	if err == nil && t.commit != "" {
		err = j.switchTo(ctx, dir, origin, t, "--discard-changes")
	}
	j.result.Commit = t.commit
	return known, head, err
}
