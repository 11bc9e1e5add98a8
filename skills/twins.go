package skills

import "context"

// twinFinder recognises, among namesakes, the same skill reached twice: by a
// link, or as a copy whose whole directory is equal.
type twinFinder struct {
	ctx context.Context
	// alike lists the different skills so far, by description.
	alike   map[string][]row
	digests map[*Skill]string
}

// original returns the skill of an earlier row that r repeats, or nil.
func (t *twinFinder) original(r row) *Skill {
	if t.alike == nil {
		t.alike, t.digests = map[string][]row{}, map[*Skill]string{}
	}
	key := r.skill.Description
	for _, earlier := range t.alike[key] {
		// Where one source gave two skills two ids, it has called them different.
		if earlier.set == r.set && earlier.skill.ID != r.skill.ID {
			break
		}
		if t.same(earlier.skill, r.skill) {
			return earlier.skill
		}
	}
	t.alike[key] = append(t.alike[key], r)
	return nil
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
