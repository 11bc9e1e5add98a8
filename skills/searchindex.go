package skills

import (
	"context"

	"github.com/skilldriver/skilldriver/internal/rank"
)

// A searchIndex has one item for each id of a listing.
type searchIndex struct {
	*rank.Index[*Skill]
	// starts has the first entry of each item, and then the number of entries.
	starts []int32
}

func (m *Manager) reindex(ctx context.Context, listing *mergedList) searchIndex {
	entries := listing.entries
	items, starts := make([]*Skill, 0, len(entries)), make([]int32, 0, len(entries)+1)
	for i := range entries {
		if !listing.repeatsID(i) {
			items, starts = append(items, entries[i].skill), append(starts, int32(i))
		}
	}
	index := m.index.Load().UpdateStored(items, func(s *Skill) rank.Doc { return s.searchDoc(ctx) }, (*Skill).locate)
	m.index.Store(index)
	return searchIndex{index, append(starts, int32(len(entries)))}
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
