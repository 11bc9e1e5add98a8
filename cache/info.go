package cache

import (
	"context"
	"errors"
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

// survey lists the slots of an area. It passes over whatever we did not name.
func (d *Dir) survey(ctx context.Context, area Area) ([]item, error) {
	dir := filepath.Join(d.StorePath(), string(area))
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the cache: %w", err)
	}
	var items []item
	for _, e := range entries {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if e.IsDir() && isFileName(e.Name()) {
			s := slot(filepath.Join(dir, e.Name()))
			lastUse := modTime(s.path(useName))
			items = append(items, item{area: area, slot: s, bytes: treeSize(string(s)), lastUse: lastUse})
		}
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
