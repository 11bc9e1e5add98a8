package store

import "github.com/skilldriver/skilldriver/registry/client"

// approvalColumns serves both to scan and to insert.
func approvalColumns(a *client.Approval) []any {
	return []any{&a.ID, &a.AgentID, &a.AgentName, &a.RequestID, &a.SkillID, &a.Summary, (*string)(&a.Status),
		asMillis{&a.CreatedAt}, &a.DecidedBy, asMillis{&a.DecidedAt}}
}

const (
	approvalColumnNames = `id, agent_id, agent_name, request_id, skill_id, summary, status,
		created_at, decided_by, decided_at`
	selectApprovals = `SELECT ` + approvalColumnNames + ` FROM approvals WHERE workspace_id = $1 `
	// ofHuman matches the requests of the agents that $2 owns now, and those that $2 decided.
	ofHuman = `AND (decided_by = $2 OR agent_id IN (SELECT id FROM agents WHERE workspace_id = $1 AND owner_id = $2)) `
)

// ApprovalOfRequest finds the approval that an agent submitted under a request id.
func (t *Tx) ApprovalOfRequest(agentID, requestID string) (*client.Approval, error) {
	return one(t, approvalColumns, selectApprovals+`AND agent_id = $2 AND request_id = $3`,
		t.workspace, agentID, requestID)
}

// Approval finds one that concerns a human.
func (t *Tx) Approval(humanID, id string) (*client.Approval, error) {
	return one(t, approvalColumns, selectApprovals+ofHuman+`AND id = $3`, t.workspace, humanID, id)
}

// Approvals lists the pending or the decided ones that concern a human, newest first.
func (t *Tx) Approvals(humanID string, decided bool, offset, limit int64) ([]client.Approval, error) {
	return all(t, approvalColumns, selectApprovals+ofHuman+`AND (status <> 'pending') = $3
		ORDER BY decided_at DESC, created_at DESC, id LIMIT $4 OFFSET $5`, t.workspace, humanID, decided, limit, offset)
}

// SaveApproval stores a new approval, or the decision on one.
func (t *Tx) SaveApproval(a *client.Approval) error {
	return t.exec(`INSERT INTO approvals (workspace_id, `+approvalColumnNames+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
		ON CONFLICT (id) DO UPDATE SET status = $8, decided_by = $10, decided_at = $11`,
		append([]any{t.workspace}, approvalColumns(a)...)...)
}
