package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/internal/settings"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/skills"
)

func (a *app) registryCommand() *cobra.Command {
	cmd := group("registry", "Run and administer a registry",
		a.registryInitCommand(), a.registryServeCommand(), a.registryPublishCommand(), a.registryApprovalCommand(),
		a.registryWorkspaceCommand(), a.registryHumanCommand(), a.registryAgentCommand(), a.registryTokenCommand(),
		a.registrySkillCommand(), a.registrySubscriptionCommand(), a.registryAuditCommand())
	cmd.AddCommand(a.registryFleetCommands()...)
	cmd.Example = `  export SKILLDRIVER_DB=registry.db
  skilldriver registry init
  skilldriver registry publish team ./skills --entitle everyone
  skilldriver registry serve
  skilldriver registry skill list --registry URL   # with an administrator's token`
	return cmd
}

// fromVariable lets SKILLDRIVER_NAME set each of these flags of cmd.
func fromVariable(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cmd.Flags().Lookup(name).Annotations = map[string][]string{settingMark: nil}
	}
}

// What a command does with an open registry, or with one of its workspaces.
type (
	registryAction func(ctx context.Context, r *registry.Registry, args []string) error
	adminAction    func(ctx context.Context, w *registry.Admin, args []string) error
)

// withRegistry gives cmd --db, and runs it on the open registry.
func (a *app) withRegistry(cmd *cobra.Command, cfg *registry.Config, run registryAction) *cobra.Command {
	cmd.Flags().StringVar(&cfg.DB, "db", "", "a SQLite `FILE` or a postgres:// URL (or SKILLDRIVER_DB)")
	fromVariable(cmd, "db")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := a.checkDB(cmd, cfg); err != nil {
			return err
		}
		if cmd.Name() == "serve" {
			a.logAsServer()
		} else {
			a.setLogLevel(slog.LevelInfo)
		}
		cfg.Logger = a.log
		r, err := registry.Open(cmd.Context(), *cfg)
		if err != nil {
			return err
		}
		return errors.Join(run(cmd.Context(), r, args), r.Close())
	}
	return cmd
}

func (a *app) checkDB(cmd *cobra.Command, cfg *registry.Config) error {
	if cfg.DB == "" {
		return usagef("name the database with --db or SKILLDRIVER_DB")
	}
	if u, err := url.Parse(cfg.DB); err == nil && u.Host != "" {
		if _, secret := u.User.Password(); secret && os.Getenv("SKILLDRIVER_DB") == "" {
			a.note("warning: other users can see a password in --db; " +
				"put the URL in SKILLDRIVER_DB, or the password in PGPASSWORD")
		}
	}
	cfg.DB = settings.ExpandHome(cfg.DB)
	cfg.MustExist = cmd.Name() != "init" && cmd.Name() != "serve"
	return nil
}

// admin gives cmd --db, --registry and --workspace, and runs it on that workspace.
func (a *app) admin(cmd *cobra.Command, run adminAction) *cobra.Command {
	workspace := cmd.Flags().String("workspace", "",
		"the workspace's id or `NAME`, if there are several (or SKILLDRIVER_WORKSPACE)")
	fromVariable(cmd, "workspace")
	inWorkspace := func(ctx context.Context, r *registry.Registry, args []string) error {
		w, err := r.Admin(ctx, *workspace)
		if err != nil {
			return err
		}
		return run(ctx, w, args)
	}
	return a.orRemote(a.withRegistry(cmd, &registry.Config{}, inWorkspace),
		func(ctx context.Context, w *registry.Admin, args []string) error {
			if err := checkOwnWorkspace(ctx, w, *workspace); err != nil {
				return err
			}
			return run(ctx, w, args)
		})
}

// orRemote gives --registry to a command that has --db. With that, it runs on the token's workspace.
func (a *app) orRemote(cmd *cobra.Command, run adminAction) *cobra.Command {
	onDatabase := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// A flag beats a variable. Of two variables, the database wins.
		db := cmd.Flags().Lookup("db").Value.String()
		dbByFlag, registryByFlag := db != strings.TrimSpace(os.Getenv("SKILLDRIVER_DB")), len(a.given["registry"]) > 0
		switch {
		case dbByFlag && registryByFlag:
			return usagef("give --db or --registry, not both")
		case db == "" && a.config.Registry == "":
			return usagef("name the database with --db or SKILLDRIVER_DB, or a running registry with --registry")
		case db != "" && !registryByFlag:
			return onDatabase(cmd, args)
		}
		c, err := a.config.RegistryClient()
		if err != nil {
			return err
		}
		w, err := registry.Connect(cmd.Context(), c)
		if err != nil {
			return err
		}
		return run(cmd.Context(), w, args)
	}
	return a.accept(cmd, "registry")
}

