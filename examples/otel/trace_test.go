package otel_test

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/examples/otel"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestStepsAndLoadsBecomeSpans(t *testing.T) {
	ctx, dir, recorder := t.Context(), t.TempDir(), tracetest.NewSpanRecorder()
	tracer := sdk.NewTracerProvider(sdk.WithSpanProcessor(recorder)).Tracer("test")
	text := "---\nname: deploy\ndescription: Deploy.\n---\nShip it.\n"
	check(t, os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte(text), 0o644))
	agent, err := otel.Start(ctx, tracer, skilldriver.Config{
		WorkDir: t.TempDir(), CacheDir: t.TempDir(), NoHome: true, Dirs: []string{dir},
		Offline: true, Skills: []string{"acme/kit:absent"},
	})
	check(t, err)
	defer agent.Close()

	session := agent.MCP().Client()
	defer session.Close()
	check(t, session.Start(ctx))
	_, err = session.Initialize(ctx, mcp.InitializeRequest{})
	check(t, err)
	turnCtx, turn := tracer.Start(ctx, "turn")
	load := mcp.CallToolParams{Name: "get_skill", Arguments: map[string]any{"skill_id": "deploy"}}
	_, err = session.CallTool(turnCtx, mcp.CallToolRequest{Params: load})
	check(t, err)
	turn.End()

	spans := map[string]sdk.ReadOnlySpan{}
	for _, span := range recorder.Ended() {
		spans[span.Name()] = span
	}
	for child, parent := range map[string]string{
		"skilldriver scan": "skilldriver start", "skilldriver fetch": "skilldriver start", "skilldriver load": "turn",
	} {
		if spans[child] == nil || !spans[child].Parent().Equal(spans[parent].SpanContext()) {
			t.Fatalf("%q is no child of %q", child, parent)
		}
	}
	if status := spans["skilldriver fetch"].Status(); status.Code != codes.Error {
		t.Errorf("the failed fetch has the status %v", status)
	}
	attributes := spans["skilldriver load"].Attributes()
	if !slices.Contains(attributes, attribute.String("skilldriver.skill.id", "dir:deploy")) {
		t.Errorf("the load has the attributes %v", attributes)
	}
}
