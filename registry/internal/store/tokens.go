package store

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"time"

	"github.com/skilldriver/skilldriver/internal/registrytoken"
)

// Token is the bearer credential of one human or one agent.
type Token struct {
	ID        string    `json:"id"`
	HumanID   string    `json:"human_id,omitempty"`
	AgentID   string    `json:"agent_id,omitempty"`
	CreatedAt time.Time `json:"created_at"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`
	// ExpiresAt, if set, is when the token ends by itself.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Scope, if set, is all that the token may do, whoever holds it.
	Scope string `json:"scope,omitempty"`
	// Secret is set only on a token that was just issued. The database holds its hash.
	Secret string `json:"token,omitempty"`
}

// HolderID is HumanID or AgentID, whichever is set.
func (t Token) HolderID() string { return cmp.Or(t.HumanID, t.AgentID) }

// hash is fast and has no salt, which is enough for secrets of 130 random bits.
func hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// IssueToken makes a token for the HumanID or AgentID in token, with its ExpiresAt and Scope.
func (t *Tx) IssueToken(token Token) (Token, error) {
	token.ID, token.CreatedAt = NewID("tk"), Now()
	token.Secret = registrytoken.New(token.HolderID(), rand.Text())
	attributes := []any{"token_id", token.ID, "holder", token.HolderID()}
	if token.Scope != "" {
		attributes = append(attributes, "scope", token.Scope)
	}
	if !token.ExpiresAt.IsZero() {
		attributes = append(attributes, "expires_at", token.ExpiresAt.Format(time.RFC3339))
	}
	t.Audit("token.issue", attributes...)
	return token, t.exec(`INSERT INTO tokens VALUES ($1, $2, $3, NULLIF($4, ''), NULLIF($5, ''), $6, 0, $7, $8)`,
		token.ID, hash(token.Secret), t.workspace, token.HumanID, token.AgentID, asMillis{&token.CreatedAt},
		asMillis{&token.ExpiresAt}, token.Scope)
}

// Tokens lists them, oldest first.
func (t *Tx) Tokens() ([]Token, error) {
	columns := func(k *Token) []any {
		return []any{
			&k.ID, &k.HumanID, &k.AgentID, asMillis{&k.CreatedAt}, asMillis{&k.RevokedAt},
			asMillis{&k.ExpiresAt}, &k.Scope,
		}
	}
	return all(t, columns, `SELECT id, COALESCE(human_id, ''), COALESCE(agent_id, ''), created_at, revoked_at,
		expires_at, scope FROM tokens WHERE workspace_id = $1 ORDER BY created_at, id`, t.workspace)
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
