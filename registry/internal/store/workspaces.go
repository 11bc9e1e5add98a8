package store

import (
	"context"

	"github.com/skilldriver/skilldriver/skills"
)

// Workspace is a tenant. Nothing crosses from one to another.
type Workspace struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Version grows with every change that a feed shows.
	Version int64 `json:"version"`
}

// Workspaces lists them all, by name.
func (db *DB) Workspaces(ctx context.Context) (list []Workspace, err error) {
	columns := func(w *Workspace) []any { return []any{&w.ID, &w.Name, &w.Version} }
	err = db.Glance(ctx, "", func(t *Tx) error {
		list, err = all(t, columns, `SELECT id, name, version FROM workspaces ORDER BY name`)
		return err
	})
	return list, err
}

// AddWorkspace creates a workspace, and lets fill add to it in the same transaction.
func (db *DB) AddWorkspace(ctx context.Context, w Workspace, actor string, fill func(*Tx) error) error {
	insert := func(t *Tx) error {
		added, err := one(t, single[string], `INSERT INTO workspaces VALUES ($1, $2, 0) ON CONFLICT DO NOTHING RETURNING id`, w.ID, w.Name)
		if err == nil && added == nil {
			return skills.Errorf(skills.CodeConflict, "there is already a workspace named %q", w.Name)
		}
		t.Audit("workspace.add", "name", w.Name)
		return err
	}
	return db.transact(ctx, w.ID, actor, insert, fill)
}

// Version returns the workspace's version in this snapshot, or 0 if it is gone.
func (t *Tx) Version() (int64, error) {
	version, err := one(t, single[int64], `SELECT version FROM workspaces WHERE id = $1`, t.workspace)
	if version == nil {
		return 0, err
	}
	return *version, nil
}

// RemoveWorkspace deletes the workspace and everything in it.
func (t *Tx) RemoveWorkspace() error {
	t.Audit("workspace.remove")
	return t.exec(`DELETE FROM workspaces WHERE id = $1`, t.workspace)
}
