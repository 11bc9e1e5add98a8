package skills

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/rank"
)

// merged is the immutable listing of a list of sets.
type merged struct {
	sets []*Set
	// rows are in listing order.
	rows []row
	// restricted holds the rows that a filter without a Visible function can hide.
	restricted []int

	byID  func() map[string]int
	index func() *rank.Index[*Skill]
}

// row is one skill under one id.
type row struct {
	skill *Skill
	key   Key
	// order is the skill's precedence; lower wins. set is where it came from.
	order, set int32
	// twins are the other places at which the skill was reached under this id.
	twins []*Skill
	// original is the skill of a better row that this one repeats under another
	// id, if there is one. A caller gets the best of them that it may see.
	original *Skill
}

// family is equal for the rows that hold the same skill.
func (r *row) family() *Skill { return cmp.Or(r.original, r.skill) }

func mergeSets(ctx context.Context, sets []*Set) *merged {
	total := 0
	for _, set := range sets {
		total += len(set.All())
	}
	rows := make([]row, 0, total)
	for i, set := range sets {
		for _, skill := range set.All() {
			rows = append(rows, row{skill: skill, key: skill.Key(), order: int32(len(rows)), set: int32(i)})
		}
	}
	slices.SortFunc(rows, func(a, b row) int {
		if c := strings.Compare(a.key.Name, b.key.Name); c != 0 {
			return c
		}
		return int(a.order - b.order)
	})
	m := &merged{sets: sets, rows: rows[:0]}
	taken := map[string]bool{} // the ids of namesakes
	for start, end := 0, 0; start < len(rows); start = end {
		for end < len(rows) && rows[end].key.Name == rows[start].key.Name {
			end++
		}
		m.rows = append(m.rows, settle(ctx, rows[start:end], taken)...)
	}
	for i := range m.rows {
		if s := m.rows[i].skill; s.ModelHidden || len(s.Tools) > 0 || m.rows[i].original != nil {
			m.restricted = append(m.restricted, i)
		}
	}
	m.byID = sync.OnceValue(m.mapIDs)
	return m
}

// settle takes namesakes in order of precedence. It folds together those that
// are the same skill under one id, gives the others distinct ids, and orders them by id.
func settle(ctx context.Context, group []row, taken map[string]bool) []row {
	if len(group) == 1 {
		return group
	}
	kept := group[:0]
	twins := twinFinder{ctx: ctx}
	type identity struct {
		family *Skill
		id     string
	}
	rowOf := map[identity]int{}
	for _, r := range group {
		r.original = twins.original(r)
		same := identity{r.family(), r.skill.ID}
		if at, ok := rowOf[same]; ok {
			kept[at].twins = append(kept[at].twins, r.skill)
			continue
		}
		rowOf[same] = len(kept)
		r.key.ID = freeID(r, taken)
		taken[r.key.ID] = true
		kept = append(kept, r)
	}
	slices.SortFunc(kept, func(a, b row) int { return a.key.Compare(b.key) })
	return kept
}

// freeID returns the row's id or, if a namesake has that, one that names the
// skill by its path.
func freeID(r row, taken map[string]bool) string {
	id := r.key.ID
	if prefix, ok := strings.CutSuffix(id, r.key.Name); ok && taken[id] && r.skill.Path != "" {
		if id = prefix + r.skill.Path; strings.Count(r.skill.Path, "/") > 1 {
			id = prefix + path.Dir(r.skill.Path)
		}
	}
	for base, n := id, 2; taken[id]; n++ {
		id = fmt.Sprintf("%s~%d", base, n)
	}
	return id
}

func (m *merged) mapIDs() map[string]int {
	ids := make(map[string]int, len(m.rows))
	for i := range m.rows {
		ids[m.rows[i].key.ID] = i
	}
	return ids
}

// position returns the first row at or after key, and whether it is that key's.
func (m *merged) position(key Key) (int, bool) {
	return slices.BinarySearchFunc(m.rows, key, func(r row, key Key) int { return r.key.Compare(key) })
}

// namesakes returns the bounds of the rows with this folded name.
func (m *merged) namesakes(name string) (start, end int) {
	start, _ = m.position(Key{Name: name})
	end, _ = m.position(Key{Name: name + "\x00"})
	return start, end
}
