package cli

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/skilldriver/skilldriver/registry/client"
)

// identityWait is how long after the launch a listing of the tools waits to
// learn whether the token is an agent's. A client may list them only once, so if
// the registry is slower the write tools are offered, and explain any refusal.
const identityWait = time.Second

// editor changes the agent's skills, and syncs after each change so that the
// next listing shows it.
type editor struct {
	registry *client.Client
	catalog  *pluggedCatalog
	log      *slog.Logger
	// asking ends when the registry has told whose the token is, or took too long.
	asking   context.Context
	notAgent atomic.Bool
}

// newEditor returns nil unless the settings give a registry and a token. It asks
// whose that is in the background, until ctx ends.
func (a *app) newEditor(ctx context.Context, s *session) *editor {
	plugged, ok := s.catalog.(*pluggedCatalog)
	if !ok || a.settings.offline {
		return nil
	}
	registry, err := a.registryClient()
	if err != nil {
		return nil // there is no registry, or no token
	}
	feed, _ := a.catalogConfig() // it made the catalog
	asking, answered := context.WithTimeout(ctx, identityWait)
	e := &editor{registry: registry, catalog: plugged, log: a.log, asking: asking}
	go func() {
		defer answered()
		who, err := feed.Client.WhoAmI(ctx)
		e.notAgent.Store(err == nil && who.AgentID == "") // the registry only has a feed, or the token is a human's
	}()
	return e
}

func (e *editor) canEdit(context.Context) bool {
	<-e.asking.Done()
	return !e.notAgent.Load()
}

func (e *editor) Create(ctx context.Context, request client.CreateRequest) (*client.Skill, error) {
	return change(ctx, e, e.registry.Create, request)
}

func (e *editor) Update(ctx context.Context, request client.UpdateRequest) (*client.Skill, error) {
	return change(ctx, e, e.registry.Update, request)
}

func (e *editor) Import(ctx context.Context, request client.ImportRequest) (*client.Skill, error) {
	return change(ctx, e, e.registry.Import, request)
}

func (e *editor) Delete(ctx context.Context, request client.DeleteRequest) (*client.DeleteResult, error) {
	return change(ctx, e, e.registry.Delete, request)
}

// change reports a change that was made as a success even if the sync fails,
// so that the agent does not make it again.
func change[Request, Result any](ctx context.Context, e *editor, call func(context.Context, Request) (Result, error), request Request) (Result, error) {
	result, err := call(ctx, request)
	if err == nil {
		if err := e.catalog.Tick(ctx); err != nil {
			e.log.Warn("the change is made, but is not in the catalog yet", "error", err)
		}
	}
	return result, err
}
