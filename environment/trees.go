package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	// treesMarker is in the git directory of a checkout that may lack older trees.
	treesMarker = "skilldriver-trees"
	// treesPerPack is the number of commits whose trees arrive together. A run
	// that ends loses at most one pack, but each repeats a whole tree.
	treesPerPack = 10_000
)

// FetchTrees brings the trees of a checkout's older commits, newest first, into
// the checkout and the cache. git log FILE and the like then need no request.
//
// It is meant to run beside an agent: it takes none of git's locks, and git sees
// only whole packs. If ctx ends or the process dies, a later call goes on. It makes
// no request when offline, or if the checkout has its trees.
func (c Cloner) FetchTrees(ctx context.Context, checkout Checkout) error {
	gitDir := filepath.Join(checkout.Dir, ".git")
	if c.Host.Offline || !skillfs.Exists(filepath.Join(gitDir, treesMarker)) {
		return nil
	}
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	j := &job{Cloner: c, repo: checkout.Repo, result: checkout, gitDir: gitDir}
	if err := j.fetchTrees(ctx); err != nil {
		return fmt.Errorf("%s: the older trees: %w", checkout.Repo, err)
	}
	return nil
}

func (j *job) fetchTrees(ctx context.Context) error {
	stage, err := waitForStage(ctx, filepath.Join(j.gitDir, innerStageName))
	if err != nil {
		return err
	}
	defer stage.remove()
	stage.clear()
	marker := filepath.Join(j.gitDir, treesMarker)
	if !skillfs.Exists(marker) {
		return nil // another run has just fetched them
	}
	missing, err := j.missingTrees(ctx)
	if err != nil {
		return err
	}
	var notCached error
	for batch := range slices.Chunk(missing, treesPerPack) {
		packs, err := j.receiveTrees(ctx, stage, batch)
		if err != nil {
			return err
		}
		// The cache gets its copy before the agent can touch the pack.
		notCached = cmp.Or(notCached, j.extendMirror(ctx, packs))
		if err := movePacks(packs, packDir(j.gitDir)); err != nil {
			return err
		}
	}
	return errors.Join(cmp.Or(notCached, j.extendMirror(ctx, "")), os.Remove(marker))
}

// missingTrees lists the root trees that the checkout lacks, newest first. One that it has is there in whole.
func (j *job) missingTrees(ctx context.Context) ([]gitwire.Hash, error) {
	out, err := gitremote.OfflineGit(ctx, j.Host, j.call(j.result.Dir,
		"rev-list", "--format=%T", "--objects", "--no-object-names", "--filter=tree:1", "--missing=print",
		"--remotes="+origin, "--tags", "--glob="+fetchedPrefix+"*", "--"))
	// Each commit's tree has a line. The missing ones follow again, in no order, after a question mark.
	isMissing := map[string]bool{}
	for line := range strings.SplitSeq(out, "\n") {
		if id, ok := strings.CutPrefix(line, "?"); ok {
			isMissing[id] = true
		}
	}
	var missing []string
	for line := range strings.SplitSeq(out, "\n") {
		if isMissing[line] {
			missing = append(missing, line)
			delete(isMissing, line)
		}
	}
	return hashes(missing...), err
}

// receiveTrees opens the endpoint anew, since a token may not last for a long history.
func (j *job) receiveTrees(ctx context.Context, stage *stage, trees []gitwire.Hash) (packs string, err error) {
	if j.endpoint, err = gitremote.Open(ctx, j.Host, j.repo.Repo); err != nil {
		return "", err
	}
	defer j.endpoint.Close()
	j.endpoint.UseMemory(j.Cache)
	remote := j.newRemote()
	defer remote.Close()
	packs, _, err = j.receive(ctx, remote, gitwire.Pull{Wants: trees, Filter: "blob:none"}, stage, j.result.Dir, nil)
	return packs, err
}

// Prepare fills the cache with all that a later clone of repo needs while
// offline: also the older trees, the submodules, and the LFS files if git is set up
// for them. It writes nothing in WorkDir. The problems say what that clone will lack.
func (c Cloner) Prepare(ctx context.Context, repo Repo) ([]skills.Problem, error) {
	if !gitremote.HasGit() {
		return nil, skills.Errorf(skills.CodeCloneFailed, "%s: without git no repository is cached", repo)
	}
	scratch, err := c.Cache.Temp(ctx)
	if err != nil {
		return nil, skills.Errorf(skills.CodeCacheFailed, "%s: %w", repo, err)
	}
	defer scratch.Close()
	c.WorkDir, c.Preview = scratch.Path(), nil
	checkout, err := c.clone(ctx, &job{repo: repo, onlyCaching: true})
	if err != nil {
		return nil, err
	}
	if err := c.FetchTrees(ctx, checkout); err != nil {
		return nil, skills.Errorf(skills.CodeCloneFailed, "%w", err)
	}
	for _, problem := range checkout.Problems {
		if problem.Code == skills.CodeCacheFailed {
			return nil, skills.Errorf(problem.Code, "%s: %s", repo, problem.Message)
		}
	}
	return checkout.Problems, nil
}
