package library

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/rank"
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

	// The ranker catches up with the rows only when a query needs it.
	rankerMu      sync.Mutex // taken under mu
	ranker        *rank.Index[*listed]
	rankerIsFresh bool
}

// row is small, and most rows share their rights, so that counting them stays in the CPU's cache.
type row struct {
	rights *store.Rights
	*listed
}

// listed is what a listing needs of a skill.
type listed struct {
	key skills.Key
	// unranked is nil once the ranker has its own copy.
	unranked *rank.Doc
}

// plainRights are those of a skill without grants.
type plainRights struct {
	ownerID       string
	visibility    store.Visibility
	subscriptions string
}

func (ix *index) newRow(s *store.Skill) row {
	plain := plainRights{s.OwnerID, s.Visibility, strings.Join(s.Subscriptions, "\x00")}
	rights := ix.plain[plain]
	if rights == nil || len(s.Grants) > 0 {
		rights = new(s.Rights)
	}
	if len(s.Grants) == 0 {
		ix.plain[plain] = rights
	}
	key := skills.Key{Name: skills.FoldName(s.Name), ID: s.ID}
	return row{rights, &listed{key, new(searchText(s.Name, s.Slug, s.Description, s.Tags))}}
}

// searchText leaves the body out, which would cost a workspace's whole size in memory.
func searchText(name, slug, description string, tags []string) rank.Doc {
	if slug != name {
		tags = append(slices.Clip(tags), slug)
	}
	return rank.Doc{Name: name, Description: description, Tags: tags}
}

// find returns the ids on a page of the rows whose rights pass, and how many there are in all.
func (ix *index) find(passes func(*store.Rights) bool, s Search) (ids []string, total int) {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	positions, total := pageOf(s, len(ix.rows), ix.keeper(passes), ix.freshRanker)
	for _, i := range positions {
		ids = append(ids, ix.rows[i].key.ID)
	}
	return ids, total
}

func (ix *index) suggest(passes func(*store.Rights) bool, query string) []string {
	ix.mu.RLock()
	defer ix.mu.RUnlock()
	return ix.freshRanker().Suggest(query, ix.keeper(passes))
}

// keeper returns a test of rows, for use under ix.mu. It asks passes once for neighbours that share their rights.
func (ix *index) keeper(passes func(*store.Rights) bool) func(i int) bool {
	var last *store.Rights
	var passed bool
	return func(i int) bool {
		if rights := ix.rows[i].rights; rights != last {
			last, passed = rights, passes(rights)
		}
		return passed
	}
}

func (ix *index) freshRanker() *rank.Index[*listed] {
	ix.rankerMu.Lock()
	defer ix.rankerMu.Unlock()
	if ix.rankerIsFresh {
		return ix.ranker
	}
	items := make([]*listed, len(ix.rows))
	for i, r := range ix.rows {
		items[i] = r.listed
	}
	ix.ranker = ix.ranker.Update(items, func(item *listed) rank.Doc {
		doc := *item.unranked
		item.unranked = nil
		return doc
	})
	ix.rankerIsFresh = true
	return ix.ranker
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
			ix.rankerIsFresh = false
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
	if len(changed) == 0 {
		return
	}
	ix.rankerIsFresh = false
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
		ix.rows[at+i], end = r, at
		ix.keys[r.key.ID] = r.key
	}
}
