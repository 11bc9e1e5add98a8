package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/feed"
)

// standing is what the registry has said about a token.
type standing string

const (
	standingNew     standing = "new"
	standingRefused standing = "refused"
	standingKnown   standing = "known"
)

// identity says whose rows of the file a catalog uses. Only a known token
// syncs, so one agent's skills are never stored under another's name.
type identity struct {
	Account
	standing standing
	// agent is empty until whoami, or a claim that whoami confirmed for an
	// earlier token, has named one.
	agent           string
	ownSubscription string
}

// holder owns the caller's copies. Without an agent, two tokens may be one
// agent's or two agents', so each has its own copy.
func (me *identity) holder() string { return cmp.Or(me.agent, me.tokenHolder()) }

func (me *identity) tokenHolder() string { return "token:" + me.TokenDigest }

// Subscriptions returns those that the caller holds: the ones in the Config and
// then, once whoami has named it, the agent's own.
func (c *Catalog) Subscriptions() []string { return slices.Clone(c.held(c.me.Load())) }

// held returns the subscriptions that me holds, in order of precedence.
func (c *Catalog) held(me *identity) []string {
	if me.ownSubscription == "" || slices.Contains(c.cfg.Subscriptions, me.ownSubscription) {
		return c.cfg.Subscriptions
	}
	return append(slices.Clip(c.cfg.Subscriptions), me.ownSubscription)
}

// tokens returns the rows of the tokens table that match, known and then recent ones first.
func (t *tx) tokens(where string, args ...any) (found []identity) {
	var row identity
	t.each([]any{&row.Registry, &row.TokenDigest, &row.Claim, &row.standing, &row.agent, &row.ownSubscription},
		func() { found = append(found, row) },
		`SELECT registry, digest, claim, standing, agent, own_subscription FROM tokens
		WHERE `+where+` ORDER BY standing = 'known' DESC, rowid DESC`, args...)
	return found
}

// recall sets the identity from what the file remembers.
func (c *Catalog) recall(ctx context.Context) error {
	var account Account
	if c.cfg.Client != nil {
		account = c.cfg.Client.Account()
	}
	return c.read(ctx, func(t *tx) {
		if account.Registry == "" {
			account = t.soleAccount(account)
		}
		c.me.Store(t.identityOf(account))
	})
}

func (t *tx) identityOf(account Account) *identity {
	me := &identity{Account: account, standing: standingNew}
	if found := t.tokens(`registry = ? AND digest = ?`, account.Registry, account.TokenDigest); len(found) > 0 {
		me = &found[0]
	}
	if me.standing == standingNew && me.Claim != "" {
		if found := t.tokens(`registry = ? AND claim = ? AND standing = 'known'`, me.Registry, me.Claim); len(found) > 0 {
			me.agent, me.ownSubscription = found[0].agent, found[0].ownSubscription
		}
	}
	return me
}

// soleAccount finds the account of a caller who named no registry.
func (t *tx) soleAccount(given Account) Account {
	found := t.tokens(`?1 IN ('', digest) OR ?2 != '' AND claim = ?2`, given.TokenDigest, given.Claim)
	if len(found) == 0 {
		return given
	}
	first := found[0]
	if slices.ContainsFunc(found, func(other identity) bool {
		return other.standing == first.standing && (other.Registry != first.Registry || other.agent != first.agent)
	}) {
		t.fail(errors.New("it holds the skills of several registries or agents; give the registry's URL and the agent's token"))
	}
	if given.TokenDigest == "" {
		return first.Account
	}
	given.Registry = first.Registry
	return given
}

// identify asks whoami, once for each process. It fails if no feed should be
// asked: the token's holder is unknown, or the registry is not answering.
func (c *Catalog) identify(ctx context.Context) error {
	// A token that names its agent cannot pass to another, so a warm start
	// with one saves the round trip.
	if me := c.me.Load(); c.identified.Load() || me.standing == standingKnown && me.Claim != "" {
		return nil
	}
	who, askErr := c.cfg.Client.WhoAmI(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if was := c.me.Load(); askErr == nil && agentOf(who) == "" && (was.agent != "" || was.Claim != "") {
		// More likely a proxy's 404 than a registry that forgot its agents.
		askErr = &StatusError{Status: 404, Detail: "it does not say whose the token is"}
	}
	if err := c.remember(ctx, who, askErr); err != nil {
		return fmt.Errorf("write the catalog: %w", err)
	}
	c.identified.Store(askErr == nil)
	if _, answered := errors.AsType[*StatusError](askErr); answered && retryAfter(askErr) == 0 && c.me.Load().standing == standingKnown {
		return nil // a fault of whoami alone must not hide a revocation
	}
	return askErr
}

func agentOf(who feed.WhoAmI) string {
	switch {
	case who.AgentID != "":
		return "agent:" + url.PathEscape(who.WorkspaceID) + "/" + who.AgentID
	case who.HumanID != "":
		return "human:" + url.PathEscape(who.WorkspaceID) + "/" + who.HumanID
	}
	return ""
}

// remember stores whoami's answer. A token that was once known keeps its
// holder through any failure, and so its last good copy.
func (c *Catalog) remember(ctx context.Context, who feed.WhoAmI, askErr error) error {
	was := c.me.Load()
	me := identity{Account: was.Account, standing: was.standing}
	switch {
	case askErr == nil:
		me.standing, me.agent, me.ownSubscription = standingKnown, agentOf(who), who.Subscription
	case was.standing == standingKnown:
		me = *was
	case isRefusal(askErr):
		me.standing = standingRefused
	}
	if me.standing == standingKnown && me == *was {
		return nil
	}
	if me.standing != standingNew {
		c.me.Store(&me) // also if it cannot be written
	}
	return c.write(ctx, func(t *tx) {
		t.exec(`INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
			SET standing = excluded.standing, agent = excluded.agent, own_subscription = excluded.own_subscription
			WHERE excluded.standing = 'known' OR standing = 'new'`,
			me.Registry, me.TokenDigest, me.Claim, string(me.standing), me.agent, me.ownSubscription)
		if me.agent != "" { // what was stored before the token had a name is the agent's
			t.exec(`UPDATE OR IGNORE subscriptions SET holder = ? WHERE registry = ? AND holder = ?`, me.agent, me.Registry, me.tokenHolder())
			t.exec(`DELETE FROM subscriptions WHERE registry = ? AND holder = ?`, me.Registry, me.tokenHolder())
		}
		c.me.Store(t.identityOf(me.Account))
	})
}

// recognise returns the identity for a command that must also work while the
// registry is down. It asks only about a token that the file cannot place.
func (c *Catalog) recognise(ctx context.Context) *identity {
	if me := c.me.Load(); !c.cfg.Offline && me.standing != standingKnown && me.agent == "" {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		_ = c.identify(ctx) // the caller stays unnamed, which every use allows for
	}
	return c.me.Load()
}
