// Package approval records agents' requests to delete a skill, and their owners' decisions.
// An approval is permission to delete, never proof of a deletion. It is asked of one human for
// one revision; the store outdates it when either changes.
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

// Find returns the approval that an agent submitted for this request, or nil if none holds.
func Find(tx *store.Tx, agent store.Agent, r client.DeleteRequest) (*client.Approval, error) {
	a, err := tx.ApprovalOfRequest(agent.ID, r.RequestID)
	if a != nil && a.SkillID != r.SkillID {
		return nil, skills.Errorf(skills.CodeConflict,
			"the request id %q was used for another skill; choose a new one", r.RequestID)
	}
	if a != nil && a.Status == client.Outdated {
		return nil, nil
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
		AskedOf: agent.OwnerID, SkillName: s.Name, Version: s.Revision,
	}
	tx.Audit("approval.submit", "approval", a.ID, "skill", s.ID, "version", s.Revision, "request_id", requestID)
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

// List returns a page of the requests that were asked of the caller.
func List(tx *store.Tx, c *store.Caller, r client.ApprovalsRequest) (*client.ApprovalList, error) {
	if err := RequireHuman(c); err != nil {
		return nil, err
	}
	total, err := tx.CountApprovals(c.Human.ID, r.Decided)
	if err != nil {
		return nil, err
	}
	offset := int64(max(r.Page, 1)-1) * PageSize
	found, err := tx.Approvals(c.Human.ID, r.Decided, offset, PageSize)
	return &client.ApprovalList{Approvals: found, Total: total, HasMore: offset+PageSize < int64(total)}, err
}

// Get returns a request that was asked of the caller.
func Get(tx *store.Tx, c *store.Caller, id string) (*client.Approval, error) {
	if err := RequireHuman(c); err != nil {
		return nil, err
	}
	a, err := tx.Approval(c.Human.ID, id)
	if err == nil && a == nil {
		return nil, skills.Errorf(skills.CodeNotFound, "none of your agents has asked you for that")
	}
	return a, err
}

// Fate is what becomes of a request's skill, whatever is decided on that one request.
type Fate string

// The fates.
const (
	Stays Fate = "stays"
	Gone  Fate = "gone"
	// Doomed is a skill that an agent can delete by repeating an approved request.
	Doomed Fate = "doomed"
)

// FateOf tells what becomes of a request's skill.
func FateOf(tx *store.Tx, a *client.Approval) (Fate, error) {
	if s, err := tx.Skill(a.SkillID); s == nil {
		return Gone, err
	}
	if approved, err := tx.IsApprovedForDeletion(a.SkillID); approved || err != nil {
		return Doomed, err
	}
	return Stays, nil
}

// Decide approves or rejects a request. Repeating a decision changes nothing; reversing one is a conflict.
func Decide(
	ctx context.Context, db *store.DB, c *store.Caller, id string, decision client.Status,
) (a *client.Approval, err error) {
	err = db.WriteAs(ctx, c, func(tx *store.Tx, c *store.Caller) error {
		if a, err = Get(tx, c, id); err != nil || a.Status == decision {
			return err
		}
		if err := checkDecision(tx, a, decision); err != nil {
			return err
		}
		a.Status, a.DecidedBy, a.DecidedAt = decision, c.Human.ID, store.Now()
		tx.Audit("approval.decide", "approval", a.ID, "skill", a.SkillID, "status", a.Status)
		return tx.SaveApproval(a)
	})
	return a, err
}

func checkDecision(tx *store.Tx, a *client.Approval, decision client.Status) error {
	switch {
	case a.Status == client.Outdated:
		return skills.Errorf(skills.CodeConflict, "the request no longer holds, because the skill or the agent's "+
			"owner has changed since; if the agent repeats it, there is a new one to decide")
	case a.Status != client.Pending:
		return skills.Errorf(skills.CodeConflict, "the request was already %s, and a decision is final", a.Status)
	case decision != client.Approved:
		return nil
	}
	s, err := tx.Skill(a.SkillID)
	if s != nil && s.Access(a.AskedOf) != store.Manage {
		return skills.Errorf(skills.CodeForbidden,
			"you may no longer delete %q, so you can only reject this", a.SkillName)
	}
	return err
}
