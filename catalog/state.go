package catalog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/skills"
)

// state is one row of the subscriptions table.
type state struct {
	id                            string
	active, refused               bool
	generation, version, revision int64
	syncedAt, failedAt            int64
	lastError, stamp              string
	// revoked is a local revocation, which holds whatever active says.
	revoked bool
}

// A revocation by an unnamed caller binds every agent, and an unnamed caller is
// bound by every agent's: either could be the other.
const ownRevocations = `revocations WHERE registry = ?1 AND (agent IN ('', ?2) OR ?2 = '')`

const selectStates = `
	SELECT id, active, refused, generation, version, revision, synced_at, failed_at, last_error, stamp, 0
	FROM subscriptions WHERE registry = ?1 AND holder = ?3
	UNION ALL SELECT subscription, 1, 0, 0, 0, 0, 0, 0, '', '', 1 FROM ` + ownRevocations

// states holds a holder's subscriptions by id.
type states map[string]state

func (all states) get(id string) state {
	if s, ok := all[id]; ok {
		return s
	}
	return state{id: id, active: true}
}

// readStates reads within t, or by itself if t is nil.
func (c *Catalog) readStates(ctx context.Context, t *tx, me *identity) (states, error) {
	statement := c.states
	if t != nil {
		statement = t.tx.StmtContext(t.ctx, statement)
	}
	all := states{}
	var s state
	into := []any{&s.id, &s.active, &s.refused, &s.generation, &s.version, &s.revision, &s.syncedAt, &s.failedAt, &s.lastError, &s.stamp, &s.revoked}
	err := scanEach(context.WithoutCancel(ctx), statement, into, func() {
		row := s
		if earlier, ok := all[s.id]; ok && s.revoked {
			row, row.revoked = earlier, true
		}
		all[s.id] = row
	}, me.Registry, me.agent, me.holder())
	return all, err
}

// copyRef names one state of one subscription's skills.
type copyRef struct {
	subscription         string
	generation, revision int64
}

// plan is what a query may serve, and why the rest is missing.
type plan struct {
	copies   []copyRef
	problems []skills.Problem
	// cold is true if waiting for a sync may bring a subscription that is missing now.
	cold bool
}

func (p *plan) equal(other *plan) bool {
	return other != nil && slices.Equal(p.copies, other.copies) && slices.Equal(p.problems, other.problems)
}

func (p *plan) serves(generation int64) bool {
	return slices.ContainsFunc(p.copies, func(ref copyRef) bool { return ref.generation == generation })
}

// readPlan is the one visibility check. It reads within t, or by itself if t is nil.
func (c *Catalog) readPlan(ctx context.Context, t *tx) (*plan, error) {
	me := c.me.Load()
	all, err := c.readStates(ctx, t, me)
	if err != nil {
		return nil, err
	}
	elsewhere, err := c.original.states(ctx, me, c.cfg)
	if err != nil {
		return nil, err
	}
	held := c.held(me)
	p := &plan{cold: me.standing != standingKnown && me.agent == ""}
	for _, id := range held {
		s := all.get(id)
		if c.mayBorrow(me, s) {
			if err := c.borrow(ctx, t, me, &s); err != nil {
				return nil, err
			}
		}
		if _, withdrawn := c.withdrawn.Load(id); withdrawn {
			s.active = false
		}
		if other, ok := elsewhere[id]; ok {
			s.revoked = s.revoked || other.revoked
			s.active = s.active && (other.active || other.syncedAt < s.syncedAt)
		}
		c.admit(p, s)
	}
	switch failure := c.unrecorded.Load(); {
	case failure != nil:
		p.report(skills.CodeSyncFailed, len(p.copies) > 0, "", *failure)
	case len(held) == 0:
		p.report(skills.CodeSyncFailed, true, "", "the catalog serves nothing, because no subscription is named and the agent is not known to have its own")
	}
	return p, nil
}

