package catalog

import "context"

// adoptBlocks gives a temporary copy the steering that another process has since written to the original.
func (c *Catalog) adoptBlocks(ctx context.Context, me *identity, held steeringVersion) error {
	// A revocation check opens the original once that has changed.
	if changed, err := c.original.states(ctx, me, c.cfg.Client); changed == nil || err != nil {
		return err
	}
	var holder, stamp string
	var askedAt int64
	var data []byte
	err := c.original.opened.read(ctx, func(t *tx) {
		t.get([]any{&holder, &stamp, &askedAt, &data},
			`SELECT holder, stamp, asked_at, data`+ownSteering, me.Registry, me.holder(), me.Claim)
	})
	if err != nil || askedAt <= held.askedAt {
		return err
	}
	return c.write(ctx, func(t *tx) {
		t.exec(`INSERT INTO steering (registry, holder, stamp, asked_at, data) VALUES (?1, ?2, ?3, ?4, ?5)
			ON CONFLICT DO UPDATE SET stamp = ?3, asked_at = ?4, data = ?5 WHERE asked_at < ?4`,
			me.Registry, holder, stamp, askedAt, data)
	})
}
