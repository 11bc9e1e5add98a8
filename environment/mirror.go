package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	// maxPacks is how many packs a mirror gathers before they are merged. A start
	// that finds new commits adds two or three.
	maxPacks = 32
	// maxCheckedOut is how many checkouts a manifest remembers.
	maxCheckedOut = 64
)

// A mirror is the cache's copy of a repository's packs. Git never runs in it,
// and it shares no file with a checkout: packs are copied in before an agent can
// touch them, and copied out against their checksums.
type mirror struct {
	entry *cache.Entry
	found *manifest // as read at the start, if it could be
	held  *manifest // the same, unless the clone does without its packs
	off   bool      // neither read nor written
}

func (m *mirror) close() { _ = m.entry.Close() }

// mirrorKey keeps shallow clones apart, as each has a history of its own, and
// submodules, which are cloned without a filter.
func (j *job) mirrorKey() string {
	key := j.repo.Key()
	if j.repo.Depth > 0 {
		key += fmt.Sprintf(" depth %d %s", j.repo.Depth, j.repo.Ref)
	}
	if j.top != nil {
		key += fmt.Sprintf(" at %s in %s", j.submodulePath, j.top.mirrorKey())
	}
	return key
}

func (j *job) openMirror(ctx context.Context) *mirror {
	m := &mirror{off: j.Cache == nil || j.endpoint.IsLocal()}
	if m.off {
		return m
	}
	var err error
	if m.entry, err = j.Cache.Use(ctx, cache.Mirrors, j.mirrorKey()); err != nil {
		return m
	}
	m.found, err = readManifest(m.entry.Path())
	if errors.Is(err, errNewerMirror) {
		m.off = true
		j.warn(skills.CodeCacheFailed, "", "%v", err)
	}
	if m.found != nil && j.Host.Admit(ctx, m.found.Via) == nil {
		m.held = m.found
	}
	return m
}

// copyMirror gives a git directory the mirror's packs. If they are damaged, the clone does without them.
func (j *job) copyMirror(ctx context.Context, m *mirror, gitDir string) {
	if err := m.held.copyPacks(m.entry.Path(), packDir(gitDir)); err != nil {
		j.Logger.DebugContext(ctx, "the cached objects are damaged", "repo", j.repo.Name, "error", err)
		_ = removeUnlisted(packDir(gitDir), nil) // git reports what stays
		m.held = nil
	}
}

// saveMirror makes the mirror hold the packs of the new clone in dir. A failure
// costs only the next start's time.
func (j *job) saveMirror(ctx context.Context, m *mirror, dir string, next *manifest) {
	gitDir, _ := gitconfig.GitDirs(dir)
	hostIsShallow := len(next.Shallow) > 0 && j.repo.Depth == 0
	if m.off || j.result.Commit == "" {
		return
	}
	if len(j.result.Commit) != sha1Digits || hostIsShallow || hasLooseObjects(gitDir) {
		if j.onlyCaching {
			j.warn(skills.CodeCacheFailed, "",
				"a repository that is shallow, uses SHA-256 or is on a dumb host cannot be cached")
		}
		return
	}
	j.step("cache")
	key := filesKey(j.repo, j.result.Commit)
	next.Version, next.Checked, next.CheckedOut = manifestVersion, time.Now(), []string{key}
	next.Via = gitremote.TrailOf(ctx).URLs()
	for _, earlier := range cmp.Or(m.held, &manifest{}).CheckedOut {
		if earlier != key && len(next.CheckedOut) < maxCheckedOut {
			next.CheckedOut = append(next.CheckedOut, earlier)
		}
	}
	err := j.mergePacks(ctx, dir, gitDir)
	if err == nil {
		err = m.save(ctx, j, packDir(gitDir), next)
	}
	if err != nil {
		j.warn(skills.CodeCacheFailed, "", "the clone's objects were not cached: %v", err)
	}
}

// sha1Digits is the length of the only hashes that a mirror can hold.
const sha1Digits = 40

func hasLooseObjects(gitDir string) bool {
	loose, _ := fs.Glob(os.DirFS(gitDir), "objects/??/*")
	return len(loose) > 0
}

func (j *job) mergePacks(ctx context.Context, dir, gitDir string) error {
	packs, err := fs.Glob(os.DirFS(packDir(gitDir)), "*.pack")
	if err == nil && len(packs) > maxPacks {
		_, err = j.git(ctx, dir, "repack", "--quiet", "-a", "-d", "-n", "--window=0")
	}
	return err
}

func (m *mirror) save(ctx context.Context, j *job, packs string, next *manifest) (err error) {
	if m.entry == nil {
		m.entry, err = j.Cache.Fill(ctx, cache.Mirrors, j.mirrorKey(), func(string) error { return nil })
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
			if j.onlyCaching && !current.hasFiles(j.repo, j.result.Commit) {
				return errors.New("another process cached another revision meanwhile; try again")
			}
			return nil // another process has just saved its clone, which is as good
		}
		next.Files = map[string]checksum{}
		err := next.gather(packs, dir, m.held)
		if err == nil {
			err = next.write(dir)
		}
		if err != nil {
			return errors.Join(err, removeUnlisted(dir, m.held))
		}
		return removeUnlisted(dir, next)
	})
}

// extendMirror adds the packs of older trees in a directory to the mirror. Without
// a directory, it notes that no tree is missing. Either holds only for a mirror
// that has nothing but what the checkout has.
func (j *job) extendMirror(ctx context.Context, packs string) error {
	entry, err := j.Cache.Use(ctx, cache.Mirrors, j.mirrorKey())
	if err != nil {
		return nil // it was pruned, or never stored
	}
	defer entry.Close()
	return entry.Update(ctx, func(dir string) error {
		m, _ := readManifest(dir) // the next clone deals with a bad one
		if m == nil || !m.LacksTrees {
			return nil
		}
		own := os.DirFS(packDir(j.gitDir))
		for name := range m.Files {
			if _, err := fs.Stat(own, name); err != nil {
				return nil
			}
		}
		if packs != "" {
			if err := m.gather(packs, dir, m); err != nil {
				return err
			}
			return m.write(dir)
		}
		// Trees that the agent's git fetched by itself are not in the mirror.
		fetched, err := fs.Glob(own, "*.promisor")
		if err != nil || slices.ContainsFunc(fetched, func(name string) bool { _, has := m.file(name); return !has }) {
			return err
		}
		m.LacksTrees = false
		return m.write(dir)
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
