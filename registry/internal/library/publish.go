package library

import (
	"fmt"
	"slices"

	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// Listing is what a publisher says of a skill, besides its files.
type Listing struct {
	Header
	// Slug is the one that the skill gets unless a skill of another name has it.
	Slug string `json:"slug"`
	// Precedence is the place among its namesakes in the source. 0 is the first.
	Precedence int64 `json:"precedence,omitempty"`
	// Source is the repo or directory that is published, Commit its commit, and Path that of SKILL.md in it.
	Source string `json:"source,omitempty"`
	Commit string `json:"commit,omitempty"`
	Path   string `json:"path,omitempty"`
	// Repo is what subscribers are told, and match blocks against. A directory outside a checkout has none.
	Repo string `json:"repo,omitempty"`
	// Dir is the skill's directory in the source, if it needs files from outside that directory.
	Dir string `json:"dir,omitempty"`
}

// Publication is a checked skill that an administrator puts into a subscription.
type Publication struct {
	listing Listing
	draft   store.Skill
	files   []store.File
}

// Outcome is what publishing did to a skill.
type Outcome string

// The outcomes.
const (
	Added     Outcome = "added"
	Updated   Outcome = "updated"
	Unchanged Outcome = "unchanged"
	Excluded  Outcome = "excluded"
	Pruned    Outcome = "pruned"
)

// Published is what happened to one skill.
type Published struct {
	// ID is empty for a skill that a dry run would add.
	ID      string  `json:"id"`
	Slug    string  `json:"slug"`
	Outcome Outcome `json:"outcome"`
	// Source is the repo or directory that it was published from.
	Source string `json:"source,omitempty"`
	// Replaced, if set, names the edit or the other source's skill that this one replaced.
	Replaced string `json:"replaced,omitempty"`
}

// NewPublication does all that can fail for this skill alone, so that a batch never does.
func NewPublication(l Listing, files []store.File) (*Publication, error) {
	isText := store.IsText(l.Name + l.Source + l.Commit + l.Repo + l.Dir)
	if !isText || Slug(l.Slug) != l.Slug || l.Precedence < 0 {
		return nil, skills.Errorf(skills.CodeInvalidParameter, "its name, slug, source or precedence is malformed")
	}
	content, err := NewContent(files, l.Dir)
	if err != nil {
		return nil, err
	}
	p := &Publication{listing: l}
	p.files, err = content.apply(&p.draft, l.Header)
	return p, err
}

// Publish stores the skill. A new one is private and has no owner, so that only the subscription
// delivers it. One that was published there under its name keeps its id, its rights and its revisions.
func (p *Publication) Publish(tx *store.Tx, subscriptionID string) (Published, error) {
	l, s := p.listing, p.draft
	s.Namespace = string(store.Subscribers(subscriptionID))
	old, slug, err := p.findPlace(tx, s.Namespace)
	if err != nil {
		return Published{}, err
	}
	s.Slug, s.Source, s.Precedence, s.PublishedName, s.PublishedFrom = slug, l.Repo, l.Precedence, l.Name, l.Source
	s.ID, s.Visibility = tx.NewSkillID(), store.Private
	if old != nil {
		s.ID, s.Rights, s.Excluded = old.ID, old.Clone().Rights, old.Excluded
		s.Revision, s.Size, s.CreatedAt, s.UpdatedAt = old.Revision, old.Size, old.CreatedAt, old.UpdatedAt
	}
	if !s.Excluded {
		s.Join(subscriptionID)
	}
	done := Published{ID: s.ID, Slug: s.Slug, Outcome: Added, Source: l.Source}
	if old == nil {
		return done, save(tx, nil, &s, p.revision(), p.files)
	}
	done.Outcome, done.Replaced, err = p.replace(tx, old, &s)
	if s.Excluded {
		done.Outcome = Excluded
	}
	return done, err
}

func (p *Publication) revision() store.Revision {
	return store.Revision{Action: store.Published, Source: p.listing.Source, Commit: p.listing.Commit}
}

// findPlace returns the skill that was published under this name, or else a free slug. Different
// names can give one slug, as node.js and node-js do; the later one gets a digest of its name.
func (p *Publication) findPlace(tx *store.Tx, namespace string) (old *store.Skill, free string, err error) {
	name := skills.FoldName(p.listing.Name)
	plain := p.listing.Slug
	slugs := []string{plain, Distinguish(plain, name)}
	for i := 0; i < len(slugs); i++ {
		holder, err := tx.SkillInNamespace(namespace, slugs[i])
		switch {
		case err != nil:
			return nil, "", err
		case holder == nil && free == "":
			free = slugs[i]
		case holder == nil:
		case holder.PublishedName == "" || skills.FoldName(holder.PublishedName) == name:
			return holder, holder.Slug, nil
		case i == 0:
			slugs = append(slugs, Distinguish(plain, p.listing.Path)) // as format 2 gave it
		case free == "":
			slugs = append(slugs, Distinguish(slugs[i], name))
		}
	}
	return nil, free, nil
}

// replace makes a revision only if the files or the precedence differ.
func (p *Publication) replace(tx *store.Tx, old, s *store.Skill) (_ Outcome, replaced string, err error) {
	files, err := tx.FileList(old.ID, old.Revision)
	if err != nil {
		return "", "", err
	}
	sameContent := sameFiles(files, p.files) && old.Dir == s.Dir
	if !sameContent {
		if replaced, err = describeReplaced(tx, old, s); err != nil {
			return "", "", err
		}
	}
	switch {
	case !sameContent || old.Precedence != s.Precedence:
		return Updated, replaced, save(tx, old, s, p.revision(), p.files)
	case !slices.Equal(old.Subscriptions, s.Subscriptions):
		return Updated, "", SaveRights(tx, old, s)
	case old.PublishedFrom != s.PublishedFrom || old.PublishedName != s.PublishedName || old.Source != s.Source:
		return Unchanged, "", tx.SaveSkill(old, s)
	}
	return Unchanged, "", nil
}

// describeReplaced is empty if a publish only follows the same source's earlier one.
func describeReplaced(tx *store.Tx, old, s *store.Skill) (string, error) {
	last, err := revisionOf(tx, old, old.Revision)
	switch {
	case err != nil:
		return "", err
	case last.Action != store.Published:
		return fmt.Sprintf("an edit by %s, which stays as version %d", last.ActorName, last.Version), nil
	case old.PublishedFrom != "" && old.PublishedFrom != s.PublishedFrom:
		return fmt.Sprintf("the skill from %s, which stays as version %d", old.PublishedFrom, last.Version), nil
	}
	return "", nil
}

// SaveRights stores a change that makes no revision.
func SaveRights(tx *store.Tx, old, s *store.Skill) error {
	tx.Audit("skill.rights", "skill", s.ID, "slug", s.Slug, "skill_owner", s.OwnerID, "visibility", s.Visibility,
		"grants", s.Grants, "subscriptions", s.Subscriptions)
	return tx.SaveSkill(old, s)
}
