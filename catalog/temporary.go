package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/skilldriver/skilldriver/internal/filewrite"
	"github.com/skilldriver/skilldriver/internal/tempdir"
)

// OpenOrCopy is [Open], but it also works without a cache directory, or on a disk that is
// read-only or full. It then uses a copy of the file in the temporary directory, which Close
// removes. A revocation that another process later writes to the file still takes effect.
func OpenOrCopy(ctx context.Context, cfg Config) (*Catalog, error) {
	c, openErr := Open(ctx, cfg)
	if openErr == nil {
		return c, nil
	}
	if cfg.Path != "" {
		if _, err := os.Stat(cfg.Path); err != nil {
			return nil, openErr // a mistyped path must not pass for an empty catalog
		}
	}
	cfg.Path, _ = cfg.File() // without a cache directory, the copy starts empty
	c, err := openCopy(ctx, cfg)
	if err != nil {
		return nil, openErr
	}
	c.cfg.Logger.Warn("using a temporary copy of the catalog", "error", openErr)
	return c, nil
}

// openCopy opens a copy of the file at cfg.Path. The copy starts empty if there is none.
func openCopy(ctx context.Context, cfg Config) (*Catalog, error) {
	dir, err := tempdir.Make()
	if err != nil {
		return nil, err
	}
	from := &original{path: cfg.Path, copyDir: dir.Path(), temp: dir}
	from.copied = from.mark()
	cfg.Path = filepath.Join(from.copyDir, "catalog.db")
	var c *Catalog
	err = from.copyTo(cfg.Path)
	if err == nil {
		c, err = Open(ctx, cfg)
	}
	if err != nil {
		return nil, errors.Join(err, from.close())
	}
	c.original = from
	return c, nil
}

// original is the file of which a catalog is a temporary copy.
type original struct {
	path, copyDir string
	temp          *tempdir.Dir // holds copyDir
	copied        fileMark

	mu sync.Mutex
	// opened is set once another process has written the file.
	opened *Catalog
}

// databaseFiles are the endings of the files that hold a database's content.
var databaseFiles = [...]string{"", "-wal"}

// fileMark changes when a database is written.
type fileMark [len(databaseFiles)]struct{ size, modified int64 }

func (o *original) mark() (mark fileMark) {
	for i, ending := range databaseFiles {
		if info, err := os.Stat(o.path + ending); o.path != "" && err == nil && info.Size() > 0 {
			mark[i].size, mark[i].modified = info.Size(), info.ModTime().UnixNano()
		}
	}
	return mark
}

func (o *original) copyTo(path string) error {
	// A file that cannot even be looked at may hold revocations.
	if _, err := os.Stat(o.path); errors.Is(err, fs.ErrPermission) {
		return err
	}
	for i, ending := range databaseFiles {
		if o.copied[i].size == 0 {
			break
		}
		if err := filewrite.Create(path+ending, 0o600, filewrite.File(o.path+ending)); err != nil {
			return err
		}
	}
	return nil
}

// states returns what the file says now, or nothing while it is as it was
// copied. o may be nil.
func (o *original) states(ctx context.Context, me *identity, client Client) (states, error) {
	if o == nil {
		return nil, nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.opened == nil {
		if o.mark() == o.copied {
			return nil, nil
		}
		var err error
		if o.opened, err = Open(ctx, Config{Path: o.path, Client: client}); err != nil {
			return nil, fmt.Errorf("its original has changed, and may hold a revocation; start again: %w", err)
		}
	}
	return o.opened.readStates(ctx, nil, me)
}

func (o *original) close() (err error) {
	if o == nil {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.opened != nil {
		err = o.opened.Close()
	}
	return errors.Join(err, o.temp.Close())
}
