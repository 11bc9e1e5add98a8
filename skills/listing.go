package skills

import (
	"context"
	"io/fs"
	"runtime"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// listing is what a scan needs to remember of one directory.
type listing struct {
	// None of these three holds SKILL.md.
	dirs, links, files []string
	// main is the name of SKILL.md as it is spelled here, or "".
	main                    string
	mainType                fs.FileMode
	flow, plugin, published bool
	err                     error
}

// neverEntered reports whether an entry is skipped wherever it stands.
func neverEntered(name string) bool {
	return name == "node_modules" || strings.EqualFold(name, ".git") || strings.HasPrefix(name, PrivatePrefix)
}

func readListing(fsys fs.FS, dir string) *listing {
	entries, err := fs.ReadDir(fsys, dir)
	l := &listing{err: err}
	for _, entry := range entries {
		name := entry.Name()
		l.published = l.published || name == PublishedMarker
		if neverEntered(name) {
			continue
		}
		l.plugin = l.plugin || name == pluginDir
		if entry.IsDir() {
			l.dirs = append(l.dirs, name)
			continue
		}
		l.flow = l.flow || name == FlowFile
		switch {
		case strings.EqualFold(name, MainFile) && l.main != MainFile:
			l.main, l.mainType = name, entry.Type()
		case entry.Type() == fs.ModeSymlink:
			l.links = append(l.links, name)
		default:
			l.files = append(l.files, name)
		}
	}
	return l
}

// listings remembers directories by real path. It is safe for concurrent use.
type listings struct {
	tree
	skip map[string]bool

	mu    sync.Mutex
	known map[string]*listing
}

func newListings(t tree) *listings { return &listings{tree: t, known: map[string]*listing{}} }

func (ls *listings) list(dir string) *listing {
	ls.mu.Lock()
	l, ok := ls.known[dir]
	ls.mu.Unlock()
	if !ok {
		l = readListing(ls.fsys, dir)
		ls.mu.Lock()
		ls.known[dir] = l
		ls.mu.Unlock()
	}
	return l
}

// prefetch reads the whole tree on all cores, so that the ordered walk that
// follows runs in memory.
func (ls *listings) prefetch(ctx context.Context) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var read func(dir string, depth int)
	read = func(dir string, depth int) {
		ls.mu.Lock()
		full := len(ls.known) >= MaxDirectories
		ls.mu.Unlock()
		if full || depth > MaxDepth || ls.skip[dir] || ctx.Err() != nil {
			return
		}
		for _, name := range ls.list(dir).dirs {
			below := join(dir, name)
			if !group.TryGo(func() error { read(below, depth+1); return nil }) {
				read(below, depth+1)
			}
		}
	}
	group.Go(func() error { read(ls.root, 0); return nil })
	_ = group.Wait() // no task fails
}
