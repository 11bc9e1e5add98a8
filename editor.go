package skilldriver

import (
	"context"
	"time"

	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

// identityWait is how long after its catalog opens an agent waits to learn whether
// its token is an agent's. A client may list the tools only once, so if the
// registry is slower the write tools are offered, and explain any refusal.
const identityWait = time.Second

// editor is behind the write tools. It syncs after each change, so that the next
// listing shows it.
type editor struct{ agent *Agent }

func (s *catalogSource) canWrite() bool { return s != nil && s.registry != nil }

func (e editor) canEdit(ctx context.Context) bool {
	source := e.agent.current.Load().catalog
	if !source.canWrite() {
		return false
	}
	ctx, cancel := context.WithDeadline(ctx, source.openedAt.Add(identityWait))
	defer cancel()
	return source.Caller(ctx) != catalog.CallerOther
}

func (e editor) Create(ctx context.Context, request client.CreateRequest) (*client.Skill, error) {
	return change(ctx, e.agent, (*client.Client).Create, request)
}

func (e editor) Update(ctx context.Context, request client.UpdateRequest) (*client.Skill, error) {
	return change(ctx, e.agent, (*client.Client).Update, request)
}

func (e editor) Import(ctx context.Context, request client.ImportRequest) (*client.Skill, error) {
	return change(ctx, e.agent, (*client.Client).Import, request)
}

func (e editor) Delete(ctx context.Context, request client.DeleteRequest) (*client.DeleteResult, error) {
	return change(ctx, e.agent, (*client.Client).Delete, request)
}

type registryMethod[Request, Result any] = func(*client.Client, context.Context, Request) (*Result, error)

// change reports a change that was made as a success even if the sync fails,
// so that the agent does not make it again.
func change[Request, Result any](
	ctx context.Context, a *Agent, call registryMethod[Request, Result], request Request,
) (*Result, error) {
	source := a.current.Load().catalog
	if !source.canWrite() {
		return nil, skills.Errorf(skills.CodeUnavailable, "this agent has no registry now")
	}
	result, err := call(source.registry, ctx, request)
	if err != nil {
		return nil, err
	}
	if err := source.Tick(ctx); err != nil {
		a.cfg.Logger.Warn("the change is made, but is not in the catalog yet", "error", err)
	}
	return result, nil
}
