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
	// Revision is the version of the latest revision.
	Revision int64 `json:"version"`
	// Size is the sum of the files' sizes.
	Size int64 `json:"size"`
	// Precedence is a published skill's place among its namesakes in its source. 0 is the first.
	Precedence int64 `json:"-"`
	// Source is the repo that a published skill came from, if it came from one.
	Source string `json:"source,omitempty"`
	// PublishedName and PublishedFrom are the name and the source of the latest publish, whatever
	// has been edited since. An earlier format may have left them empty.
	PublishedName string `json:"-"`
	PublishedFrom string `json:"published_from,omitempty"`
	// Excluded keeps a publish from putting the skill back into the subscription it was published to.
	Excluded bool `json:"excluded,omitempty"`
	// Dir is the skill's directory in its repo, if it needs files from outside that directory.
	Dir string `json:"-"`
	// Deleted is set for a skill of which only the revisions are left.
	Deleted    bool            `json:"deleted,omitempty"`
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
		&s.Revision, &s.Size, &s.Source, &s.Dir,
		asMillis{&s.CreatedAt}, asMillis{&s.UpdatedAt}, (*[]byte)(&s.Steps), (*[]byte)(&s.Parameters), &s.Precedence,
		&s.PublishedName, &s.PublishedFrom, &s.Excluded,
	}
}

const (
	skillColumnNames = `id, namespace, slug, name, description, tags, owner_id, visibility, grants, subscriptions,
		revision, size, source, dir, created_at, updated_at, steps, parameters, precedence,
		published_name, published_from, excluded`
	// skillValues takes a workspace and skillColumns.
	skillValues = ` (workspace_id, ` + skillColumnNames + `) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12,
		$13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23)`
	selectSkills = `SELECT ` + skillColumnNames + ` FROM skills WHERE workspace_id = $1 `
	upsertSkill  = `INSERT INTO skills` + skillValues + `
		ON CONFLICT (id) DO UPDATE SET namespace = $3, name = $5, description = $6, tags = $7, owner_id = $8,
			visibility = $9, grants = $10, subscriptions = $11, revision = $12, size = $13, source = $14, dir = $15,
			updated_at = $17, steps = $18, parameters = $19, precedence = $20,
			published_name = $21, published_from = $22, excluded = $23`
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

// DeleteSkill makes a last revision without files, and tells the feeds. The skill can be restored.
func (t *Tx) DeleteSkill(s *Skill) error {
	if err := t.recordChange(s.ID, s, nil); err != nil {
		return err
	}
	last := *s
	last.Revision, last.UpdatedAt = s.Revision+1, Now()
	if err := t.AddRevision(&last, Revision{Action: Deleted}, nil); err != nil {
		return err
	}
	err := t.exec(`INSERT INTO deleted_skills`+skillValues, append([]any{t.workspace}, skillColumns(&last)...)...)
	if err != nil {
		return err
	}
	return t.exec(`DELETE FROM skills WHERE workspace_id = $1 AND id = $2`, t.workspace, s.ID)
}

func deletedSkillColumns(s *Skill) []any { return append(skillColumns(s), &s.Deleted) }

const selectDeletedSkills = `SELECT ` + skillColumnNames + `, TRUE FROM deleted_skills WHERE workspace_id = $1 `

// DeletedSkill finds one by id.
func (t *Tx) DeletedSkill(id string) (*Skill, error) {
	return one(t, deletedSkillColumns, selectDeletedSkills+`AND id = $2`, t.workspace, id)
}

// DeletedSkills lists them, the last to be deleted first.
func (t *Tx) DeletedSkills() ([]Skill, error) {
	return all(t, deletedSkillColumns, selectDeletedSkills+`ORDER BY updated_at DESC, id`, t.workspace)
}

// ForgetDeletedSkill takes a skill that is being restored or purged off the list of deleted ones.
func (t *Tx) ForgetDeletedSkill(id string) error {
	return t.exec(`DELETE FROM deleted_skills WHERE workspace_id = $1 AND id = $2`, t.workspace, id)
}
