package registry

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	// administrator is the actor in the audit lines of an Admin.
	administrator = "administrator"
	maxNameLength = 100
)

// Names says what Init calls the three things that it makes. Each has a default.
type Names struct{ Workspace, Human, Agent string }

// Setup is what Init made. The tokens cannot be shown again.
type Setup struct {
	WorkspaceID string `json:"workspace_id"`
	HumanID     string `json:"human_id"`
	HumanToken  string `json:"human_token"`
	AgentID     string `json:"agent_id"`
	AgentToken  string `json:"agent_token"`
}

// Init makes a new workspace with a human, and an agent of theirs that may change skills.
func (r *Registry) Init(ctx context.Context, names Names) (setup Setup, err error) {
	w := Workspace{ID: store.NewID("ws"), Name: cmp.Or(names.Workspace, "main")}
	if err := checkName(w.Name); err != nil {
		return Setup{}, err
	}
	fill := func(tx *store.Tx) error {
		human, err := addHuman(tx, cmp.Or(names.Human, "owner"))
		if err != nil {
			return err
		}
		agent, err := addAgent(tx, cmp.Or(names.Agent, "agent"), human.HumanID, AgentScopedMutation)
		setup = Setup{
			WorkspaceID: w.ID,
			HumanID:     human.HumanID, HumanToken: human.Secret,
			AgentID: agent.AgentID, AgentToken: agent.Secret,
		}
		return err
	}
	err = r.db.AddWorkspace(ctx, w, administrator, fill)
	if skills.CodeOf(err) == skills.CodeConflict && names.Workspace == "" {
		w.Name = w.ID // the default name is taken
		err = r.db.AddWorkspace(ctx, w, administrator, fill)
	}
	return setup, err
}

// Workspaces lists them by name.
func (r *Registry) Workspaces(ctx context.Context) ([]Workspace, error) { return r.db.Workspaces(ctx) }

// Admin administers one workspace. Its methods take humans and agents by id or name, and skills by
// id or slug. Their changes take effect at once, in every process that serves the database.
type Admin struct {
	db *store.DB
	// ID is the workspace's.
	ID string
}

// Admin returns the administration of the workspace with this id or name. An empty one means the
// only workspace.
func (r *Registry) Admin(ctx context.Context, workspace string) (*Admin, error) {
	all, err := r.db.Workspaces(ctx)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, skills.Errorf(skills.CodeNotFound, "the registry has no workspace yet; `registry init` makes one")
	}
	if workspace == "" && len(all) == 1 {
		workspace = all[0].ID
	}
	var names []string
	for _, w := range all {
		if w.ID == workspace || w.Name == workspace {
			return &Admin{db: r.db, ID: w.ID}, nil
		}
		names = append(names, w.Name)
	}
	return nil, skills.Errorf(skills.CodeNotFound, "name one of the workspaces: %s", strings.Join(names, ", "))
}

// RemoveWorkspace deletes the workspace and everything in it.
func (a *Admin) RemoveWorkspace(ctx context.Context) error {
	return a.write(ctx, (*store.Tx).RemoveWorkspace)
}

func (a *Admin) write(ctx context.Context, change func(*store.Tx) error) error {
	return a.db.Write(ctx, a.ID, administrator, change)
}

// written is write for a change with a result.
func written[T any](ctx context.Context, a *Admin, change func(*store.Tx) (T, error)) (result T, err error) {
	err = a.write(ctx, func(tx *store.Tx) error {
		result, err = change(tx)
		return err
	})
	return result, err
}

func read[T any](ctx context.Context, a *Admin, query func(*store.Tx) (T, error)) (result T, err error) {
	err = a.db.Read(ctx, a.ID, func(tx *store.Tx) error {
		result, err = query(tx)
		return err
	})
	return result, err
}

// must turns the nil of a failed look-up into an error.
func must[T any](kind, ref string, find func(string) (*T, error)) (*T, error) {
	found, err := find(ref)
	if err == nil && found == nil {
		return nil, skills.Errorf(skills.CodeNotFound, "the workspace has no %s %q", kind, ref)
	}
	return found, err
}

func checkName(name string) error {
	isOneLine := name == strings.TrimSpace(name) && !strings.ContainsFunc(name, unicode.IsControl)
	if name == "" || !isOneLine || utf8.RuneCountInString(name) > maxNameLength {
		return skills.Errorf(skills.CodeInvalidParameter,
			"a name is 1 to %d characters on one line, with no space at either end", maxNameLength)
	}
	return nil
}

func checkChoice[T ~string](what string, value T, choices ...T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return skills.Errorf(skills.CodeInvalidParameter, "the %s must be one of %q, not %q", what, choices, value)
}
