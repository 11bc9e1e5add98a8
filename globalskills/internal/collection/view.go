package collection

import (
	"bytes"
	"errors"
	"io/fs"
	"sync"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// A view is a source's tree with the content that the store has, as an
// [fs.ReadLinkFS]. It notes the blobs that were asked for and are absent. It
// opens no directory, follows no link, and is safe for concurrent use.
type view struct {
	tree  *source.Tree
	store *store
	// outline is set for a view that touches a blob only to read it. Sizes are then
	// 0 and listings pending, so what it shows does not depend on what else is cached.
	outline bool

	mu      sync.Mutex
	missing []string // in the order of asking
	noted   map[string]bool
	// lacking is set if a blob was absent since the last checkpoint.
	lacking bool
	// texts, if not nil, keeps the small files that were read, since most of a collection is copies.
	texts     map[string][]byte
	textBytes int
}

// The limits on a view's texts: on one of them, and on all.
const maxTextBytes, maxTextsBytes = 256 << 10, 64 << 20

func (v *view) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(v.tree.FS, name) }

func (v *view) Stat(name string) (fs.FileInfo, error) { return v.Lstat(name) }

func (v *view) Lstat(name string) (fs.FileInfo, error) {
	info, err := fs.Lstat(v.tree.FS, name)
	if err != nil || info.IsDir() {
		return info, err
	}
	return fileInfo{info.(source.Entry), v}, nil
}

func (v *view) Open(name string) (fs.File, error) {
	entry, content, err := v.read(name, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return &openFile{entry, bytes.NewReader(content)}, nil
}

func (v *view) ReadLink(name string) (string, error) {
	const maxLinkBytes = 4096
	_, target, err := v.read(name, fs.ModeSymlink)
	if err == nil && (len(target) == 0 || len(target) > maxLinkBytes) {
		err = fs.ErrNotExist
	}
	if err != nil {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: err}
	}
	return string(target), nil
}

func (v *view) read(name string, fileType fs.FileMode) (source.Entry, []byte, error) {
	info, err := fs.Lstat(v.tree.FS, name)
	if err != nil {
		return nil, nil, skillfs.Cause(err)
	}
	if info.Mode().Type() != fileType {
		return nil, nil, fs.ErrInvalid
	}
	entry := info.(source.Entry)
	id := entry.ContentID()
	v.mu.Lock()
	content, kept := v.texts[id]
	v.mu.Unlock()
	if kept {
		return entry, content, nil
	}
	content, err = v.store.read(id)
	if errors.Is(err, skillfs.ErrNotFetched) {
		v.note(id)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	hasRoom := v.texts != nil && len(content) <= maxTextBytes && v.textBytes < maxTextsBytes
	if err == nil && hasRoom {
		v.texts[id], v.textBytes = content, v.textBytes+len(content)
	}
	return entry, content, err
}

func (v *view) note(id string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.noted == nil {
		v.noted = map[string]bool{}
	}
	v.lacking = true
	if !v.noted[id] {
		v.noted[id] = true
		v.missing = append(v.missing, id)
	}
}

// takeMissing returns the absent blobs that were asked for since the last call.
func (v *view) takeMissing() []string {
	v.mu.Lock()
	defer v.mu.Unlock()
	missing := v.missing
	v.missing, v.noted = nil, nil
	return missing
}

// Checkpoint implements selection.Partial.
func (v *view) Checkpoint(bool) (lacking bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	lacking, v.lacking = v.lacking, false
	return lacking
}

// Unsearched implements selection.Partial.
func (v *view) Unsearched() string { return v.tree.Unsearched }

// fileInfo describes a file or link as package skillfs expects of a partial tree.
type fileInfo struct {
	source.Entry
	view *view
}

func (f fileInfo) Size() int64 {
	if f.view.outline {
		return 0
	}
	size, _ := f.view.store.size(f.ContentID())
	return size
}

func (f fileInfo) Need() error {
	if f.view.outline {
		return skillfs.ErrNotFetched
	}
	id := f.ContentID()
	if _, intact := f.view.store.size(id); !intact {
		f.view.note(id)
		return skillfs.ErrNotFetched
	}
	return nil
}

// openFile is its own [fs.FileInfo].
type openFile struct {
	source.Entry
	*bytes.Reader
}

func (f *openFile) Size() int64                { return f.Reader.Size() }
func (f *openFile) Stat() (fs.FileInfo, error) { return f, nil }
func (f *openFile) Close() error               { return nil }
