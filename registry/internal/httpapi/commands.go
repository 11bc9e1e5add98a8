package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/gateway"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	workspacePath = "/api/v1/workspaces/{workspaceId}"
	commandsPath  = workspacePath + "/agents/{agentId}/runtime/skills"

	maxJSONBytes = 1 << 20
	// maxCreateBytes has room for the largest SKILL.md, heavily escaped.
	maxCreateBytes = 4 * skills.MaxDocumentSize
	bodyTimeout    = time.Minute
)

// AgentRoute is the path of the six commands. It is exported because huma skips other embedded types.
type AgentRoute struct {
	WorkspaceID string `path:"workspaceId"`
	AgentID     string `path:"agentId"`
}

type listInput struct {
	AgentRoute
	client.ListRequest
}

type commandInput[T any] struct {
	AgentRoute
	Body T
}

func agentWith(need store.Permission) func(call) error {
	return func(c call) error { return gateway.Admit(c.Caller, c.request.PathValue("agentId"), need) }
}

func commandOperation(name, summary string) huma.Operation {
	return huma.Operation{
		OperationID: name + "-skill", Summary: summary, Tags: []string{"Agent commands"},
		Method: http.MethodPost, Path: commandsPath + "/" + name, MaxBodyBytes: maxJSONBytes,
		BodyReadTimeout: bodyTimeout,
	}
}

func command[In, Out any](
	a *API, op huma.Operation, need store.Permission, run func(context.Context, *store.Caller, In) (*Out, error),
) {
	route(a, op, agentWith(need), func(ctx context.Context, c call, in *commandInput[In]) (*Out, error) {
		return run(ctx, c.Caller, in.Body)
	})
}

func (a *API) mountCommands() {
	list := commandOperation("list", "List the skills that the agent's owner can see")
	list.Method, list.Path = http.MethodGet, commandsPath
	reader := agentWith(store.ReadOnly)
	route(a, list, reader, func(ctx context.Context, c call, in *listInput) (*client.SkillList, error) {
		return a.Gateway.List(ctx, c.Caller, in.ListRequest)
	})
	create := commandOperation("create", "Create a private skill for the agent's owner")
	create.MaxBodyBytes = maxCreateBytes

	command(a, commandOperation("get", "Get a skill with its content"), store.ReadOnly, a.Gateway.Get)
	command(a, create, store.Mutation, a.Gateway.Create)
	command(a, commandOperation("update", "Change a skill's name or description"), store.Mutation, a.Gateway.Update)
	command(a, commandOperation("delete", "Ask to delete a skill; repeat the request once it is approved"),
		store.Mutation, a.Gateway.Delete)
	a.mountImport()
}
