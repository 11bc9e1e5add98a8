package registry

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skilldriver/skilldriver/registry/internal/httpapi"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const maxNameLength = 100

// Names says what Init calls the three things that it makes. Each has a default.
type Names struct {
	Workspace string `json:"workspace,omitempty"`
	Human     string `json:"human,omitempty"`
	Agent     string `json:"agent,omitempty"`
}

// Setup is what Init made. The tokens cannot be shown again.
type Setup struct {
	WorkspaceID string `json:"workspace_id"`
	HumanID     string `json:"human_id"`
	HumanToken  string `json:"human_token"`
	AgentID     string `json:"agent_id"`
	AgentToken  string `json:"agent_token"`
}

var (
	initOp = declare(httpapi.Operation{Name: "init", Summary: "Make another workspace, with tokens of its own"},
		initAnother)
	workspaceOp = query("workspace.get", "Describe the workspace",
		func(tx *store.Tx, _ none) (*Workspace, error) { return tx.Workspace() })
	removeWorkspaceOp = action("workspace.remove", "Delete the workspace and everything in it",
		func(tx *store.Tx, _ none) error { return tx.RemoveWorkspace() })
)

// Init makes a new workspace with a human who administers it, and an agent of theirs that may change skills.
func (r *Registry) Init(ctx context.Context, names Names) (Setup, error) {
	return addWorkspace(ctx, r.db, databaseActor(), names)
}

// AddWorkspace is [Registry.Init]. This Admin does not reach the new workspace: only the tokens of the Setup do.
func (a *Admin) AddWorkspace(ctx context.Context, names Names) (Setup, error) {
	return initOp.call(ctx, a, names)
}

func initAnother(ctx context.Context, a *Admin, names Names) (Setup, error) {
	_, err := written(ctx, a, func(tx *store.Tx) (none, error) {
		tx.Audit("workspace.request", "name", names.Workspace)
		return none{}, nil
	})
	if err != nil {
		return Setup{}, err
	}
	return addWorkspace(ctx, a.db, a.actor, names)
}

func addWorkspace(ctx context.Context, db *store.DB, actor string, names Names) (setup Setup, err error) {
	w := Workspace{ID: store.NewID("ws"), Name: cmp.Or(names.Workspace, "main")}
	if err := checkName(w.Name); err != nil {
		return Setup{}, err
	}
	fill := func(tx *store.Tx) error {
		human, err := addHuman(tx, humanInput{Human: cmp.Or(names.Human, "owner"), Administrator: true})
		if err != nil {
			return err
		}
		agent, err := addAgent(tx, agentInput{cmp.Or(names.Agent, "agent"), human.HumanID, AgentScopedMutation})
		setup = Setup{
			WorkspaceID: w.ID,
			HumanID:     human.HumanID, HumanToken: human.Secret,
			AgentID: agent.AgentID, AgentToken: agent.Secret,
		}
		return err
	}
	err = db.AddWorkspace(ctx, w, actor, fill)
	if skills.CodeOf(err) == skills.CodeConflict && names.Workspace == "" {
		w.Name = w.ID // the default name is taken
		err = db.AddWorkspace(ctx, w, actor, fill)
	}
	return setup, err
}

// Workspaces lists them by name.
func (r *Registry) Workspaces(ctx context.Context) ([]Workspace, error) { return r.db.Workspaces(ctx) }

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
			return &Admin{ID: w.ID, db: r.db, actor: databaseActor()}, nil
		}
		names = append(names, w.Name)
	}
	return nil, skills.Errorf(skills.CodeNotFound, "name one of the workspaces: %s", strings.Join(names, ", "))
}

// Workspace describes the workspace.
func (a *Admin) Workspace(ctx context.Context) (*Workspace, error) {
	return workspaceOp.call(ctx, a, none{})
}

// RemoveWorkspace deletes the workspace and everything in it.
func (a *Admin) RemoveWorkspace(ctx context.Context) error {
	return removeWorkspaceOp.do(ctx, a, none{})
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
