package catalog

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/wakeup"
	"github.com/skilldriver/skilldriver/skills"
)

// holdingsLife is how long a registry is trusted to remember what it was told. It may have been
// restored from a backup, or have heard from the same agent on another machine.
const holdingsLife = time.Hour

// usageClient is a [Client] that can report.
type usageClient interface {
	ReportUsage(ctx context.Context, usage feed.Usage) error
}

// reporter is what a catalog has yet to tell its registry.
type reporter struct {
	offered atomic.Pointer[skills.Manager]
	// due wakes Run to report.
	due wakeup.Signal

	counting sync.Mutex
	// loads is keyed by a Load without its Count.
	loads map[feed.Load]int64

	// sending guards the rest. A report stays pending until the registry has answered it.
	sending  *semaphore.Weighted
	run      string
	sequence int64
	pending  *report
}

type report struct {
	feed.Usage
	// digest is that of the holdings.
	digest string
}

func newReporter() *reporter {
	return &reporter{
		due: wakeup.New(), loads: map[feed.Load]int64{}, sending: semaphore.NewWeighted(1), run: rand.Text(),
	}
}

// ReportUsageOf turns the reports on, if the registry wants them. [Catalog.Run] then sends one after
// each sync that follows a load or a change. The manager tells which skills the registry's specs selected.
func (c *Catalog) ReportUsageOf(manager *skills.Manager) {
	c.usage.offered.Store(manager)
	c.usage.due.Send()
}

// CountLoad counts a load for the next report, if the registry gave or named the skill.
func (c *Catalog) CountLoad(skill *skills.Skill) {
	var load feed.Load
	switch {
	case c.gave(skill):
		load.ID = strings.TrimPrefix(skill.ID, idPrefix)
	case skill.Spec != "" && c.steering.Load().named[skill.Spec]:
		load.Spec, load.Name = skill.Spec, skill.Name
	default:
		return
	}
	c.usage.counting.Lock()
	defer c.usage.counting.Unlock()
	c.usage.loads[load]++
}

// gave tells this catalog's skills from those of another catalog in the same manager.
func (c *Catalog) gave(skill *skills.Skill) bool {
	loaded := c.loaded.Load()
	if loaded == nil || skill.Source != skills.SourceCatalog {
		return false
	}
	all := loaded.set.All()
	at, _ := slices.BinarySearchFunc(all, skill, compareNames)
	for ; at < len(all) && compareNames(all[at], skill) == 0; at++ {
		if all[at].ID == skill.ID {
			return true
		}
	}
	return false
}

// SendUsage reports now, if reports are on and there is news. Call it before the manager is emptied.
func (c *Catalog) SendUsage(ctx context.Context) error {
	client, canReport := c.cfg.Client.(usageClient)
	isOn := c.usage.offered.Load() != nil && c.steering.Load().latest.WantsUsage
	if !canReport || !isOn || c.cfg.Offline || c.me.Load().standing != standingKnown {
		return nil
	}
	if err := c.usage.sending.Acquire(ctx, 1); err != nil {
		return err
	}
	defer c.usage.sending.Release(1)
	if err := c.sendPending(ctx, client); err != nil {
		return err
	}
	if err := c.prepareReport(ctx); err != nil {
		return err
	}
	return c.sendPending(ctx, client)
}

func (c *Catalog) sendPending(ctx context.Context, client usageClient) error {
	pending := c.usage.pending
	if pending == nil {
		return nil
	}
	err := client.ReportUsage(ctx, pending.Usage)
	status := answerOf(err).Status
	neverAccepted := status/100 == 4 && status != http.StatusTooManyRequests && status != http.StatusRequestTimeout
	if err == nil || neverAccepted {
		c.usage.pending = nil
	}
	if err != nil || pending.Holdings == nil {
		return err
	}
	me := c.me.Load()
	return c.write(context.WithoutCancel(ctx), func(t *tx) {
		t.exec(`UPDATE steering SET holdings = ?, reported_at = ? WHERE registry = ? AND holder = ?`,
			pending.digest, time.Now().UnixNano(), me.Registry, me.holder())
	})
}

// prepareReport makes the news pending, if there are any.
func (c *Catalog) prepareReport(ctx context.Context) error {
	next := &report{}
	// Holdings alone are not worth a wait for a registry that has not answered.
	if c.answeredAt.Load() != nil {
		if err := c.addChangedHoldings(ctx, next); err != nil {
			return err
		}
	}
	next.Loads = c.usage.takeLoads()
	if next.Holdings != nil || len(next.Loads) > 0 {
		c.usage.sequence++
		next.Run, next.Sequence = c.usage.run, c.usage.sequence
		c.usage.pending = next
	}
	return nil
}

func (r *reporter) takeLoads() (loads []feed.Load) {
	r.counting.Lock()
	defer r.counting.Unlock()
	for load, count := range r.loads {
		if len(loads) == feed.MaxUsageItems {
			break
		}
		delete(r.loads, load)
		load.Count = count
		loads = append(loads, load)
	}
	return loads
}

func (c *Catalog) addChangedHoldings(ctx context.Context, next *report) error {
	holdings := &feed.Holdings{Named: c.namedSkills(ctx)}
	named, _ := json.Marshal(holdings.Named) // they are texts
	me := c.me.Load()
	return c.read(ctx, func(t *tx) {
		p, err := c.readPlan(ctx, t)
		if err != nil {
			t.fail(err)
			return
		}
		// A version also grows with changes to other subscriptions, so the digest is of the copies.
		next.digest = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(named, "%v", p.copies)))
		var reported string
		var reportedAt int64
		t.get([]any{&reported, &reportedAt}, `SELECT holdings, reported_at FROM steering
			WHERE registry = ? AND holder = ?`, me.Registry, me.holder())
		if reported == next.digest && time.Since(time.Unix(0, reportedAt)).Abs() < holdingsLife {
			return
		}
		for _, ref := range p.copies {
			position := feed.Position{ID: ref.subscription}
			t.get([]any{&position.Version}, `SELECT version FROM subscriptions WHERE generation = ?`, ref.generation)
			holdings.Subscriptions = append(holdings.Subscriptions, position)
		}
		next.Holdings = holdings
	})
}

// namedSkills lists the skills on offer that a spec of the registry selected.
func (c *Catalog) namedSkills(ctx context.Context) (list []feed.NamedSkill) {
	named := c.steering.Load().named
	if len(named) == 0 {
		return nil
	}
	for _, skill := range c.usage.offered.Load().View(ctx, skills.Filter{}).Selected() {
		if named[skill.Spec] && len(list) < feed.MaxUsageItems {
			list = append(list, feed.NamedSkill{Spec: skill.Spec, Name: skill.Name, Revision: skill.Commit})
		}
	}
	return list
}

// reportWhenDue runs beside the syncs, so that a slow report delays no revocation.
func (c *Catalog) reportWhenDue(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-c.usage.due:
		}
		if err := c.SendUsage(ctx); err != nil && ctx.Err() == nil {
			c.cfg.Logger.Warn("the usage report failed", "error", err)
		}
	}
}
