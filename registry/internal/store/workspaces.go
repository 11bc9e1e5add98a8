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
	// Stamp is that of Version. See [Tx.Stamp].
	Stamp string `json:"-"`
}

func workspaceColumns(w *Workspace) []any { return []any{&w.ID, &w.Name, &w.Version, &w.Stamp} }

const selectWorkspaces = `SELECT id, name, version, stamp FROM workspaces `

// Workspace returns the transaction's own.
func (t *Tx) Workspace() (*Workspace, error) {
	return one(t, workspaceColumns, selectWorkspaces+`WHERE id = $1`, t.workspace)
}

// Workspaces lists them all, by name.
func (db *DB) Workspaces(ctx context.Context) (list []Workspace, err error) {
	err = db.Query(ctx, "", func(t *Tx) error {
		list, err = all(t, workspaceColumns, selectWorkspaces+`ORDER BY name`)
		return err
	})
	return list, err
}

// AddWorkspace creates a workspace, and lets fill add to it in the same transaction.
func (db *DB) AddWorkspace(ctx context.Context, w Workspace, actor string, fill func(*Tx) error) error {
	insert := func(t *Tx) error {
		added, err := one(t, single[string], `INSERT INTO workspaces VALUES ($1, $2, 0, '')
			ON CONFLICT DO NOTHING RETURNING id`, w.ID, w.Name)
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

// Stamp identifies the commit that handed out a version, and is empty if none has. It tells a
// version from the same number in a history that restoring a backup has undone.
func (t *Tx) Stamp(version int64) (string, error) {
	if version <= 0 {
		return "", nil
	}
	stamp, err := one(t, single[string], `SELECT stamp FROM commits WHERE workspace_id = $1 AND version >= $2
		ORDER BY version LIMIT 1`, t.workspace, version)
	if stamp == nil {
		return "", err
	}
	return *stamp, nil
}

func (t *Tx) saveVersion() error {
	stamp := NewID("st")
	err := t.exec(`UPDATE workspaces SET version = $2, stamp = $3 WHERE id = $1`, t.workspace, t.version, stamp)
	if err != nil {
		return err
	}
	return t.exec(`INSERT INTO commits VALUES ($1, $2, $3)`, t.workspace, t.version, stamp)
}

// RemoveWorkspace deletes the workspace and everything in it.
func (t *Tx) RemoveWorkspace() error {
	t.Audit("workspace.remove")
	if err := t.keepRemovedTokens(t.workspace); err != nil {
		return err
	}
	if err := t.exec(`DELETE FROM deleted_skills WHERE workspace_id = $1`, t.workspace); err != nil {
		return err
	}
	t.workspaceRemoved = true
	return t.exec(`DELETE FROM workspaces WHERE id = $1`, t.workspace)
}
