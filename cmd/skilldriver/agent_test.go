package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skilldriver/skilldriver/mcpserver"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func TestAFeedAloneOffersNoWriteTools(t *testing.T) {
	t.Parallel()
	// The registry answers nothing until the handshake is over.
	shaken := make(chan struct{})
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-shaken:
			http.NotFound(w, r)
		case <-r.Context().Done():
		}
	}))
	t.Cleanup(registry.Close)
	serve := newCommand(t, "serve", "--registry", registry.URL)
	serve.Env = append(serve.Env, "SKILLDRIVER_REGISTRY_TOKEN=token")
	a := connect(t, &mcp.CommandTransport{Command: serve})
	close(shaken)
	// On a busy machine the first listing may come before the registry's answer.
	for deadline := time.Now().Add(30 * time.Second); ; {
		list, err := a.ListTools(t.Context(), nil)
		if err != nil || time.Now().After(deadline) {
			t.Fatalf("got %v, %v", list, err)
		}
		if len(list.Tools) == len(mcpserver.ToolNames()) {
			return
		}
	}
}