// mayBorrow is true for a new token whose own copy cannot be fetched now, and
// that the registry has not refused.
func (c *Catalog) mayBorrow(me *identity, s state) bool {
	return me.agent == "" && me.Claim == "" && me.standing != standingRefused &&
		s.syncedAt == 0 && !s.refused && (c.cfg.Offline || s.lastError != "")
}

// borrow takes the latest copy that was synced without an agent's name. A
// registry without whoami is one identity, so a new token counts as a rotation.
func (c *Catalog) borrow(ctx context.Context, t *tx, me *identity, s *state) error {
	find := func(t *tx) {
		t.get([]any{&s.active, &s.generation, &s.version, &s.revision, &s.syncedAt},
			`SELECT active, generation, version, revision, synced_at FROM subscriptions
			WHERE registry = ? AND holder GLOB 'token:*' AND id = ? ORDER BY synced_at DESC LIMIT 1`, me.Registry, s.id)
	}
	if t == nil {
		return c.read(ctx, find)
	}
	find(t)
	return t.err
}

// admit adds a subscription's copy to the plan, or the reason why not.
func (c *Catalog) admit(p *plan, s state) {
	failure := "no sync has completed for this registry and token"
	if s.lastError != "" {
		failure = "the last sync failed: " + s.lastError
	}
	lastGood := func() string { return time.Unix(0, s.syncedAt).UTC().Format(time.RFC3339) }
	switch {
	case s.revoked:
		p.report(skills.CodeRevoked, true, s.id, "the subscription was revoked on this machine; `skilldriver catalog restore` undoes that")
	case !s.active:
		p.report(skills.CodeRevoked, false, s.id, "the registry says that this agent is not entitled to the subscription")
	case s.generation == 0:
		p.cold = true
		p.report(skills.CodeSyncFailed, false, s.id, "there is no copy yet; "+failure)
	case c.tooOld(s):
		p.cold = true
		message := fmt.Sprintf("the copy from %s is older than the allowed %s, so it is not served", lastGood(), c.cfg.MaxStale)
		if s.lastError != "" {
			message += "; " + failure
		}
		p.report(skills.CodeStale, false, s.id, message)
	default:
		p.copies = append(p.copies, copyRef{s.id, s.generation, s.revision})
		if s.lastError != "" {
			p.report(skills.CodeSyncFailed, true, s.id, "serving the copy from "+lastGood()+"; "+failure)
		} else if c.first.Load().overdue() && !c.syncedSinceOpen(s) {
			p.report(skills.CodeStale, true, s.id, "serving the copy from "+lastGood()+"; the sync has not ended yet")
		}
	}
}

// report adds a problem: a warning if the caller has what they asked for.
func (p *plan) report(code skills.Code, served bool, subscription, message string) {
	severity := skills.SeverityError
	if served {
		severity = skills.SeverityWarning
	}
	p.problems = append(p.problems, skills.Problem{Code: code, Severity: severity, Subscription: subscription, Message: message})
}

func (c *Catalog) syncedSinceOpen(s state) bool { return s.syncedAt >= c.openedAt.UnixNano() }

// tooOld applies MaxStale. A copy that was just confirmed lasts until its next
// sync is due, however small the bound.
func (c *Catalog) tooOld(s state) bool {
	bound := c.cfg.MaxStale
	if s.lastError == "" && c.syncedSinceOpen(s) {
		bound = max(bound, 2*c.cfg.Interval)
	}
	return c.cfg.MaxStale > 0 && time.Since(time.Unix(0, s.syncedAt)) > bound
}

// announce tells the subscribers if the skills on offer differ from last time.
func (c *Catalog) announce(ctx context.Context) {
	now, err := c.readPlan(ctx, nil)
	if err != nil {
		return // the next query reports it
	}
	if last := c.announced.Swap(now); last == nil || !slices.Equal(last.copies, now.copies) {
		c.changes.Notify()
	}
}
