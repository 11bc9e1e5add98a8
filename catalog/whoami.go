package catalog

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/skills"
)

// Caller says whose token a catalog holds.
type Caller int

// The callers.
const (
	// CallerUnknown means that the registry has not said.
	CallerUnknown Caller = iota
	// CallerAgent is an agent, which may use the registry's skill commands.
	CallerAgent
	// CallerOther is a human, a caller of a registry that only has a feed, or a revoked token.
	CallerOther
)

// Caller makes no request. Unless the file already knows the answer, it waits
// for the whoami of the first sync, or until ctx ends.
func (c *Catalog) Caller(ctx context.Context) Caller {
	if !c.cfg.Offline && !c.me.Load().isSettled() {
		select {
		case <-c.whoamiAsked:
		case <-ctx.Done():
		}
	}
	switch me := c.me.Load(); {
	case me.standing == standingKnown && strings.HasPrefix(me.agent, agentPrefix):
		return CallerAgent
	case me.standing == standingKnown || me.standing == standingRevoked:
		return CallerOther
	}
	return CallerUnknown
}

// identify asks whoami until it has answered this process once. It fails if no
// feed should be asked: the token's holder is unknown, or the registry is not answering.
func (c *Catalog) identify(ctx context.Context) error {
	defer c.markWhoamiAsked()
	before := c.me.Load()
	answered := before.standing == standingKnown && c.whoamiAnswered.Load()
	if answered || before.isSettled() {
		return nil
	}
	who, askErr := c.cfg.Client.WhoAmI(ctx)
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	expectsName := before.agent != "" || before.Claim != ""
	if askErr == nil && holderName(who) == "" && expectsName {
		// A proxy's 404 is more likely than a registry that forgot its agents.
		askErr = &StatusError{Status: http.StatusNotFound, Detail: "it does not say whose the token is"}
	}
	var writeErr error
	if askErr == nil {
		writeErr = c.recordAcceptedToken(ctx, who)
	} else {
		writeErr = c.recordFailedToken(ctx, askErr)
	}
	if writeErr != nil {
		return fmt.Errorf("write the catalog: %w", writeErr)
	}
	c.whoamiAnswered.Store(askErr == nil)
	// A fault of whoami alone must not hide a revocation in the feed.
	feedMayAnswer := answerOf(askErr).Status != 0 && retryAfter(askErr) == 0
	if feedMayAnswer && c.me.Load().standing == standingKnown {
		return nil
	}
	return askErr
}

// identifyBriefly returns the identity for a command that must also work while
// the registry is down. It asks only about a token that the file cannot place.
func (c *Catalog) identifyBriefly(ctx context.Context) *identity {
	if !c.cfg.Offline && c.me.Load().isUnplaced() {
		ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
		defer cancel()
		_ = c.identify(ctx) // every command also works for a token that stays unplaced
	}
	return c.me.Load()
}

const agentPrefix = "agent:"

// holderName returns the name under which a holder's copies are stored, or "" if whoami names nobody.
func holderName(who feed.WhoAmI) string {
	switch {
	case who.AgentID != "":
		return agentPrefix + url.PathEscape(who.WorkspaceID) + "/" + who.AgentID
	case who.HumanID != "":
		return "human:" + url.PathEscape(who.WorkspaceID) + "/" + who.HumanID
	}
	return ""
}

func isRefusal(err error) bool {
	status := answerOf(err).Status
	return status == http.StatusUnauthorized || status == http.StatusForbidden
}

func isTokenRevoked(err error) bool {
	answer := answerOf(err)
	return answer.Status == http.StatusUnauthorized && answer.Code == skills.CodeTokenRevoked
}

// currentHorizon is SQL for the id of the newest body that any sync has committed.
const currentHorizon = `(SELECT coalesce(max(last_body), 0) FROM generations)`

// ownToken matches a token's rows, given its registry and digest as the first arguments.
const ownToken = `registry = ?1 AND digest = ?2`

func (t *tx) insertToken(me *identity) {
	t.exec(`INSERT OR IGNORE INTO tokens VALUES (?, ?, ?, 'new', '', '', `+currentHorizon+`)`,
		me.Registry, me.TokenDigest, me.Claim)
}

