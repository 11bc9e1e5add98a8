package collection

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/globalskills/internal/sealed"
	"github.com/skilldriver/skilldriver/globalskills/internal/snapshot"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// A record lists the skills of one revision whose files have all been stored, by
// the path of SKILL.md. Each has its digests for a lock, if those were computed.
//
// It only spares later starts that work. Nothing that is served comes from it:
// whatever it says, each file is checked against the revision's tree.
type record map[string]snapshot.Digests

func recordName(revision string) string {
	return fmt.Sprintf("whole-%x", sha256.Sum256([]byte(revision)))
}

func (c *Collection) recordName() string { return recordName(c.cfg.Query.Revision.ID) }

// WasWhole reports whether all the files of a collection were ever stored at this revision.
func WasWhole(ctx context.Context, dir *cache.Dir, sourceKey, revision string) bool {
	entry, err := dir.Use(ctx, cache.Skills, storeKey(sourceKey))
	if err != nil {
		return false
	}
	defer entry.Close()
	return skillfs.Exists(filepath.Join(entry.Path(), recordName(revision)))
}

func (c *Collection) readRecord() record {
	name := c.recordName()
	stored, _ := sealed.ReadFile[record](name, filepath.Join(c.store.entry.Path(), name)) // else the work is repeated
	return stored
}

// unrecorded returns, sorted, the matched skills that are not known to be whole.
func (c *Collection) unrecorded() []string {
	stored := c.readRecord()
	return slices.DeleteFunc(c.Paths(Every), func(main string) bool {
		_, isWhole := stored[main]
		return isWhole
	})
}

func (c *Collection) record(mains []string, digests map[string]snapshot.Digests) {
	if c.Uncached() != nil {
		return
	}
	next := make(record, len(mains))
	for _, main := range mains {
		next[main] = snapshot.Digests{}
	}
	maps.Copy(next, c.readRecord())
	maps.Copy(next, digests)
	if data, err := sealed.Encode(c.recordName(), next); err == nil {
		_ = c.store.entry.Put(c.recordName(), data) // else the work is repeated
	}
}

// KnownDigests returns the digests that an earlier call of [Collection.Digests] computed for the revision.
func (c *Collection) KnownDigests() map[string]snapshot.Digests { return c.readRecord() }

// Digests downloads all that a lock's digests cover, and returns those by the path of SKILL.md.
func (c *Collection) Digests(ctx context.Context, download Download) (map[string]snapshot.Digests, error) {
	v := c.newView()
	v.texts = map[string][]byte{}
	tree := c.selectionOf(v)
	var delivery *source.Delivery
	err := c.inRounds(ctx, v, download, func() (err error) {
		delivery, err = tree.Select(ctx, c.cfg.Query)
		return err
	})
	if err != nil {
		return nil, err
	}
	mains := slices.Collect(maps.Keys(delivery.Skills))
	sums := make([]snapshot.Digests, len(mains))
	err = parallel.Try(len(mains), func(i int) (err error) {
		sums[i], err = snapshot.DigestsOf(mains[i], delivery.Skills[mains[i]], "")
		return err
	})
	if err != nil {
		return nil, err
	}
	digests := make(map[string]snapshot.Digests, len(mains))
	for i, main := range mains {
		digests[main] = sums[i]
	}
	c.record(c.Paths(Every), digests)
	c.matches = delivery.Matches
	return digests, nil
}
