package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry/internal/feeds"
)

// pageTimeout frees the memory of a page that its receiver does not read.
const pageTimeout = 3 * time.Minute

type feedInput struct {
	Subscription string `path:"subscriptionId"`
	Since        int64  `query:"since_version" minimum:"0" doc:"The latest_version of the last answer. Without it, the whole subscription."`
}

func (a *API) mountFeed() {
	op := huma.Operation{
		OperationID: "sync", Summary: "Get a subscription, or what changed in it", Tags: []string{"Feed"},
		Method: http.MethodGet, Path: "/api/v1/subscriptions/{subscriptionId}/skills",
	}
	route(a, op, nil, func(ctx context.Context, c call, in *feedInput) (*feed.Page, error) {
		if c.request.URL.Query().Get("since_version") == "" {
			in.Since = feeds.Whole
		}
		page, err := a.Feeds.Page(ctx, c.Caller, in.Subscription, in.Since)
		if err == nil && len(page.Skills) > 0 {
			// A ResponseWriter without deadlines is left to its server's own.
			_ = http.NewResponseController(c.response).SetWriteDeadline(time.Now().Add(pageTimeout))
		}
		return page, err
	})
}
