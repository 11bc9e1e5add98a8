package skills

import (
	"slices"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/internal/slicediff"
)

// A mergedList is the immutable listing of some sets, before any rule or filter.
type mergedList struct {
	sets []*Set
	// entries are ordered by key. Those with equal keys are copies of one skill,
	// in order of precedence.
	entries []mergedEntry
	// conditional has the entries that may go unlisted although no rule hides them.
	conditional []int
	// selected has the entries that a spec asked for.
	selected []int
	// withNamesake has the entries that share their name.
	withNamesake []int
	// idsCross is true if a skill was denied an id because a skill of another name has it.
	idsCross bool

	// revision is higher by one than that of the manager's listing before, of which kept are the unchanged entries.
	revision int
	kept     []slicediff.Run

	idTable atomic.Pointer[idTable]
	index   func() searchIndex
}

// A mergedEntry is one skill of one set. It is small because each change copies all entries.
type mergedEntry struct {
	skill *Skill
	// position is the skill's in its set.
	set, position int32
	// details is nil for the usual skill: it is alone with its name, has that in folded form,
	// is offered to all, and no spec selected it. A pass over the entries then need not read it.
	details *entryDetails
}

type entryDetails struct {
	// key has the skill's own id, unless a different skill has taken that.
	key         Key
	hasNamesake bool
	// offset counts from the first entry of this name.
	offset int
	// family is nil unless the same skill was reached more than once.
	family *family
}

// A family is the copies of one skill. A caller gets the best that it may see.
type family struct {
	offsets []int // in order of precedence
}

func newEntry(skill *Skill, set, position int) mergedEntry {
	e := mergedEntry{skill: skill, set: int32(set), position: int32(position)}
	key := skill.Key()
	if key.Name != skill.Name || skill.isConditional() || skill.wasSelected() {
		e.details = &entryDetails{key: key}
	}
	return e
}

func (e *mergedEntry) key() Key {
	if e.details == nil {
		return Key{Name: e.skill.Name, ID: e.skill.ID}
	}
	return e.details.key
}

func (e *mergedEntry) hasNamesake() bool { return e.details != nil && e.details.hasNamesake }

func (e *mergedEntry) wasSelected() bool { return e.details != nil && e.skill.wasSelected() }

func (e *mergedEntry) isConditional() bool {
	return e.details != nil && (e.skill.isConditional() || e.family() != nil)
}

// isConditional reports whether a [Filter] may leave the skill out without asking a rule.
func (s *Skill) isConditional() bool { return s.ModelHidden || len(s.Tools) > 0 }

func (e *mergedEntry) family() *family {
	if e.details == nil {
		return nil
	}
	return e.details.family
}

// underOwnID returns the skill with the id that it has in the listing.
func (e *mergedEntry) underOwnID() *Skill {
	if e.skill.ID == e.key().ID {
		return e.skill
	}
	renamed := *e.skill
	renamed.ID = e.key().ID
	return &renamed
}

// search returns the first entry at or after key, and whether it has that key.
func (m *mergedList) search(key Key) (int, bool) {
	return slices.BinarySearchFunc(m.entries, key, func(e mergedEntry, key Key) int { return e.key().Compare(key) })
}

// after returns the first entry whose key comes after key.
func (m *mergedList) after(key Key) int {
	i, _ := m.search(Key{Name: key.Name, ID: key.ID + "\x00"})
	return i
}

// namesakes returns the bounds of the entries with this folded name.
func (m *mergedList) namesakes(name string) (start, end int) {
	start, _ = m.search(Key{Name: name})
	end, _ = m.search(Key{Name: name + "\x00"})
	return start, end
}

// firstNamesake returns the first entry with the name of entry i, which has a namesake.
func (m *mergedList) firstNamesake(i int) int { return i - m.entries[i].details.offset }

// repeatsID reports whether entry i has the key of the entry before it.
func (m *mergedList) repeatsID(i int) bool {
	return i > 0 && m.entries[i].family() != nil && m.entries[i].key() == m.entries[i-1].key()
}

// copiesOf returns the entries that hold the same skill as entry i, which is
// among them, in order of precedence.
func (m *mergedList) copiesOf(i int) []int {
	family := m.entries[i].family()
	if family == nil {
		return []int{i}
	}
	copies := slices.Clone(family.offsets)
	for n := range copies {
		copies[n] += m.firstNamesake(i)
	}
	return copies
}
