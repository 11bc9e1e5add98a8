package library

import (
	"context"
	"slices"
	"sync"
	"unique"

	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const loadBatch = 2000

// index is one workspace's skills in listing order, as of a version.
type index struct {
	mu      sync.RWMutex
	version int64
	entries []*entry
	byID    map[string]*entry
}

type entry struct {
	rights store.Rights
	key    skills.Key
	text   searchable
	stale  bool
}

func newEntry(s *store.Skill) *entry {
	return &entry{
		// The few distinct values are shared, so that a scan finds them in the CPU cache.
		rights: store.Rights{OwnerID: unique.Make(s.OwnerID).Value(), Visibility: unique.Make(s.Visibility).Value(), Grants: s.Grants},
		key:    skills.Key{Name: skills.FoldName(s.Name), ID: s.ID},
		text:   newSearchable(s.Name, s.Slug, s.Description, s.Tags),
	}
}

func (ix *index) each(visit func(*entry)) {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	for _, e := range ix.entries {
		visit(e)
	}
}

func (ix *index) catchUp(ctx context.Context, db *store.DB, w store.Workspace) error {
	ix.mu.RLock()
	current := ix.version == w.Version
	ix.mu.RUnlock()
	if current {
		return nil
	}
	ix.mu.Lock()
	defer ix.mu.Unlock()
	return db.Read(ctx, w.ID, func(tx *store.Tx) error {
		version, err := tx.Version()
		if err != nil {
			return err
		}
		if version < ix.version { // the database was restored from a backup
			ix.version, ix.entries, ix.byID = 0, nil, nil
		}
		changed, fresh, err := loadChanges(tx, ix.version)
		if err == nil {
			ix.apply(changed, fresh)
			ix.version = version
		}
		return err
	})
}

// loadChanges returns the ids of the skills that changed after a version, and the entries of
// those that still exist.
func loadChanges(tx *store.Tx, after int64) (changed []string, fresh []*entry, err error) {
	for {
		changes, err := tx.Changes(store.Everything, after, loadBatch, false)
		if err != nil || len(changes) == 0 {
			return changed, fresh, err
		}
		for _, change := range changes {
			changed, after = append(changed, change.SkillID), change.Version
		}
		found, err := tx.SkillsByID(changed[len(changed)-len(changes):])
		if err != nil {
			return nil, nil, err
		}
		for _, s := range found {
			fresh = append(fresh, newEntry(s))
		}
	}
}

func (ix *index) apply(changed []string, fresh []*entry) {
	before := len(ix.byID)
	for _, id := range changed {
		if old := ix.byID[id]; old != nil {
			old.stale = true
			delete(ix.byID, id)
		}
	}
	if len(ix.byID) < before {
		ix.entries = slices.DeleteFunc(ix.entries, func(e *entry) bool { return e.stale })
	}
	if len(fresh) == 0 {
		return
	}
	if ix.byID == nil {
		ix.byID = make(map[string]*entry, len(fresh))
	}
	compare := func(a, b *entry) int { return a.key.Compare(b.key) }
	slices.SortFunc(fresh, compare)
	// Copies made in listing order lie side by side in memory, where a scan wants them.
	merged, rest := make([]*entry, 0, len(ix.entries)+len(fresh)), ix.entries
	for _, e := range fresh {
		e = new(*e)
		at, _ := slices.BinarySearchFunc(rest, e, compare)
		merged, rest = append(append(merged, rest[:at]...), e), rest[at:]
		ix.byID[e.key.ID] = e
	}
	merged = append(merged, rest...)
	ix.entries = merged
}
