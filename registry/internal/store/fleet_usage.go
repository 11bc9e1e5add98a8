package store

import (
	"context"
	"time"

	"github.com/skilldriver/skilldriver/feed"
)

// runLife is how long after its last report a process is remembered.
const runLife = 7 * 24 * time.Hour

// Note runs a write that changes only what agents have reported. It takes no lock on the workspace,
// and on PostgreSQL it does not wait for the disk: a crash can lose the last second's reports.
func (db *DB) Note(ctx context.Context, workspaceID string, fn func(*Tx) error) error {
	begin := func(t *Tx) error {
		if db.beginWrite == "" {
			return nil
		}
		return t.exec(`SET LOCAL synchronous_commit = off`)
	}
	return db.transact(ctx, workspaceID, "", begin, fn)
}

// NoteVisits records that agents of any workspace were seen. Their order keeps two replicas from a deadlock.
func (t *Tx) NoteVisits(agentIDs []string, at time.Time) error {
	return t.exec(`INSERT INTO visits SELECT id, CAST($2 AS BIGINT) FROM agents WHERE id `+t.db.inList("$1")+`
		ORDER BY id ON CONFLICT (agent_id) DO UPDATE SET seen_at = excluded.seen_at`, asJSON{agentIDs}, at.UnixMilli())
}

// NoteReport reports whether a report is new, and then remembers it.
func (t *Tx) NoteReport(agentID, run string, sequence int64) (isNew bool, err error) {
	if sequence == 1 {
		err := t.exec(`DELETE FROM runs WHERE agent_id = $1 AND reported_at < $2`,
			agentID, Now().Add(-runLife).UnixMilli())
		if err != nil {
			return false, err
		}
	}
	noted, err := one(t, single[string], `INSERT INTO runs VALUES ($1, $2, $3, $4)
		ON CONFLICT (agent_id, id) DO UPDATE SET last_report = $3, reported_at = $4 WHERE runs.last_report < $3
		RETURNING id`, agentID, run, sequence, Now().UnixMilli())
	return noted != nil, err
}

// SetHoldings replaces what an agent has.
func (t *Tx) SetHoldings(agentID string, holdings feed.Holdings) error {
	return t.exec(`INSERT INTO holdings VALUES ($1, $2, $3)
		ON CONFLICT (agent_id) DO UPDATE SET holdings = $2, reported_at = $3`,
		agentID, asJSON{holdings}, Now().UnixMilli())
}

// AddLoad counts an agent's loads of one skill, unless the load has an id that no skill of the workspace ever had.
func (t *Tx) AddLoad(agentID string, load feed.Load) error {
	return t.exec(`INSERT INTO loads
		SELECT CAST($1 AS TEXT), CAST($2 AS TEXT), CAST($3 AS TEXT), CAST($4 AS TEXT), CAST($5 AS TEXT),
			CAST($6 AS BIGINT), CAST($7 AS BIGINT)
		WHERE $2 = '' OR EXISTS (SELECT 1 FROM revisions WHERE skill_id = $2 AND workspace_id = $1)
		ON CONFLICT (workspace_id, skill_id, spec, name, agent_id)
		DO UPDATE SET total = loads.total + excluded.total, reported_at = excluded.reported_at`,
		t.workspace, load.ID, load.Spec, load.Name, agentID, load.Count, Now().UnixMilli())
}

// SeenAgent is an agent, with what is known of it. The times are zero for never.
type SeenAgent struct {
	Agent
	SeenAt, ReportedAt time.Time
	Holdings           feed.Holdings
}

// SeenAgents lists one agent, or all if agentID is empty, by name.
func (t *Tx) SeenAgents(agentID string) ([]SeenAgent, error) {
	columns := func(a *SeenAgent) []any {
		return append(agentColumns(&a.Agent), asMillis{&a.SeenAt}, asMillis{&a.ReportedAt}, asJSON{&a.Holdings})
	}
	query := `SELECT a.id, a.name, a.owner_id, a.permission, v.seen_at, h.reported_at, COALESCE(h.holdings, 'null')
		FROM agents a LEFT JOIN visits v ON v.agent_id = a.id LEFT JOIN holdings h ON h.agent_id = a.id
		WHERE a.workspace_id = $1 `
	if agentID != "" {
		return all(t, columns, query+`AND a.id = $2`, t.workspace, agentID)
	}
	return all(t, columns, query+`ORDER BY a.name`, t.workspace)
}

// CountAgents returns how many agents there are, and how many of them were seen since a time.
func (t *Tx) CountAgents(since time.Time) (agents, seen int64, err error) {
	columns := func(*struct{}) []any { return []any{&agents, &seen} }
	_, err = one(t, columns, `SELECT count(*), count(v.agent_id) FROM agents a
		LEFT JOIN visits v ON v.agent_id = a.id AND v.seen_at >= $2 WHERE a.workspace_id = $1`,
		t.workspace, since.UnixMilli())
	return agents, seen, err
}

// Loads is one agent's count for one skill.
type Loads struct {
	feed.Load
	AgentID    string
	ReportedAt time.Time
}

// ofSkill narrows a query of the workspace to one skill, unless its id is empty.
func ofSkill[T any](t *Tx, columns func(*T) []any, query, skillID, order string) ([]T, error) {
	if skillID == "" {
		return all(t, columns, query+` WHERE workspace_id = $1 `+order, t.workspace)
	}
	return all(t, columns, query+` WHERE workspace_id = $1 AND skill_id = $2 `+order, t.workspace, skillID)
}

// Loads lists the counts for one skill, or for all if skillID is empty.
func (t *Tx) Loads(skillID string) ([]Loads, error) {
	columns := func(l *Loads) []any {
		return []any{&l.ID, &l.Spec, &l.Name, &l.Count, &l.AgentID, asMillis{&l.ReportedAt}}
	}
	return ofSkill(t, columns, `SELECT skill_id, spec, name, total, agent_id, reported_at FROM loads`, skillID, "")
}

// Membership is a skill's last change for one audience.
type Membership struct {
	Change
	Audience Audience
	IsMember bool
}

// Memberships lists those of one skill, or of all if skillID is empty.
func (t *Tx) Memberships(skillID string) ([]Membership, error) {
	columns := func(m *Membership) []any { return []any{&m.SkillID, &m.Version, (*string)(&m.Audience), &m.IsMember} }
	return ofSkill(t, columns, `SELECT skill_id, version, audience, member FROM changes`, skillID, "")
}

// Release is a revision, with the workspace's version that brought it.
type Release struct {
	Change
	Revision int64
	IsDelete bool
}

// Releases lists those of one skill, or of all if skillID is empty, oldest first.
func (t *Tx) Releases(skillID string) ([]Release, error) {
	columns := func(r *Release) []any { return []any{&r.SkillID, &r.Version, &r.Revision, &r.IsDelete} }
	query := `SELECT skill_id, feed_version, revision, action = '` + string(Deleted) + `' FROM revisions`
	return ofSkill(t, columns, query, skillID, `ORDER BY revision`)
}
