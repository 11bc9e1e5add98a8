package globalskills

import (
	"slices"

	"github.com/skilldriver/skilldriver/globalskills/internal/collection"
	"github.com/skilldriver/skilldriver/globalskills/internal/snapshot"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
)

// A revisionCopy is the skills that a list of selectors matches at one revision:
// a snapshot on disk or, if they are many, a collection.
type revisionCopy struct {
	key        string
	revision   source.Revision
	snapshot   *snapshot.Snapshot
	collection *collection.Collection
	// via holds the redirects that the files came through.
	via []string
	// delivered holds the digests and locators as the fetcher gave
	// them, by the path of SKILL.md. It is nil if only the cache speaks for the files.
	delivered map[string]deliveredSkill
}

// storage is what a snapshot and a collection have in common.
type storage interface {
	Match(selector string) (source.Match, bool)
	Uncached() error
	Close() error
}

func (c *revisionCopy) storage() storage {
	if c.collection != nil {
		return c.collection
	}
	return c.snapshot
}

func (c *revisionCopy) has(t *target) bool {
	return !slices.ContainsFunc(t.selectors(c.revision), func(selector string) bool {
		_, matched := c.storage().Match(selector)
		return !matched
	})
}

// lacksSkillsOf reports whether some skills of a target are left out for want of their files.
func (c *revisionCopy) lacksSkillsOf(t *target) bool {
	return c.collection != nil && c.collection.Withheld && t.specAt(c.revision).IsAll()
}
