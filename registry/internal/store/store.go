// Package store keeps the registry's data in SQLite or PostgreSQL, with the same SQL for both.
//
// Every transaction is scoped to one workspace. One that writes begins by locking the workspace's
// row and holds it until it commits. So a check and the change that it guards cannot be
// separated, and versions become visible in the order in which they were handed out: a reader
// who has seen version N can never be surprised by a later commit below N.
package store

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/semaphore"

	"github.com/skilldriver/skilldriver/internal/wakeup"
	"github.com/skilldriver/skilldriver/skills"
)

//go:embed migrations/*.sql
var embedded embed.FS

const (
	readers = 12
	// reconnectFor is how long a request waits for a database that is restarting.
	reconnectFor = 3 * time.Second
)

// dialect is all that differs between the two databases.
type dialect struct {
	// inList follows a column, and matches it against the JSON array in a parameter.
	inList func(parameter string) string
	// beginWrite, if set, is the first statement of a write.
	beginWrite  string
	read, write sql.TxOptions
	writers     int
	// prepare is set if the driver does not keep prepared statements by itself.
	prepare bool
	// lost reports an error after which a new connection may do better.
	lost func(error) bool
	// scrub, if set, removes what is left of deleted rows from the database's files.
	scrub func(context.Context, *sql.DB) error
}

// DB is an open registry database. It is safe for concurrent use.
type DB struct {
	pool *sql.DB
	dialect
	log *slog.Logger
	// Readers and writers queue apart, so that writers who wait for a lock starve no reader.
	readSlots, writeSlots *semaphore.Weighted
	statements            sync.Map // SQL text to *sql.Stmt
	changed               wakeup.Signal
}

// Open opens a SQLite file or a PostgreSQL URL, and migrates it. Audit lines go to log.
func Open(ctx context.Context, source string, mustExist bool, log *slog.Logger) (*DB, error) {
	migrations, err := fs.Sub(embedded, "migrations")
	if err != nil {
		return nil, err
	}
	db := &DB{log: log, changed: wakeup.New()}
	switch {
	case strings.HasPrefix(source, "postgres://") || strings.HasPrefix(source, "postgresql://"):
		db.dialect = postgresDialect()
		db.pool, err = openPostgres(ctx, source, migrations)
	case source == "" || strings.Contains(source, "://") || strings.Contains(source, "password="):
		err = errors.New("the database must be the path of a SQLite file or a postgres:// URL")
	case mustExist && missing(source):
		err = fmt.Errorf("there is no registry at %s; `registry init` makes one", source)
	default:
		db.dialect = sqliteDialect()
		db.pool, err = openSQLite(ctx, source, migrations)
	}
	if err != nil {
		return nil, err
	}
	db.readSlots, db.writeSlots = semaphore.NewWeighted(readers), semaphore.NewWeighted(int64(db.writers))
	// The spare connection prepares statements while every slot is taken.
	db.pool.SetMaxOpenConns(readers + db.writers + 1)
	db.pool.SetMaxIdleConns(readers + db.writers + 1)
	db.pool.SetConnMaxIdleTime(5 * time.Minute)
	return db, nil
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// Close closes the database.
func (db *DB) Close() error { return db.pool.Close() }

// Changed yields a value soon after this process commits a change that a feed shows.
// It is meant for one receiver.
func (db *DB) Changed() <-chan struct{} { return db.changed }

// Query runs fn outside a transaction, which suits one query. Like Read and Write, it runs fn
// again if the connection was lost, so fn must only assign its results.
func (db *DB) Query(ctx context.Context, workspaceID string, fn func(*Tx) error) error {
	return db.attempt(ctx, db.readSlots, func() error {
		return fn(&Tx{ctx: ctx, db: db, workspace: workspaceID})
	})
}

// Read runs fn on one snapshot of a workspace.
func (db *DB) Read(ctx context.Context, workspaceID string, fn func(*Tx) error) error {
	return db.attempt(ctx, db.readSlots, func() error {
		tx, err := db.begin(ctx, workspaceID, &db.read)
		if err != nil {
			return err
		}
		defer tx.rollback()
		return fn(tx)
	})
}

// Write runs fn as the workspace's only writer, and commits unless fn fails.
// actor is who the revisions and the audit trail name: the id of a human or an agent, or any other text.
func (db *DB) Write(ctx context.Context, workspaceID, actor string, fn func(*Tx) error) error {
	return db.transact(ctx, workspaceID, actor, (*Tx).lockWorkspace, fn)
}

// WriteAs is Write for the holder of a token. It authenticates the caller again under the lock, since
// the token or its rights may have changed during a wait, and gives fn the caller as of now.
func (db *DB) WriteAs(ctx context.Context, c *Caller, fn func(tx *Tx, now *Caller) error) error {
	return db.Write(ctx, c.Workspace.ID, c.ID(), func(tx *Tx) error {
		now, err := tx.Refresh(c)
		if err != nil {
			return err
		}
		return fn(tx, now)
	})
}

func (db *DB) transact(ctx context.Context, workspaceID, actorID string, lock, fn func(*Tx) error) error {
	return db.attempt(ctx, db.writeSlots, func() error {
		tx, err := db.begin(ctx, workspaceID, &db.write)
		if err != nil {
			return err
		}
		defer tx.rollback()
		tx.actor = actor{id: actorID, name: actorID}
		if err := lock(tx); err != nil {
			return err
		}
		if err := fn(tx); err != nil || tx.discarded {
			return err
		}
		return tx.commit()
	})
}

// Scrub removes what is left of deleted rows from a SQLite database's files. Writers wait meanwhile.
// PostgreSQL's files, log and backups are beyond a client's reach.
func (db *DB) Scrub(ctx context.Context) error {
	if db.scrub == nil {
		return nil
	}
	return db.attempt(ctx, db.writeSlots, func() error { return db.scrub(ctx, db.pool) })
}

func (db *DB) begin(ctx context.Context, workspaceID string, options *sql.TxOptions) (*Tx, error) {
	tx, err := db.pool.BeginTx(ctx, options)
	if err != nil {
		return nil, failed(err)
	}
	return &Tx{ctx: ctx, db: db, tx: tx, workspace: workspaceID}, nil
}

func (db *DB) attempt(ctx context.Context, slots *semaphore.Weighted, try func() error) error {
	pause := &backoff.ExponentialBackOff{
		InitialInterval: 2 * time.Millisecond, MaxInterval: 200 * time.Millisecond,
		Multiplier: 1.5, RandomizationFactor: 0.5,
	}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		if err := slots.Acquire(ctx, 1); err != nil {
			return struct{}{}, backoff.Permanent(err)
		}
		defer slots.Release(1)
		err := try()
		if err != nil && !db.lost(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pause), backoff.WithMaxElapsedTime(reconnectFor))
	return err
}

func failed(err error) error {
	if err == nil {
		return nil
	}
	return skills.Errorf(skills.CodeUnavailable, "the database failed: %w", err)
}
