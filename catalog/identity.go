package catalog

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
)

// standing is what the registry has said about a token. The values are stored.
type standing string

const (
	// standingNew is a token that the registry has not judged yet.
	standingNew standing = "new"
	// standingKnown is a token that whoami has accepted.
	standingKnown standing = "known"
	// standingRefused is a token that got 401 or 403 and was never accepted.
	standingRefused standing = "refused"
	// standingRevoked is a token that got the code token_revoked.
	standingRevoked standing = "revoked"
)

// identity says whose rows of the file a catalog uses. Only a known token
// syncs, so one agent's skills are never stored under another agent's name.
type identity struct {
	Account
	standing standing
	// agent is set once whoami has named the holder of this token, or of another with the same claim.
	agent           string
	ownSubscription string
	// horizon is the newest body that the token may be served, of a subscription that it has not tried to sync.
	horizon int64
	// assumed is true if the caller gave no token, and the account is the only one in the file.
	assumed bool
}

// noHorizon is the horizon of a token that the file has no record of.
const noHorizon = math.MaxInt64

// holder returns the owner of the caller's copies. Tokens whose agent is unknown
// may belong to different agents, so each of them has copies of its own.
func (me *identity) holder() string { return cmp.Or(me.agent, me.tokenHolder()) }

func (me *identity) tokenHolder() string { return "token:" + me.TokenDigest }

// isUnjudged reports whether the caller has no verdict of its own. Such a
// caller follows the registry's latest verdict on any token of the same agent.
func (me *identity) isUnjudged() bool { return me.standing == standingNew || me.assumed }

// isUnplaced reports whether the file cannot tell whose the token is.
func (me *identity) isUnplaced() bool { return me.standing != standingKnown && me.agent == "" }

// isSettled reports whether whoami has nothing to add: a token that names its
// agent cannot pass to another agent.
func (me *identity) isSettled() bool { return me.standing == standingKnown && me.Claim != "" }

// Subscriptions returns those that the caller holds, in order of precedence: the
// ones in the Config and then, once whoami has named it, the agent's own.
func (c *Catalog) Subscriptions() []string { return slices.Clone(c.held(c.me.Load())) }

func (c *Catalog) held(me *identity) []string {
	if me.ownSubscription == "" || slices.Contains(c.cfg.Subscriptions, me.ownSubscription) {
		return c.cfg.Subscriptions
	}
	return append(slices.Clip(c.cfg.Subscriptions), me.ownSubscription)
}

// loadIdentity sets the identity from what the file holds.
func (c *Catalog) loadIdentity(ctx context.Context) error {
	var account Account
	if c.cfg.Client != nil {
		account = c.cfg.Client.Account()
	}
	return c.read(ctx, func(t *tx) {
		if account.Registry == "" {
			c.me.Store(t.soleIdentity(account))
		} else {
			c.me.Store(t.identityOf(account))
		}
	})
}

func (t *tx) identityOf(account Account) *identity {
	me := &identity{Account: account, standing: standingNew, horizon: noHorizon}
	if stored := t.tokens(`registry = ? AND digest = ?`, account.Registry, account.TokenDigest); len(stored) > 0 {
		me = &stored[0]
	}
	if me.standing != standingNew || me.Claim == "" {
		return me
	}
	earlier := t.tokens(`registry = ? AND claim = ? AND standing = 'known'`, me.Registry, me.Claim)
	if len(earlier) > 0 {
		me.agent, me.ownSubscription = earlier[0].agent, earlier[0].ownSubscription
	}
	return me
}

// soleIdentity finds the identity of a caller who named no registry.
func (t *tx) soleIdentity(given Account) *identity {
	candidates := t.tokens(`?1 IN ('', digest) OR ?2 != '' AND claim = ?2`, given.TokenDigest, given.Claim)
	if len(candidates) == 0 {
		return t.identityOf(given)
	}
	best := candidates[0]
	for _, other := range candidates {
		asLikely := other.standing == best.standing || other.agent != ""
		sameAccount := other.Registry == best.Registry && other.agent == best.agent
		if asLikely && !sameAccount {
			t.fail(errors.New("it holds the skills of several registries or agents; " +
				"give the registry's URL and the agent's token"))
		}
	}
	if given.TokenDigest != "" {
		given.Registry = best.Registry
		return t.identityOf(given)
	}
	best.assumed, best.horizon = true, noHorizon
	return &best
}

// tokens returns the matching rows of the tokens table: known tokens first, and of those the newest first.
func (t *tx) tokens(where string, args ...any) (found []identity) {
	var row identity
	into := []any{
		&row.Registry, &row.TokenDigest, &row.Claim, &row.standing, &row.agent, &row.ownSubscription, &row.horizon,
	}
	t.each(into, func() { found = append(found, row) },
		`SELECT registry, digest, claim, standing, agent, own_subscription, horizon FROM tokens
		WHERE `+where+` ORDER BY standing = 'known' DESC, agent != '' DESC, rowid DESC`, args...)
	return found
}
