package library

import (
	"context"
	"slices"
	"sync"

	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const loadBatch = 2000

// index is one workspace's skills in listing order, as of a version.
type index struct {
	mu      sync.RWMutex
	version int64
	stamp   string
	rows    []row
	keys    map[string]skills.Key // by id
	plain   map[plainRights]*store.Rights
}

// row is small, and most rows share their rights, so that counting them stays in the CPU's cache.
type row struct {
	rights *store.Rights
	*listed
}

// listed is what a listing needs of a skill.
type listed struct {
	text searchable
	key  skills.Key
}

// plainRights are those of a skill without grants.
type plainRights struct {
	ownerID    string
	visibility store.Visibility
}

func (ix *index) newRow(s *store.Skill) row {
	plain := plainRights{s.OwnerID, s.Visibility}
	rights := ix.plain[plain]
	if rights == nil || len(s.Grants) > 0 {
		rights = &store.Rights{OwnerID: s.OwnerID, Visibility: s.Visibility, Grants: s.Grants}
	}
	if len(s.Grants) == 0 {
		ix.plain[plain] = rights
	}
	key := skills.Key{Name: skills.FoldName(s.Name), ID: s.ID}
	return row{rights, &listed{newSearchable(s.Name, s.Slug, s.Description, s.Tags), key}}
}

// each visits the rows whose rights pass.
func (ix *index) each(passes func(*store.Rights) bool, visit func(*listed)) {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	var last *store.Rights
	var passed bool
	for _, r := range ix.rows {
		if r.rights != last {
			last, passed = r.rights, passes(r.rights)
		}
		if passed {
			visit(r.listed)
		}
	}
}

func (ix *index) catchUp(ctx context.Context, db *store.DB, w store.Workspace) error {
	ix.mu.RLock()
	current := ix.version == w.Version && ix.stamp == w.Stamp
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
		known, err := tx.Stamp(ix.version)
		if err != nil {
			return err
		}
		stamp, err := tx.Stamp(version)
		if err != nil {
			return err
		}
		if ix.keys == nil || known != ix.stamp { // new, or the database was restored from a backup
			ix.version, ix.rows, ix.keys, ix.plain = 0, nil, map[string]skills.Key{}, map[plainRights]*store.Rights{}
		}
		changed, fresh, err := ix.loadChanges(tx)
		if err == nil {
			ix.apply(changed, fresh)
			ix.version, ix.stamp = version, stamp
		}
		return err
	})
}

// loadChanges returns the ids of the skills that changed after the index's version, and the rows
// of those that still exist.
func (ix *index) loadChanges(tx *store.Tx) (changed []string, fresh []row, err error) {
	for after := ix.version; ; {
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
			fresh = append(fresh, ix.newRow(s))
		}
	}
}

func (ix *index) apply(changed []string, fresh []row) {
	position := func(rows []row, key skills.Key) int {
		at, _ := slices.BinarySearchFunc(rows, key, func(r row, key skills.Key) int { return r.key.Compare(key) })
		return at
	}
	for _, id := range changed {
		if key, ok := ix.keys[id]; ok {
			ix.rows[position(ix.rows, key)].rights = nil
			delete(ix.keys, id)
		}
	}
	ix.rows = slices.DeleteFunc(ix.rows, func(r row) bool { return r.rights == nil })

	// The new rows are merged in from the end, in place.
	slices.SortFunc(fresh, func(a, b row) int { return a.key.Compare(b.key) })
	end := len(ix.rows)
	ix.rows = append(ix.rows, fresh...)
	for i, r := range slices.Backward(fresh) {
		at := position(ix.rows[:end], r.key)
		copy(ix.rows[at+i+1:], ix.rows[at:end])
		// Copies made in listing order lie side by side in memory, where a query wants them.
		ix.rows[at+i], end = row{r.rights, new(*r.listed)}, at
		ix.keys[r.key.ID] = r.key
	}
}
