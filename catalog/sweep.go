package catalog

import (
	"context"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/gofrs/flock"
)

// writerLock admits one writer of a subscription's skills, among all processes.
// So a fleet downloads a large feed once, and whatever the holder finds
// uncommitted is the debris of a sync that failed or was killed.
func (c *Catalog) writerLock(id string) *flock.Flock {
	return flock.New(fmt.Sprintf("%s.%.6x.lock", c.realPath, sha256.Sum256([]byte(id))))
}

// A registry without whoami leaves a copy behind at each rotation of the token.
// Beyond the most recent few, those that nobody has synced lately are dropped.
const (
	keptTokenCopies = 4
	tokenCopyLife   = time.Hour
)

func (t *tx) dropOldTokenCopies(registry, id string) {
	const copies = `registry = ?1 AND holder GLOB 'token:*' AND id = ?2 AND generation != 0`
	t.exec(`UPDATE subscriptions SET generation = 0, revision = revision + 1 WHERE `+copies+` AND synced_at < ?3
		AND holder NOT IN (SELECT holder FROM subscriptions WHERE `+copies+` ORDER BY synced_at DESC LIMIT ?4)`,
		registry, id, time.Now().Add(-tokenCopyLife).UnixNano(), keptTokenCopies)
}

// garbage is what no reader can reach: a generation that was replaced, revoked
// or never completed, or a live one's bodies from deltas that were not committed.
type garbage struct {
	generation, afterBody int64
	live                  bool
}

func (c *Catalog) findGarbage(ctx context.Context, id string) (found []garbage, err error) {
	err = c.read(ctx, func(t *tx) {
		var g garbage
		t.each([]any{&g.generation, &g.afterBody, &g.live}, func() { found = append(found, g) }, `
			SELECT id, last_body * live, live
			FROM (SELECT *, id IN (SELECT generation FROM subscriptions) AS live
				FROM generations WHERE subscription = ?) AS g
			WHERE NOT live OR EXISTS (SELECT 1 FROM bodies WHERE generation = g.id AND id > g.last_body)`, id)
	})
	return found, err
}

// sweepIfIdle sweeps, unless another sync holds the lock and so will. What a
// failure leaves is unreachable, and the next sync tries again.
func (c *Catalog) sweepIfIdle(ctx context.Context, id string) {
	if found, _ := c.findGarbage(ctx, id); len(found) == 0 {
		return
	}
	lock := c.writerLock(id)
	defer lock.Close()
	if held, _ := lock.TryLock(); held {
		_ = c.sweep(ctx, id)
	}
}

// sweep deletes a subscription's garbage. The caller holds its lock.
func (c *Catalog) sweep(ctx context.Context, id string) error {
	found, err := c.findGarbage(ctx, id)
	if err != nil {
		return err
	}
	for _, g := range found {
		for more := true; more; {
			if err := c.write(ctx, func(t *tx) { more = t.sweepSome(g) }); err != nil {
				return err
			}
		}
	}
	return nil
}

// sweepSome deletes as much as one transaction should, and reports whether more may be left.
func (t *tx) sweepSome(g garbage) bool {
	if t.deleteSome("bodies", "id", batchRows, `generation = ? AND id > ?`, g.generation, g.afterBody) {
		return true
	}
	if g.live {
		return false
	}
	if t.deleteSome("skills", "generation, id", 8*batchRows, `generation = ?`, g.generation) {
		return true
	}
	if t.deleteSome("blocks", "id", 32, `generation = ?`, g.generation) {
		return true
	}
	t.exec(`DELETE FROM generations WHERE id = ?`, g.generation)
	return false
}

// deleteSome deletes up to limit rows, and reports whether more may be left.
func (t *tx) deleteSome(table, key string, limit int64, where string, args ...any) bool {
	const format = `DELETE FROM %[1]s WHERE (%[2]s) IN (SELECT %[2]s FROM %[1]s WHERE %[3]s LIMIT %[4]d)`
	_, deleted := t.exec(fmt.Sprintf(format, table, key, where, limit), args...)
	return deleted == limit
}
