package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/internal/registrytoken"
	"github.com/skilldriver/skilldriver/skills"
)

// Caller is whoever holds a valid token: a Human or an Agent. The other one is zero.
type Caller struct {
	TokenID   string
	Workspace Workspace
	Human     Human
	Agent     Agent
	// Scope is that of the token. Only [DB.AuthenticateAnyScope] returns a caller who has one.
	Scope     string
	expiresAt time.Time
}

// ID is that of the human or the agent.
func (c *Caller) ID() string { return cmp.Or(c.Human.ID, c.Agent.ID) }

// RequireAdministrator refuses a caller who may not administer the workspace.
func (c *Caller) RequireAdministrator() error {
	switch {
	case c.Scope != "":
		return c.errOutOfScope()
	case c.Human.ID == "":
		return skills.Errorf(skills.CodeForbidden, "this needs an administrator's token, and this one is an agent's")
	case !c.Human.Administrator:
		return skills.Errorf(skills.CodeForbidden, "%s is not an administrator; an administrator, or whoever has "+
			"the database, can change that with `registry human set %s --admin`", c.Human.Name, c.Human.ID)
	}
	return nil
}

func (c *Caller) errOutOfScope() error {
	return skills.Errorf(skills.CodeForbidden, "the token has the scope %s, and can do nothing else", c.Scope)
}

const selectCaller = `SELECT t.id, t.scope, t.expires_at, w.id, w.name, w.version, w.stamp,
		COALESCE(h.id, ''), COALESCE(h.name, ''), COALESCE(h.administrator, FALSE),
		COALESCE(a.id, ''), COALESCE(a.name, ''), COALESCE(a.owner_id, ''), COALESCE(a.permission, '')
	FROM tokens t JOIN workspaces w ON w.id = t.workspace_id
	LEFT JOIN humans h ON h.id = t.human_id LEFT JOIN agents a ON a.id = t.agent_id
	WHERE t.revoked_at = 0 AND `

func callerColumns(c *Caller) []any {
	w := &c.Workspace
	columns := []any{&c.TokenID, &c.Scope, asMillis{&c.expiresAt}, &w.ID, &w.Name, &w.Version, &w.Stamp}
	return slices.Concat(columns, humanColumns(&c.Human), agentColumns(&c.Agent))
}

// findCaller returns nil if no token that is not revoked meets the query, and an error if it has expired.
func (t *Tx) findCaller(query string, args ...any) (*Caller, error) {
	c, err := one(t, callerColumns, query, args...)
	if c != nil && !c.expiresAt.IsZero() && !Now().Before(c.expiresAt) {
		return nil, skills.Errorf(skills.CodeUnauthorized,
			"the token expired at %s; ask the registry's administrator for a new one", c.expiresAt.Format(time.RFC3339))
	}
	return c, err
}

func errTokenRevoked() error {
	return skills.Errorf(skills.CodeTokenRevoked,
		"the token was revoked, or its holder was removed; ask the registry's administrator for a new one")
}

// Authenticate returns who holds a token now. The error has the code "token_revoked" for a token that
// was revoked or whose holder was removed, "forbidden" for one with a scope, and "unauthorized" for any
// other that is not valid.
func (db *DB) Authenticate(ctx context.Context, secret string) (*Caller, error) {
	caller, err := db.AuthenticateAnyScope(ctx, secret)
	if err == nil && caller.Scope != "" {
		return nil, caller.errOutOfScope()
	}
	return caller, err
}

// AuthenticateAnyScope is Authenticate for a route that checks the caller's Scope itself.
func (db *DB) AuthenticateAnyScope(ctx context.Context, secret string) (caller *Caller, err error) {
	err = db.Query(ctx, "", func(t *Tx) error {
		caller, err = t.findCaller(selectCaller+`t.hash = $1`, hash(secret))
		if err != nil || caller != nil {
			return err
		}
		return t.whyInvalid(secret)
	})
	return caller, err
}

// selectRevoked takes a token's hash and the holder that it names. Where removals have left no
// trace, a token that names a holder who is not there counts as that holder's.
const selectRevoked = `SELECT 1 WHERE EXISTS (SELECT 1 FROM tokens WHERE hash = $1 AND revoked_at <> 0)
	OR EXISTS (SELECT 1 FROM removed_tokens WHERE hash = $1)
	OR $2 <> '' AND EXISTS (SELECT 1 FROM untraced_removals)
		AND NOT EXISTS (SELECT 1 FROM agents WHERE id = $2 UNION ALL SELECT 1 FROM humans WHERE id = $2)`

func (t *Tx) whyInvalid(secret string) error {
	holder := registrytoken.Holder(secret)
	if !IsText(holder) {
		holder = ""
	}
	revoked, err := one(t, single[int], selectRevoked, hash(secret), holder)
	switch {
	case err != nil:
		return err
	case revoked != nil:
		return errTokenRevoked()
	}
	return skills.Errorf(skills.CodeUnauthorized,
		"the token is unknown; check it, or ask the registry's administrator for a new one")
}

// Refresh authenticates a caller again, as of this transaction. The audit trail then names the
// caller's token, and an agent's owner.
func (t *Tx) Refresh(c *Caller) (*Caller, error) {
	caller, err := t.findCaller(selectCaller+`t.id = $1`, c.TokenID)
	if caller == nil {
		return nil, cmp.Or(err, errTokenRevoked())
	}
	t.actor.tokenID, t.actor.ownerID = caller.TokenID, caller.Agent.OwnerID
	return caller, nil
}

// StartSession returns the secret of a new web session, and forgets those that have expired.
func (t *Tx) StartSession(c *Caller, lifetime time.Duration) (string, error) {
	t.Audit("session.start", "token_id", c.TokenID)
	err := t.exec(`DELETE FROM sessions WHERE token_id = $1 AND expires_at < $2`, c.TokenID, Now().UnixMilli())
	if err != nil {
		return "", err
	}
	secret := rand.Text()
	return secret, t.exec(`INSERT INTO sessions VALUES ($1, $2, $3)`,
		hash(secret), c.TokenID, Now().Add(lifetime).UnixMilli())
}

// Session returns who holds a web session now, or the error "unauthorized".
func (db *DB) Session(ctx context.Context, secret string) (caller *Caller, err error) {
	const query = selectCaller + `t.id = (SELECT token_id FROM sessions WHERE hash = $1 AND expires_at > $2)`
	err = db.Query(ctx, "", func(t *Tx) error {
		caller, err = t.findCaller(query, hash(secret), Now().UnixMilli())
		return err
	})
	if err == nil && caller == nil {
		return nil, skills.Errorf(skills.CodeUnauthorized, "the session has ended; sign in again")
	}
	return caller, err
}

// EndSession forgets a web session.
func (t *Tx) EndSession(secret string) error {
	t.Audit("session.end")
	return t.exec(`DELETE FROM sessions WHERE hash = $1`, hash(secret))
}
