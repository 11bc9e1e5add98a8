package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/approval"
	"github.com/skilldriver/skilldriver/registry/internal/store"
)

type approvalsInput struct {
	WorkspaceID string `path:"workspaceId"`
	client.ApprovalsRequest
}

type decisionInput struct {
	WorkspaceID string `path:"workspaceId"`
	ApprovalID  string `path:"approvalId"`
}

func (a *API) mountApprovals() {
	human := func(c call) error { return approval.RequireHuman(c.Caller) }
	op := huma.Operation{
		OperationID: "list-approvals", Summary: "List the requests of the human's agents", Tags: []string{"Approvals"},
		Method: http.MethodGet, Path: workspacePath + "/approvals",
	}
	route(a, op, human, func(ctx context.Context, c call, in *approvalsInput) (list *client.ApprovalList, err error) {
		err = a.DB.Query(ctx, c.Workspace.ID, func(tx *store.Tx) error {
			list, err = approval.List(tx, c.Caller, in.ApprovalsRequest)
			return err
		})
		return list, err
	})
	decide := func(verb, summary string, decision client.Status) {
		op.OperationID, op.Summary = verb, summary
		op.Method, op.Path = http.MethodPost, workspacePath+"/approvals/{approvalId}/"+verb
		route(a, op, human, func(ctx context.Context, c call, in *decisionInput) (*client.Approval, error) {
			return approval.Decide(ctx, a.DB, c.Caller, in.ApprovalID, decision)
		})
	}
	decide("approve", "Let the agent delete the skill", client.Approved)
	decide("reject", "Refuse the request for good", client.Rejected)
}
