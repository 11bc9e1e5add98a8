package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io/fs"
	"sync"

	"modernc.org/sqlite"

	"github.com/skilldriver/skilldriver/internal/sqlitedb"
)

func sqliteDialect() dialect {
	return dialect{
		inList:  func(parameter string) string { return `IN (SELECT value FROM json_each(` + parameter + `))` },
		read:    sql.TxOptions{ReadOnly: true},
		writers: 1,
		prepare: true,
		lost:    func(error) bool { return false },
		scrub:   scrubSQLite,
	}
}

// addSHA256 gives SQLite the function that PostgreSQL has, for a migration.
var addSHA256 = sync.OnceValue(func() error {
	sum := func(_ *sqlite.FunctionContext, args []driver.Value) (driver.Value, error) {
		data, _ := args[0].([]byte) // anything else is an empty file
		sum := sha256.Sum256(data)
		return sum[:], nil
	}
	return sqlite.RegisterDeterministicScalarFunction("sha256", 1, sum)
})

func openSQLite(ctx context.Context, path string, migrations fs.FS) (*sql.DB, error) {
	if err := addSHA256(); err != nil {
		return nil, err
	}
	// A usual SKILL.md takes one large page in place of three small ones.
	return sqlitedb.Open(ctx, path, sqlitedb.Schema{Name: "registry", Migrations: migrations, PageSize: 16 << 10})
}

// scrubSQLite writes the file anew and empties its log. The pragma secure_delete would not do: it
// misses the copies that earlier writes have left in free pages.
func scrubSQLite(ctx context.Context, pool *sql.DB) error {
	if _, err := pool.ExecContext(ctx, `VACUUM`); err != nil {
		return err
	}
	var busy bool
	var logged, moved int
	if err := pool.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &logged, &moved); err != nil {
		return err
	}
	if busy {
		return errors.New("another program keeps a transaction open")
	}
	return nil
}
