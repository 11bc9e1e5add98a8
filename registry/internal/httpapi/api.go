// Package httpapi puts the registry's services on HTTP, and describes them in OpenAPI.
package httpapi

import (
	"context"
	"log/slog"
	"net/http"
	"reflect"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/feeds"
	"github.com/skilldriver/skilldriver/registry/internal/fleet"
	"github.com/skilldriver/skilldriver/registry/internal/gateway"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/registry/internal/throttle"
	"github.com/skilldriver/skilldriver/skills"
)

// API is the services behind the routes.
type API struct {
	DB       *store.DB
	Gateway  *gateway.Gateway
	Feeds    *feeds.Service
	Fleet    *fleet.Service
	Throttle *throttle.Throttle
	Log      *slog.Logger

	huma huma.API
}

// Mount adds the routes under /api/, /healthz and /openapi.json to mux.
func (a *API) Mount(mux *http.ServeMux) {
	config := huma.DefaultConfig("skilldriver registry", "1")
	config.Components.Schemas = huma.NewMapRegistry("#/components/schemas/", schemaName)
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	// The docs page would load scripts from another site, and the hook adds $schema to every answer.
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.RejectUnknownQueryParameters = true
	config.Transformers = []huma.Transformer{withCode}
	a.huma = humago.New(mux, config)

	a.mountCommands()
	a.mountApprovals()
	a.mountWhoAmI()
	a.mountFeed()
	a.mountUsage()
	a.mountHealth()
	delete(config.Components.Schemas.Map(), "ErrorModel") // withCode replaces it
	delete(config.Components.Schemas.Map(), "ErrorDetail")
	mux.HandleFunc("/api/", func(w http.ResponseWriter, r *http.Request) {
		a.refuse(w, r, skills.Errorf(skills.CodeNotFound,
			"there is no such route for %.10s; /openapi.json lists them", r.Method))
	})
}

func schemaName(t reflect.Type, hint string) string {
	name := huma.DefaultSchemaNamer(t, hint)
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	switch t.PkgPath() {
	case reflect.TypeFor[feed.Page]().PkgPath():
		return "Feed" + name
	case reflect.TypeFor[store.Skill]().PkgPath(), reflect.TypeFor[skills.Problem]().PkgPath():
		return "Admin" + name
	}
	return name
}

// call is an authenticated request.
type call struct {
	*store.Caller
	request  *http.Request
	response http.ResponseWriter
}

type callKey struct{}

type answer[T any] struct{ Body *T }

// route registers an operation that needs a token. admit, if set, may refuse the caller before
// any input is read.
func route[In, Out any](
	a *API, op huma.Operation, admit func(call) error, handle func(context.Context, call, *In) (*Out, error),
) {
	register(a, a.secured(op, admit), func(ctx context.Context, in *In) (*Out, error) {
		return handle(ctx, ctx.Value(callKey{}).(call), in)
	})
}

// secured makes an operation need a token, and puts the call into its context.
func (a *API) secured(op huma.Operation, admit func(call) error) huma.Operation {
	op.Security = []map[string][]string{{"token": {}}}
	identify := a.DB.Authenticate
	if op.Metadata[anyScope] == true {
		identify = a.DB.AuthenticateAnyScope
	}
	op.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		c, err := a.authenticateWith(w, r, identify)
		if err == nil && admit != nil {
			err = admit(c)
		}
		if err != nil {
			a.refuse(w, r, err)
			return
		}
		next(huma.WithValue(ctx, callKey{}, c))
	}}
	return op
}

func (a *API) failureResponses() map[string]*huma.Response {
	return map[string]*huma.Response{"default": {
		Description: "A failure",
		Content:     map[string]*huma.MediaType{problemType: {Schema: schemaOf[client.Problem](a)}},
	}}
}

func register[In, Out any](a *API, op huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	op.Responses = a.failureResponses()
	huma.Register(a.huma, op, func(ctx context.Context, in *In) (*answer[Out], error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, a.failure(ctx, err)
		}
		return &answer[Out]{out}, nil
	})
}

func schemaOf[T any](a *API) *huma.Schema {
	return a.huma.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), true, "")
}

// authenticate also checks the workspace of a route that has one.
func (a *API) authenticate(w http.ResponseWriter, r *http.Request) (call, error) {
	return a.authenticateWith(w, r, a.DB.Authenticate)
}

func (a *API) authenticateWith(
	w http.ResponseWriter, r *http.Request, identify func(context.Context, string) (*store.Caller, error),
) (c call, err error) {
	c.request, c.response = r, w
	w.Header().Set("Cache-Control", "no-store")
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		c.Caller, err = identify(r.Context(), strings.TrimSpace(token))
	} else {
		err = skills.Errorf(skills.CodeUnauthorized, "send the token in the header Authorization: Bearer TOKEN")
	}
	if limited := a.Throttle.Check(r, c.Caller); limited != nil {
		return c, limited
	}
	if workspace := r.PathValue("workspaceId"); err == nil && workspace != "" && workspace != c.Workspace.ID {
		return c, skills.Errorf(skills.CodeForbidden, "the token is not one of the workspace in the route")
	}
	return c, err
}
