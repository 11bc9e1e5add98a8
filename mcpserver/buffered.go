package mcpserver

import (
	"bytes"
	"encoding/json"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
)

// A bufferedResponse keeps back mcp-go's answer to a method of the extension. That is
// plain JSON or, if the session had notifications waiting, a stream of events
// whose last is the answer.
type bufferedResponse struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (r *bufferedResponse) Header() http.Header         { return r.header }
func (r *bufferedResponse) WriteHeader(status int)      { r.status = status }
func (r *bufferedResponse) Write(p []byte) (int, error) { return r.body.Write(p) }

// Flush is here because mcp-go drops notifications when it cannot flush.
func (r *bufferedResponse) Flush() {}

// CanStream implements mcp-go's HTTPResponseWriter.
func (r *bufferedResponse) CanStream() bool { return true }

// split cuts the body where the answer starts.
func (r *bufferedResponse) split() (events, answer []byte) {
	const field = "\ndata: "
	body := r.body.Bytes()
	if at := bytes.LastIndex(body, []byte(field)); at >= 0 {
		return body[:at+len(field)], body[at+len(field):]
	}
	return nil, body
}

func (r *bufferedResponse) unknownMethod() bool {
	var response mcp.JSONRPCError
	_, answer := r.split()
	return json.Unmarshal(answer, &response) == nil && response.Error.Code == mcp.METHOD_NOT_FOUND
}

// send writes the buffer, with ours in place of the answer unless it is nil.
func (r *bufferedResponse) send(w http.ResponseWriter, ours mcp.JSONRPCMessage) {
	if ours != nil {
		// Since 2026-07-28 a request's faults show in the status too.
		failed, isError := ours.(mcp.JSONRPCError)
		statusShowsFaults := r.status != http.StatusOK
		if isError && statusShowsFaults && failed.Error.Code == mcp.INVALID_PARAMS {
			r.status = http.StatusBadRequest
		} else {
			r.status = http.StatusOK
		}
		events, _ := r.split()
		r.body.Truncate(len(events))
		if err := json.NewEncoder(&r.body).Encode(ours); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		r.body.WriteString("\n") // ends an event
	}
	w.WriteHeader(r.status)
	_, _ = r.body.WriteTo(w) // fails only if the client has gone
}
