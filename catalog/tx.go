package catalog

import (
	"context"
	"database/sql"
	"encoding/json"
)

// tx is a transaction that prepares each statement once, and keeps its first
// error: every later call does nothing, and the transaction is rolled back.
type tx struct {
	ctx        context.Context
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	err        error
}

// read runs do on one snapshot of the file. It never waits for a writer.
func (c *Catalog) read(ctx context.Context, do func(*tx)) error {
	return c.transact(ctx, &sql.TxOptions{ReadOnly: true}, do)
}

// write runs do with the file's write lock, and commits unless it failed.
func (c *Catalog) write(ctx context.Context, do func(*tx)) error {
	return c.transact(ctx, nil, do)
}

func (c *Catalog) transact(ctx context.Context, options *sql.TxOptions, do func(*tx)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// Transactions are short, and the driver starts a goroutine for each
	// statement whose context can be cancelled.
	ctx = context.WithoutCancel(ctx)
	begun, err := c.db.BeginTx(ctx, options)
	if err != nil {
		return err
	}
	defer begun.Rollback() //nolint:errcheck // after a commit it does nothing; otherwise t.err says more
	t := &tx{ctx: ctx, tx: begun, statements: map[string]*sql.Stmt{}}
	do(t)
	if t.err != nil {
		return t.err
	}
	return begun.Commit()
}

func (t *tx) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

func (t *tx) prepare(query string) *sql.Stmt {
	if t.err == nil && t.statements[query] == nil {
		t.statements[query], t.err = t.tx.PrepareContext(t.ctx, query)
	}
	return t.statements[query]
}

// exec returns the id of the row that it inserted, and how many it changed.
func (t *tx) exec(query string, args ...any) (id, changed int64) {
	statement := t.prepare(query)
	if t.err != nil {
		return 0, 0
	}
	result, err := statement.ExecContext(t.ctx, args...)
	if err != nil {
		t.fail(err)
		return 0, 0
	}
	id, _ = result.LastInsertId() // the driver has both at hand
	changed, _ = result.RowsAffected()
	return id, changed
}

// each scans every row into the pointers of into, and calls row after each.
func (t *tx) each(into []any, row func(), query string, args ...any) {
	if statement := t.prepare(query); t.err == nil {
		t.fail(scanEach(t.ctx, statement, into, row, args...))
	}
}

// get scans a query of at most one row, and reports whether there was one.
func (t *tx) get(into []any, query string, args ...any) (found bool) {
	t.each(into, func() { found = true }, query, args...)
	return found
}

// getJSON decodes the one column of at most one row.
func (t *tx) getJSON(into any, query string, args ...any) {
	var data []byte
	if t.get([]any{&data}, query, args...) {
		t.fail(json.Unmarshal(data, into))
	}
}

func scanEach(ctx context.Context, statement *sql.Stmt, into []any, row func(), args ...any) error {
	rows, err := statement.QueryContext(ctx, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		row()
	}
	return rows.Err()
}
