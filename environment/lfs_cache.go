package environment

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/internal/filewrite"
	"github.com/skilldriver/skilldriver/skills"
)

// Each LFS object is a cache entry of its own, so that those of old commits are pruned
// one by one. The key has the repository in it: naming a hash gives no other one its content.

const (
	lfsObjectName = "object"
	// plainPointer is the form that git makes again of the content alone. Others are not cached.
	plainPointer = "version https://git-lfs.github.com/spec/v1\noid sha256:%x\nsize %d\n"
)

var errOtherContent = errors.New("the content is not what its pointer names")

func (j *job) lfsKey(p pointer) string { return j.repo.Key() + " lfs " + p.text }

// checked is the content of a file, which fails unless p points to it.
func (p pointer) checked(file string) filewrite.Content {
	return func(w io.Writer) error {
		info, err := os.Stat(file)
		if err != nil {
			return err
		}
		sum := sha256.New()
		if err := filewrite.File(file).Tee(sum)(w); err != nil {
			return err
		}
		if fmt.Sprintf(plainPointer, sum.Sum(nil), info.Size()) != p.text {
			return errOtherContent
		}
		return nil
	}
}

// restoreLFS replaces the pointers whose content the cache has, and returns the others.
func (j *job) restoreLFS(ctx context.Context, dir string, pointers []pointer) (missing []pointer, err error) {
	if j.result.Reused {
		return pointers, nil
	}
	var restored []pointer
	for _, p := range pointers {
		if j.restoreObject(ctx, dir, p) == nil {
			restored = append(restored, p)
		} else {
			missing = append(missing, p)
		}
	}
	if len(restored) > 0 {
		// The filter stores each object in the repository, and git notes that the file is unchanged.
		call := j.call(dir, "update-index", "-z", "--stdin")
		call.Stdin = nameList(restored)
		_, err = j.runGit(ctx, call)
	}
	return missing, err
}

func (j *job) restoreObject(ctx context.Context, dir string, p pointer) error {
	entry, err := j.Cache.Use(ctx, cache.Mirrors, j.lfsKey(p))
	if err != nil {
		return err
	}
	defer entry.Close()
	file := filepath.Join(dir, p.name)
	if err := os.Remove(file); err != nil {
		return err
	}
	if err := filewrite.Create(file, p.mode, p.checked(filepath.Join(entry.Path(), lfsObjectName))); err != nil {
		return errors.Join(err, filewrite.Create(file, p.mode, filewrite.Bytes([]byte(p.text))))
	}
	return nil
}

// saveLFS caches the files that were pointers. A failure costs only the next start's time.
func (j *job) saveLFS(ctx context.Context, dir string, pointers []pointer) {
	if j.Cache == nil || j.result.Reused {
		return
	}
	for _, p := range pointers {
		if err := j.saveObject(ctx, dir, p); err != nil && !errors.Is(err, errOtherContent) {
			j.warn(skills.CodeCacheFailed, "", "the LFS files were not cached: %v", err)
			return
		}
	}
}

func (j *job) saveObject(ctx context.Context, dir string, p pointer) error {
	isNew := false
	fill := func(entryDir string) error {
		isNew = true
		return filewrite.Create(filepath.Join(entryDir, lfsObjectName), 0o444, p.checked(filepath.Join(dir, p.name)))
	}
	entry, err := j.Cache.Fill(ctx, cache.Mirrors, j.lfsKey(p), fill)
	if err != nil {
		return err
	}
	defer entry.Close()
	if !isNew && p.checked(filepath.Join(entry.Path(), lfsObjectName))(io.Discard) != nil {
		err = entry.Refill(ctx, fill)
	}
	return errors.Join(err, entry.Uncached())
}
