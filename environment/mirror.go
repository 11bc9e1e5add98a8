package environment

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/skills"
)

// maxPacks is how many packs a mirror gathers before they are merged. A start
// that finds new commits adds two.
const maxPacks = 32

// A mirror is the cache's copy of a repository's packs. Git never runs in it,
// and it shares no file with a checkout: packs are copied in before an agent can
// touch them, and copied out against their checksums.
type mirror struct {
	entry  *cache.Entry
	found  *manifest // as read at the start, if it could be
	seeded *manifest // the same, if the clone starts from it
	off    bool      // neither read nor written
}

func (m *mirror) close() { _ = m.entry.Close() }

// openMirror copies the mirror, if there is a sound one, to a bare repository
// in seed.
func (j *job) openMirror(ctx context.Context, seed string) *mirror {
	m := &mirror{off: j.Cache == nil || j.endpoint.IsLocal()}
	if m.off {
		return m
	}
	var err error
	if m.entry, err = j.Cache.Use(ctx, cache.Mirrors, j.repo.Key()); err != nil {
		return m
	}
	if m.found, err = readManifest(m.entry.Path()); err == nil {
		err = m.found.seed(m.entry.Path(), seed)
	}
	switch {
	case err == nil:
		m.seeded = m.found
	case errors.Is(err, errNewerMirror):
		m.off = true
		j.warn(skills.CodeCacheFailed, "", "%v", err)
	default:
		j.Logger.DebugContext(ctx, "the cached objects are damaged", "repo", j.repo.Name, "error", err)
		_ = os.RemoveAll(seed) // to make room; the stage's removal tries again
	}
	return m
}

// saveMirror makes the mirror hold the packs of the new clone in dir. A failure
// costs only the next start's time.
func (j *job) saveMirror(ctx context.Context, m *mirror, dir string, known refs, head string) {
	gitDir := filepath.Join(dir, ".git")
	if m.off || len(j.result.Commit) != sha1Digits || !allPacked(gitDir) {
		return
	}
	j.step("cache")
	err := j.mergePacks(ctx, dir)
	if err == nil {
		next := manifest{Version: manifestVersion, Checked: time.Now(), Head: head, Refs: known}
		err = m.save(ctx, j, packDir(gitDir), next)
	}
	if err != nil {
		j.warn(skills.CodeCacheFailed, "", "the clone's objects were not cached: %v", err)
	}
}

// sha1Digits is the length of the only hashes that a seed can hold.
const sha1Digits = 40

// allPacked reports whether the packs alone hold the clone's history. They do
// not if the remote is shallow, or speaks the dumb protocol.
func allPacked(gitDir string) bool {
	loose, _ := fs.Glob(os.DirFS(gitDir), "objects/??/*")
	_, err := os.Stat(filepath.Join(gitDir, "shallow"))
	return len(loose) == 0 && errors.Is(err, fs.ErrNotExist)
}

func (j *job) mergePacks(ctx context.Context, dir string) error {
	packs, err := fs.Glob(os.DirFS(packDir(filepath.Join(dir, ".git"))), "*.pack")
	if err == nil && len(packs) > maxPacks {
		_, err = j.git(ctx, dir, "repack", "--quiet", "-a", "-d", "-n", "--window=0")
	}
	return err
}

func (m *mirror) save(ctx context.Context, j *job, packs string, next manifest) (err error) {
	if m.entry == nil {
		m.entry, err = j.Cache.Fill(ctx, cache.Mirrors, j.repo.Key(), func(string) error { return nil })
		if err != nil {
			return err
		}
	}
	if err := m.entry.Uncached(); err != nil {
		return err
	}
	return m.entry.Update(ctx, func(dir string) error {
		current, _ := readManifest(dir)
		if current != nil && (m.found == nil || !maps.Equal(current.Files, m.found.Files)) {
			return nil // another process has just saved its clone, which is as good
		}
		err := next.gather(packs, dir, m.seeded)
		if err == nil {
			err = next.write(dir)
		}
		if err != nil {
			return errors.Join(err, removeUnlisted(dir, m.seeded))
		}
		return removeUnlisted(dir, &next)
	})
}

// removeUnlisted deletes merged packs, and what a killed or failed save left.
func removeUnlisted(dir string, keep *manifest) error {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if _, listed := keep.file(file.Name()); !listed && file.Name() != manifestName {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, file.Name())))
		}
	}
	return err
}

func packDir(gitDir string) string { return filepath.Join(gitDir, "objects", "pack") }

func isPackFile(name string) bool {
	return strings.HasPrefix(name, "pack-") && filepath.Base(name) == name && !strings.HasSuffix(name, ".keep")
}
