package skillfs

import (
	"bytes"
	"context"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/problem"
)

// Limits on one skill.
const (
	// MaxFiles bounds the number of its own files.
	MaxFiles = 10_000
	// MaxOutsideFiles bounds the number of files that it names outside its directory.
	MaxOutsideFiles = 500
	// MaxSize bounds the bytes of each of the two groups.
	MaxSize = 128 << 20
)

// Options says what a listing holds besides the skill's own files.
type Options struct {
	// Outside asks for the files that the skill needs outside its directory.
	Outside bool
	// Owners asks for [File.Owners].
	Owners bool
	// Inherit adds to the owners of a file outside the skill those of the file that
	// names it. It is for a listing that is stored, and judged without a walk.
	Inherit bool
	// Withhold, if set, leaves out the files of each owner for which it is true,
	// and so also what only those files name. It implies Owners.
	Withhold func(Owner) bool
	// NamesOnly spares a look at each file on disk. The files then have no size,
	// mode or time, and only their number is held to the limits.
	NamesOnly bool
	// LockV1 asks for the files that the digests in a lock file of version 1
	// cover. That set must never change. Of the rules for committed files it
	// lacks those on debris, dependencies and names, but for two fixed names.
	// Outside the skill it has only what [References] finds.
	LockV1 bool
}

// Listing is the files of one skill.
type Listing struct {
	// Dir is the skill's directory, from the root. All other paths are relative to it.
	Dir string
	// Files is the skill's own files, sorted by path. It has "SKILL.md", however that is spelled in the tree.
	Files []File
	// Outside is the files that the skill names, sorted by path. Each path starts with "../".
	Outside []File
	// Problems warns of what was left out, unless nobody would expect it.
	Problems []problem.Problem
	// LeftOut is the ignored files, dependencies and debris in the skill's directory.
	LeftOut []string
	// Pending is true if blobs were missing, so that a later listing may differ.
	Pending bool
	// Entries counts the files, links and directories that were looked at.
	Entries int
}

// File is one file of a [Listing].
type File struct {
	Path       string
	Size       int64
	Executable bool
	ModTime    time.Time
	// Real is the real path that holds the bytes.
	Real string
	// Owners is the other skills in which the file lies, by its path or through links.
	Owners []Owner
	// Opener opens a file that no walk found.
	Opener func() (io.ReadCloser, error)

	folder *Folder
}

// Lister is what the content of a scanned skill can do besides listing its own files.
type Lister interface {
	// List is [Reader.List] on the files as they are now.
	List(ctx context.Context, options Options) (*Listing, error)
	// Find is [Reader.Find] on the files as they are now, with the owners.
	Find(ctx context.Context, path string) (File, error)
}

// List walks a skill's folder. The error is ctx's, or a [*problem.Error] that says why the skill cannot be served.
func (r *Reader) List(ctx context.Context, f *Folder, options Options) (*Listing, error) {
	w := newWalker(r, f, options)
	w.done = ctx.Done()
	own := &group{limit: MaxFiles, files: []File{w.mainFile()}}
	w.addDir(own, place{path: ".", realPath: f.Dir})
	if !own.tooLarge() {
		w.measure(own)
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := own.checkSkill(); err != nil {
		return nil, err
	}
	outside := &group{}
	if options.Outside && f.seesRoot {
		outside = w.outsideFiles(own.files)
	}
	own.dropCollisions(w.base)
	outside.dropCollisions(w.base)
	return &Listing{
		Dir: w.base, Files: own.sorted(), Outside: outside.sorted(),
		Problems: append(own.problems, outside.problems...),
		LeftOut:  own.leftOut, Pending: w.pending, Entries: 1 + own.entries,
	}, ctx.Err()
}

// Find returns the file that [Reader.List] would give at this path. For one of
// the skill's own files it looks only along that path.
func (r *Reader) Find(ctx context.Context, f *Folder, name string, options Options) (File, error) {
	var files []File
	if options.Outside && IsOutside(name) {
		listing, err := r.List(ctx, f, options)
		if err != nil {
			return File{}, err
		}
		files = listing.Outside
	} else if CheckPath(name) == nil {
		w := newWalker(r, f, options)
		w.only = strings.Split(name, "/")
		found := &group{limit: MaxFiles}
		if name == document.FileName {
			found.files = []File{w.mainFile()}
		}
		w.addDir(found, place{path: ".", realPath: f.Dir})
		w.measure(found)
		files = found.files
	}
	at := slices.IndexFunc(files, func(file File) bool { return file.Path == name })
	if at < 0 {
		return File{}, problem.Errorf(problem.FileNotFound, "the skill has no file %q", name)
	}
	return files[at], nil
}

// Open opens the file as it is now. On disk, the result is also an [io.Seeker].
func (f File) Open() (io.ReadCloser, error) {
	if f.Opener != nil {
		return f.Opener()
	}
	file, info, err := f.folder.Tree.openConfined(f.fence(), f.Real)
	if err != nil {
		return nil, problem.Errorf(problem.FileNotFound, "the skill's file %q cannot be read: %w", f.Path, Cause(err))
	}
	if info.Size() >= gitsyntax.MaxPointerSize {
		return file, nil
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize))
	if gitsyntax.IsLFSPointer(data) {
		return nil, problem.Errorf(problem.LFSPointer,
			"%q is a Git LFS pointer, not the file itself; install git-lfs and run `git lfs pull`", f.Path)
	}
	return smallFile{bytes.NewReader(data)}, err
}

// fence returns the real directory that the file must still lie in when it is opened.
func (f File) fence() string {
	switch {
	case Within(f.Real, f.folder.Dir):
		return f.folder.Dir
	case f.Real == f.folder.Main:
		return parentOf(f.Real)
	}
	return f.folder.Tree.Root
}

// smallFile can seek, as the file that it was read from can.
type smallFile struct{ *bytes.Reader }

func (smallFile) Close() error { return nil }

// IsExecutable reports whether a file with this mode may be run, as git sees it.
func IsExecutable(mode fs.FileMode) bool { return mode&0o100 != 0 }
