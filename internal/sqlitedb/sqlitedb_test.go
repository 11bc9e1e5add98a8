package sqlitedb

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"golang.org/x/sync/errgroup"
)

func notes(version int) Schema {
	steps := []string{"CREATE TABLE notes (text TEXT);", "ALTER TABLE notes ADD author TEXT;"}
	migrations := fstest.MapFS{}
	for i, step := range steps[:version] {
		migrations[fmt.Sprintf("%d_step.sql", i+1)] = &fstest.MapFile{Data: []byte("-- +goose Up\n" + step)}
	}
	return Schema{Name: "notebook", Migrations: migrations}
}

func addNote(ctx context.Context, path string, schema Schema) error {
	db, err := Open(ctx, path, schema)
	if err != nil {
		return err
	}
	if _, err := db.ExecContext(ctx, "INSERT INTO notes (text) VALUES ('x')"); err != nil {
		return err
	}
	return db.Close()
}

func mustOpen(t *testing.T, path string, schema Schema) *sql.DB {
	t.Helper()
	db, err := Open(t.Context(), path, schema)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func wantValue(t *testing.T, db *sql.DB, query, want string) {
	t.Helper()
	var got string
	if err := db.QueryRowContext(t.Context(), query).Scan(&got); err != nil || got != want {
		t.Errorf("%s = %q, %v; want %q", query, got, err, want)
	}
}

func TestMain(m *testing.M) {
	if path := os.Getenv("TEST_NOTEBOOK"); path != "" {
		if err := addNote(context.Background(), path, notes(2)); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

func TestManyProcessesCreateOneFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "notes.db")
	var group errgroup.Group
	for range 32 {
		group.Go(func() error {
			child := exec.CommandContext(t.Context(), os.Args[0])
			child.Env = append(os.Environ(), "TEST_NOTEBOOK="+path)
			if out, err := child.CombinedOutput(); err != nil {
				return fmt.Errorf("%w: %s", err, out)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	wantValue(t, mustOpen(t, path, notes(2)), "SELECT count(*) FROM notes", "32")
}

func TestNewFileIsPrivateAndConfigured(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a b#c%41é", "notes.db")
	schema := notes(1)
	schema.PageSize = 16384
	db := mustOpen(t, path, schema)
	wantValue(t, db, "PRAGMA journal_mode", "wal")
	wantValue(t, db, "PRAGMA foreign_keys", "1")
	wantValue(t, db, "PRAGMA page_size", "16384")
	for _, name := range []string{filepath.Dir(path), path, path + "-wal", path + "-shm", path + ".lock"} {
		info, err := os.Stat(name)
		if err != nil {
			t.Fatal(err)
		}
		if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", name, info.Mode())
		}
	}
}

func TestUpgradeKeepsRowsAndDowngradeIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.db")
	if err := addNote(t.Context(), path, notes(1)); err != nil {
		t.Fatal(err)
	}
	wantValue(t, mustOpen(t, path, notes(2)), "SELECT count(*) FROM notes WHERE author IS NULL", "1")
	if _, err := Open(t.Context(), path, notes(1)); err == nil || !strings.Contains(err.Error(), "upgrade skilldriver") {
		t.Errorf("opening a newer file: %v", err)
	}
}

func TestOtherFilesAreRefusedUntouched(t *testing.T) {
	dir := t.TempDir()
	text, diary := filepath.Join(dir, "text"), filepath.Join(dir, "diary.db")
	if err := os.WriteFile(text, []byte(strings.Repeat("not SQLite\n", 100)), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := addNote(t.Context(), diary, Schema{Name: "diary", Migrations: notes(1).Migrations}); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{text: "not a database", diary: "not a skilldriver notebook", dir: "not a regular file"} {
		before, _ := os.ReadFile(path)
		if _, err := Open(t.Context(), path, notes(2)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open(%s) = %v, want %q", path, err, want)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("%s was changed", path)
		}
	}
}
