// Package gateway carries out an agent's six commands. For each it resolves the agent's current
// owner, and calls the skill service as that human. No input can name anybody else.
package gateway

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/skilldriver/skilldriver/internal/webclient"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/approval"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// Gateway is safe for concurrent use. Its methods take a caller that was just authenticated and
// that Admit let in.
type Gateway struct {
	db        *store.DB
	lister    *library.Lister
	web       webclient.Config
	unpacking *semaphore.Weighted
}

// New returns a gateway whose URL imports go through guard.
func New(db *store.DB, lister *library.Lister, allowHosts []string) *Gateway {
	return &Gateway{
		db: db, lister: lister, web: importConfig(allowHosts), unpacking: semaphore.NewWeighted(concurrentUnpacks),
	}
}

// Admit checks that the caller is the agent that a route names, with the permission that it needs.
func Admit(c *store.Caller, agentID string, need store.Permission) error {
	switch {
	case c.Agent.ID == "" || c.Agent.ID != agentID:
		return skills.Errorf(skills.CodeForbidden, "the token is not that of the agent in the route")
	case need == store.Mutation && c.Agent.Permission != store.Mutation:
		return skills.Errorf(skills.CodeForbidden,
			"this agent is read_only; changing skills needs the permission agent_scoped_mutation")
	}
	return nil
}

// List returns a page of the skills that the agent's owner can see.
func (g *Gateway) List(ctx context.Context, c *store.Caller, r client.ListRequest) (*client.SkillList, error) {
	return g.lister.List(ctx, c.Workspace, c.Agent.OwnerID, r)
}

// Get returns one of them, with its content.
func (g *Gateway) Get(ctx context.Context, c *store.Caller, r client.GetRequest) (skill *client.Skill, err error) {
	err = g.db.Read(ctx, c.Workspace.ID, func(tx *store.Tx) error {
		skill, err = library.As(tx, c.Agent.OwnerID).Get(r.SkillID)
		return err
	})
	return skill, err
}

// Create makes a skill for the agent's owner.
func (g *Gateway) Create(ctx context.Context, c *store.Caller, r client.CreateRequest) (*client.Skill, error) {
	return mutate(ctx, g, c, func(_ *store.Tx, owner library.Human) (*client.Skill, error) { return owner.Create(r) })
}

// Update changes a skill's name or description.
func (g *Gateway) Update(ctx context.Context, c *store.Caller, r client.UpdateRequest) (*client.Skill, error) {
	return mutate(ctx, g, c, func(_ *store.Tx, owner library.Human) (*client.Skill, error) { return owner.Update(r) })
}

// Delete submits or finds the request's approval and, if that is approved, deletes the skill.
// Whatever fails, repeating the request is safe.
func (g *Gateway) Delete(ctx context.Context, c *store.Caller, r client.DeleteRequest) (*client.DeleteResult, error) {
	// It looks before it locks, since an agent that waits for a human asks again and again.
	var a *client.Approval
	err := g.db.Query(ctx, c.Workspace.ID, func(tx *store.Tx) (err error) {
		a, err = approval.Find(tx, c.Agent, r)
		return err
	})
	if err != nil {
		return nil, err
	}
	if a != nil && a.Status != client.Approved {
		return &client.DeleteResult{Status: a.Status, ApprovalID: a.ID}, nil
	}
	return mutate(ctx, g, c, func(tx *store.Tx, owner library.Human) (*client.DeleteResult, error) {
		a, err := approvalFor(tx, c.Agent, owner, r)
		if err != nil {
			return nil, err
		}
		if a.Status != client.Approved {
			return &client.DeleteResult{Status: a.Status, ApprovalID: a.ID}, nil
		}
		return &client.DeleteResult{Status: client.Deleted, ApprovalID: a.ID}, owner.Delete(a.SkillID)
	})
}

// approvalFor runs under the lock, so that the skill cannot change between the approval and the delete.
func approvalFor(
	tx *store.Tx, agent store.Agent, owner library.Human, r client.DeleteRequest,
) (*client.Approval, error) {
	if a, err := approval.Find(tx, agent, r); a != nil || err != nil {
		return a, err
	}
	skill, err := owner.Manageable(r.SkillID)
	if err != nil {
		return nil, err
	}
	agent.OwnerID = owner.ID()
	return approval.Submit(tx, agent, r.RequestID, skill)
}

// mutate resolves the token, the permission and the owner again under the workspace's lock:
// any of them may have changed during an upload or a wait.
func mutate[T any](
	ctx context.Context, g *Gateway, c *store.Caller, change func(*store.Tx, library.Human) (*T, error),
) (result *T, err error) {
	err = g.db.WriteAs(ctx, c, func(tx *store.Tx, now *store.Caller) (err error) {
		if err := Admit(now, c.Agent.ID, store.Mutation); err != nil {
			return err
		}
		result, err = change(tx, library.As(tx, now.Agent.OwnerID))
		return err
	})
	return result, err
}
