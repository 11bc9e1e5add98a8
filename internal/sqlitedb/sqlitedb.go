// Package sqlitedb opens a private SQLite file that many processes share, and
// brings its schema up to date.
package sqlitedb

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // the "sqlite" driver
)

// Schema says what a file holds.
type Schema struct {
	// Name is what messages call the file, such as "catalog". A file that was
	// made under another name, or by another program, is refused untouched.
	Name string
	// Migrations has goose SQL files at its root, numbered from 1 without gaps.
	Migrations fs.FS
	// PageSize is the page size of a new file. Zero is SQLite's default.
	PageSize int
}

// Every transaction but a read-only one takes the write lock as it begins:
// SQLite does not wait for a lock that a reader asks for later.
const connectionOptions = "_pragma=busy_timeout(15000)&_pragma=foreign_keys(1)" +
	"&_pragma=journal_size_limit(16777216)&_txlock=immediate"

// Open opens the file at path in WAL mode, and creates it and its directory,
// private to the user, if they are missing. Any number of processes may call it
// at once. A file with a newer schema is refused.
//
// A file that is up to date costs one query and takes no lock.
func Open(ctx context.Context, path string, schema Schema) (*sql.DB, error) {
	db, err := open(ctx, path, schema)
	if err != nil {
		return nil, fmt.Errorf("open the %s %s: %w", schema.Name, path, err)
	}
	return db, nil
}

func open(ctx context.Context, path string, schema Schema) (*sql.DB, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	migrations, err := fs.Glob(schema.Migrations, "*.sql")
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", dataSource(path))
	if err != nil {
		return nil, err
	}
	f := file{Schema: schema, db: db, path: path, latest: len(migrations)}
	if err := f.prepare(ctx); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func dataSource(path string) string {
	// A Windows path needs the slash before its drive letter.
	path = "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	return (&url.URL{Scheme: "file", Path: path, RawQuery: connectionOptions}).String()
}

type file struct {
	Schema
	db     *sql.DB
	path   string
	latest int
}

func (f file) applicationID() int32 {
	return int32(crc32.ChecksumIEEE([]byte("skilldriver "+f.Name)) >> 1)
}

// prepare checks, locks, checks again and migrates. The lock is a file of our
// own, because SQLite's busy timeout does not cover the switch to WAL.
func (f file) prepare(ctx context.Context) error {
	if current, err := f.isCurrent(ctx); current || err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(f.path), 0o700); err != nil {
		return err
	}
	lock := flock.New(f.path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if current, err := f.isCurrent(ctx); current || err != nil {
		return err
	}
	if err := f.createPrivate(); err != nil {
		return err
	}
	return f.migrate(ctx)
}

func (f file) isCurrent(ctx context.Context) (bool, error) {
	info, err := os.Stat(f.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !info.Mode().IsRegular():
		return false, errors.New("it is not a regular file")
	case info.Size() == 0:
		return false, nil
	}
	var id int32
	var version, pages int
	const header = `SELECT * FROM pragma_application_id, pragma_user_version, pragma_page_count`
	if err := f.db.QueryRowContext(ctx, header).Scan(&id, &version, &pages); err != nil {
		return false, err
	}
	if blank := id == 0 && pages <= 1; !blank && id != f.applicationID() {
		return false, fmt.Errorf("it is a database, but not a skilldriver %s; name another file", f.Name)
	}
	if version > f.latest {
		return false, fmt.Errorf("its format is version %d and this program knows up to %d; upgrade skilldriver",
			version, f.latest)
	}
	return version == f.latest, nil
}

// createPrivate makes the file before SQLite does, which gives the same mode to
// its journal. It never opens a file that exists: closing that descriptor would
// drop the POSIX locks of this process's other connections.
func (f file) createPrivate() error {
	created, err := os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return os.Chmod(f.path, 0o600)
	}
	if err != nil {
		return err
	}
	return created.Close()
}

func (f file) migrate(ctx context.Context) error {
	setUp := fmt.Sprintf("PRAGMA page_size = %d; PRAGMA journal_mode = WAL; PRAGMA application_id = %d",
		f.PageSize, f.applicationID())
	if _, err := f.db.ExecContext(ctx, setUp); err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, f.db, f.Migrations, goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	_, err = f.db.ExecContext(ctx, fmt.Sprintf("PRAGMA user_version = %d", f.latest))
	return err
}
