package httpapi

import (
	"context"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry/internal/feeds"
)

// stallTimeout frees a page of which its client takes nothing more.
const stallTimeout = 3 * time.Minute

type feedInput struct {
	Steering     string `header:"Skilldriver-Steering" doc:"The stamp of the steering that the caller holds, or none."`
	Subscription string `path:"subscriptionId"`
	Since        int64  `query:"since_version" minimum:"0" doc:"The latest_version of the last answer. Without it, the whole subscription."`
}

func (a *API) mountFeed() {
	op := huma.Operation{
		OperationID: "sync", Summary: "Get a subscription, or what changed in it", Tags: []string{"Feed"},
		Method: http.MethodGet, Path: "/api/v1/subscriptions/{subscriptionId}/skills",
		Responses: a.failureResponses(),
	}
	op.Responses["200"] = &huma.Response{
		Description: "OK", Content: map[string]*huma.MediaType{"application/json": {Schema: schemaOf[feed.Page](a)}},
	}
	huma.Register(a.huma, a.secured(op, nil), func(ctx context.Context, in *feedInput) (*huma.StreamResponse, error) {
		c := ctx.Value(callKey{}).(call)
		return &huma.StreamResponse{Body: func(huma.Context) {
			if err := a.sendPage(ctx, c, in); err != nil {
				a.refuse(c.response, c.request, err)
			}
		}}, nil
	})
}

// sendPage fails only before it has written anything.
func (a *API) sendPage(ctx context.Context, c call, in *feedInput) error {
	if c.request.URL.Query().Get("since_version") == "" {
		in.Since = feeds.Whole
	}
	answer, err := a.Feeds.Page(ctx, c.Caller, in.Subscription, in.Since)
	if err != nil {
		return err
	}
	defer answer.Close()
	if answer.Page.Active {
		if answer.Page.Steering, err = a.Fleet.Steer(ctx, c.Caller, in.Steering); err != nil {
			return err
		}
	}
	body, length, err := answer.JSON()
	if err != nil {
		return err
	}
	c.response.Header().Set("Content-Type", "application/json")
	c.response.Header().Set("Content-Length", strconv.FormatInt(length, 10))
	_, _ = io.Copy(stallWriter{c.response}, body) // the client notices a page that is cut short
	return nil
}

// stallWriter gives up on a client that has stopped reading, but not on a slow one.
type stallWriter struct{ response http.ResponseWriter }

func (w stallWriter) Write(p []byte) (int, error) {
	// A ResponseWriter without deadlines is left to its server's own.
	_ = http.NewResponseController(w.response).SetWriteDeadline(time.Now().Add(stallTimeout))
	return w.response.Write(p)
}
