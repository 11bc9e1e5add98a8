// Package skillcopy writes a skill's files to disk, and later tells which of
// them someone has edited, so that removing a copy loses nobody's work.
package skillcopy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/skilldriver/skilldriver/internal/filewrite"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Sums tells what was written, by each file's path. The values are opaque, and can be stored.
type Sums map[string]string

// Write makes a new, writable file at path.Join(dir, file.Path) for each file.
func Write(ctx context.Context, root *os.Root, dir string, files []skillfs.File) (Sums, error) {
	sums, made := make(Sums, len(files)), "."
	for _, file := range files {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		name := path.Join(dir, file.Path)
		if parent := path.Dir(name); parent != made {
			if err := root.MkdirAll(parent, 0o755); err != nil {
				return nil, err
			}
			made = parent
		}
		mode := fs.FileMode(0o644)
		if file.Executable {
			mode = 0o755
		}
		var sum filewrite.Checksum
		if err := filewrite.CreateIn(root, name, mode, filewrite.From(file.Open).Tee(&sum)); err != nil {
			return nil, err
		}
		sums[name] = format(sum)
	}
	return sums, nil
}

func format(sum filewrite.Checksum) string { return fmt.Sprintf("%d:%08x", sum.Size, sum.CRC) }

// Sum returns the value that [Sums] would have for these bytes.
func Sum(content io.Reader) (string, error) {
	var sum filewrite.Checksum
	err := filewrite.From(func() (io.ReadCloser, error) { return io.NopCloser(content), nil })(&sum)
	return format(sum), err
}

// Edited returns the sorted paths of the regular files that hold other bytes than were written.
func (s Sums) Edited(root *os.Root) []string {
	var edited []string
	for name, written := range s {
		if IsRegular(root, name) && sumAt(root, name) != written {
			edited = append(edited, name)
		}
	}
	slices.Sort(edited)
	return edited
}

// sumAt returns "" for a file that cannot be read, which so counts as edited.
func sumAt(root *os.Root, name string) string {
	file, err := open(root, name)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum, err := Sum(file)
	if err != nil {
		return ""
	}
	return sum
}

// open does not wait for a pipe that has taken a file's place, and costs fewer system calls than Root.Open.
func open(root *os.Root, name string) (*os.File, error) {
	return root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// ReadFile is Root.ReadFile with fewer system calls.
func ReadFile(root *os.Root, name string) ([]byte, error) {
	file, err := open(root, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// Untouched reports whether root holds what was written and nothing else, apart from
// files whose content does not matter. It is much faster than [Sums.Edited] and [Sums.Added].
func (s Sums) Untouched(root *os.Root, others ...string) bool {
	files := 0
	// In a root, reading a directory costs a stat of each entry.
	err := fs.WalkDir(os.DirFS(root.Name()), ".", func(name string, entry fs.DirEntry, err error) error {
		written, isListed := s[name]
		switch {
		case err != nil || entry.IsDir() || slices.Contains(others, name):
			return err
		case !isListed || !entry.Type().IsRegular() || sumAt(root, name) != written:
			return fs.ErrExist
		}
		files++
		return nil
	})
	return err == nil && files == len(s)
}

// IsRegular reports whether name is a regular file, and no link to one.
func IsRegular(root *os.Root, name string) bool {
	info, err := root.Lstat(name)
	return err == nil && info.Mode().IsRegular()
}

// Added returns the sorted paths of the regular files that were not written. It
// passes over installed dependencies, Python's byte code and skilldriver's own files.
func (s Sums) Added(root *os.Root) []string {
	var added []string
	// What cannot be listed cannot be kept either.
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil
		}
		isInstalled := entry.IsDir() && name != "." && skillfs.IsDependencies(filepath.Join(root.Name(), name))
		generated := isInstalled || skillfs.IsDebris(entry.Name()) || entry.Name() == "__pycache__"
		_, written := s[name]
		switch {
		case generated && entry.IsDir():
			return fs.SkipDir
		case !generated && !written && entry.Type().IsRegular():
			added = append(added, name)
		}
		return nil
	})
	return added
}

// KeptDir is where [Keep] puts files. Git ignores it, and no scan or agent looks for skills there.
const KeptDir = skillfs.PrivatePrefix + "kept"

// Keep copies the named files of a skill's copy into a [NewKeptDir], and returns that.
// If workDir cannot take them, a private temporary directory does.
func Keep(from *os.Root, names []string, workDir, label string) (string, error) {
	dir, err := keepIn(from, names, workDir, label)
	if err == nil {
		return dir, nil
	}
	temp, tempErr := os.MkdirTemp("", "skilldriver-kept-")
	if tempErr != nil {
		return "", err
	}
	if dir, tempErr = keepIn(from, names, temp, label); tempErr != nil {
		return "", errors.Join(err, os.RemoveAll(temp))
	}
	return dir, nil
}

func keepIn(from *os.Root, names []string, workDir, label string) (string, error) {
	dir, err := NewKeptDir(workDir, label)
	if err != nil {
		return "", err
	}
	to, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer to.Close()
	_, err = Write(context.Background(), to, ".", FilesIn(from, names))
	return dir, err
}

// NewKeptDir makes and returns workDir/KeptDir/LABEL-TIME. label must be a plain file name.
func NewKeptDir(workDir, label string) (string, error) {
	work, err := os.OpenRoot(workDir)
	if err != nil {
		return "", err
	}
	defer work.Close()
	dir := path.Join(KeptDir, label+time.Now().UTC().Format("-20060102-150405.000000"))
	err = work.MkdirAll(dir, 0o755)
	if ignore := path.Join(KeptDir, ".gitignore"); err == nil && !skillfs.Exists(filepath.Join(workDir, ignore)) {
		err = work.WriteFile(ignore, []byte("*\n"), 0o644)
	}
	return filepath.Join(workDir, dir), err
}

// FilesIn describes files of a copy, so that [Write] can copy them elsewhere.
func FilesIn(root *os.Root, names []string) []skillfs.File {
	files := make([]skillfs.File, len(names))
	for i, name := range names {
		info, err := root.Lstat(name)
		files[i] = skillfs.File{
			Path: name, Executable: err == nil && skillfs.IsExecutable(info.Mode()),
			Opener: func() (io.ReadCloser, error) { return root.Open(name) },
		}
	}
	return files
}
