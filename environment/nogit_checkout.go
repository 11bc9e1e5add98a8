package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/filemode"
	"github.com/go-git/go-git/v5/plumbing/format/index"

	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// A treeWriter writes a commit's files into an empty work tree. It makes every
// directory itself and replaces nothing, so it never writes through a link.
type treeWriter struct {
	repo  repository
	dir   string
	index []*index.Entry
}

// checkOut fills the work tree in dir and the index, and returns the index's entries.
func (r repository) checkOut(ctx context.Context, commit, dir string) ([]*index.Entry, error) {
	_, data, err := r.read(plumbing.NewHash(commit))
	if err != nil {
		return nil, err
	}
	root, _ := gitwire.Referent(data)
	w := treeWriter{repo: r, dir: dir}
	if err := w.writeTree(ctx, root, ""); err != nil {
		return nil, err
	}
	return w.index, r.SetIndex(&index.Index{Version: 2, Entries: w.index})
}

func (w *treeWriter) writeTree(ctx context.Context, tree plumbing.Hash, prefix string) error {
	_, data, err := w.repo.read(tree)
	for rest := string(data); err == nil && rest != ""; {
		var row gitwire.TreeRow
		if row, rest, err = gitwire.CutTreeRow(rest); err == nil {
			err = cmp.Or(ctx.Err(), w.writeRow(ctx, row, prefix+row.Name))
		}
	}
	return err
}

func (w *treeWriter) writeRow(ctx context.Context, row gitwire.TreeRow, name string) error {
	if !mayCheckOut(row.Name) {
		return fmt.Errorf("%q is not a safe name", name)
	}
	file := filepath.Join(w.dir, name)
	var err error
	switch row.Mode {
	case filemode.Dir, filemode.Submodule:
		err = os.Mkdir(file, 0o777)
	case filemode.Symlink:
		err = w.writeLink(row.ID, file)
	case filemode.Executable:
		err = w.writeFile(row.ID, file, 0o777)
	default:
		err = w.writeFile(row.ID, file, 0o666)
	}
	// Where letter case is ignored, two names can be one file. The first stays.
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := os.Lstat(file)
	switch {
	case err != nil:
		return err
	case row.Mode != filemode.Dir:
		w.index = append(w.index, &index.Entry{Name: name, Hash: row.ID, Mode: row.Mode, Size: uint32(info.Size())})
		return nil
	case !info.IsDir():
		return fmt.Errorf("%q is both a directory and a file", name)
	}
	return w.writeTree(ctx, row.ID, name+"/")
}

// mayCheckOut is the check of a skill's file names, but allows the bytes that this system takes as they are.
func mayCheckOut(name string) bool {
	if runtime.GOOS != "windows" {
		name = strings.ToValidUTF8(strings.ReplaceAll(name, `\`, "_"), "_")
	}
	return skillfs.SafeName(name)
}

func (w *treeWriter) writeLink(blob plumbing.Hash, file string) error {
	_, target, err := w.repo.read(blob)
	if err != nil {
		return err
	}
	err = os.Symlink(string(target), file)
	if err != nil && runtime.GOOS == "windows" { // where a link needs a privilege, git too writes its text
		return w.writeFile(blob, file, 0o666)
	}
	return err
}

func (w *treeWriter) writeFile(blob plumbing.Hash, file string, mode fs.FileMode) error {
	_, content, err := w.repo.open(blob)
	if err != nil {
		return err
	}
	defer content.Close()
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, content)
	return errors.Join(err, out.Close())
}
