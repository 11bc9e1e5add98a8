package environment

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/skilldriver/skilldriver/internal/giterr"
)

const origin = "origin"

// cloneWithGit builds a partial clone in the stage, from the mirror's objects
// as far as they go.
func (j *job) cloneWithGit(ctx context.Context, stage *stage) error {
	mirror := j.openMirror(ctx)
	defer mirror.close()
	j.step("fetch")
	var state *manifest
	err := j.outage
	if j.online() {
		state, err = j.cloneFromHost(ctx, stage, mirror)
	}
	if !j.online() || j.enterOutage(ctx, err) {
		stage.clear()
		state, err = j.newAssembly(stage, mirror).fromCache(ctx)
	}
	if err != nil {
		return err
	}
	j.result.Method = MethodGit
	if mirror.held != nil {
		j.result.Method = MethodCached
	}
	dir := stage.checkout()
	if state.LacksTrees {
		if err := os.WriteFile(filepath.Join(dir, ".git", treesMarker), nil, 0o644); err != nil {
			return err
		}
	}
	j.checkSparsePaths(dir)
	j.complete(ctx, dir, "")
	if j.online() {
		j.saveMirror(ctx, mirror, dir, state)
	}
	return ctx.Err()
}

// cloneFromHost leaves to git clone whatever an assembly cannot do. git also has
// the last word on a host that failed, as it knows more ways to reach one.
func (j *job) cloneFromHost(ctx context.Context, stage *stage, mirror *mirror) (*manifest, error) {
	if j.canAssemble() {
		state, err := j.newAssembly(stage, mirror).fromHost(ctx)
		isFinal := errors.Is(err, giterr.ErrTimeout) || giterr.IsForbidden(err) || ctx.Err() != nil
		if isFinal || !errors.As(err, new(wireError)) {
			return state, err
		}
		j.Logger.DebugContext(ctx, "falling back to git clone", "repo", j.repo.Name, "error", err)
		stage.clear()
	}
	if err := j.cloneHistory(ctx, stage, mirror); err != nil {
		return nil, err
	}
	state, err := j.checkOutClone(ctx, stage.checkout())
	if err == nil && mirror.held != nil {
		state.LacksTrees = mirror.held.LacksTrees
	}
	return state, err
}

func (j *job) cloneHistory(ctx context.Context, stage *stage, mirror *mirror) error {
	if j.repo.Depth > 0 {
		mirror.held = nil // git takes no shallow repository for a reference
	}
	if mirror.held != nil {
		j.copyMirror(ctx, mirror, stage.seed())
	}
	if mirror.held == nil {
		return j.cloneRemote(ctx, stage)
	}
	err := j.withLivenessProbe(ctx, func(ctx context.Context) error { return j.cloneWarm(ctx, stage, mirror.held) })
	if giterr.IsLocal(err) && ctx.Err() == nil { // the seed may be at fault, as when the repository was made anew
		j.Logger.DebugContext(ctx, "cloning without the cache", "repo", j.repo.Name, "error", err)
		mirror.held = nil
		return j.cloneRemote(ctx, stage)
	}
	return err
}

// cloneRemote clones commits and trees.
func (j *job) cloneRemote(ctx context.Context, stage *stage, options ...string) error {
	// With --quiet, git would not tell of a redirect.
	args := append([]string{"clone", "--no-checkout", "--origin=" + origin}, options...)
	if j.repo.Depth > 0 {
		args = append(args, "--no-local", "--depth="+strconv.Itoa(j.repo.Depth))
	}
	if j.repo.Depth > 0 && j.repo.Ref != "" {
		args = append(args, "--no-single-branch") // only the refs tell what sort of ref it is
	}
	if !j.endpoint.IsLocal() && !j.endpoint.Habits().NoFilters { // some hosts fail a clone with a filter that they lack
		args = append(args, "--filter=blob:none")
	}
	return giterr.Retry(ctx, func() error {
		if err := os.RemoveAll(stage.checkout()); err != nil {
			return err
		}
		_, err := j.git(ctx, stage.dir, append(args, "--", j.repo.URL, stage.checkout())...)
		return err
	})
}

// cloneWarm asks the host only for what the seed lacks.
func (j *job) cloneWarm(ctx context.Context, stage *stage, held *manifest) error {
	err := held.writeBare(stage.seed())
	if err == nil {
		err = j.cloneRemote(ctx, stage, "--reference="+stage.seed())
	}
	if err != nil {
		return err
	}
	return adoptSeed(stage.seed(), filepath.Join(stage.checkout(), ".git"))
}

// adoptSeed makes the packs of a clone's reference its own. git's --dissociate would pack them anew.
func adoptSeed(seed, gitDir string) error {
	if err := movePacks(packDir(seed), packDir(gitDir)); err != nil {
		return err
	}
	return os.Remove(filepath.Join(gitDir, "objects", "info", "alternates"))
}

// checkOutClone fills the work tree after git clone, and describes the clone.
func (j *job) checkOutClone(ctx context.Context, dir string) (*manifest, error) {
	known, err := j.knownRefs(ctx, dir, origin)
	if err != nil {
		return nil, err
	}
	j.recordGrant()
	head, err := j.git(ctx, dir, "symbolic-ref", "--quiet", "HEAD")
	if err != nil && !saidNo(err) {
		return nil, err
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
	return &manifest{Head: head, Refs: known, Shallow: readShallow(filepath.Join(dir, ".git"))}, err
}

// fromCache makes the last good copy, during an outage.
func (a *assembly) fromCache(ctx context.Context) (*manifest, error) {
	if a.mirror.held != nil {
		if err := a.create(ctx); err != nil {
			return nil, err
		}
	}
	held := a.mirror.held
	if held == nil {
		return nil, a.withoutCopy(ctx, notCached)
	}
	if err := a.useCopy(ctx, held.Checked); err != nil {
		return nil, err
	}
	t, err := held.resolve(a.repo.Ref)
	if err == nil {
		t, err = a.settle(ctx, t)
	}
	if err == nil {
		a.step("checkout")
		err = a.checkOut(ctx, t.commit)
	}
	if err != nil {
		return nil, fmt.Errorf("%w, and the cache does not have this revision", a.outage)
	}
	return held, a.finish(held, t)
}
