package catalog

import (
	"context"
	"time"
)

const (
	// outdatedLife is how long the earlier version of a skill may stay in a segment.
	outdatedLife = time.Hour
	// longAgo, as the time at which a segment became outdated, has it written again at once.
	longAgo = 1
	// smallSegment is the size below which a segment may be merged with a later one.
	smallSegment = 4 << 20
)

// outdate notes that a body was deleted.
func (t *tx) outdate(generation, body int64) {
	t.exec(`UPDATE segments SET deleted = deleted + 1, outdated_at = iif(outdated_at = 0, ?3, outdated_at)
		WHERE generation = ?1 AND after_body < ?2 AND ?2 <= last_body`, generation, body, time.Now().UnixNano())
}

// expireOutdated follows the removal of a skill, whose earlier versions may be in any outdated segment.
func (t *tx) expireOutdated(generation int64) {
	t.exec(`UPDATE segments SET outdated_at = ? WHERE generation = ? AND deleted > 0`, longAgo, generation)
}

func (s segment) isDue() bool {
	return s.deleted > s.bodies/4 || s.deleted > 0 && time.Since(time.Unix(0, s.outdatedAt)).Abs() > outdatedLife
}

// A job is bodies to be written in new segments, which replace those that are in its range.
type job struct {
	bodyRange
	bodies int
}

// indexWork is what would make the index complete and current.
type indexWork struct {
	jobs []job
	// missing counts the bodies that no usable segment holds.
	missing int
}

// findWork looks at the generations that the catalog serves.
func (x *storedIndex) findWork(ctx context.Context) (work indexWork, err error) {
	err = x.c.read(ctx, func(t *tx) {
		p, err := x.c.readPlan(ctx, t)
		if err != nil {
			t.fail(err)
			return
		}
		all := t.segments()
		for _, ref := range p.copies {
			x.addWork(t, &work, ref.generation, all)
		}
	})
	return work, err
}

// addWork makes a job of each range between the segments of a generation that can stay.
func (x *storedIndex) addWork(t *tx, work *indexWork, generation int64, all []segment) {
	var staying []segment // since the last job
	next := bodyRange{generation: generation}
	usable, rows := 0, 0 // of the bodies and the segments in next
	endRange := func(last int64) {
		if next.last = last; next.after < next.last {
			j := job{next, t.countBodies(next)}
			work.missing += j.bodies - usable
			if j.bodies+rows > 0 {
				work.jobs, staying = append(work.jobs, j.withSmall(staying)), nil
			}
		}
		usable, rows = 0, 0
	}
	for _, s := range all {
		switch {
		case s.generation != generation:
		case x.fileOf(s) == "":
			rows++
		case s.isDue():
			usable, rows = usable+s.bodies-s.deleted, rows+1
		default:
			endRange(s.after)
			staying, next.after = append(staying, s), s.last
		}
	}
	var lastBody int64
	t.get([]any{&lastBody}, `SELECT last_body FROM generations WHERE id = ?`, generation)
	endRange(lastBody)
}

// withSmall extends a job over the small segments just before it that are not much larger. So the
// number of segments, and how often a body is indexed again, grow with the logarithm of the deltas.
func (j job) withSmall(before []segment) job {
	for i := len(before) - 1; i >= 0; i-- {
		s := before[i]
		if s.size >= smallSegment || s.bodies-s.deleted > 2*j.bodies {
			break
		}
		j.after, j.bodies = s.after, j.bodies+s.bodies-s.deleted
	}
	return j
}
