package catalog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/skills"
)

// copyRef names one state of one subscription's skills.
type copyRef struct {
	subscription         string
	generation, revision int64
}

// plan is what a query may serve, in order of precedence, and why the rest is missing.
type plan struct {
	copies   []copyRef
	problems []skills.Problem
	// incomplete is true if waiting for a sync may bring a subscription that is missing now.
	incomplete bool
	// unconfirmed is true if a served copy holds skills that only another token has synced.
	unconfirmed bool

	steering *steering
	// specs are the steering's, unless they are withheld.
	specs []string
}

func (p *plan) equal(other *plan) bool {
	return other != nil && slices.Equal(p.copies, other.copies) && slices.Equal(p.problems, other.problems)
}

func (p *plan) offersTheSame(other *plan) bool {
	sameBlocks := p.steering == other.steering || slices.Equal(p.steering.latest.Blocks, other.steering.latest.Blocks)
	return sameBlocks && slices.Equal(p.copies, other.copies) && slices.Equal(p.specs, other.specs)
}

func (p *plan) serves(generation int64) bool {
	return slices.ContainsFunc(p.copies, func(ref copyRef) bool { return ref.generation == generation })
}

func (p *plan) report(severity skills.Severity, code skills.Code, subscription, message string) {
	problem := skills.Problem{Code: code, Severity: severity, Subscription: subscription, Message: message}
	p.problems = append(p.problems, problem)
}

const tokenRevokedMessage = "the registry has revoked the token or removed its holder; " +
	"ask the registry's administrator for a new token"

// readPlan is the one visibility check. It reads within t, or by itself if t is nil.
func (c *Catalog) readPlan(ctx context.Context, t *tx) (*plan, error) {
	me := c.me.Load()
	all, err := c.currentStates(ctx, t, me)
	if err != nil {
		return nil, err
	}
	held := c.held(me)
	p := &plan{incomplete: me.isUnplaced()}
	for _, id := range held {
		s := all[id]
		c.addToPlan(p, me, &s)
	}
	c.addSteering(p, me, all)
	switch failure := c.unsavedFailure.Load(); {
	case len(held) == 0 && me.standing == standingRevoked:
		p.report(skills.SeverityError, skills.CodeRevoked, "", tokenRevokedMessage)
	case failure != nil && len(p.copies) > 0:
		p.report(skills.SeverityWarning, skills.CodeSyncFailed, "", *failure)
	case failure != nil:
		p.report(skills.SeverityError, skills.CodeSyncFailed, "", *failure)
	case len(held) == 0:
		p.report(skills.SeverityWarning, skills.CodeSyncFailed, "",
			"the catalog serves nothing, because no subscription is named and the agent is not known to have its own")
	}
	return p, nil
}

// decide applies the rule for outages and refusals to a subscription. Local revocations are not part of it.
func (c *Catalog) decide(s *state) freshness.Decision {
	outcome := freshness.Outage
	switch {
	case s.tokenRevoked || !s.active:
		outcome = freshness.Refused
	case s.generation != 0 && c.isJustConfirmed(s):
		outcome = freshness.Answered
	}
	past := freshness.History{HasCopy: s.generation != 0 && !s.isAhead(), Confirmed: time.Unix(0, s.syncedAt)}
	return freshness.Policy{MaxStale: c.cfg.MaxStale}.Decide(outcome, past, time.Now())
}

// isJustConfirmed reports whether the token's latest sync was good, came after the catalog was
// opened, and is not overdue for the next. Such a copy is served however small MaxStale is.
func (c *Catalog) isJustConfirmed(s *state) bool {
	syncedByOthersOnly := s.isAhead() && !s.triedByToken
	if s.lastError != "" || syncedByOthersOnly {
		return false
	}
	return c.isSyncedSinceOpen(s) && time.Since(time.Unix(0, s.syncedAt)) <= 2*c.cfg.Interval
}

