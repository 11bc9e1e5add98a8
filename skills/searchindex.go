package skills

import (
	"context"
	"slices"

	"github.com/skilldriver/skilldriver/internal/rank"
)

// A searchIndex has one item for each id of a listing.
type searchIndex struct {
	*rank.Index[*Skill]
	// starts has the first entry of each item, and then the number of entries.
	// It is nil if each entry is an item.
	starts []int32
}

// entriesOf returns the bounds of the entries that an item stands for.
func (ix searchIndex) entriesOf(item int) (start, end int) {
	if ix.starts == nil {
		return item, item + 1
	}
	return int(ix.starts[item]), int(ix.starts[item+1])
}

func (m *Manager) reindex(ctx context.Context, listing *mergedList) searchIndex {
	items, starts := listing.items()
	index := m.index.Load().UpdateStored(items, func(s *Skill) rank.Doc { return s.searchDoc(ctx) }, (*Skill).locate)
	m.index.Store(index)
	return searchIndex{index, starts}
}

// items returns the first skill of each id, and the starts of a [searchIndex].
func (m *mergedList) items() (items []*Skill, starts []int32) {
	items = make([]*Skill, 0, len(m.entries))
	if !slices.ContainsFunc(m.withNamesake, m.repeatsID) {
		for i := range m.entries {
			items = append(items, m.entries[i].skill)
		}
		return items, nil
	}
	starts = make([]int32, 0, len(m.entries)+1)
	for i := range m.entries {
		if !m.repeatsID(i) {
			items, starts = append(items, m.entries[i].skill), append(starts, int32(i))
		}
	}
	return items, append(starts, int32(len(m.entries)))
}

func (s *Skill) labels() rank.Doc {
	return rank.Doc{Name: s.Name, Description: s.Description, WhenToUse: s.WhenToUse, Tags: s.Tags}
}

func (s *Skill) searchDoc(ctx context.Context) rank.Doc {
	doc := s.labels()
	if keeper, ok := s.Content.(rank.Keeper); ok {
		return keeper.WithText(ctx, doc)
	}
	doc.Body = s.Content.SearchText(ctx)
	return doc
}

// locate returns the skill's place in its source's stored index, if there is one.
func (s *Skill) locate() rank.Place {
	if keeper, ok := s.Content.(rank.Keeper); ok {
		return keeper.Locate(s.labels())
	}
	return rank.Place{}
}
