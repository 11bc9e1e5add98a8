package catalog

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/skills"
)

// loadedCopy is one subscription's skills, in listing order. It is immutable.
type loadedCopy struct {
	copyRef
	blocks map[int64]*loadedBlock
	loadedBlock
}

type loadedBlock struct {
	skills   []*skills.Skill
	problems []skills.Problem
}

// loadedSkill puts a skill and its Content in one allocation.
type loadedSkill struct {
	skill   skills.Skill
	content content
}

// loadCopy reads the blocks that last lacks. last may be nil.
func (c *Catalog) loadCopy(t *tx, ref copyRef, last *loadedCopy) *loadedCopy {
	if last == nil {
		last = &loadedCopy{}
	} else if last.copyRef == ref {
		return last
	}
	next := &loadedCopy{copyRef: ref, blocks: map[int64]*loadedBlock{}}
	var order []int64
	var id int64
	var size, total int
	t.each([]any{&id, &size}, func() {
		order = append(order, id)
		total += size
		next.blocks[id] = last.blocks[id]
	}, `SELECT id, size FROM blocks WHERE generation = ? ORDER BY first_key`, ref.generation)
	c.loadMissingBlocks(t, next, last.skillsOfReplacedBlocks(next))
	next.skills = make([]*skills.Skill, 0, total)
	for _, id := range order {
		next.skills = append(next.skills, next.blocks[id].skills...)
		next.problems = append(next.problems, next.blocks[id].problems...)
	}
	return next
}

// skillsOfReplacedBlocks returns, by body, the skills of the blocks that next no longer has.
// Most of them are in the new blocks too, and must keep their pointers.
func (l *loadedCopy) skillsOfReplacedBlocks(next *loadedCopy) map[int64]*skills.Skill {
	byBody := map[int64]*skills.Skill{}
	for id, block := range l.blocks {
		if next.blocks[id] == nil {
			for _, skill := range block.skills {
				byBody[skill.Content.(*content).body] = skill
			}
		}
	}
	return byBody
}

// loadMissingBlocks unpacks each block while the next is read.
func (c *Catalog) loadMissingBlocks(t *tx, into *loadedCopy, reusable map[int64]*skills.Skill) {
	var unpacking errgroup.Group
	for _, id := range slices.Sorted(maps.Keys(into.blocks)) {
		if into.blocks[id] != nil {
			continue
		}
		var size int
		var entries string
		// As text, the driver copies it once and not twice.
		t.get([]any{&size, &entries}, `SELECT size, CAST(entries AS TEXT) FROM blocks WHERE id = ?`, id)
		block := &loadedBlock{skills: make([]*skills.Skill, 0, size)}
		into.blocks[id] = block
		unpacking.Go(func() error { return block.unpack(c, into.subscription, entries, reusable) })
	}
	t.fail(unpacking.Wait())
}

// unpack fills an empty block, which has room for its skills.
func (block *loadedBlock) unpack(c *Catalog, subscription, entries string, reusable map[int64]*skills.Skill) error {
	u, size := unpacker{rest: entries}, cap(block.skills)
	// A first load allocates by the block. After a delta each new skill is
	// allocated alone, or it would keep a whole second block alive.
	var slab []loadedSkill
	if len(reusable) == 0 {
		slab, u.spare = make([]loadedSkill, size), make([]string, 2*size)
	}
	for position := 0; u.rest != ""; position++ {
		body, packed := int64(u.number()), u.text()
		var loaded *loadedSkill
		if position >= len(slab) {
			loaded, packed = new(loadedSkill), strings.Clone(packed)
		} else {
			loaded = &slab[position]
		}
		f := u.summary(packed, &loaded.skill).fault
		if f.code != "" {
			block.problems = append(block.problems, skills.Problem{
				Code: f.code, Severity: skills.SeverityWarning, Subscription: subscription, Message: f.message,
			})
		}
		if same := reusable[body]; same != nil {
			block.skills = append(block.skills, same)
		} else if body != 0 {
			loaded.content = content{c: c, skill: &loaded.skill, body: body}
			loaded.skill.Subscription, loaded.skill.Content = subscription, &loaded.content
			block.skills = append(block.skills, &loaded.skill)
		}
	}
	return u.err
}
