package mcpserver

import (
	"bytes"
	"encoding/json"
	"net/http"

	"github.com/mark3labs/mcp-go/mcp"
)

// heldResponse keeps back mcp-go's answer to a method of the extension. That is
// plain JSON or, if the session had notifications waiting, a stream of events
// whose last is the answer.
type heldResponse struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (h *heldResponse) Header() http.Header         { return h.header }
func (h *heldResponse) WriteHeader(status int)      { h.status = status }
func (h *heldResponse) Write(p []byte) (int, error) { return h.body.Write(p) }

// Flush is here because mcp-go drops notifications when it cannot flush.
func (h *heldResponse) Flush() {}

// split cuts the body where the answer starts.
func (h *heldResponse) split() (events, answer []byte) {
	const field = "\ndata: "
	body := h.body.Bytes()
	if at := bytes.LastIndex(body, []byte(field)); at >= 0 {
		return body[:at+len(field)], body[at+len(field):]
	}
	return nil, body
}

func (h *heldResponse) unknownMethod() bool {
	var response mcp.JSONRPCError
	_, answer := h.split()
	return json.Unmarshal(answer, &response) == nil && response.Error.Code == mcp.METHOD_NOT_FOUND
}

// send writes what was held, with ours in place of the answer unless it is nil.
func (h *heldResponse) send(w http.ResponseWriter, ours mcp.JSONRPCMessage) {
	if ours != nil {
		// Since 2026-07-28 a request's faults show in the status too.
		if failed, ok := ours.(mcp.JSONRPCError); ok && h.status != http.StatusOK && failed.Error.Code == mcp.INVALID_PARAMS {
			h.status = http.StatusBadRequest
		} else {
			h.status = http.StatusOK
		}
		events, _ := h.split()
		h.body.Truncate(len(events))
		if err := json.NewEncoder(&h.body).Encode(ours); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		h.body.WriteString("\n") // ends an event
	}
	w.WriteHeader(h.status)
	_, _ = h.body.WriteTo(w) // fails only if the client has gone
}
