package skills

import (
	"context"
	"slices"
	"strings"
)

// Search returns up to limit skills, best first, and the number that match.
// A short query may have typos. The first search of a manager
// builds its index.
func (v *View) Search(_ context.Context, query string, limit int) ([]Skill, int) {
	hits, total := v.rank(query, limit)
	// A query that is a name gets first the skill that the name means.
	winner := v.winner(FoldName(strings.TrimSpace(query)))
	if winner >= 0 && len(hits) > 0 {
		others := slices.DeleteFunc(slices.Clone(hits), func(i int) bool { return i == winner })
		hits = append([]int{winner}, others...)[:len(hits)]
	}
	found := make([]Skill, len(hits))
	for n, i := range hits {
		found[n] = v.skill(i)
	}
	return found, total
}

// Suggest returns up to three words that look like those of a query for which [View.Search]
// found nothing. They come from the names, tags and descriptions of the skills that the view lists.
func (v *View) Suggest(_ context.Context, query string) []string {
	index := v.listedIndex()
	return index.Suggest(query, index.keep())
}

// rank returns the listed entries that match best, and the number that match.
func (v *View) rank(query string, limit int) (hits []int, total int) {
	index := v.listedIndex()
	hits, total = index.Search(query, limit, index.keep())
	for n, item := range hits {
		hits[n] = index.entry(item)
	}
	return hits, total
}

// A listedIndex is the search index as one view may use it.
type listedIndex struct {
	searchIndex
	unlisted []bool // of each entry, or nil if all are listed
}

func (v *View) listedIndex() listedIndex {
	unlisted, _ := v.mask()
	return listedIndex{v.index(), unlisted}
}

// entry returns the listed entry that stands for an item, or -1.
func (ix *listedIndex) entry(item int) int {
	for i, end := ix.entriesOf(item); i < end; i++ {
		if ix.unlisted == nil || !ix.unlisted[i] {
			return i
		}
	}
	return -1
}

func (ix *listedIndex) keep() func(item int) bool {
	if ix.unlisted == nil {
		return nil
	}
	return func(item int) bool { return ix.entry(item) >= 0 }
}
