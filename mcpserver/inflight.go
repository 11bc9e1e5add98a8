package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
)

// inFlight has the requests that a client can still cancel. mcp-go only ends
// such a request's context, and then answers it, which the protocol forbids.
type inFlight struct{ cancels sync.Map }

type requestKey struct{ session, id string }

var errCancelled = errors.New("the client cancelled the request")

func wasCancelled(ctx context.Context) bool { return errors.Is(context.Cause(ctx), errCancelled) }

// begin returns the context of a request. The caller calls end when it has been answered.
func (f *inFlight) begin(ctx context.Context, session string, request envelope) (_ context.Context, end func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	key := requestKey{session, request.requestID().String()}
	_, isRepeated := f.cancels.LoadOrStore(key, cancel) // mcp-go refuses an id that is in use
	return ctx, func() {
		if !isRepeated {
			f.cancels.Delete(key)
		}
		cancel(nil)
	}
}

// notice acts on a message if it is a cancellation.
func (f *inFlight) notice(session string, message envelope) {
	var params struct {
		RequestID mcp.RequestId `json:"requestId"`
	}
	if message.Method != string(mcp.MethodNotificationCancelled) || json.Unmarshal(message.Params, &params) != nil {
		return
	}
	if cancel, found := f.cancels.Load(requestKey{session, params.RequestID.String()}); found {
		cancel.(context.CancelCauseFunc)(errCancelled)
	}
}
