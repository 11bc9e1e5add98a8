package catalog

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/feed"
)

var (
	errOvertaken = errors.New("another sync changed the subscription first")
	errRewound   = errors.New("the registry's version went backwards during the sync")
	errInactive  = errors.New("the subscription is not active")
)

// position is how far a feed has been read.
type position struct {
	version int64
	stamp   string
}

func endOf(page *feed.Page) position { return position{page.LatestVersion, page.LatestStamp} }

// syncer brings one subscription up to date. It is the only writer of skills.
//
// It asks first and locks only if there is something to store, so a slow sync
// in one process holds up no revocation in another. Each write checks that the
// row is still the one from which the request was made.
type syncer struct {
	c  *Catalog
	me *identity
	id string
	// from is the row as it was before the request.
	from state
}

// ownRow matches the syncer's row when its arguments come first.
const ownRow = `registry = ?1 AND holder = ?2 AND id = ?3`

func (s *syncer) args(more ...any) []any {
	return append([]any{s.me.Registry, s.me.holder(), s.id}, more...)
}

func (s *syncer) run(ctx context.Context) error {
	err := s.fetchAndApply(ctx)
	if errors.Is(err, errOvertaken) {
		err = s.fetchAndApply(ctx)
	}
	switch {
	case errors.Is(err, errOvertaken):
		// The second winner built on the first, so it asked after this sync began.
		return s.c.write(ctx, s.markTokenSynced)
	case isTokenRevoked(err):
		return errors.Join(err, s.c.recordRevokedToken(ctx))
	case errors.Is(err, errInactive):
		err = s.deactivate(ctx)
		if err != nil {
			s.c.unsavedInactive.Store(s.id, true)
		}
	}
	if err == nil {
		s.c.unsavedInactive.Delete(s.id)
	}
	return err
}

func (s *syncer) fetchAndApply(ctx context.Context) error {
	if err := s.readRow(ctx); err != nil {
		return err
	}
	if s.from.generation != 0 {
		if err := s.attempt(ctx, position{s.from.version, s.from.stamp}); !errors.Is(err, errRewound) {
			return err
		}
	}
	return s.attempt(ctx, position{version: Everything})
}

// readRow sets from. It makes the row first, so that the subscription can be
// revoked while its first sync is in flight.
func (s *syncer) readRow(ctx context.Context) error {
	all, err := s.c.readStates(ctx, nil, s.me)
	if err != nil {
		return err
	}
	s.from = all.get(s.id)
	if s.from.syncedAt != 0 {
		return nil
	}
	return s.c.write(ctx, s.insertRow)
}

func (s *syncer) insertRow(t *tx) {
	t.exec(`INSERT OR IGNORE INTO subscriptions (registry, holder, id) VALUES (?1, ?2, ?3)`, s.args()...)
}

func (s *syncer) checkRow(t *tx) {
	const selectUnchanged = `SELECT 1 FROM subscriptions WHERE revision = ?4 AND ` + ownRow
	if !t.get([]any{new(int)}, selectUnchanged, s.args(s.from.revision)...) {
		t.fail(errOvertaken)
	}
}

func (s *syncer) fetch(ctx context.Context, since position) (*feed.Page, error) {
	askedAt := time.Now()
	page, err := s.c.cfg.Client.Fetch(s.c.withStamp(ctx), s.id, since.version)
	if err != nil {
		return nil, err
	}
	if !page.Active {
		return nil, errInactive
	}
	if err := s.c.steer(ctx, s.me, page.Steering, askedAt); err != nil {
		return nil, err
	}
	if since.stamp != "" && page.SinceStamp != "" && page.SinceStamp != since.stamp {
		return nil, errRewound
	}
	return page, checkPage(page, since.version)
}

func (s *syncer) attempt(ctx context.Context, since position) error {
	first, err := s.fetch(ctx, since)
	if err != nil {
		return err
	}
	if since.version != Everything && !first.HasMore && len(first.Skills)+len(first.RemovedIDs) == 0 {
		return s.confirm(ctx, endOf(first))
	}
	lockCtx, cancel := context.WithTimeout(ctx, maxLockWait)
	defer cancel()
	lock := s.c.writerLock(s.id)
	if _, err := lock.TryLockContext(lockCtx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("wait for another process's sync: %w", err)
	}
	defer lock.Close()
	if err := s.c.sweep(ctx, s.id); err != nil {
		return err
	}
	return s.apply(ctx, first, since.version == Everything)
}