func (c *Catalog) isSyncedSinceOpen(s *state) bool {
	return c.openedAt.UnixNano() <= s.syncedAt && s.syncedAt <= time.Now().UnixNano()
}

// addToPlan adds a subscription's copy to the plan, or the reason why not.
func (c *Catalog) addToPlan(p *plan, me *identity, s *state) {
	if s.revokedLocally && !s.tokenRevoked {
		p.report(skills.SeverityWarning, skills.CodeRevoked, s.id,
			"the subscription was revoked on this machine; `skilldriver catalog restore` undoes that")
		return
	}
	switch c.decide(s) {
	case freshness.Fresh, freshness.Stale:
		p.copies = append(p.copies, copyRef{s.id, s.generation, s.revision})
		p.unconfirmed = p.unconfirmed || s.isAhead()
		c.warnIfOutdated(p, s)
	case freshness.Denied, freshness.Removed:
		p.report(skills.SeverityError, skills.CodeRevoked, s.id, s.whyDenied(me))
	case freshness.Expired:
		p.incomplete = true
		p.report(skills.SeverityError, skills.CodeStale, s.id, s.whyExpired(c.cfg.MaxStale))
	case freshness.Unavailable:
		p.incomplete = true
		p.report(skills.SeverityError, skills.CodeSyncFailed, s.id, s.whyUnavailable())
	}
}

func (c *Catalog) warnIfOutdated(p *plan, s *state) {
	switch {
	case s.lastError != "":
		message := "serving the copy from " + s.syncTime() + s.lastFailure()
		p.report(skills.SeverityWarning, skills.CodeSyncFailed, s.id, message)
	case c.first.Load().isOverdue() && !c.isSyncedSinceOpen(s):
		message := "serving the copy from " + s.syncTime() + "; the sync has not ended yet"
		p.report(skills.SeverityWarning, skills.CodeStale, s.id, message)
	}
}

func (s *state) whyDenied(me *identity) string {
	switch {
	case !s.tokenRevoked:
		return "the registry says that this agent is not entitled to the subscription"
	case me.isUnjudged():
		return "the registry has revoked the token that last asked for this copy; sync once with a valid token"
	}
	return tokenRevokedMessage
}

func (s *state) whyExpired(maxStale time.Duration) string {
	if s.syncedAt > time.Now().UnixNano() {
		return fmt.Sprintf("the copy is dated %s, in the future, so its age is unknown and it is not served%s",
			s.syncTime(), s.lastFailure())
	}
	return fmt.Sprintf("the copy from %s is older than the allowed %s, so it is not served%s",
		s.syncTime(), maxStale, s.lastFailure())
}

func (s *state) whyUnavailable() string {
	switch {
	case s.generation != 0:
		return "another token has changed the copy, so this token gets it only after a good sync" + s.lastFailure()
	case s.lastError == "":
		return "there is no copy yet; no sync has completed for this registry and token"
	}
	return "there is no copy yet" + s.lastFailure()
}

func (s *state) syncTime() string { return time.Unix(0, s.syncedAt).UTC().Format(time.RFC3339) }

// lastFailure returns the end of a message: the last sync's error, if there is one.
func (s *state) lastFailure() string {
	if s.lastError == "" {
		return ""
	}
	return "; the last sync failed: " + s.lastError
}

// announce tells the subscribers if the skills on offer, the blocks or the specs differ from last time.
func (c *Catalog) announce(ctx context.Context) {
	_ = c.loadSteering(ctx) // the last stays, and a query reports a file that cannot be read
	now, err := c.readPlan(ctx, nil)
	if err != nil {
		return // the next query reports it
	}
	if now.unconfirmed {
		c.wake.Send() // so that a token that was replaced learns of its revocation now
	}
	last := c.announced.Swap(now)
	if last == nil || !now.offersTheSame(last) {
		c.changes.Notify()
	}
}
