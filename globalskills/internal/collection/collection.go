// Package collection serves a large collection straight from its source's tree.
//
// It lists the skills from their SKILL.md files alone, and downloads a skill's
// other files when they are first needed. The cache holds each distinct file once,
// under the hash that the tree gives it, and every read checks that hash. So no
// manifest is trusted, and a start reads only what it lists.
package collection

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// Config describes one revision of a source.
type Config struct {
	Cache     *cache.Dir
	SourceKey string
	Tree      *source.Tree
	Query     source.Query
	// Scan gives the skills their ids and origin.
	Scan skills.ScanConfig
}

// A Download asks the host for blobs. Where it is nil, what the cache lacks
// gives [skillfs.ErrNotFetched].
type Download func(ctx context.Context, ids []string, put func(source.Blob) error) error

// A Dial opens a connection for some downloads, one after the other.
type Dial func() (download Download, hangUp func())

// A Collection is the skills that some selectors match. Open and the steps of a
// start come first; after [Collection.Serve] it is safe for concurrent use.
type Collection struct {
	cfg   Config
	store *store
	// Set has the matched skills, in order of precedence.
	Set     *skills.Set
	matches map[string]source.Match
	// Withheld is set if [Collection.KeepWhole] has dropped any skill.
	Withheld bool

	users atomic.Int32
	life  context.Context
	stop  context.CancelFunc
	dial  atomic.Pointer[Dial]
	files
}

// Open lists the skills. It downloads only SKILL.md files and what else a scan reads.
func Open(ctx context.Context, cfg Config, download Download) (*Collection, error) {
	blobs, err := openStore(ctx, cfg)
	if err != nil {
		return nil, err
	}
	c := &Collection{cfg: cfg, store: blobs, files: files{completing: make(chan struct{}, 1)}}
	c.life, c.stop = context.WithCancel(context.Background())
	c.users.Store(1)
	c.hold(ctx)
	if err := c.list(ctx, download); err != nil {
		_ = c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Collection) list(ctx context.Context, download Download) error {
	outline := c.newView()
	outline.outline, outline.texts = true, map[string][]byte{}
	tree, cfg := c.selectionOf(outline), c.cfg.Scan
	cfg.FS = scan.Partial{FS: outline, ContentID: c.cfg.Tree.ContentID, Load: c.load}
	defer func() { outline.texts = nil }()
	return c.inRounds(ctx, outline, download, func() error {
		c.matches = tree.Match(ctx, c.cfg.Query.Selectors)
		cfg.Only = c.Paths(Every)
		if len(cfg.Only) > selection.MaxFiles {
			return selection.ErrTooLarge()
		}
		c.Set = skills.Scan(ctx, cfg)
		return nil
	})
}

func (c *Collection) newView() *view { return &view{tree: c.cfg.Tree, store: c.store} }

func (c *Collection) selectionOf(v *view) *selection.Tree {
	return &selection.Tree{FS: v, Name: c.cfg.Scan.Origin.Repo, Committed: true, Partial: v}
}

// inRounds repeats read, and downloads what it lacked, until it lacks nothing.
func (c *Collection) inRounds(ctx context.Context, v *view, download Download, read func() error) error {
	var size atomic.Int64
	for range selection.MaxRounds {
		err := read()
		missing := v.takeMissing()
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil || len(missing) == 0:
			return err
		case download == nil:
			return skillfs.ErrNotFetched
		}
		if err := c.store.download(ctx, download, missing, &size); err != nil {
			return err
		}
	}
	return selection.ErrTooManyRounds()
}

// Paths returns, sorted, the SKILL.md files that the wanted selectors match.
func (c *Collection) Paths(wanted func(selector string) bool) []string {
	paths := []string{}
	for selector, match := range c.matches {
		if wanted(selector) {
			paths = append(paths, match.Paths...)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Match returns what a selector came to, if the collection was opened for it.
func (c *Collection) Match(selector string) (source.Match, bool) {
	match, ok := c.matches[selector]
	return match, ok
}

// Serve adds a user, who must call Close once, and says how the host is reached from now on.
func (c *Collection) Serve(dial Dial) {
	c.users.Add(1)
	c.dial.Store(&dial)
}

// Uncached returns why files are in a temporary directory, or nil if all are in the cache.
func (c *Collection) Uncached() error { return c.store.uncached() }

// Close is for Open's caller and for each user. The last one ends any download, and lets the files be pruned.
func (c *Collection) Close() error {
	if c.users.Add(-1) > 0 {
		return nil
	}
	c.stop()
	return c.store.close()
}

// Every is true of every selector.
func Every(string) bool { return true }