// checkOwnWorkspace keeps a command that names one workspace from changing the token's instead.
func checkOwnWorkspace(ctx context.Context, w *registry.Admin, named string) error {
	if named == "" || named == w.ID {
		return nil
	}
	own, err := w.Workspace(ctx)
	if err == nil && own.Name != named {
		return skills.Errorf(skills.CodeForbidden, "the token reaches only the workspace %q, not %q", own.Name, named)
	}
	return err
}

// verb returns a command with exactly this many arguments.
func verb(use string, args int, short string) *cobra.Command {
	return &cobra.Command{Use: use, Short: short, Args: cobra.ExactArgs(args)}
}

// done is the result of a change that has nothing to show but its audit line.
func (a *app) done(err error) error {
	if err != nil {
		return err
	}
	return a.print(struct {
		OK bool `json:"ok"`
	}{true}, func(io.Writer) {})
}

// printList prints items as a table, or as a JSON object with the one key.
func printList[T any](a *app, key string, items []T, heading []string, row func(T) []string) error {
	rows := make([][]string, len(items))
	for i, item := range items {
		rows[i] = row(item)
	}
	return a.table(map[string][]T{key: append([]T{}, items...)}, heading, rows)
}

func (a *app) registryInitCommand() *cobra.Command {
	var names registry.Names
	cmd := verb("init", 0, "Make a workspace with a human and an agent, and print their tokens")
	cmd.Long = `Make a workspace with a human and an agent that may change skills, and print their tokens.

The database is created if it is missing. Each run adds one more workspace, which
only its own tokens reach. The human is its administrator.`
	cmd.Flags().StringVar(&names.Workspace, "workspace", "", "the workspace's `NAME` (default main)")
	cmd.Flags().StringVar(&names.Human, "human", "", "the human's `NAME` (default owner)")
	cmd.Flags().StringVar(&names.Agent, "agent", "", "the agent's `NAME` (default agent)")
	show := func(setup registry.Setup, err error) error {
		if err != nil {
			return err
		}
		return a.print(setup, func(w io.Writer) {
			writeTable(w, [][]string{
				{"Workspace:", setup.WorkspaceID}, {"Human:", setup.HumanID}, {"Human's token:", setup.HumanToken},
				{"Agent:", setup.AgentID}, {"Agent's token:", setup.AgentToken},
			})
			fmt.Fprintln(w, "\nThe tokens are not shown again. The agent's goes in SKILLDRIVER_REGISTRY_TOKEN;")
			fmt.Fprintln(w, "the human's signs in on the page of `skilldriver registry serve`, and administers it.")
		})
	}
	a.withRegistry(cmd, &registry.Config{}, func(ctx context.Context, r *registry.Registry, _ []string) error {
		return show(r.Init(ctx, names))
	})
	return a.orRemote(cmd, func(ctx context.Context, w *registry.Admin, _ []string) error {
		return show(w.AddWorkspace(ctx, names))
	})
}

func (a *app) registryWorkspaceCommand() *cobra.Command {
	return group("workspace", "List and remove workspaces; init adds one",
		a.workspaceListCommand(), a.workspaceRemoveCommand())
}

func (a *app) workspaceListCommand() *cobra.Command {
	show := func(all ...registry.Workspace) error {
		row := func(w registry.Workspace) []string { return []string{w.ID, w.Name} }
		return printList(a, "workspaces", all, []string{"ID", "NAME"}, row)
	}
	cmd := verb("list", 0, "List the workspaces; a token sees only its own")
	a.withRegistry(cmd, &registry.Config{}, func(ctx context.Context, r *registry.Registry, _ []string) error {
		all, err := r.Workspaces(ctx)
		if err != nil {
			return err
		}
		return show(all...)
	})
	return a.orRemote(cmd, func(ctx context.Context, w *registry.Admin, _ []string) error {
		own, err := w.Workspace(ctx)
		if err != nil {
			return err
		}
		return show(*own)
	})
}

func (a *app) workspaceRemoveCommand() *cobra.Command {
	cmd := verb("remove WORKSPACE --yes", 1, "Delete a workspace and everything in it")
	yes := cmd.Flags().Bool("yes", false, "confirm; this cannot be undone")
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if !*yes || args[0] == "" {
			return usagef("this deletes every skill, token and approval of the workspace; " +
				"name it, and confirm with --yes")
		}
		return nil
	}
	a.withRegistry(cmd, &registry.Config{}, func(ctx context.Context, r *registry.Registry, args []string) error {
		w, err := r.Admin(ctx, args[0])
		if err != nil {
			return err
		}
		return a.done(w.RemoveWorkspace(ctx))
	})
	return a.orRemote(cmd, func(ctx context.Context, w *registry.Admin, args []string) error {
		if err := checkOwnWorkspace(ctx, w, args[0]); err != nil {
			return err
		}
		return a.done(w.RemoveWorkspace(ctx))
	})
}
