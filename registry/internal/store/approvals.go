package store

import "github.com/skilldriver/skilldriver/registry/client"

// approvalColumns serves both to scan and to insert.
func approvalColumns(a *client.Approval) []any {
	return []any{&a.ID, &a.AgentID, &a.AgentName, &a.RequestID, &a.SkillID, &a.Summary, (*string)(&a.Status),
		asMillis{&a.CreatedAt}, &a.DecidedBy, asMillis{&a.DecidedAt}, &a.AskedOf, &a.SkillName, &a.Version}
}

const (
	approvalColumnNames = `id, agent_id, agent_name, request_id, skill_id, summary, status,
		created_at, decided_by, decided_at, asked_of, skill_name, revision`
	selectApprovals = `SELECT ` + approvalColumnNames + ` FROM delete_approvals WHERE workspace_id = $1 `
	// inList takes a human, and whether to match all but the pending ones.
	inList  = `AND asked_of = $2 AND (status <> 'pending') = $3 `
	outdate = `UPDATE delete_approvals SET status = 'outdated' WHERE workspace_id = $1 `
)

// ApprovalOfRequest finds the approval that an agent submitted under a request id. It is outdated
// only if all of them are.
func (t *Tx) ApprovalOfRequest(agentID, requestID string) (*client.Approval, error) {
	return one(t, approvalColumns, selectApprovals+`AND agent_id = $2 AND request_id = $3
		ORDER BY status = 'outdated' LIMIT 1`, t.workspace, agentID, requestID)
}

// Approval finds one that was asked of a human.
func (t *Tx) Approval(humanID, id string) (*client.Approval, error) {
	return one(t, approvalColumns, selectApprovals+`AND asked_of = $2 AND id = $3`, t.workspace, humanID, id)
}

// Approvals lists a human's pending approvals or all the others, newest first.
func (t *Tx) Approvals(humanID string, decided bool, offset, limit int64) ([]client.Approval, error) {
	return all(t, approvalColumns, selectApprovals+inList+`
		ORDER BY COALESCE(NULLIF(decided_at, 0), created_at) DESC, created_at DESC, id LIMIT $4 OFFSET $5`,
		t.workspace, humanID, decided, limit, offset)
}

// CountApprovals counts what Approvals lists.
func (t *Tx) CountApprovals(humanID string, decided bool) (int, error) {
	count, err := one(t, single[int], `SELECT COUNT(*) FROM delete_approvals WHERE workspace_id = $1 `+inList,
		t.workspace, humanID, decided)
	if err != nil {
		return 0, err
	}
	return *count, nil
}

// IsApprovedForDeletion reports whether an agent can delete a skill by repeating a request.
func (t *Tx) IsApprovedForDeletion(skillID string) (bool, error) {
	found, err := one(t, approvalColumns, selectApprovals+`AND skill_id = $2 AND status = 'approved'
		AND agent_id IN (SELECT id FROM agents WHERE workspace_id = $1) LIMIT 1`, t.workspace, skillID)
	return found != nil, err
}

// SaveApproval stores a new approval, or the decision on one.
func (t *Tx) SaveApproval(a *client.Approval) error {
	return t.exec(`INSERT INTO delete_approvals (workspace_id, `+approvalColumnNames+`)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)
		ON CONFLICT (id) DO UPDATE SET status = $8, decided_by = $10, decided_at = $11`,
		append([]any{t.workspace}, approvalColumns(a)...)...)
}

// outdateApprovalsOfSkill keeps an approval from deleting a revision that nobody was shown.
func (t *Tx) outdateApprovalsOfSkill(skillID string) error {
	return t.exec(outdate+`AND skill_id = $2 AND status IN ('pending', 'approved')`, t.workspace, skillID)
}

// outdateApprovalsOfAgent ends the requests that an agent made of a human who no longer owns it.
func (t *Tx) outdateApprovalsOfAgent(agentID string) error {
	return t.exec(outdate+`AND agent_id = $2 AND status = 'pending'`, t.workspace, agentID)
}
