package registry

import (
	"context"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// publishScope, with the id of a subscription, is the one kind of scope.
const publishScope = "publish:"

// TokenRequest describes a new token.
type TokenRequest struct {
	// Holder is a human or an agent. The audit trail names them for what the token does.
	Holder string `json:"holder"`
	// ExpiresAt, if set, ends the token.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	// Scope, if set, is "publish:SUBSCRIPTION". The token can then publish and prune there,
	// whoever holds it, and do nothing else.
	Scope string `json:"scope,omitempty"`
}

type idInput struct {
	ID string `json:"id"`
}

var (
	tokensOp      = listing("token.list", "List the tokens, without their secrets", (*store.Tx).Tokens)
	issueTokenOp  = change("token.issue", "Make a token for a human or an agent", issueToken)
	revokeTokenOp = action("token.revoke", "End a token and its web sessions", revokeToken)
)

// Tokens lists them without their secrets, oldest first.
func (a *Admin) Tokens(ctx context.Context) ([]Token, error) { return tokensOp.call(ctx, a, none{}) }

// IssueToken makes another token for a human or an agent.
func (a *Admin) IssueToken(ctx context.Context, holder string) (Token, error) {
	return a.IssueLimitedToken(ctx, TokenRequest{Holder: holder})
}

// IssueLimitedToken makes a token that expires, has a scope or both.
func (a *Admin) IssueLimitedToken(ctx context.Context, r TokenRequest) (Token, error) {
	return issueTokenOp.call(ctx, a, r)
}

func issueToken(tx *store.Tx, r TokenRequest) (Token, error) {
	if !r.ExpiresAt.IsZero() && !r.ExpiresAt.After(store.Now()) {
		return Token{}, skills.Errorf(skills.CodeInvalidParameter,
			"the token would have expired already, at %s", r.ExpiresAt.Format(time.RFC3339))
	}
	if err := checkScope(r.Scope); err != nil {
		return Token{}, err
	}
	token, err := member(tx, r.Holder)
	if err != nil {
		return Token{}, err
	}
	token.ExpiresAt, token.Scope = r.ExpiresAt.UTC().Truncate(time.Millisecond), r.Scope
	return tx.IssueToken(*token)
}

func checkScope(scope string) error {
	subscription, isPublish := strings.CutPrefix(scope, publishScope)
	switch {
	case scope == "":
		return nil
	case !isPublish:
		return skills.Errorf(skills.CodeInvalidParameter, "a scope looks like publish:SUBSCRIPTION, not %.100q", scope)
	}
	return checkSubscriptionID(subscription)
}

// RevokeToken ends the token with this id, and the web sessions that it began.
func (a *Admin) RevokeToken(ctx context.Context, id string) error {
	return revokeTokenOp.do(ctx, a, idInput{id})
}

func revokeToken(tx *store.Tx, in idInput) error {
	found, err := tx.RevokeToken(in.ID)
	if err == nil && !found {
		// The id is not quoted: it may be the secret, given by mistake.
		return skills.Errorf(skills.CodeNotFound,
			"no token has that id; an id begins with tk_, and `registry token list` shows them")
	}
	return err
}
