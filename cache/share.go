package cache

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Share lets every user read the cache, as one that is baked into an image must.
// That includes private repos' content, and also what is stored in it later.
// Nobody else can write to it, and the runs' private directories stay closed.
func (d *Dir) Share() error {
	if d == nil {
		return errNoDir
	}
	err := shareFile(d.path)
	for _, root := range []string{d.StorePath(), d.CatalogPath()} {
		err = errors.Join(err, filepath.WalkDir(root, d.shareEntry))
	}
	if err != nil {
		return fmt.Errorf("open the cache to other users: %w", err)
	}
	return nil
}

func (d *Dir) shareEntry(name string, entry fs.DirEntry, err error) error {
	switch {
	case err != nil:
		return ignoreMissing(err)
	case name == filepath.Join(d.StorePath(), string(Runs)):
		return cmp.Or(os.Chmod(name, 0o700), fs.SkipDir)
	case entry.Type() == fs.ModeSymlink:
		return nil
	}
	return shareFile(name)
}

// shareFile is `chmod a+rX`. A missing file is no error.
func shareFile(name string) error {
	info, err := os.Stat(name)
	if err != nil {
		return ignoreMissing(err)
	}
	mode := info.Mode() | 0o444
	if mode&0o100 != 0 {
		mode |= 0o111
	}
	if mode == info.Mode() {
		return nil
	}
	return ignoreMissing(os.Chmod(name, mode))
}
