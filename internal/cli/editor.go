package cli

import (
	"context"
	"log/slog"
	"time"

	"github.com/skilldriver/skilldriver/registry/client"
)

// identityWait is how long the handshake is held to learn whether the token is
// an agent's. A client may read the list of tools only once, so if the registry
// is slower than this the write tools are offered, and explain any refusal.
const identityWait = 250 * time.Millisecond

// editor changes the agent's skills, and syncs after each change so that the
// next listing shows it.
type editor struct {
	registry *client.Client
	catalog  *pluggedCatalog
	log      *slog.Logger
}

// newEditor returns nil unless the settings give an agent's identity.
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
	ctx, cancel := context.WithTimeout(ctx, identityWait)
	defer cancel()
	if who, err := feed.Client.WhoAmI(ctx); err == nil && who.AgentID == "" {
		return nil // the registry only has a feed, or the token is a human's
	}
	return &editor{registry: registry, catalog: plugged, log: a.log}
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
		if err := e.catalog.SyncNow(ctx); err != nil {
			e.log.Warn("the change is made, but is not in the catalog yet", "error", err)
		}
	}
	return result, err
}