// recordAcceptedToken stores whoami's answer.
func (c *Catalog) recordAcceptedToken(ctx context.Context, who feed.WhoAmI) error {
	before := c.me.Load()
	me := *before
	me.standing, me.agent, me.ownSubscription = standingKnown, holderName(who), who.Subscription
	if me == *before {
		return nil
	}
	c.me.Store(&me) // it holds for this process even if it cannot be written
	return c.write(ctx, func(t *tx) {
		t.insertToken(&me)
		t.exec(`UPDATE tokens SET standing = 'known', agent = ?3, own_subscription = ?4, horizon = `+currentHorizon+`
			WHERE `+ownToken, me.Registry, me.TokenDigest, me.agent, me.ownSubscription)
		if me.agent != before.agent {
			t.handCopiesToAgent(&me)
		}
		c.me.Store(t.identityOf(me.Account))
	})
}

// handCopiesToAgent gives an agent what was stored for its token before whoami
// named it. Where the agent has a copy already, that copy stays.
func (t *tx) handCopiesToAgent(me *identity) {
	const tokensCopies = `registry = ?1 AND holder = ?2`
	t.exec(`UPDATE OR IGNORE subscriptions SET holder = ?3 WHERE `+tokensCopies,
		me.Registry, me.tokenHolder(), me.agent)
	t.exec(`DELETE FROM subscriptions WHERE `+tokensCopies, me.Registry, me.tokenHolder())
	t.exec(`DELETE FROM token_syncs WHERE `+ownToken, me.Registry, me.TokenDigest)
}

// recordFailedToken stores what a failed request says about the token. A token that
// was once accepted keeps its agent through any failure, and so its last good copy.
func (c *Catalog) recordFailedToken(ctx context.Context, failure error) error {
	me := *c.me.Load()
	switch {
	case isTokenRevoked(failure):
		return c.recordRevokedToken(ctx)
	case me.standing != standingNew:
		return nil
	case isRefusal(failure):
		me.standing, me.agent, me.ownSubscription = standingRefused, "", ""
		c.me.Store(&me) // it holds for this process even if it cannot be written
	}
	return c.write(ctx, func(t *tx) {
		t.insertToken(&me)
		// Another process may have learnt more in the meantime.
		t.exec(`UPDATE tokens SET standing = ?3 WHERE standing = 'new' AND `+ownToken,
			me.Registry, me.TokenDigest, string(me.standing))
		c.me.Store(t.identityOf(me.Account))
	})
}

// recordRevokedToken withholds every subscription from the token, in every
// process that uses the file. The copies stay, for the agent's other tokens.
func (c *Catalog) recordRevokedToken(ctx context.Context) error {
	me := *c.me.Load()
	me.standing = standingRevoked
	c.me.Store(&me) // it holds for this process even if it cannot be written
	return c.write(context.WithoutCancel(ctx), func(t *tx) {
		t.insertToken(&me)
		t.exec(`UPDATE tokens SET standing = 'revoked' WHERE `+ownToken, me.Registry, me.TokenDigest)
		t.insertTokenSyncs(&me, "")
		t.exec(`UPDATE token_syncs SET token_revoked = 1 WHERE `+ownToken, me.Registry, me.TokenDigest)
		t.exec(`UPDATE subscriptions SET token_revoked = 1 WHERE registry = ? AND holder = ?`, me.Registry, me.holder())
	})
}

// insertTokenSyncs gives a token its own record of one subscription, or of all if
// subscription is empty. From then on, other tokens' syncs do not count for it.
func (t *tx) insertTokenSyncs(me *identity, subscription string) {
	t.exec(`INSERT OR IGNORE INTO token_syncs (registry, digest, id, horizon, synced_at)
		SELECT registry, ?2, id, min(?3, `+currentHorizon+`), synced_at FROM subscriptions
		WHERE registry = ?1 AND holder = ?4 AND ?5 IN ('', id)`,
		me.Registry, me.TokenDigest, me.horizon, me.holder(), subscription)
}
