package environment

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/skills"
)

// A preview costs two requests, which a small clone would feel and has no use
// for. So it is offered once the clone proves to be large or slow.
const (
	previewObjects = 1000
	previewAfter   = 300 * time.Millisecond
)

// A preview finds a commit's skills without its other files, for [Cloner.Preview].
type preview struct {
	*job
	commit string
	// store is not closed, as the skills are read for as long as they are listed. Its file goes with it.
	store   gitwire.Store
	isLarge chan struct{}
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// newPreview waits in the background for the moment to offer the preview, until end is called.
func (a *assembly) newPreview(ctx context.Context, commit string) *preview {
	p := &preview{job: a.job, commit: commit, isLarge: make(chan struct{}, 1)}
	ctx, p.cancel = context.WithCancel(ctx)
	hasFewToFetch := a.mirror.held != nil || len(a.repo.Sparse) > 0
	if a.Preview == nil || hasFewToFetch {
		return p
	}
	p.running.Go(func() {
		select {
		case <-ctx.Done():
			return
		case <-p.isLarge:
		case <-time.After(previewAfter):
		}
		a.Preview(ctx, func() (*skills.Set, error) { return p.scan(ctx) })
	})
	return p
}

func (p *preview) noteSize(objects int) {
	if objects >= previewObjects && len(p.isLarge) == 0 {
		p.isLarge <- struct{}{}
	}
}

func (p *preview) end() {
	p.cancel()
	p.running.Wait()
}

func (p *preview) scan(ctx context.Context) (set *skills.Set, err error) {
	remote := p.newRemote()
	defer remote.Close()
	commit := hashes(p.commit)
	_, err = remote.Pull(ctx, gitwire.Pull{Wants: commit, Depth: 1, Filter: "blob:none"}, p.store.ReadPack)
	if err != nil {
		return nil, err
	}
	tree, err := p.store.Tree(commit[0])
	if err != nil {
		return nil, err
	}
	traced := &tracedTree{Tree: tree}
	config := Checkout{Repo: p.repo, Commit: p.commit}.ScanConfig()
	config.FS = tree
	err = untilFetched(tree, func() {
		scan.FindInRepo(traced) // for the links
		set = skills.Scan(ctx, config)
		readNamesakes(ctx, set)
	}, func(ids []gitwire.Hash) error {
		_, err := remote.Pull(ctx, gitwire.Pull{Wants: ids}, p.store.ReadPack)
		return err
	})
	if err == nil && len(traced.skillSubmodules()) > 0 {
		err = errors.New("a submodule may hold skills, which could change the others' ids")
	}
	return set, errors.Join(err, ctx.Err())
}

// readNamesakes asks for all files of the skills that share a name. Their ids depend on whether they are copies.
func readNamesakes(ctx context.Context, set *skills.Set) {
	count := map[string]int{}
	for _, skill := range set.All() {
		count[skill.ID]++
	}
	for _, skill := range set.All() {
		if count[skill.ID] > 1 {
			_, _ = skill.Content.Files(ctx) // the tree notes what it lacks
		}
	}
}

// untilFetched calls read, and fetches the files that it lacked, until it lacks none.
func untilFetched(tree *gitwire.Tree, read func(), fetch func([]gitwire.Hash) error) error {
	const maxRounds = 48 // each link that leads to another costs one
	for range maxRounds {
		read()
		_, missing := tree.Take()
		if len(missing) == 0 {
			return nil
		}
		if err := fetch(gitwire.Unique(missing)); err != nil {
			return err
		}
	}
	return errors.New("the repository's links lead to further links too many times")
}
