package cache

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// DefaultMaxBytes is the size to which [Dir.Trim] keeps a cache by default.
const DefaultMaxBytes = 5 << 30

// How long Trim rests after a trim by any process.
const (
	restAfterGrowth = time.Minute
	restOtherwise   = time.Hour
)

// A Policy says which entries to prune. The zero Policy removes only what
// crashes left behind.
type Policy struct {
	All       bool          // every entry
	UnusedFor time.Duration // if not 0, entries not opened for this long
	MaxBytes  int64         // if not 0, the least recently used entries, until the rest fit
}

// Pruned is the outcome of [Dir.Prune].
type Pruned struct {
	Removed    int   `json:"removed"`
	FreedBytes int64 `json:"freed_bytes"`
	InUse      int   `json:"in_use"` // entries that stay only because they are open
	LeftBytes  int64 `json:"left_bytes"`
}

// Prune removes the entries and versions that the policy names and no process has
// open, and what crashes left behind. It never waits for another process, and leaves
// records, catalogs, protected entries and any file that the cache did not make. If it
// cannot remove an entry it goes on with the others, and returns both the outcome and
// an error.
func (d *Dir) Prune(ctx context.Context, policy Policy) (Pruned, error) {
	if d == nil {
		return Pruned{}, errNoDir
	}
	var items []item
	for _, area := range areas() {
		found, err := d.survey(ctx, area)
		if err != nil {
			return Pruned{}, err
		}
		items = append(items, found...)
	}
	p := pruner{policy: policy, users: map[slot]*fileUsers{}}
	for _, it := range items {
		p.LeftBytes += it.bytes
	}
	// Debris goes first, so that no good entry has to make room for it.
	var candidates []item
	for _, it := range slices.DeleteFunc(items, p.clean) {
		candidates = append(candidates, it.withVersions()...)
	}
	slices.SortStableFunc(candidates, func(a, b item) int { return a.lastUse.Compare(b.lastUse) })
	for _, it := range candidates {
		if err := ctx.Err(); err != nil {
			return p.Pruned, err
		}
		p.evict(it)
	}
	d.sweepRecords()
	return p.Pruned, p.err
}

type pruner struct {
	Pruned
	policy Policy
	users  map[slot]*fileUsers
	err    error // the first
}

// clean removes what a crash left in a slot, and reports whether there is
// nothing more to prune in it.
func (p *pruner) clean(it item) (done bool) {
	broken := func() bool { return it.area == Runs || it.slot.content() == nil }
	if !broken() && len(it.slot.scratchDirs()) == 0 {
		return false
	}
	use, err := it.slot.seize(true)
	if use == nil {
		p.note(err)
		return false
	}
	if it.isProtected() {
		p.note(use.Release())
		return true
	}
	if broken() {
		p.removed(it, it.slot.remove(use))
		return true
	}
	before := treeSize(string(it.slot))
	p.note(errors.Join(it.slot.sweep(), use.Release()))
	p.freed(before - treeSize(string(it.slot)))
	return false
}

func (p *pruner) evict(it item) {
	old := p.policy.UnusedFor > 0 && time.Since(it.lastUse) > p.policy.UnusedFor
	over := p.policy.MaxBytes > 0 && p.LeftBytes > p.policy.MaxBytes
	if !p.policy.All && !old && !over {
		return
	}
	if it.version != "" {
		p.users[it.slot] = cmp.Or(p.users[it.slot], &fileUsers{})
		freed, err := it.slot.dropVersion(it.version, p.users[it.slot])
		p.note(err)
		p.freed(freed)
		return
	}
	use, err := it.slot.seize(true)
	switch {
	case err != nil:
		p.note(err)
	case use == nil:
		p.InUse++
	case it.isProtected():
		p.note(use.Release())
	default:
		it.bytes = treeSize(string(it.slot)) // it may have been cleaned or updated since
		p.removed(it, it.slot.remove(use))
	}
}

func (p *pruner) removed(it item, err error) {
	p.note(err)
	if err == nil {
		p.Removed++
		p.freed(it.bytes)
	}
}

func (p *pruner) freed(bytes int64) {
	p.FreedBytes += bytes
	p.LeftBytes = max(0, p.LeftBytes-bytes)
}

// note keeps the first error, unless it only says that another pruner was faster.
func (p *pruner) note(err error) {
	if p.err == nil && err != nil && !errors.Is(err, fs.ErrNotExist) {
		p.err = fmt.Errorf("prune the cache: %w", err)
	}
}

// sweepRecords removes records that were never renamed into place.
func (d *Dir) sweepRecords() {
	dir := filepath.Join(d.StorePath(), recordsName)
	entries, _ := os.ReadDir(dir) // there may be no records
	for _, e := range entries {
		name, _, scratch := strings.Cut(e.Name(), "."+scratchPrefix)
		if !scratch || !isFileName(name) {
			continue
		}
		if info, err := e.Info(); err == nil && time.Since(info.ModTime()) > time.Hour {
			_ = os.Remove(filepath.Join(dir, e.Name())) // a few bytes; the next prune tries again
		}
	}
}

// Trim keeps the cache within maxBytes, or [DefaultMaxBytes] if that is 0, and
// clears away what crashes left. Call it after every start, once nobody waits
// for you. Most calls cost one stat: it prunes only if no process has trimmed
// for an hour, or for a minute if this Dir has stored something. That minute
// shrinks with maxBytes, as a small cache is soon full and quick to measure. Trim
// leaves a missing or read-only cache alone.
func (d *Dir) Trim(ctx context.Context, maxBytes int64) error {
	if d == nil {
		return nil
	}
	maxBytes = cmp.Or(maxBytes, DefaultMaxBytes)
	rest := restOtherwise
	if d.grew.Load() {
		rest = time.Duration(float64(restAfterGrowth) * min(1, float64(maxBytes)/DefaultMaxBytes))
	}
	tag, err := os.Stat(filepath.Join(d.StorePath(), tagName))
	if err == nil && time.Since(tag.ModTime()).Abs() < rest {
		return nil
	}
	if writable := d.writeTag() == nil; !writable && !d.grew.Load() {
		return nil
	}
	d.grew.Store(false)
	pruned, err := d.Prune(ctx, Policy{MaxBytes: maxBytes})
	d.tooLarge.Store(pruned.LeftBytes > maxBytes)
	if ctx.Err() != nil {
		d.grew.Store(true) // the trim was cut short
	}
	return err
}
