package catalog

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/skills"
)

// steering is what the registry has told the caller besides its subscriptions. It is immutable.
type steering struct {
	version steeringVersion
	// latest is the registry's last word to any token of the agent. Its blocks bind them all.
	latest feed.Steering
	// specs are those that this token was given.
	specs []string
	// named has the specs as a skill's Spec spells them.
	named map[string]bool

	rules []skills.Rule
	// fault tells which blocks are not valid.
	fault error
	// unsaved is true if the file could not be written, as on a full disk.
	unsaved bool
}

// steeringVersion names the two stored rows by digests of their content, and tells when each was asked for.
type steeringVersion struct {
	latest, specs         string
	askedAt, specsAskedAt int64
}

// Rules implements [skills.RuleSource] with the registry's blocks. They hold whatever becomes of
// the token, and however old they are. Those that another process syncs apply within a second
// while [Catalog.Run] runs.
func (c *Catalog) Rules() []skills.Rule { return c.steering.Load().rules }

// Specs returns the global skills that the registry names for this agent. Like a subscription, the
// last list bridges an outage up to MaxStale, and a revoked token has none.
func (c *Catalog) Specs(ctx context.Context) ([]string, error) {
	if len(c.steering.Load().specs) == 0 {
		return nil, nil
	}
	p, err := c.readPlan(ctx, nil)
	if err != nil {
		return nil, fmt.Errorf("read the catalog %s: %w", c.cfg.Path, err)
	}
	return slices.Clone(p.specs), nil
}

// DecidesSpecs reports whether the registry has named specs for this agent, even if
// [Catalog.Specs] now withholds them, or has revoked its token.
func (c *Catalog) DecidesSpecs() bool {
	return len(c.steering.Load().specs) > 0 || c.me.Load().standing == standingRevoked
}

// Steered is closed once Rules and Specs are as current as [Catalog.Prepare] makes them: at the
// registry's first page, which may be long before the end of the sync, or when Prepare gives up.
func (c *Catalog) Steered() <-chan struct{} { return c.steered }

// addSteering applies the rule for outages and refusals to the specs. Every good answer of the
// feed confirms them, since it would have brought a change.
func (c *Catalog) addSteering(p *plan, me *identity, all states) {
	p.steering = c.steering.Load()
	if fault := p.steering.fault; fault != nil {
		p.report(skills.SeverityWarning, skills.CodeSyncFailed, "", "a block is ignored: "+fault.Error())
	}
	isShutOut := me.standing == standingRefused || me.standing == standingRevoked
	if len(p.steering.specs) == 0 || isShutOut {
		return
	}
	// The list can come before the first sync of any subscription has ended.
	confirmed := state{syncedAt: p.steering.version.specsAskedAt}
	for _, id := range c.held(me) {
		s := all[id]
		if s.tokenRevoked {
			return
		}
		if s.active && s.syncedAt >= confirmed.syncedAt {
			confirmed.syncedAt, confirmed.lastError = s.syncedAt, s.lastError
		}
	}
	outcome := freshness.Outage
	if c.isJustConfirmed(&confirmed) {
		outcome = freshness.Answered
	}
	past := freshness.History{HasCopy: true, Confirmed: time.Unix(0, confirmed.syncedAt)}
	decision := freshness.Policy{MaxStale: c.cfg.MaxStale}.Decide(outcome, past, time.Now())
	if decision == freshness.Fresh || decision == freshness.Stale {
		p.specs = p.steering.specs
	}
}

type stampKey struct{}

// withStamp tells [HTTPClient.Fetch] which steering the registry need not send again.
func (c *Catalog) withStamp(ctx context.Context) context.Context {
	held := c.steering.Load()
	stamp := held.latest.Stamp
	isOdd := func(r rune) bool { return r <= ' ' || r > '~' }
	fitsHeader := stamp != "" && len(stamp) <= maxIDSize && !strings.ContainsFunc(stamp, isOdd)
	if !fitsHeader || held.version.specs != held.version.latest {
		stamp = feed.NoSteering
	}
	return context.WithValue(ctx, stampKey{}, stamp)
}

// steer takes what a page tells, if anything, without waiting for the page's skills.
func (c *Catalog) steer(ctx context.Context, me *identity, told *feed.Steering, askedAt time.Time) error {
	if told != nil {
		if len(told.Specs) > feed.MaxSpecs || len(told.Blocks) > feed.MaxBlocks {
			return fmt.Errorf("the registry sent more than %d specs or %d blocks", feed.MaxSpecs, feed.MaxBlocks)
		}
		c.storeSteering(context.WithoutCancel(ctx), me, *told, askedAt.UnixNano())
		c.announce(ctx)
	}
	c.answeredAt.CompareAndSwap(nil, new(time.Now()))
	c.markSteered()
	return nil
}

