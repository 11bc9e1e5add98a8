package gitwire

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"strings"
)

const maxLinkBytes = 4096

var errWrongType = errors.New("wrong type of file")

// find returns the entry at a path in which no directory is a link.
func (t *Tree) find(name string) (*Entry, error) {
	if !fs.ValidPath(name) {
		return nil, fs.ErrInvalid
	}
	entry := &t.root
	if name == "." {
		return entry, nil
	}
	for element := range strings.SplitSeq(name, "/") {
		entry = entry.child(element)
		if entry == nil {
			return nil, fs.ErrNotExist
		}
	}
	return entry, nil
}

// withEntry applies do to the entry at name, and reports errors in the manner of io/fs.
func withEntry[T any](t *Tree, op, name string, do func(*Entry) (T, error)) (result T, err error) {
	entry, err := t.find(name)
	if err == nil {
		result, err = do(entry)
	}
	if err != nil {
		err = &fs.PathError{Op: op, Path: name, Err: err}
	}
	return result, err
}

// Open implements fs.FS.
func (t *Tree) Open(name string) (fs.File, error) {
	return withEntry(t, "open", name, func(e *Entry) (fs.File, error) {
		if e.IsDir() {
			return &openDir{opened{e}, e.list()}, nil
		}
		if !e.mode.IsRegular() {
			return nil, errWrongType
		}
		data, err := e.content()
		if err != nil {
			return nil, err
		}
		return &openFile{opened{e}, bytes.NewReader(data)}, nil
	})
}

// ReadDir implements fs.ReadDirFS.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	return withEntry(t, "readdir", name, func(e *Entry) ([]fs.DirEntry, error) {
		if !e.IsDir() {
			return nil, errWrongType
		}
		return e.list(), nil
	})
}

// Stat implements fs.StatFS. It is Lstat, and so needs no blob.
func (t *Tree) Stat(name string) (fs.FileInfo, error) { return t.Lstat(name) }

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	return withEntry(t, "lstat", name, (*Entry).Info)
}

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) {
	return withEntry(t, "readlink", name, func(e *Entry) (string, error) {
		switch {
		case e.Type() != fs.ModeSymlink:
			return "", fs.ErrInvalid
		case e.Size() > maxLinkBytes:
			return "", tooLarge("the target of a link", maxLinkBytes)
		}
		target, err := e.content()
		if err == nil && len(target) == 0 {
			err = fs.ErrNotExist
		}
		return string(target), err
	})
}

func (e *Entry) list() []fs.DirEntry {
	list := make([]fs.DirEntry, len(e.dir.entries))
	for i := range list {
		list[i] = &e.dir.entries[i]
	}
	return list
}

type opened struct{ entry *Entry }

func (o opened) Stat() (fs.FileInfo, error) { return o.entry, nil }
func (o opened) Close() error               { return nil }

type openFile struct {
	opened
	*bytes.Reader
}

type openDir struct {
	opened
	unread []fs.DirEntry
}

func (d *openDir) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.entry.name, Err: errWrongType}
}

func (d *openDir) ReadDir(n int) ([]fs.DirEntry, error) {
	if n > 0 && len(d.unread) == 0 {
		return nil, io.EOF
	}
	if n <= 0 || n > len(d.unread) {
		n = len(d.unread)
	}
	list := d.unread[:n:n]
	d.unread = d.unread[n:]
	return list, nil
}
