package skills

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
)

// arrange puts new entries in listing order. They must be all that have their names.
func arrange(ctx context.Context, entries []mergedEntry) *takenIDs {
	slices.SortFunc(entries, func(a, b mergedEntry) int {
		if c := strings.Compare(a.key().Name, b.key().Name); c != 0 {
			return c
		}
		return a.compare(&b)
	})
	var groups [][]mergedEntry // of namesakes
	for start, end := 0, 0; start < len(entries); start = end {
		name := entries[start].key().Name
		for end < len(entries) && entries[end].key().Name == name {
			end++
		}
		if end-start == 1 {
			continue
		}
		groups = append(groups, entries[start:end])
		for i := start; i < end; i++ {
			entries[i].details = &entryDetails{key: entries[i].key(), hasNamesake: true}
		}
	}
	joinTwins(ctx, groups)
	taken := &takenIDs{names: map[string]string{}}
	for _, group := range groups {
		arrangeNamesakes(group, taken)
	}
	return taken
}

// arrangeNamesakes takes the entries of one name, in order of precedence. It
// lists the copies in each family, gives different skills different
// ids, and orders the group by id.
func arrangeNamesakes(group []mergedEntry, taken *takenIDs) {
	type copyID struct {
		family *family
		id     string
	}
	listedID := map[copyID]string{}
	for i := range group {
		e := &group[i]
		same := copyID{e.family(), e.skill.ID}
		if e.family() == nil || listedID[same] == "" {
			listedID[same] = taken.take(e)
		}
		e.details.key.ID = listedID[same]
	}

	slices.SortStableFunc(group, func(a, b mergedEntry) int { return a.key().Compare(b.key()) })
	var copies []int
	for i := range group {
		group[i].details.offset = i
		if group[i].family() != nil {
			copies = append(copies, i)
		}
	}
	slices.SortFunc(copies, func(a, b int) int { return group[a].compare(&group[b]) })
	for _, i := range copies {
		family := group[i].family()
		family.offsets = append(family.offsets, i)
	}
}

// takenIDs has the ids that were given to namesakes.
type takenIDs struct {
	names map[string]string // by id
	// cross is as in [mergedList.idsCross].
	cross bool
}

// take returns the entry's id or, if a namesake has that, one that names the
// skill by its path.
func (t *takenIDs) take(e *mergedEntry) string {
	id, name, file := e.key().ID, e.key().Name, e.skill.Path
	prefix, endsInName := strings.CutSuffix(id, name)
	if t.denies(id, name) && endsInName && file != "" {
		id = prefix + file
		// A directory at the top would read as a name, so SKILL.md stays there.
		if strings.Count(file, "/") > 1 {
			id = prefix + path.Dir(file)
		}
	}
	for base, n := id, 2; t.denies(id, name); n++ {
		id = fmt.Sprintf("%s~%d", base, n)
	}
	t.names[id] = name
	return id
}

func (t *takenIDs) denies(id, name string) bool {
	holder, isTaken := t.names[id]
	t.cross = t.cross || isTaken && holder != name
	return isTaken
}
