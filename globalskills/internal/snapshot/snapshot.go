// Package snapshot keeps delivered skills in the cache as plain read-only files,
// and checks them against a manifest whenever they are opened.
package snapshot

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/sealed"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/scan"
)

const (
	filesDir     = "files"
	manifestFile = "manifest"
)

// A Snapshot is an open cache entry with the files that a list of selectors matches at one revision.
type Snapshot struct {
	key      string
	entry    *cache.Entry
	manifest manifest
	users    atomic.Int32
}

// Key names a snapshot. The selectors must be sorted.
func Key(sourceKey, revision string, selectors []string) string {
	return fmt.Sprintf("%s %s v%s\n%s", sourceKey, revision, sealed.Format, strings.Join(selectors, "\n"))
}

// Open returns the snapshot if the cache has it intact and host's source policy admits it, and otherwise nil.
func Open(ctx context.Context, dir *cache.Dir, host githost.Config, key string) *Snapshot {
	entry, err := dir.Use(ctx, cache.Skills, key)
	if err != nil {
		return nil
	}
	s := &Snapshot{key: key, entry: entry}
	if !s.load() || host.Admit(ctx, s.manifest.Via) != nil {
		_ = entry.Close() // Store replaces the entry
		return nil
	}
	return s.Share()
}

// Store returns a snapshot with exactly the delivered files, whatever the cache held before.
func Store(
	ctx context.Context, dir *cache.Dir, host githost.Config, sourceKey, revision string, delivery *source.Delivery,
) (*Snapshot, error) {
	want, files, err := newManifest(delivery)
	if err != nil {
		return nil, err
	}
	want.Via = gitremote.TrailOf(ctx).URLs()
	s := &Snapshot{key: Key(sourceKey, revision, slices.Sorted(maps.Keys(delivery.Matches)))}
	written := false
	fill := func(dir string) error {
		written = true
		return write(dir, s.key, files, want)
	}
	s.entry, err = dir.Fill(ctx, cache.Skills, s.key, fill)
	isCurrent := func() bool { return s.load() && s.manifest.sameFiles(want) && host.Admit(ctx, s.manifest.Via) == nil }
	// The second refill is for an entry that was replaced, and damaged again, since it was opened.
	const maxRefills = 2
	for refills := 0; err == nil && !written && !isCurrent(); refills++ {
		err = sealed.ErrDamaged
		if refills < maxRefills {
			err = s.entry.Refill(ctx, fill)
		}
	}
	if err != nil {
		_ = s.entry.Close()
		return nil, err
	}
	s.manifest = want
	return s.Share(), nil
}

func (s *Snapshot) load() (intact bool) {
	var err error
	s.manifest, err = sealed.ReadFile[manifest](s.key, filepath.Join(s.entry.Path(), manifestFile))
	return err == nil && s.Intact()
}

// Intact checks the files again, against the manifest that was read or written at first.
func (s *Snapshot) Intact() bool { return s.manifest.verify(s.dir()) == nil }

func (s *Snapshot) dir() string { return filepath.Join(s.entry.Path(), filesDir) }

// Key returns the snapshot's name.
func (s *Snapshot) Key() string { return s.key }

// Match returns what a selector came to, if the snapshot was made for it.
func (s *Snapshot) Match(selector string) (source.Match, bool) {
	match, ok := s.manifest.Matches[selector]
	return match, ok
}

// FS returns the files for a scan, with what only the whole source could tell of them.
func (s *Snapshot) FS() scan.Snapshot {
	m := s.manifest
	return scan.Snapshot{Dir: s.dir(), Owners: m.Owners, CameWith: m.cameWith, Ranks: m.Ranks}
}

// Uncached returns why the files are in a temporary directory, or nil if they are in the cache.
func (s *Snapshot) Uncached() error { return s.entry.Uncached() }

// Share adds a user, who must call Close once.
func (s *Snapshot) Share() *Snapshot {
	s.users.Add(1)
	return s
}

// Close lets the entry be pruned once its last user has left.
func (s *Snapshot) Close() error {
	if s.users.Add(-1) > 0 {
		return nil
	}
	return s.entry.Close()
}

func write(dir, key string, files []source.File, m manifest) error {
	if err := writeFiles(filepath.Join(dir, filesDir), files); err != nil {
		return err
	}
	data, err := sealed.Encode(key, m)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, manifestFile), data, 0o444)
}
