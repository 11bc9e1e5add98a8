package catalog

import (
	"context"
	"database/sql"
)

// state is what the file says about one subscription, for one token.
type state struct {
	id string

	// The copy, which all the tokens of an agent share. Generation 0 is no copy.
	active                        bool
	generation, version, revision int64
	stamp                         string
	lastBody                      int64

	// The token's own syncs or, if it has tried none, the latest by any token. Times are Unix nanoseconds.
	triedByToken          bool
	syncedAt, failedAt    int64
	lastError             string
	refused, tokenRevoked bool
	horizon               int64

	// revokedLocally holds whatever the registry says.
	revokedLocally bool
}

// isAhead reports whether another token has stored skills since the registry last accepted this one.
func (s *state) isAhead() bool { return s.lastBody > s.horizon }

// states holds a caller's subscriptions by id.
type states map[string]state

func (all states) get(id string) state {
	if s, ok := all[id]; ok {
		return s
	}
	return state{id: id, active: true}
}

// ownRevocations selects the local revocations that bind a caller, given its registry and agent.
// A revocation by a caller whose agent is unknown binds every agent. A caller whose agent is
// unknown is bound by every agent's revocations.
const ownRevocations = `revocations WHERE registry = ?1 AND (agent IN ('', ?2) OR ?2 = '')`

// selectStates gives a row for each stored subscription, and then one for each local revocation.
// It is one statement because every query of the catalog runs it.
const selectStates = `
	SELECT copy.id, copy.active, copy.generation, copy.version, copy.revision, copy.stamp,
		coalesce((SELECT last_body FROM generations WHERE id = copy.generation), 0),
		coalesce(own.synced_at, copy.synced_at), coalesce(own.failed_at, copy.failed_at),
		coalesce(own.last_error, copy.last_error), coalesce(own.refused, copy.refused),
		coalesce(own.token_revoked, 0) OR ?5 AND copy.token_revoked, own.horizon, FALSE
	FROM subscriptions AS copy
	LEFT JOIN token_syncs AS own ON own.registry = ?1 AND own.digest = ?4 AND own.id = copy.id
	WHERE copy.registry = ?1 AND copy.holder = ?3
	UNION ALL SELECT subscription, 1, 0, 0, 0, '', 0, 0, 0, '', 0, 0, NULL, TRUE FROM ` + ownRevocations

// readStates reads within t, or by itself if t is nil.
func (c *Catalog) readStates(ctx context.Context, t *tx, me *identity) (states, error) {
	statement := c.selectStates
	if t != nil {
		statement = t.tx.StmtContext(t.ctx, statement)
	}
	var row state
	var ownHorizon sql.NullInt64
	into := []any{
		&row.id, &row.active, &row.generation, &row.version, &row.revision, &row.stamp, &row.lastBody,
		&row.syncedAt, &row.failedAt, &row.lastError, &row.refused, &row.tokenRevoked, &ownHorizon, &row.revokedLocally,
	}
	all := states{}
	add := func() {
		s := row
		s.triedByToken, s.horizon = ownHorizon.Valid, me.horizon
		if s.triedByToken {
			s.horizon = ownHorizon.Int64
		}
		if stored, ok := all[s.id]; ok && s.revokedLocally {
			s = stored
			s.revokedLocally = true
		}
		all[s.id] = s
	}
	digest := sql.NullString{String: me.TokenDigest, Valid: !me.assumed}
	err := scanEach(context.WithoutCancel(ctx), statement, into, add,
		me.Registry, me.agent, me.holder(), digest, me.isUnjudged())
	return all, err
}

// currentStates returns the states of the stored and the held subscriptions, with
// all that is known besides their rows. It reads within t, or by itself if t is nil.
func (c *Catalog) currentStates(ctx context.Context, t *tx, me *identity) (states, error) {
	all, err := c.readStates(ctx, t, me)
	if err != nil {
		return nil, err
	}
	inOriginal, err := c.original.states(ctx, me, c.cfg.Client)
	if err != nil {
		return nil, err
	}
	for _, id := range c.held(me) {
		s := all.get(id)
		if _, inactive := c.unsavedInactive.Load(id); inactive {
			s.active = false
		}
		if other, ok := inOriginal[id]; ok {
			s.addRevocationsOf(&other)
		}
		s.tokenRevoked = s.tokenRevoked || me.standing == standingRevoked
		all[id] = s
	}
	return all, nil
}

// addRevocationsOf applies, to the state in a temporary copy, what its original says now.
func (s *state) addRevocationsOf(original *state) {
	s.revokedLocally = s.revokedLocally || original.revokedLocally
	s.tokenRevoked = s.tokenRevoked || original.tokenRevoked
	if !original.active && original.syncedAt >= s.syncedAt {
		s.active = false
	}
}
