package rank

import "slices"

// mostRelocations is how often one search turns to other stored segments before it distrusts the disk.
const mostRelocations = 3

// consult calls search with the parts of the index. If it reports that a stored segment was
// not sound, it is called again with other parts, and only the last call counts.
func (ix *Index[T]) consult(search func(parts []part) (sound bool)) {
	locate := ix.locate
	for failures := 1; !search(ix.usableParts(locate)); failures++ {
		if failures == mostRelocations {
			locate = nil
		}
	}
}

// usableParts first replaces the stored segments that are retired or damaged.
func (ix *Index[T]) usableParts(locate func(T) Place) []part {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if slices.ContainsFunc(ix.parts, func(p part) bool { return p.stored.isSpent() }) {
		parts := slices.Clone(ix.parts)
		for i := range parts {
			parts[i].positions = slices.Clone(parts[i].positions)
		}
		ix.parts = ix.complete(parts, nil, locate)
	}
	return ix.parts
}

// dropSpent removes the stored parts that are retired or damaged, and returns their items' positions.
func dropSpent(parts []part) (kept []part, orphans []int32) {
	for _, p := range parts {
		if p.stored.isSpent() {
			orphans = append(orphans, p.positions...)
		} else {
			kept = append(kept, p)
		}
	}
	return kept, slices.DeleteFunc(orphans, func(position int32) bool { return position == gone })
}

// attach gives each position to the stored segment that holds its item, and returns the others.
func attach(parts []part, positions []int32, locate func(position int32) Place) (_ []part, others []int32) {
	for _, position := range positions {
		place := locate(position)
		if place.stored == nil {
			others = append(others, position)
			continue
		}
		at := slices.IndexFunc(parts, func(p part) bool { return p.segment == place.stored.segment })
		if at < 0 {
			none := slices.Repeat([]int32{gone}, len(place.stored.keys))
			at, parts = len(parts), append(parts, part{segment: place.stored.segment, positions: none})
		}
		if p := &parts[at]; p.positions[place.doc] == gone {
			p.positions[place.doc] = position
			p.live++
		} else {
			others = append(others, position) // two items have one document
		}
	}
	return parts, others
}
