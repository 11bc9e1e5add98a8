package library

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry/internal/store"
)

// Publication is a skill that an administrator puts into a subscription.
// Publishing its slug there again replaces it.
type Publication struct {
	Slug, Source string
	// Precedence is the place among its namesakes in the source. 0 is the first.
	Precedence int64
	draft      store.Skill
	files      []feed.File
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
	if p.files, err = content.apply(&p.draft, h); err != nil {
		return err
	}
	// The sum is of the very bytes that are stored, and only tells whether they need storing again.
	sum := sha256.New()
	for _, f := range p.files {
		fmt.Fprintln(sum, f.Path, f.Executable, len(f.Data))
		sum.Write(f.Data)
	}
	p.draft.Digest = hex.EncodeToString(sum.Sum(nil))
	return nil
}

// Text is the SKILL.md that will be stored.
func (p *Publication) Text() string { return string(p.files[0].Data) }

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
	s.Namespace, s.Slug, s.Source, s.Precedence = namespace, p.Slug, p.Source, p.Precedence
	switch {
	case old == nil:
		s.ID, s.CreatedAt, s.Visibility = store.NewID("sk"), s.UpdatedAt, store.Private
	case old.Digest == s.Digest && old.Precedence == s.Precedence && slices.Contains(old.Subscriptions, subscriptionID):
		return old.ID, Unchanged, nil
	default:
		outcome = Updated
		s.ID, s.CreatedAt, s.Rights = old.ID, old.CreatedAt, old.Clone().Rights
		s.Revision = old.Revision + 1
	}
	s.Join(subscriptionID)
	return s.ID, outcome, save(tx, "skill.publish", old, &s, p.files)
}
