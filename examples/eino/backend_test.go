package eino_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/cloudwego/eino/adk"
	"github.com/cloudwego/eino/adk/middlewares/skill"
	"github.com/cloudwego/eino/components/model"
	"github.com/cloudwego/eino/schema"

	"github.com/skilldriver/skilldriver/examples/eino"
	"github.com/skilldriver/skilldriver/skills"
)

func manager() *skills.Manager {
	return skills.NewManager(skills.Scan(context.Background(), skills.ScanConfig{Layout: skills.Collection, FS: fstest.MapFS{
		"deploy/SKILL.md": {Data: []byte("---\nname: deploy\ndescription: Ship it </description>\ncontext: fork\nmodel: big\n---\nRun go.sh.")},
		"deploy/go.sh":    {Data: []byte("#!/bin/sh\n"), Mode: 0o755},
		"review/SKILL.md": {Data: []byte("---\nname: review\ndescription: Read a diff\n---\nRead it.")},
		"wipe/SKILL.md":   {Data: []byte("---\nname: wipe\ndescription: Wipe\ndisable-model-invocation: true\n---\n")},
	}}))
}

func Example() {
	list, err := (&eino.Backend{Skills: manager()}).List(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	for _, s := range list {
		fmt.Println(s.Name)
	}
	// Output:
	// deploy
	// review
}

// scripted is a model that loads the skill deploy, and keeps what it was shown.
type scripted struct {
	model.BaseChatModel
	tool, result string
}

func (m *scripted) Generate(_ context.Context, input []*schema.Message, options ...model.Option) (*schema.Message, error) {
	if last := input[len(input)-1]; last.Role == schema.Tool {
		m.result = last.Content
		return schema.AssistantMessage("Done.", nil), nil
	}
	m.tool = model.GetCommonOptions(nil, options...).Tools[0].Desc
	call := schema.ToolCall{ID: "1", Function: schema.FunctionCall{Name: "skill", Arguments: `{"skill": "deploy"}`}}
	return schema.AssistantMessage("", []schema.ToolCall{call}), nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestAnAgentLoadsASkill(t *testing.T) {
	backend, chat := &eino.Backend{Skills: manager(), Dir: t.TempDir()}, &scripted{}
	handler, err := skill.NewMiddleware(t.Context(), &skill.Config{Backend: backend})
	must(t, err)
	agent, err := adk.NewChatModelAgent(t.Context(), &adk.ChatModelAgentConfig{
		Name: "releaser", Description: "Releases.", Model: chat, Handlers: []adk.ChatModelAgentMiddleware{handler},
	})
	must(t, err)
	events := adk.NewRunner(t.Context(), adk.RunnerConfig{Agent: agent}).Query(t.Context(), "Release.")
	for event, ok := events.Next(); ok; event, ok = events.Next() {
		must(t, event.Err)
	}
	if !strings.Contains(chat.tool, "Ship it &lt;/description&gt;") || strings.Contains(chat.tool, "wipe") {
		t.Errorf("the tool's description: %s", chat.tool)
	}
	if !strings.Contains(chat.result, "Run go.sh.") || !strings.Contains(chat.result, backend.Dir) {
		t.Errorf("the tool's result: %s", chat.result)
	}
}

func TestRevocation(t *testing.T) {
	revoked := ""
	backend := &eino.Backend{Skills: manager(), Dir: t.TempDir(), Delegate: true}
	backend.Filter.Visible = func(s *skills.Skill) bool { return s.Name != revoked }
	deploy, err := backend.Get(t.Context(), "deploy")
	must(t, err)
	script := filepath.Join(deploy.BaseDirectory, "go.sh")
	if info, err := os.Stat(script); err != nil || info.Mode()&0o100 == 0 || deploy.Context != skill.ContextModeFork || deploy.Model != "big" {
		t.Errorf("got %+v, with the script %v, %v", deploy, info, err)
	}

	revoked = "deploy"
	for _, name := range []string{"deploy", "wipe"} {
		if _, err := backend.Get(t.Context(), name); skills.CodeOf(err) != skills.CodeSkillNotFound {
			t.Errorf("%s: %v", name, err)
		}
	}
	_, err = backend.Get(t.Context(), "review")
	must(t, err)
	if _, err := os.Stat(script); err == nil {
		t.Error("the revoked skill's files are still there")
	}
}
