package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

// mcp-go has no hook for new methods. So each transport lets it handle every
// request, with all its checks of sessions, headers and versions, and replaces
// its "method not found" with our answer when the method is the extension's.

// envelope is as much of a message as a transport needs.
type envelope struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

// peek returns the zero envelope for a malformed message, which mcp-go reports.
func peek(message []byte) envelope {
	var e envelope
	if json.Unmarshal(message, &e) != nil {
		return envelope{}
	}
	return e
}

func (e envelope) requestID() mcp.RequestId {
	var id mcp.RequestId
	_ = json.Unmarshal(e.ID, &id) // a bad id is answered as null
	return id
}

type sessionSlot struct{}

// noteSession is a hook that hands extend the session that mcp-go found.
func noteSession(ctx context.Context, _, _ any) error {
	if slot, ok := ctx.Value(sessionSlot{}).(*server.ClientSession); ok {
		*slot = server.ClientSessionFromContext(ctx)
	}
	return nil
}

// extend calls forward, which gives the request to mcp-go and reports whether
// the method was unknown there. It returns our answer, or nil if mcp-go's stands.
func (s *Server) extend(
	ctx context.Context, request envelope, forward func(context.Context) (unknown bool),
) mcp.JSONRPCMessage {
	method := extensionMethodOf(request.Method)
	if method == nil {
		forward(ctx)
		return nil
	}
	var session server.ClientSession
	if !forward(context.WithValue(ctx, sessionSlot{}, &session)) {
		return nil
	}
	result, err := s.answer(s.host.WithContext(ctx, session), method, request.Params)
	if err != nil {
		response := protocolError{err}.JSONRPCError()
		response.ID = request.requestID()
		return response
	}
	return mcp.NewJSONRPCResultResponse(request.requestID(), result)
}

func (s *Server) answer(ctx context.Context, method extensionMethod, raw json.RawMessage) (extensionResult, error) {
	var params extensionParams
	if len(raw) > 0 {
		if err := json.Unmarshal(raw, &params); err != nil {
			return extensionResult{}, argumentError(err)
		}
	}
	result, err := method(s.service, ctx, params)
	result.SetResultType(mcp.ResultTypeComplete)
	// Skills differ by caller and can be revoked, so no answer may be reused.
	result.SetCacheHints(0, mcp.CacheScopePrivate)
	if mcp.IsModernProtocol(params.Meta.ProtocolVersion()) {
		result.EnsureResultMeta().SetServerInfo(mcp.Implementation{Name: serverName, Version: s.version})
	}
	return result, err
}

// dispatch answers one message, or returns nil if it needs no answer.
func (s *Server) dispatch(ctx context.Context, request envelope, message []byte) (response mcp.JSONRPCMessage) {
	defer func() {
		if cause := recover(); cause != nil {
			s.log.Error("request panicked", "method", request.Method, "cause", cause)
			failed := request.Method + " failed; the server's log has the cause"
			response = mcp.NewJSONRPCError(request.requestID(), mcp.INTERNAL_ERROR, failed, nil)
		}
	}()
	if refusal := refuseVersion(request, ""); refusal != nil {
		return refusal
	}
	ours := s.extend(ctx, request, func(ctx context.Context) bool {
		response = s.host.HandleMessage(ctx, message)
		failed, ok := response.(mcp.JSONRPCError)
		return ok && failed.Error.Code == mcp.METHOD_NOT_FOUND
	})
	if ours != nil {
		return ours
	}
	return response
}

// checkCursor is a hook that makes mcp-go refuse, as invalid params, a cursor
// that is base64 but not ours. The hooks that fill the lists cannot fail.
func checkCursor(_ context.Context, _ any, _ mcp.MCPMethod, request any) {
	var cursor *mcp.Cursor
	hasPages := true
	switch r := request.(type) {
	case *mcp.ListPromptsRequest:
		cursor = &r.Params.Cursor
	case *mcp.ListResourcesRequest:
		cursor = &r.Params.Cursor
	case *mcp.ListToolsRequest:
		cursor, hasPages = &r.Params.Cursor, false
	case *mcp.ListResourceTemplatesRequest:
		cursor, hasPages = &r.Params.Cursor, false
	default:
		return
	}
	if _, err := decodeCursor(string(*cursor)); err != nil || !hasPages && *cursor != "" {
		*cursor = "not base64"
	}
}

// refuseVersion answers a request whose _meta, or else whose header, names an unknown protocol
// version. It returns nil for any other. mcp-go serves one that sorts before 2026-07-28.
func refuseVersion(request envelope, header string) mcp.JSONRPCMessage {
	var params struct {
		Meta struct {
			Version string `json:"io.modelcontextprotocol/protocolVersion"`
		} `json:"_meta"`
	}
	if request.ID == nil || request.Method == string(mcp.MethodInitialize) {
		return nil // initialize negotiates
	}
	if bytes.Contains(request.Params, []byte("protocolVersion")) {
		_ = json.Unmarshal(request.Params, &params) // mcp-go reports what is malformed
	}
	version := cmp.Or(params.Meta.Version, header)
	if version == "" || mcp.IsValidProtocolVersion(version) || mcp.IsModernProtocol(version) {
		return nil
	}
	refusal := mcp.UnsupportedProtocolVersionError{Version: version, Supported: mcp.ValidProtocolVersions}
	response := refusal.JSONRPCError()
	response.ID = request.requestID()
	return response
}
