package registry

import (
	"context"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/httpapi"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// Admin administers one workspace: on the database if it is from [Registry.Admin], and over HTTP if
// it is from [Connect]. Its methods take humans and agents by id or name, and skills by id or slug.
// Their changes take effect at once, in every process that serves the database.
type Admin struct {
	// ID is the workspace's.
	ID string

	// Either remote or db is set.
	remote *client.Client
	db     *store.DB
	actor  string
	// caller is set when the server runs an operation for a token. With a scope, that must be scope.
	caller *store.Caller
	scope  string
}

// Connect returns the administration of the workspace that the client's token belongs to.
// The token must be an administrator's, or have a scope that allows what is called.
func Connect(ctx context.Context, c *client.Client) (*Admin, error) {
	who, err := c.WhoAmI(ctx)
	if err != nil {
		return nil, err
	}
	return &Admin{ID: who.WorkspaceID, remote: c}, nil
}

// databaseActor names whoever works directly on the database: the user of this process.
func databaseActor() string {
	if current, err := user.Current(); err == nil {
		return "db:" + strings.ToValidUTF8(current.Username, "?")
	}
	return "db:" + strconv.Itoa(os.Getuid())
}

// none is the input or the result of an operation that has none.
type none struct{}

// operation is one thing that an administrator does. Declaring it gives it a route, and both kinds
// of Admin then run the same code. In and Out travel as JSON.
type operation[In, Out any] struct {
	httpapi.Operation
	run func(context.Context, *Admin, In) (Out, error)
}

// adminRoutes adds the route of each operation that was declared.
var adminRoutes []func(*httpapi.API)

// declare makes an operation that runs its own transactions.
func declare[In, Out any](
	about httpapi.Operation, run func(context.Context, *Admin, In) (Out, error),
) operation[In, Out] {
	adminRoutes = append(adminRoutes, func(api *httpapi.API) {
		httpapi.Administer(api, about, func(ctx context.Context, c *store.Caller, in In) (Out, error) {
			return run(ctx, adminFor(api.DB, c), in)
		})
	})
	return operation[In, Out]{about, run}
}

func adminFor(db *store.DB, c *store.Caller) *Admin {
	return &Admin{ID: c.Workspace.ID, db: db, actor: c.ID(), caller: c}
}

// change declares an operation that is one write.
func change[In, Out any](name, summary string, run func(*store.Tx, In) (Out, error)) operation[In, Out] {
	about := httpapi.Operation{Name: name, Summary: summary}
	return declare(about, func(ctx context.Context, a *Admin, in In) (Out, error) {
		return written(ctx, a, func(tx *store.Tx) (Out, error) { return run(tx, in) })
	})
}

// action declares a change that has no result.
func action[In any](name, summary string, run func(*store.Tx, In) error) operation[In, none] {
	return change(name, summary, func(tx *store.Tx, in In) (none, error) { return none{}, run(tx, in) })
}

// query declares an operation that reads one snapshot.
func query[In, Out any](name, summary string, run func(*store.Tx, In) (Out, error)) operation[In, Out] {
	about := httpapi.Operation{Name: name, Summary: summary}
	return declare(about, func(ctx context.Context, a *Admin, in In) (out Out, err error) {
		err = a.db.Read(ctx, a.ID, func(tx *store.Tx) error {
			if err := a.authorize(tx); err != nil {
				return err
			}
			out, err = run(tx, in)
			return err
		})
		return out, err
	})
}

// listing declares a query that has no input.
func listing[T any](name, summary string, run func(*store.Tx) ([]T, error)) operation[none, []T] {
	return query(name, summary, func(tx *store.Tx, _ none) ([]T, error) { return run(tx) })
}

func (op operation[In, Out]) call(ctx context.Context, a *Admin, in In) (out Out, err error) {
	if a.remote == nil {
		return op.run(ctx, a, in)
	}
	err = a.remote.Administer(ctx, op.Name, in, nil, &out)
	return out, err
}

// do is call without the result.
func (op operation[In, Out]) do(ctx context.Context, a *Admin, in In) error {
	_, err := op.call(ctx, a, in)
	return err
}

// written runs one write of an operation.
func written[T any](ctx context.Context, a *Admin, change func(*store.Tx) (T, error)) (result T, err error) {
	err = a.db.Write(ctx, a.ID, a.actor, func(tx *store.Tx) error {
		if err := a.authorize(tx); err != nil {
			return err
		}
		result, err = change(tx)
		return err
	})
	return result, err
}

// publishingTo returns an Admin that also admits a token with the scope to publish to a subscription.
func (a *Admin) publishingTo(subscription string) *Admin {
	scoped := *a
	scoped.scope = publishScope + subscription
	return &scoped
}

// authorize checks the token in the transaction, since it may have lost its rights during an upload or a wait.
func (a *Admin) authorize(tx *store.Tx) error {
	if a.caller == nil {
		return nil
	}
	now, err := tx.Refresh(a.caller)
	if err != nil || now.Scope != "" && now.Scope == a.scope {
		return err
	}
	return now.RequireAdministrator()
}

// must turns the nil of a failed look-up into an error.
func must[T any](kind, ref string, find func(string) (*T, error)) (*T, error) {
	found, err := find(ref)
	if err == nil && found == nil {
		return nil, skills.Errorf(skills.CodeNotFound, "the workspace has no %s %q", kind, ref)
	}
	return found, err
}
