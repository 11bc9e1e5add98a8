package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"time"

	"github.com/skilldriver/skilldriver/internal/registrytoken"
	"github.com/skilldriver/skilldriver/skills"
)

// Token is the bearer credential of one human or one agent.
type Token struct {
	ID        string    `json:"id"`
	HumanID   string    `json:"human_id,omitempty"`
	AgentID   string    `json:"agent_id,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`
	// Secret is set only on a token that was just issued. The database holds its hash.
	Secret string `json:"token,omitempty"`
}

// HolderID is HumanID or AgentID, whichever is set.
func (t Token) HolderID() string { return cmp.Or(t.HumanID, t.AgentID) }

// Caller is whoever holds a valid token: a Human or an Agent. The other one is zero.
type Caller struct {
	TokenID   string
	Workspace Workspace
	Human     Human
	Agent     Agent
}

// ID is that of the human or the agent.
func (c *Caller) ID() string { return cmp.Or(c.Human.ID, c.Agent.ID) }

// hash is fast and has no salt, which is enough for secrets of 130 random bits.
func hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// IssueToken makes a token for the HumanID or AgentID in holder.
func (t *Tx) IssueToken(holder Token) (Token, error) {
	token := Token{ID: NewID("tk"), HumanID: holder.HumanID, AgentID: holder.AgentID, CreatedAt: Now()}
	token.Secret = registrytoken.New(token.HolderID(), rand.Text())
	t.Audit("token.issue", "token_id", token.ID, "holder", token.HolderID())
	return token, t.exec(`INSERT INTO tokens VALUES ($1, $2, $3, NULLIF($4, ''), NULLIF($5, ''), $6, 0)`,
		token.ID, hash(token.Secret), t.workspace, token.HumanID, token.AgentID, asMillis{&token.CreatedAt})
}

// Tokens lists them, oldest first.
func (t *Tx) Tokens() ([]Token, error) {
	columns := func(k *Token) []any {
		return []any{&k.ID, &k.HumanID, &k.AgentID, asMillis{&k.CreatedAt}, asMillis{&k.RevokedAt}}
	}
	return all(t, columns, `SELECT id, COALESCE(human_id, ''), COALESCE(agent_id, ''), created_at, revoked_at
		FROM tokens WHERE workspace_id = $1 ORDER BY created_at, id`, t.workspace)
}

// RevokeToken ends a token and the web sessions that it began. It reports whether the token exists.
func (t *Tx) RevokeToken(id string) (bool, error) {
	t.Audit("token.revoke", "token_id", id)
	found, err := one(t, single[string], `UPDATE tokens SET revoked_at = COALESCE(NULLIF(revoked_at, 0), $3)
		WHERE workspace_id = $1 AND id = $2 RETURNING id`, t.workspace, id, Now().UnixMilli())
	return found != nil, err
}

// keepRemovedTokens notes the tokens that are about to be deleted with their holder.
// holderID is that of an agent, a human or the workspace.
func (t *Tx) keepRemovedTokens(holderID string) error {
	return t.exec(`INSERT INTO removed_tokens SELECT hash FROM tokens
		WHERE workspace_id = $1 AND $2 IN (workspace_id, human_id, agent_id)`, t.workspace, holderID)
}

const selectCaller = `SELECT t.id, w.id, w.name, w.version, w.stamp, COALESCE(h.id, ''), COALESCE(h.name, ''),
		COALESCE(a.id, ''), COALESCE(a.name, ''), COALESCE(a.owner_id, ''), COALESCE(a.permission, '')
	FROM tokens t JOIN workspaces w ON w.id = t.workspace_id
	LEFT JOIN humans h ON h.id = t.human_id LEFT JOIN agents a ON a.id = t.agent_id
	WHERE t.revoked_at = 0 AND `

func callerColumns(c *Caller) []any {
	w := &c.Workspace
	columns := []any{&c.TokenID, &w.ID, &w.Name, &w.Version, &w.Stamp, &c.Human.ID, &c.Human.Name}
	return append(columns, agentColumns(&c.Agent)...)
}

func errTokenRevoked() error {
	return skills.Errorf(skills.CodeTokenRevoked,
		"the token was revoked, or its holder was removed; ask the registry's administrator for a new one")
}

// Authenticate returns who holds a token now. The error has the code "token_revoked" for a token that
// was revoked or whose holder was removed, and "unauthorized" for any other that is not valid.
func (db *DB) Authenticate(ctx context.Context, secret string) (caller *Caller, err error) {
	err = db.Query(ctx, "", func(t *Tx) error {
		caller, err = one(t, callerColumns, selectCaller+`t.hash = $1`, hash(secret))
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

// Refresh authenticates a caller again, as of this transaction.
func (t *Tx) Refresh(c *Caller) (*Caller, error) {
	caller, err := one(t, callerColumns, selectCaller+`t.id = $1`, c.TokenID)
	if err == nil && caller == nil {
		return nil, errTokenRevoked()
	}
	return caller, err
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
		caller, err = one(t, callerColumns, query, hash(secret), Now().UnixMilli())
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
