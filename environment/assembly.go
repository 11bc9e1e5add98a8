package environment

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/gitwire"
)

// An assembly builds a clone from packs. git clone takes its steps in turn; here
// the files, the commits and the checkout overlap, and fewer requests are made.
type assembly struct {
	*job
	stage       *stage
	mirror      *mirror
	dir, gitDir string
}

func (j *job) newAssembly(stage *stage, mirror *mirror) *assembly {
	dir := stage.checkout()
	return &assembly{job: j, stage: stage, mirror: mirror, dir: dir, gitDir: filepath.Join(dir, ".git")}
}

// canAssemble is false for a directory, which git clones by links, and if git is set to check all that it fetches.
func (j *job) canAssemble() bool {
	settings, _ := gitconfig.Load(j.environ()) // the endpoint has read them
	checksObjects := settings.Bool("fetch.fsckobjects", settings.Bool("transfer.fsckobjects", false))
	return !j.endpoint.IsLocal() && !checksObjects
}

// fromHost makes a clone of what the host has now, and describes it.
func (a *assembly) fromHost(ctx context.Context) (*manifest, error) {
	remote := a.newRemote()
	defer remote.Close()

	// The ref has usually not moved, so its cached files are checked out while the host is asked.
	guess := a.mirror.held.checkedOutAt(a.repo)
	guessing, stopGuessing := context.WithCancel(ctx)
	defer stopGuessing()
	var hasFiles bool
	var local errgroup.Group
	local.Go(func() error {
		err := a.create(ctx)
		if err == nil && guess != "" && a.mirror.held != nil {
			hasFiles = a.checkOut(guessing, guess) == nil
		}
		return err
	})
	state, t, err := a.findTarget(ctx, remote, guess != "")
	if t.commit != guess {
		stopGuessing()
	}
	if err := cmp.Or(local.Wait(), err); err != nil {
		return nil, err
	}
	hasFiles = hasFiles && t.commit == guess
	if guess != "" && !hasFiles {
		if err := a.clearWorkTree(); err != nil {
			return nil, err
		}
	}
	if t, err = a.fetchAndCheckOut(ctx, remote, state, t, hasFiles); err != nil {
		return nil, err
	}
	return state, a.finish(state, t)
}

// findTarget asks for the host's refs. The target has no commit if the ref may be the start of a hash.
func (a *assembly) findTarget(
	ctx context.Context, remote *gitwire.Remote, hasCopy bool,
) (state *manifest, t target, err error) {
	err = a.askHost(ctx, hasCopy, func(ctx context.Context) (err error) {
		state, err = a.listRefs(ctx, remote)
		return err
	})
	if err != nil {
		return nil, t, err
	}
	a.recordGrant()
	if state.Head == "HEAD" {
		return nil, t, wireError{errors.New("the host names no default branch")} // git has rules for that
	}
	if t, err = state.resolve(a.repo.Ref); err == nil && t.commit == "" && a.repo.Depth > 0 {
		err = a.errNoRef()
	}
	return state, t, err
}

// fetchAndCheckOut gets what the clone lacks, and returns the target with its commit.
func (a *assembly) fetchAndCheckOut(
	ctx context.Context, remote *gitwire.Remote, state *manifest, t target, hasFiles bool,
) (_ target, err error) {
	held := a.mirror.held
	// A mirror that has every tree keeps that: the new commits come with theirs.
	bringsTrees := held != nil && !held.LacksTrees && a.repo.Depth == 0
	historyFirst := bringsTrees || t.commit == ""
	if historyFirst {
		if err := a.fetchHistory(ctx, remote, state, t, bringsTrees); err != nil {
			return t, err
		}
		if t, err = a.settle(ctx, t); err != nil {
			return t, err
		}
	}
	group, working := errgroup.WithContext(ctx)
	preview := a.newPreview(working, t.commit)
	defer preview.end()
	if !historyFirst {
		group.Go(func() error {
			second := a.newRemote()
			defer second.Close()
			return a.fetchHistory(working, second, state, t, false)
		})
	}
	group.Go(func() error {
		if !bringsTrees && !held.hasFiles(a.repo, t.commit) {
			if err := a.fetchTip(working, remote, t, preview); err != nil {
				return err
			}
		}
		a.step("checkout")
		if hasFiles {
			return nil
		}
		return a.checkOut(working, t.commit)
	})
	if err := group.Wait(); err != nil || historyFirst {
		return t, err
	}
	return a.settle(ctx, t)
}

// settle turns a target that was given as a hash, or as the start of one, into its commit.
func (a *assembly) settle(ctx context.Context, t target) (_ target, err error) {
	if t.name != "" {
		return t, nil
	}
	t.commit, err = a.commitOf(ctx, a.dir, a.repo.Ref)
	if t.commit == "" && ctx.Err() == nil {
		err = a.errNoRef()
	}
	return t, err
}

// create makes a repository with the remote and the mirror's packs, but no refs.
func (a *assembly) create(ctx context.Context) error {
	if err := os.MkdirAll(packDir(a.gitDir), 0o777); err != nil { // git init fails if a directory appears meanwhile
		return err
	}
	var work errgroup.Group
	if a.mirror.held != nil {
		work.Go(func() error { a.copyMirror(ctx, a.mirror, a.gitDir); return nil })
	}
	work.Go(func() error {
		_, err := gitremote.OfflineGit(ctx, a.Host, gitremote.Call{
			Dir: a.stage.dir, Args: []string{"init", "--quiet", "--", a.dir},
			Env: []string{"GIT_DEFAULT_HASH=sha1", "GIT_DEFAULT_REF_FORMAT=files"},
		})
		return err
	})
	if err := work.Wait(); err != nil {
		return err
	}
	settings := gitconfig.Settings{{Key: "remote." + origin + ".url", Value: a.repo.URL}}
	if a.endpoint.Habits().NoFilters && a.mirror.held.isWhole() {
		return addSettings(a.gitDir, settings)
	}
	return addSettings(a.gitDir, append(settings,
		gitconfig.Setting{Key: "remote." + origin + ".promisor", Value: "true"},
		gitconfig.Setting{Key: "remote." + origin + ".partialclonefilter", Value: "blob:none"}))
}

// checkOut fills the empty work tree. It needs neither refs nor the commit's
// parents, and git fetches the files that it lacks in one batch.
func (a *assembly) checkOut(ctx context.Context, commit string) error {
	// Git LFS looks for its settings in HEAD.
	if err := os.WriteFile(filepath.Join(a.gitDir, "HEAD"), []byte(commit+"\n"), 0o644); err != nil {
		return err
	}
	if err := a.writeCone(ctx, a.dir, commit); err != nil {
		return err
	}
	_, err := a.gitRetry(ctx, a.dir, "read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
	return err
}

// clearWorkTree undoes checkOut, however far it came.
func (a *assembly) clearWorkTree() error {
	entries, err := os.ReadDir(a.dir)
	names := []string{".git/index", ".git/index.lock", ".git/" + coneFile}
	for _, entry := range entries {
		if entry.Name() != ".git" {
			names = append(names, entry.Name())
		}
	}
	for _, name := range names {
		err = errors.Join(err, os.RemoveAll(filepath.Join(a.dir, name)))
	}
	return err
}

func (a *assembly) finish(state *manifest, t target) error {
	a.result.Commit = t.commit
	return a.track(a.gitDir, state, t)
}
