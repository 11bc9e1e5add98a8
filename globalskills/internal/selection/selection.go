// Package selection finds the skills that selectors name in a tree of files, and
// lists what must be stored for them. It serves any kind of source that has a
// tree, and reads as little of it as it can, since each read may be a download.
package selection

import (
	"context"
	"io/fs"
	"maps"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// A Tree is one revision of a source. Use it from one goroutine.
type Tree struct {
	FS fs.FS
	// Name is the source's. A skill at the root is named after it.
	Name string
	// Noun is what messages call the source, if that is not "repo".
	Noun string
	// Committed says that someone chose each file, so that none is left out as ignored or secret.
	Committed bool
	// Partial is set if FS has only some of its files' content yet.
	Partial Partial
	// Headers holds each SKILL.md that was read, by path. Those of an earlier Tree of the revision may be put in.
	Headers map[string]Header

	// found holds the searches by directory. One outlasts a call of Select, once it is complete.
	found map[string]*discovery
	// These are made anew for each call, since they remember failed reads.
	reader *skillfs.Reader
	order  *scan.Order
}

// Partial is a tree in which reads can fail with [skillfs.ErrNotFetched].
type Partial interface {
	// Checkpoint reports whether a read has failed so since the last checkpoint.
	// If keep is false, no later Select needs what was read, given the Headers.
	Checkpoint(keep bool) (lacking bool)
	// Unsearched describes the parts of the source that the tree does not have, or returns "".
	Unsearched() string
}

// Select delivers the skills of a query. In a partial tree it leaves out the
// selectors whose outcome depends on missing content. It then guesses their
// outcome and reads that too, so that one download usually brings all that is needed.
func (t *Tree) Select(ctx context.Context, query source.Query) (*source.Delivery, error) {
	t.begin()
	matches := map[string]*match{}
	selected := map[string]bool{}
	for _, selector := range query.Selectors {
		matches[selector] = t.match(ctx, selector)
		for _, main := range matches[selector].Paths {
			selected[main] = true
		}
	}
	mains := slices.Sorted(maps.Keys(selected))
	stored, err := t.layOut(ctx, mains, skillfs.Options{Outside: true, Owners: true})
	if err != nil {
		return nil, err
	}
	var digested layout
	if query.LockV1 {
		// What is too large by the lock's rules was never locked by them, so its digest covers what is stored.
		digested, _ = t.layOut(ctx, mains, skillfs.Options{Outside: true, LockV1: true})
	}

	delivery := &source.Delivery{Matches: map[string]source.Match{}, Skills: map[string]source.Skill{}}
	for selector, match := range matches {
		match.conclude(selector, stored, digested)
		if match.pending {
			continue
		}
		delivery.Matches[selector] = match.Match
		for _, main := range match.Paths {
			skill := stored[main]
			delivery.Skills[main] = source.Skill{Files: skill.files, Digested: digested[main].filesUnlike(skill)}
		}
	}
	if len(mains) > 1 {
		t.rank(delivery, mains)
	}
	t.checkpoint(true)
	return delivery, context.Cause(ctx)
}

func (t *Tree) begin() {
	files := skillfs.NewTree(t.FS)
	files.Committed = t.Committed
	t.reader, t.order = skillfs.NewReader(files), scan.NewOrder(t.FS)
	maps.DeleteFunc(t.found, func(_ string, found *discovery) bool { return found.pending })
	if t.found == nil {
		t.found = map[string]*discovery{}
	}
	if t.Headers == nil {
		t.Headers = map[string]Header{}
	}
}

// rank also asks about the skills that are still pending, since the order can depend on files of its own.
func (t *Tree) rank(delivery *source.Delivery, mains []string) {
	for _, main := range mains {
		rank := t.order.Rank(main)
		if skill, delivered := delivery.Skills[main]; delivered {
			skill.Rank = rank
			delivery.Skills[main] = skill
		}
	}
}

func (t *Tree) checkpoint(keep bool) (lacking bool) {
	return t.Partial != nil && t.Partial.Checkpoint(keep)
}

func (t *Tree) unsearched() string {
	if t.Partial == nil {
		return ""
	}
	return t.Partial.Unsearched()
}
