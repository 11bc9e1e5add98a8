package client

import (
	"context"
	"net/http"
	"net/url"
)

// Approvals returns a page of the requests of the human's agents.
func (c *Client) Approvals(ctx context.Context, r ApprovalsRequest) (*ApprovalList, error) {
	query := url.Values{}
	setNumber(query, "page", r.Page)
	if r.Decided {
		query.Set("decided", "true")
	}
	return approvals[ApprovalList](ctx, c, get("", query))
}

// Approve lets the agent delete the skill, which it does by repeating its request.
func (c *Client) Approve(ctx context.Context, approvalID string) (*Approval, error) {
	return c.decide(ctx, approvalID, "approve")
}

// Reject refuses a request for good.
func (c *Client) Reject(ctx context.Context, approvalID string) (*Approval, error) {
	return c.decide(ctx, approvalID, "reject")
}

func (c *Client) decide(ctx context.Context, approvalID, decision string) (*Approval, error) {
	path := "/" + url.PathEscape(approvalID) + "/" + decision
	return approvals[Approval](ctx, c, request{method: http.MethodPost, path: path})
}

func approvals[T any](ctx context.Context, c *Client, r request) (*T, error) {
	who, err := c.WhoAmI(ctx)
	if err != nil {
		return nil, err
	}
	r.path = workspacePath(who.WorkspaceID) + "/approvals" + r.path
	return call[T](ctx, c, r)
}
