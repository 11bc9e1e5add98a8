package store

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/skills"
)

// Skill is all that is known of a skill but its files.
type Skill struct {
	ID string `json:"id"`
	// Namespace is where Slug is unique: the owner's id, or the audience of the subscription that
	// the skill was published to. So a slug that is taken never betrays a hidden skill.
	Namespace   string   `json:"-"`
	Slug        string   `json:"slug"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tags        []string `json:"tags,omitempty"`
	Rights
	// Revision counts the changes to the text and files.
	Revision int64 `json:"version"`
	// Size is the sum of the files' sizes.
	Size int64 `json:"size"`
	// Precedence is a published skill's place among its namesakes in its source. 0 is the first.
	Precedence int64 `json:"-"`
	// Source and Digest say where a published skill came from, and what it held then.
	Source     string          `json:"source,omitempty"`
	Digest     string          `json:"-"`
	CreatedAt  time.Time       `json:"created_at"`
	UpdatedAt  time.Time       `json:"updated_at"`
	Steps      json.RawMessage `json:"-"`
	Parameters json.RawMessage `json:"-"`
}

// Kind tells a flow template from plain instructions.
func (s *Skill) Kind() skills.Kind {
	if len(s.Steps) > 0 {
		return skills.KindFlowTemplate
	}
	return skills.KindKnowledge
}

// Clone returns a copy whose rights can be changed.
func (s *Skill) Clone() *Skill {
	clone := *s
	clone.Grants, clone.Subscriptions = maps.Clone(s.Grants), slices.Clone(s.Subscriptions)
	return &clone
}

// skillColumns serves both to scan and to insert: database/sql follows pointers in arguments.
func skillColumns(s *Skill) []any {
	return []any{
		&s.ID, &s.Namespace, &s.Slug, &s.Name, &s.Description, asJSON{&s.Tags},
		&s.OwnerID, (*string)(&s.Visibility), asJSON{&s.Grants}, asJSON{&s.Subscriptions},
		&s.Revision, &s.Size, &s.Source, &s.Digest,
		asMillis{&s.CreatedAt}, asMillis{&s.UpdatedAt}, (*[]byte)(&s.Steps), (*[]byte)(&s.Parameters), &s.Precedence,
	}
}

const (
	skillColumnNames = `id, namespace, slug, name, description, tags, owner_id, visibility, grants, subscriptions,
		revision, size, source, digest, created_at, updated_at, steps, parameters, precedence`
	selectSkills = `SELECT ` + skillColumnNames + ` FROM skills WHERE workspace_id = $1 `
	upsertSkill  = `INSERT INTO skills (workspace_id, ` + skillColumnNames + `)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20)
		ON CONFLICT (id) DO UPDATE SET namespace = $3, name = $5, description = $6, tags = $7, owner_id = $8,
			visibility = $9, grants = $10, subscriptions = $11, revision = $12, size = $13, source = $14, digest = $15,
			updated_at = $17, steps = $18, parameters = $19, precedence = $20`
)

// Skill finds one by id, whoever may see it.
func (t *Tx) Skill(id string) (*Skill, error) {
	return one(t, skillColumns, selectSkills+`AND id = $2`, t.workspace, id)
}

// SkillInNamespace finds one by slug.
func (t *Tx) SkillInNamespace(namespace, slug string) (*Skill, error) {
	return one(t, skillColumns, selectSkills+`AND namespace = $2 AND slug = $3`, t.workspace, namespace, slug)
}

// SkillsWithSlug looks in every namespace.
func (t *Tx) SkillsWithSlug(slug string) ([]Skill, error) {
	return all(t, skillColumns, selectSkills+`AND slug = $2 ORDER BY id`, t.workspace, slug)
}

// SkillsByID returns those of the skills that exist.
func (t *Tx) SkillsByID(ids []string) (map[string]*Skill, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	list, err := all(t, skillColumns, selectSkills+`AND id `+t.db.inList("$2"), t.workspace, asJSON{ids})
	byID := make(map[string]*Skill, len(list))
	for i := range list {
		byID[list[i].ID] = &list[i]
	}
	return byID, err
}

// SkillsOf returns the members of an audience, by slug.
func (t *Tx) SkillsOf(audience Audience) ([]Skill, error) {
	return all(t, skillColumns, selectSkills+`AND id IN
		(SELECT skill_id FROM changes WHERE workspace_id = $1 AND audience = $2 AND member) ORDER BY slug, id`,
		t.workspace, string(audience))
}

// SaveSkill stores a skill and tells the feeds. old is its state before, or nil if it is new.
func (t *Tx) SaveSkill(old, s *Skill) error {
	if err := t.exec(upsertSkill, append([]any{t.workspace}, skillColumns(s)...)...); err != nil {
		return err
	}
	return t.recordChange(s.ID, old, s)
}

// DeleteSkill removes a skill with its files, and tells the feeds.
func (t *Tx) DeleteSkill(s *Skill) error {
	if err := t.exec(`DELETE FROM skills WHERE workspace_id = $1 AND id = $2`, t.workspace, s.ID); err != nil {
		return err
	}
	return t.recordChange(s.ID, s, nil)
}
