package skills

import "context"

// twinFinder recognises, among namesakes, the same skill reached twice: by a
// link, or as a copy whose whole directory is equal.
type twinFinder struct {
	ctx context.Context
	// alike lists the kept rows by description.
	alike   map[string][]int
	digests map[*Skill]string
}

// find returns the kept row that r is a twin of. If there is none it returns
// -1, and expects r to be kept next.
func (t *twinFinder) find(kept []row, r row) int {
	if t.alike == nil {
		t.alike, t.digests = map[string][]int{}, map[*Skill]string{}
	}
	key := r.skill.Description
	for _, at := range t.alike[key] {
		// Where one source gave two skills two ids, it has called them different.
		if kept[at].set == r.set && kept[at].skill.ID != r.skill.ID {
			break
		}
		if t.same(kept[at].skill, r.skill) {
			return at
		}
	}
	t.alike[key] = append(t.alike[key], len(kept))
	return -1
}

func (t *twinFinder) same(a, b *Skill) bool {
	first, scanned := a.Content.(*folder)
	if second, both := b.Content.(*folder); scanned && both {
		if first.sum != second.sum {
			return false
		}
		if first == second || a.Dir != "" && a.Dir == b.Dir {
			return true
		}
	}
	return t.digest(a) != "" && t.digest(a) == t.digest(b)
}

// digest is "" for a skill that cannot be read, which is then nobody's twin.
func (t *twinFinder) digest(s *Skill) string {
	sum, ok := t.digests[s]
	if !ok {
		sum, _ = Digest(t.ctx, s.Content)
		t.digests[s] = sum
	}
	return sum
}
