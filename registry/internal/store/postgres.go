package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/pressly/goose/v3/lock"
)

func postgresDialect() dialect {
	return dialect{
		inList: func(parameter string) string {
			return `= ANY (ARRAY(SELECT json_array_elements_text(` + parameter + `::text::json)))`
		},
		// A replica that freezes must not keep its workspace locked.
		beginWrite: `SET LOCAL idle_in_transaction_session_timeout = '30s'`,
		read:       sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead},
		// After waiting for the lock, a writer must see what the one before it committed.
		write:   sql.TxOptions{Isolation: sql.LevelReadCommitted},
		writers: 4,
		lost:    connectionLost,
	}
}

func openPostgres(ctx context.Context, source string, migrations fs.FS) (*sql.DB, error) {
	config, err := pgx.ParseConfig(source)
	if err != nil {
		// pgx's message quotes the URL, and can only guess where a malformed one has its password.
		return nil, errors.New("the PostgreSQL URL is malformed, or names a file that cannot be read; " +
			"it looks like postgres://USER@HOST:PORT/DATABASE, with special characters percent-encoded")
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = 10 * time.Second
	}
	pool := stdlib.OpenDB(*config)
	if err := migratePostgres(ctx, pool, migrations); err != nil {
		err = fmt.Errorf("open the registry in PostgreSQL database %q: %w", config.Database, err)
		return nil, errors.Join(err, pool.Close())
	}
	return pool, nil
}

func migratePostgres(ctx context.Context, pool *sql.DB, migrations fs.FS) error {
	locker, err := lock.NewPostgresSessionLocker(lock.WithLockTimeout(1, 300))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, pool, migrations, goose.WithSessionLocker(locker),
		goose.WithTableName("registry_migrations"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	current, known, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > known {
		return fmt.Errorf("its format is version %d and this program knows up to %d; upgrade skilldriver",
			current, known)
	}
	_, err = provider.Up(ctx)
	return err
}

func connectionLost(err error) bool {
	if server, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Class 08 is a connection exception; 57P is a server that is stopping or starting.
		return strings.HasPrefix(server.Code, "08") || strings.HasPrefix(server.Code, "57P")
	}
	_, network := errors.AsType[*net.OpError](err)
	broken := errors.Is(err, driver.ErrBadConn) || errors.Is(err, io.ErrUnexpectedEOF)
	return network || broken || pgconn.SafeToRetry(err)
}
