package library

import (
	"slices"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry/internal/store"
)

// Publication is a skill that an administrator puts into a subscription.
// Publishing its slug there again replaces it.
type Publication struct {
	Slug, Source, Digest string
	draft                store.Skill
	files                []feed.File
}

// Outcome is what publishing did to a skill.
type Outcome string

// The outcomes.
const (
	Added     Outcome = "added"
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
)

// SetContent does all that can fail for this skill alone, so that a batch never does.
func (p *Publication) SetContent(h Header, files []feed.File) error {
	content, err := NewContent(files)
	if err != nil {
		return err
	}
	p.files, err = content.apply(&p.draft, h)
	return err
}

// Size is the sum of the files' sizes.
func (p *Publication) Size() int64 { return p.draft.Size }

// Publish stores the skill and returns its id. A new one is private and has no owner, so that
// only the subscription delivers it; one that was there keeps its id and its rights.
func (p *Publication) Publish(tx *store.Tx, subscriptionID string) (string, Outcome, error) {
	namespace := string(store.Subscribers(subscriptionID))
	old, err := tx.SkillInNamespace(namespace, p.Slug)
	if err != nil {
		return "", "", err
	}
	s, outcome := p.draft, Added
	s.Namespace, s.Slug, s.Source, s.Digest = namespace, p.Slug, p.Source, p.Digest
	switch {
	case old == nil:
		s.ID, s.CreatedAt, s.Visibility = store.NewID("sk"), s.UpdatedAt, store.Private
	case old.Digest == p.Digest && slices.Contains(old.Subscriptions, subscriptionID):
		return old.ID, Unchanged, nil
	default:
		s.ID, s.CreatedAt, s.Rights, s.Revision, outcome = old.ID, old.CreatedAt, old.Clone().Rights, old.Revision+1, Updated
	}
	s.Join(subscriptionID)
	return s.ID, outcome, save(tx, "skill.publish", old, &s, p.files)
}
