// Package approval records agents' requests to delete a skill, and their owners' decisions.
// An approval is permission to delete, never proof of a deletion.
package approval

import (
	"context"
	"fmt"
	"strings"

	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// PageSize is how many approvals a page holds.
const PageSize = 50

// Find returns the approval that an agent submitted for this request, or nil.
func Find(tx *store.Tx, agent store.Agent, r client.DeleteRequest) (*client.Approval, error) {
	a, err := tx.ApprovalOfRequest(agent.ID, r.RequestID)
	if a != nil && a.SkillID != r.SkillID {
		return nil, skills.Errorf(skills.CodeConflict,
			"the request id %q was used for another skill; choose a new one", r.RequestID)
	}
	return a, err
}

// Submit records a request that Find did not find.
func Submit(tx *store.Tx, agent store.Agent, requestID string, s *store.Skill) (*client.Approval, error) {
	summary := fmt.Sprintf("Delete “%s” (%s, version %d)", s.Name, s.Slug, s.Revision)
	if len(s.Subscriptions) > 0 {
		summary += ", which reaches the subscribers of " + strings.Join(s.Subscriptions, ", ")
	}
	a := &client.Approval{
		ID: store.NewID("ap"), Status: client.Pending, AgentID: agent.ID, AgentName: agent.Name,
		RequestID: requestID, SkillID: s.ID, Summary: summary, CreatedAt: store.Now(),
	}
	tx.Audit("approval.submit", "approval", a.ID, "skill", s.ID, "request_id", requestID)
	return a, tx.SaveApproval(a)
}

// RequireHuman keeps agents away from approvals.
func RequireHuman(c *store.Caller) error {
	if c.Human.ID == "" {
		return skills.Errorf(skills.CodeForbidden,
			"only a human can see and decide approvals, and this is an agent's token")
	}
	return nil
}

// List returns a page of the requests of the agents that the caller owns now. The history also
// has those that the caller decided.
func List(tx *store.Tx, c *store.Caller, r client.ApprovalsRequest) (*client.ApprovalList, error) {
	if err := RequireHuman(c); err != nil {
		return nil, err
	}
	found, err := tx.Approvals(c.Human.ID, r.Decided, int64(max(r.Page, 1)-1)*PageSize, PageSize+1)
	return &client.ApprovalList{Approvals: found[:min(len(found), PageSize)], HasMore: len(found) > PageSize}, err
}

// Decide approves or rejects a request, which only its agent's current owner can do.
// Repeating a decision changes nothing; reversing one is a conflict.
func Decide(
	ctx context.Context, db *store.DB, c *store.Caller, id string, decision client.Status,
) (a *client.Approval, err error) {
	if err := RequireHuman(c); err != nil {
		return nil, err
	}
	err = db.Write(ctx, c.Workspace.ID, c.ID(), func(tx *store.Tx) error {
		a, err = tx.Approval(c.Human.ID, id)
		switch {
		case err != nil:
			return err
		case a == nil:
			return skills.Errorf(skills.CodeNotFound, "none of your agents has such a request")
		case a.Status == decision:
			return nil
		case a.Status != client.Pending:
			return skills.Errorf(skills.CodeConflict, "the request was already %s, and a decision is final", a.Status)
		}
		a.Status, a.DecidedBy, a.DecidedAt = decision, c.Human.ID, store.Now()
		tx.Audit("approval.decide", "approval", a.ID, "skill", a.SkillID, "status", a.Status)
		return tx.SaveApproval(a)
	})
	return a, err
}