// confirm records a sync that brought no change.
func (s *syncer) confirm(ctx context.Context, end position) error {
	return s.c.write(ctx, func(t *tx) {
		s.checkRow(t)
		t.exec(`UPDATE subscriptions SET version = ?4, stamp = ?5 WHERE version <= ?4 AND `+ownRow,
			s.args(end.version, end.stamp)...)
		s.markSynced(t)
	})
}

func (s *syncer) markSynced(t *tx) {
	t.exec(`UPDATE subscriptions SET synced_at = ?4, failed_at = 0, last_error = '', refused = 0, token_revoked = 0
		WHERE `+ownRow, s.args(time.Now().UnixNano())...)
	s.markTokenSynced(t)
}

// markTokenSynced lets the token be served all that the copy holds now.
func (s *syncer) markTokenSynced(t *tx) {
	t.exec(`REPLACE INTO token_syncs (registry, digest, id, horizon, synced_at)
		VALUES (?, ?, ?, `+currentHorizon+`, ?)`, s.me.Registry, s.me.TokenDigest, s.id, time.Now().UnixNano())
}

// apply stages first and the pages after it, and commits them with their
// version in one transaction.
func (s *syncer) apply(ctx context.Context, first *feed.Page, full bool) error {
	staged := &stage{c: s.c, generation: s.from.generation, full: full, changes: map[string]*record{}}
	err := s.c.write(ctx, func(t *tx) {
		s.checkRow(t)
		if full {
			staged.generation, _ = t.exec(`INSERT INTO generations (subscription) VALUES (?)`, s.id)
		}
	})
	if err != nil {
		return err
	}
	end, err := s.download(ctx, first, staged)
	if err == nil && full {
		err = staged.list(ctx)
	}
	if err != nil {
		return err
	}
	return s.c.write(ctx, func(t *tx) {
		s.checkRow(t)
		if !full {
			staged.merge(t)
		}
		t.exec(`UPDATE generations SET last_body = max(last_body, ?) WHERE id = ?`, staged.lastBody, staged.generation)
		t.exec(`UPDATE subscriptions SET active = 1, generation = ?4, version = ?5, stamp = ?6, revision = revision + 1
			WHERE `+ownRow, s.args(staged.generation, end.version, end.stamp)...)
		s.markSynced(t)
		if full {
			t.dropOldTokenCopies(s.me.Registry, s.id)
		}
	})
}

// download fetches and decodes each page while the one before it is stored.
func (s *syncer) download(ctx context.Context, page *feed.Page, staged *stage) (end position, err error) {
	group, ctx := errgroup.WithContext(ctx)
	pages := make(chan *feed.Page)
	group.Go(func() (err error) {
		defer close(pages)
		for err == nil {
			select {
			case pages <- page:
			case <-ctx.Done():
				return context.Cause(ctx)
			}
			end = endOf(page)
			if !page.HasMore {
				break
			}
			page, err = s.fetch(ctx, end)
		}
		return err
	})
	group.Go(func() error {
		for page := range pages {
			if err := staged.add(ctx, batchOf(page)); err != nil {
				return err
			}
		}
		return nil
	})
	err = group.Wait()
	return end, err
}

// deactivate applies the registry's revocation, whatever else has happened to
// the row. The skills become garbage.
func (s *syncer) deactivate(ctx context.Context) error {
	return s.c.write(context.WithoutCancel(ctx), func(t *tx) {
		t.exec(`UPDATE subscriptions SET active = 0, generation = 0, version = 0, revision = revision + 1
			WHERE `+ownRow, s.args()...)
		s.markSynced(t)
	})
}

// recordFailure notes the error, for the copy and for the token. It changes no skill.
func (s *syncer) recordFailure(ctx context.Context, failure error) error {
	const setFailure = ` SET failed_at = ?4, last_error = ?5,
		refused = refused OR ?6, token_revoked = token_revoked OR ?7`
	values := []any{time.Now().UnixNano(), failure.Error(), isRefusal(failure), isTokenRevoked(failure)}
	tokenKey := []any{s.me.Registry, s.me.TokenDigest, s.id}
	return s.c.write(ctx, func(t *tx) {
		s.insertRow(t)
		t.insertTokenSyncs(s.me, s.id)
		t.keepSpecs(s.me, s.c.steering.Load())
		t.exec(`UPDATE subscriptions`+setFailure+` WHERE `+ownRow, s.args(values...)...)
		t.exec(`UPDATE token_syncs`+setFailure+` WHERE id = ?3 AND `+ownToken, append(tokenKey, values...)...)
	})
}
