package cache

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Info describes a cache at one moment. Sizes are the sums of file lengths.
type Info struct {
	Dir          string     `json:"dir"`
	Usage                   // of all areas
	Areas        []AreaInfo `json:"areas"`
	CatalogBytes int64      `json:"catalog_bytes"` // not in Bytes, as it is never pruned
}

// AreaInfo describes one area.
type AreaInfo struct {
	Area Area `json:"area"`
	Usage
}

// Usage counts entries.
type Usage struct {
	Entries int   `json:"entries"`
	InUse   int   `json:"in_use"`
	Bytes   int64 `json:"bytes"`
}

func (u *Usage) add(it item, inUse bool) {
	u.Entries++
	u.Bytes += it.bytes
	if inUse {
		u.InUse++
	}
}

func areas() []Area { return []Area{Skills, Objects, Mirrors, Runs} }

// Info measures the cache. It writes nothing, and a missing cache is empty.
func (d *Dir) Info(ctx context.Context) (Info, error) {
	if d == nil {
		return Info{}, errNoDir
	}
	info := Info{Dir: d.path, CatalogBytes: treeSize(filepath.Join(d.path, catalogName))}
	for _, area := range areas() {
		items, err := d.survey(ctx, area)
		if err != nil {
			return Info{}, err
		}
		sum := AreaInfo{Area: area}
		for _, it := range items {
			inUse := it.slot.inUse()
			sum.add(it, inUse)
			info.add(it, inUse)
		}
		info.Areas = append(info.Areas, sum)
	}
	return info, nil
}

func (s slot) inUse() bool {
	use, err := s.seize(false)
	_ = use.Release()
	return use == nil && err == nil
}

// An item is a slot as a survey found it.
type item struct {
	area    Area
	slot    slot
	bytes   int64
	lastUse time.Time
	// version is the path of a list, for an item that is only that version of the slot's entry.
	version string
}

// slots lists those of an area. It passes over whatever we did not name.
func (d *Dir) slots(area Area) ([]slot, error) {
	dir := filepath.Join(d.StorePath(), string(area))
	entries, err := os.ReadDir(dir)
	if ignoreMissing(err) != nil {
		return nil, fmt.Errorf("read the cache: %w", err)
	}
	var slots []slot
	for _, e := range entries {
		if e.IsDir() && isFileName(e.Name()) {
			slots = append(slots, slot(filepath.Join(dir, e.Name())))
		}
	}
	return slots, nil
}

// survey measures the slots of an area.
func (d *Dir) survey(ctx context.Context, area Area) ([]item, error) {
	slots, err := d.slots(area)
	if err != nil {
		return nil, err
	}
	var items []item
	for _, s := range slots {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		items = append(items, item{area: area, slot: s, bytes: treeSize(string(s)), lastUse: modTime(s.path(useName))})
	}
	return items, nil
}

// withVersions returns the versions of an entry, and then the entry, which is as recent as any of them.
func (it item) withVersions() (items []item) {
	for _, list := range it.slot.versions() {
		version := item{slot: it.slot, version: list, lastUse: modTime(list)}
		if version.lastUse.After(it.lastUse) {
			it.lastUse = version.lastUse
		}
		items = append(items, version)
	}
	return append(items, it)
}

func modTime(name string) time.Time {
	info, err := os.Stat(name)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// treeSize adds up the files under dir that it can see; others may be changing
// the tree.
func treeSize(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() {
			if info, err := e.Info(); err == nil {
				size += info.Size()
			}
		}
		return nil
	})
	return size
}