func (c *Catalog) storeSteering(ctx context.Context, me *identity, told feed.Steering, askedAt int64) {
	data, _ := json.Marshal(told) // it holds only texts
	specs, _ := json.Marshal(told.Specs)
	digest := fmt.Sprintf("%x", sha256.Sum256(data))
	// A slow answer must not undo a later one. A row from the future is that of a clock that was set back.
	const unlessLater = ` WHERE asked_at <= ?4 OR asked_at > ?6`
	err := c.write(ctx, func(t *tx) {
		now := time.Now().UnixNano()
		t.exec(`INSERT INTO steering (registry, holder, stamp, asked_at, data) VALUES (?1, ?2, ?3, ?4, ?5)
			ON CONFLICT DO UPDATE SET stamp = ?3, asked_at = ?4, data = ?5`+unlessLater,
			me.Registry, me.holder(), digest, askedAt, data, now)
		t.exec(`INSERT INTO token_specs VALUES (?1, ?2, ?3, ?4, ?5)
			ON CONFLICT DO UPDATE SET stamp = ?3, asked_at = ?4, specs = ?5`+unlessLater,
			me.Registry, me.TokenDigest, digest, askedAt, specs, now)
	})
	if err == nil {
		return
	}
	c.cfg.Logger.Warn("the registry's blocks and global skills hold for this process only", "error", err)
	c.loadingSteering.Lock()
	defer c.loadingSteering.Unlock()
	if last := c.steering.Load(); !last.unsaved || last.version.askedAt <= askedAt {
		next := last.next(steeringVersion{digest, digest, askedAt, askedAt}, told, told.Specs)
		next.unsaved = true
		c.steering.Store(next)
	}
}

// next keeps the rules if the blocks are the same, so that no skill is judged again.
func (s *steering) next(version steeringVersion, latest feed.Steering, specs []string) *steering {
	next := &steering{version: version, latest: latest, specs: specs, rules: s.rules, fault: s.fault}
	next.named = map[string]bool{}
	for _, text := range specs {
		if spec, err := skills.ParseSpec(text); err == nil {
			text = spec.String()
		}
		next.named[text] = true
	}
	if slices.Equal(latest.Blocks, s.latest.Blocks) {
		return next
	}
	blocks := make([]skills.Block, len(latest.Blocks))
	for i, block := range latest.Blocks {
		blocks[i] = skills.Block(block)
	}
	next.rules, next.fault = skills.BlockRules(blocks)
	return next
}

// ownSteering selects the row whose blocks bind a caller, given its registry, holder and claim.
// A change of token must lift no block. So a token that has neither an agent nor a row is bound by the
// agent that it names, or else by the registry's latest blocks.
const ownSteering = ` FROM steering WHERE registry = ?1 AND (holder = ?2
		OR ?3 != '' AND holder IN (SELECT agent FROM tokens WHERE registry = ?1 AND claim = ?3)
		OR ?3 = '' AND ?2 GLOB 'token:*')
	ORDER BY holder = ?2 DESC, asked_at DESC LIMIT 1`

// loadSteering takes up what any process has stored.
func (c *Catalog) loadSteering(ctx context.Context) error {
	c.loadingSteering.Lock()
	defer c.loadingSteering.Unlock()
	me, last := c.me.Load(), c.steering.Load()
	adoptErr := c.adoptBlocks(ctx, me, last.version)
	err := c.read(ctx, func(t *tx) {
		var v steeringVersion
		t.get([]any{&v.latest, &v.askedAt}, `SELECT stamp, asked_at`+ownSteering, me.Registry, me.holder(), me.Claim)
		hasOwnSpecs := !me.assumed && t.get([]any{&v.specs, &v.specsAskedAt},
			`SELECT stamp, asked_at FROM token_specs WHERE `+ownToken, me.Registry, me.TokenDigest)
		followsLatest := !hasOwnSpecs && me.isUnjudged() && !me.isUnplaced()
		if followsLatest {
			v.specsAskedAt = v.askedAt
		}
		isBehind := last.unsaved && v.askedAt <= last.version.askedAt
		if t.err != nil || isBehind || v == last.version {
			return
		}
		var latest feed.Steering
		var specs []string
		t.getJSON(&latest, `SELECT data`+ownSteering, me.Registry, me.holder(), me.Claim)
		if followsLatest {
			specs = latest.Specs
		} else {
			t.getJSON(&specs, `SELECT specs FROM token_specs WHERE `+ownToken, me.Registry, me.TokenDigest)
		}
		if t.err == nil {
			c.steering.Store(last.next(v, latest, specs))
		}
	})
	return errors.Join(adoptErr, err)
}

// keepSpecs gives a failing token its own copy of the list that it has now.
func (t *tx) keepSpecs(me *identity, held *steering) {
	if held.version.latest == "" {
		return
	}
	specs, _ := json.Marshal(held.specs) // they are texts
	t.exec(`INSERT OR IGNORE INTO token_specs VALUES (?, ?, 'kept', ?, ?)`,
		me.Registry, me.TokenDigest, held.version.specsAskedAt, specs)
}
