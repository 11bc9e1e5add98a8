package store

import (
	"context"
	"database/sql"

	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// Tx reads or changes one workspace. It is valid only inside the function that received it.
// A method that looks up one row returns nil when there is none.
type Tx struct {
	ctx       context.Context
	db        *DB
	tx        *sql.Tx // nil in a Query
	workspace string
	// A write found the workspace at version locked, and has brought it to version.
	locked, version int64
	actor           actor
	audit           []auditLine
	// firstSkillID is the first that NewSkillID gave.
	firstSkillID string

	discarded, workspaceRemoved bool
}

// WorkspaceID returns that of the transaction's workspace.
func (t *Tx) WorkspaceID() string { return t.workspace }

// Discard makes a write a dry run: it sees its own changes, but stores no file and does not commit.
func (t *Tx) Discard() { t.discarded = true }

func (t *Tx) lockWorkspace() error {
	if t.db.beginWrite != "" {
		if _, err := t.tx.ExecContext(t.ctx, t.db.beginWrite); err != nil {
			return failed(err)
		}
	}
	columns := func(version *int64) []any { return []any{version, &t.actor.name} }
	version, err := one(t, columns, `UPDATE workspaces SET version = version WHERE id = $1 RETURNING version,
		COALESCE((SELECT h.name FROM humans h WHERE h.id = $2), (SELECT a.name FROM agents a WHERE a.id = $2), $2)`,
		t.workspace, t.actor.id)
	if err != nil {
		return err
	}
	if version == nil {
		return skills.Errorf(skills.CodeNotFound, "there is no workspace %q", t.workspace)
	}
	t.locked, t.version = *version, *version
	return nil
}

func (t *Tx) nextVersion() int64 {
	t.version++
	return t.version
}

func (t *Tx) commit() error {
	if err := t.storeAudit(); err != nil {
		return err
	}
	changed := t.version != t.locked
	if changed {
		if err := t.saveVersion(); err != nil {
			return err
		}
	}
	if err := t.tx.Commit(); err != nil {
		// The cause is not wrapped: a commit may have happened, so it must not be tried again.
		return skills.Errorf(skills.CodeUnavailable, "the database did not confirm the change: %v", err)
	}
	t.logAudit()
	if changed {
		t.db.changed.Send()
	}
	return nil
}

// rollback ends a transaction that did not commit. If that fails, the connection is dropped.
func (t *Tx) rollback() { _ = t.tx.Rollback() }

func (t *Tx) exec(query string, args ...any) error {
	_, err := t.execCount(query, args...)
	return err
}

// execCount returns how many rows the statement changed.
func (t *Tx) execCount(query string, args ...any) (int64, error) {
	if err := checkText(args); err != nil {
		return 0, err
	}
	result, err := t.run(query, args)
	if err != nil {
		return 0, failed(err)
	}
	count, err := result.RowsAffected()
	return count, failed(err)
}

func (t *Tx) run(query string, args []any) (sql.Result, error) {
	if !t.db.prepare {
		return t.runner().ExecContext(t.ctx, query, args...)
	}
	statement, err := t.statement(query)
	if err != nil {
		return nil, err
	}
	return statement.ExecContext(t.ctx, args...)
}

func (t *Tx) query(query string, args []any) (*sql.Rows, error) {
	if !t.db.prepare {
		return t.runner().QueryContext(t.ctx, query, args...)
	}
	statement, err := t.statement(query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(t.ctx, args...)
}

type runner interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func (t *Tx) runner() runner {
	if t.tx == nil {
		return t.db.pool
	}
	return t.tx
}

func (t *Tx) statement(query string) (*sql.Stmt, error) {
	kept, ok := t.db.statements.Load(query)
	if !ok {
		prepared, err := t.db.pool.PrepareContext(t.ctx, query)
		if err != nil {
			return nil, err
		}
		kept, ok = t.db.statements.LoadOrStore(query, prepared)
		if ok {
			prepared.Close()
		}
	}
	if t.tx == nil {
		return kept.(*sql.Stmt), nil
	}
	return t.tx.StmtContext(t.ctx, kept.(*sql.Stmt)), nil
}

// all scans each row into the addresses that columns returns for a new T.
func all[T any](t *Tx, columns func(*T) []any, query string, args ...any) ([]T, error) {
	if err := checkText(args); err != nil {
		return nil, err
	}
	rows, err := t.query(query, args)
	if err != nil {
		return nil, failed(err)
	}
	defer rows.Close()
	list := []T{}
	for rows.Next() {
		list = append(list, *new(T))
		if err := rows.Scan(columns(&list[len(list)-1])...); err != nil {
			return nil, failed(err)
		}
	}
	return list, failed(rows.Err())
}

func one[T any](t *Tx, columns func(*T) []any, query string, args ...any) (*T, error) {
	list, err := all(t, columns, query, args...)
	if err != nil || len(list) == 0 {
		return nil, err
	}
	return &list[0], nil
}

func single[T any](value *T) []any { return []any{value} }

// IsText reports whether both databases can hold s in a text column.
func IsText(s string) bool { return text.IsText(s) }

func checkText(args []any) error {
	for _, arg := range args {
		if s, ok := arg.(string); ok && !IsText(s) {
			return skills.Errorf(skills.CodeInvalidParameter, "%.80q holds a NUL or is not UTF-8", s)
		}
	}
	return nil
}
