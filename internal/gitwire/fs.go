package gitwire

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"
)

const (
	maxLinks     = 40
	maxLinkBytes = 4096
)

var (
	errLinkLeaves = errors.New("the link leaves the repository")
	errLinkLoops  = errors.New("too many levels of links")
	errWrongType  = errors.New("wrong type of file")
)

// ErrInSubmodule is in the error for a path inside a submodule, beside fs.ErrNotExist.
var ErrInSubmodule = errors.New("it is in a submodule")

type inSubmoduleError struct{ path string }

func (e inSubmoduleError) Error() string { return "it is in the submodule " + e.path }
func (e inSubmoduleError) Unwrap() []error {
	return []error{ErrInSubmodule, fs.ErrNotExist}
}

// Resolve follows every link in name, whose ".." elements count as they would
// on disk. It returns the entry and its path without links.
func (t *Tree) Resolve(name string) (*Entry, string, error) {
	trail, err := t.walk(make([]*Entry, 0, 16), name, true)
	if err != nil {
		return nil, "", err
	}
	return t.end(trail), pathOf(trail), nil
}

// walk extends trail, a chain of entries that starts below the root, along name.
func (t *Tree) walk(trail []*Entry, name string, followLast bool) ([]*Entry, error) {
	for links := 0; name != ""; {
		var element string
		element, name, _ = strings.Cut(name, "/")
		switch {
		case element == "" || element == ".":
			continue
		case element == ".." && len(trail) == 0:
			return nil, errLinkLeaves
		case element == "..":
			trail = trail[:len(trail)-1]
			continue
		case t.end(trail).submodule:
			return nil, inSubmoduleError{pathOf(trail)}
		}
		entry := t.end(trail).child(element)
		if entry == nil {
			return nil, fs.ErrNotExist
		}
		if entry.Type() != fs.ModeSymlink || name == "" && !followLast {
			trail = append(trail, entry)
			continue
		}
		target, err := entry.target()
		switch links++; {
		case err != nil:
			return nil, err
		case links > maxLinks:
			return nil, errLinkLoops
		case path.IsAbs(target):
			return nil, errLinkLeaves
		}
		name = target + "/" + name
	}
	return trail, nil
}

func (t *Tree) end(trail []*Entry) *Entry {
	if len(trail) == 0 {
		return &t.root
	}
	return trail[len(trail)-1]
}

func pathOf(trail []*Entry) string {
	names := []string{"."}
	for _, entry := range trail {
		names = append(names, entry.name)
	}
	return path.Join(names...)
}

func (e *Entry) target() (string, error) {
	if e.Type() != fs.ModeSymlink {
		return "", fs.ErrInvalid
	}
	if e.Size() > maxLinkBytes {
		return "", tooLarge("the target of a link", maxLinkBytes)
	}
	data, err := e.Bytes()
	if err == nil && len(data) == 0 {
		err = fs.ErrNotExist
	}
	return string(data), err
}

// at applies do to the entry at name, and reports errors in the manner of io/fs.
func at[T any](t *Tree, op, name string, follow bool, do func(*Entry) (T, error)) (result T, err error) {
	var buffer [16]*Entry
	trail, err := buffer[:0], fs.ErrInvalid
	if fs.ValidPath(name) {
		trail, err = t.walk(trail, name, follow)
	}
	if err == nil {
		result, err = do(t.end(trail))
	}
	if err != nil {
		err = &fs.PathError{Op: op, Path: name, Err: err}
	}
	return result, err
}

// Open implements fs.FS.
func (t *Tree) Open(name string) (fs.File, error) {
	return at(t, "open", name, true, func(e *Entry) (fs.File, error) {
		if e.IsDir() {
			return &openDir{opened{e.as(name)}, e.list()}, nil
		}
		data, err := e.Bytes()
		if err != nil {
			return nil, err
		}
		return &openFile{opened{e.as(name)}, bytes.NewReader(data)}, nil
	})
}

// ReadDir implements fs.ReadDirFS.
func (t *Tree) ReadDir(name string) ([]fs.DirEntry, error) {
	return at(t, "readdir", name, true, func(e *Entry) ([]fs.DirEntry, error) {
		if !e.IsDir() {
			return nil, errWrongType
		}
		return e.list(), nil
	})
}

// Stat implements fs.StatFS. It needs the blobs of the links in name, but not that of the file.
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	return at(t, "stat", name, true, func(e *Entry) (fs.FileInfo, error) { return e.as(name), nil })
}

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	return at(t, "lstat", name, false, (*Entry).Info)
}

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) {
	return at(t, "readlink", name, false, (*Entry).target)
}

// as returns the entry under the name by which it was reached, which may be that of a link.
func (e *Entry) as(name string) *Entry {
	if name = path.Base(name); name == e.name {
		return e
	}
	renamed := *e
	renamed.name = name
	return &renamed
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
