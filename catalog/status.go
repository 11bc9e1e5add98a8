package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/skills"
)

// Status is the state of one subscription.
type Status struct {
	ID string `json:"id"`
	// Active is false if the registry or a local revocation has withdrawn it.
	Active bool `json:"active"`
	// RevokedLocally is true from Revoke until Restore.
	RevokedLocally bool `json:"revoked_locally"`
	// TokenRevoked is true if the registry has revoked the token, or removed its holder.
	TokenRevoked bool `json:"token_revoked,omitempty"`
	// Stale is true if the copy is withheld for being older than MaxStale.
	Stale bool `json:"stale,omitempty"`
	// Skills counts the skills that are stored, whether or not they are served.
	Skills  int   `json:"skills"`
	Version int64 `json:"last_synced_version"`
	// SyncedAt is when the last good sync ended.
	SyncedAt time.Time `json:"last_synced_at,omitzero"`
	// LastError and FailedAt are set from a failed sync until the next good one.
	LastError string    `json:"last_error,omitempty"`
	FailedAt  time.Time `json:"last_error_at,omitzero"`
}

// Status returns, by id, the subscriptions that the caller holds or has synced
// before. It asks the registry only about a token that the file does not know.
func (c *Catalog) Status(ctx context.Context) ([]Status, error) {
	me := c.identifyBriefly(ctx)
	list := []Status{}
	err := c.read(ctx, func(t *tx) {
		all, err := c.currentStates(ctx, t, me)
		t.fail(err)
		for _, id := range slices.Sorted(maps.Keys(all)) {
			s := all[id]
			decision := c.decide(&s)
			status := Status{
				ID:             id,
				Active:         decision != freshness.Denied && !s.revokedLocally,
				RevokedLocally: s.revokedLocally,
				TokenRevoked:   s.tokenRevoked,
				Stale:          decision == freshness.Expired,
				Version:        s.version,
				SyncedAt:       timeOf(s.syncedAt),
				LastError:      s.lastError,
				FailedAt:       timeOf(s.failedAt),
			}
			t.get([]any{&status.Skills}, `SELECT count(*) FROM skills WHERE generation = ? AND body != 0`, s.generation)
			list = append(list, status)
		}
	})
	return list, err
}

func timeOf(nanoseconds int64) time.Time {
	if nanoseconds == 0 {
		return time.Time{}
	}
	return time.Unix(0, nanoseconds).UTC().Truncate(time.Millisecond)
}

// Revoke hides a subscription from this agent, in every process that uses the
// file, until Restore. No sync and no change of token undoes it. An id that is
// neither held nor stored gives [skills.CodeNotFound], so that a typing mistake
// does not pass for a revocation.
func (c *Catalog) Revoke(ctx context.Context, subscription string) error {
	const insert = `INSERT OR IGNORE INTO revocations (registry, agent, subscription) VALUES (?1, ?2, ?3)`
	return c.changeRevocation(ctx, subscription, insert)
}

// Restore undoes Revoke. It cannot undo a revocation by the registry.
func (c *Catalog) Restore(ctx context.Context, subscription string) error {
	return c.changeRevocation(ctx, subscription, `DELETE FROM `+ownRevocations+` AND subscription = ?3`)
}

func (c *Catalog) changeRevocation(ctx context.Context, subscription, statement string) error {
	if c.original != nil {
		return errors.New("this catalog is a temporary copy, so no other process would see the change")
	}
	me := c.identifyBriefly(ctx)
	if me.Registry == "" {
		return fmt.Errorf("the catalog %s has nothing for this token; give the registry's URL", c.cfg.Path)
	}
	defer c.announce(ctx)
	return c.write(ctx, func(t *tx) {
		known := slices.Clone(c.held(me))
		var id string
		t.each([]any{&id}, func() { known = append(known, id) },
			`SELECT id FROM subscriptions WHERE registry = ?1 AND ?2 IN ('', holder)
			UNION SELECT subscription FROM `+ownRevocations, me.Registry, me.agent)
		if !slices.Contains(known, subscription) {
			slices.Sort(known)
			known = slices.Compact(known)
			t.fail(skills.Errorf(skills.CodeNotFound,
				"the catalog has no subscription %q; it has %q", subscription, known))
		}
		t.exec(statement, me.Registry, me.agent, subscription)
	})
}
