package mcpserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skilldriver/skilldriver/skills"
)

const (
	initializeLine = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}}`
	listLine       = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_skills"}}`
	modernMeta     = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}`
)

func transcript(t *testing.T, cfg Config, lines ...string) string {
	var out strings.Builder
	check(t, newServer(t, cfg).ServeStdio(t.Context(), strings.NewReader(strings.Join(lines, "\r\n")), &out))
	return out.String()
}

func TestPipedRequestsAreAnsweredAfterTheInputEnds(t *testing.T) {
	set := scan(t, basicSkills().write(t, t.TempDir()))
	synctest.Test(t, func(t *testing.T) {
		start, manager := newSlowStart(), skills.NewManager()
		time.AfterFunc(5*time.Second, func() { manager.SetSources(set); close(start.ready) })
		out := transcript(t, Config{Skills: manager, Startup: start},
			`{"jsonrpc":"2.0","id":"l","method":"subscriptions/listen","params":{`+modernMeta+`,"notifications":{"toolsListChanged":true}}}`,
			`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{`+modernMeta+`,"name":"list_skills"}}`)
		contains(t, out, "dir:deploy")
		lacks(t, out, "list_changed")
	})
}

func TestBadLinesLeaveTheConnectionWorking(t *testing.T) {
	t.Parallel()
	lines := []string{initializeLine, "", "{not json", "[]", strings.Repeat("x", maxMessageSize+1), `{"jsonrpc":"2.0","id":2,"method":"skills/get","params":{"uri":7}}`}
	for i := range 3 * maxInFlight {
		lines = append(lines, fmt.Sprintf(`{"jsonrpc":"2.0","id":"p%d","method":"ping"}`, i))
	}
	out := transcript(t, Config{Skills: basicSkills().manager(t)}, append(lines, listLine)...)
	contains(t, out, `"code":-32700`, "larger than 4 MiB", "uri must be a string", "dir:deploy")
	if answers := strings.Count(out, "\n"); answers != len(lines) {
		t.Errorf("%d answers to %d messages", answers, len(lines))
	}
}

func TestPanicInVisibleFailsOneRequest(t *testing.T) {
	t.Parallel()
	cfg := Config{Skills: basicSkills().manager(t), Visible: func(context.Context, *skills.Skill) bool { panic("private detail") }}
	out := transcript(t, cfg, listLine, `{"jsonrpc":"2.0","id":2,"method":"ping"}`)
	contains(t, out, `"code":-32603`, `"id":2,"result"`)
	lacks(t, out, "private detail")
}

func TestStdioEnds(t *testing.T) {
	t.Parallel()
	s := newServer(t, Config{Skills: skills.NewManager()})
	gone, out := io.Pipe()
	gone.Close()
	if err := s.ServeStdio(t.Context(), strings.NewReader(listLine), out); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("with the client gone: %v", err)
	}
	silent, _ := io.Pipe()
	defer silent.Close()
	go s.Close()
	check(t, s.ServeStdio(t.Context(), silent, io.Discard))
}
