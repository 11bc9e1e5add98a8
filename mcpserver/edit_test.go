package mcpserver

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

var _ Editor = (*client.Client)(nil)

// recorder is an Editor that has every skill but "missing".
type recorder struct{ calls chan string }

func (r *recorder) answer(id string, request ...any) (*client.Skill, error) {
	r.calls <- strings.TrimSpace(fmt.Sprintln(request...))
	if id == "missing" {
		return nil, skills.Errorf(skills.CodeSkillNotFound, "no such skill")
	}
	return &client.Skill{ID: id, Content: strings.Repeat("x", 2*maxResultSize)}, nil
}

func (r *recorder) Create(_ context.Context, c client.CreateRequest) (*client.Skill, error) {
	return r.answer("new", c.Name, c.Description, c.Content, c.Tags)
}

func (r *recorder) Update(_ context.Context, u client.UpdateRequest) (*client.Skill, error) {
	return r.answer(u.SkillID, u.SkillID, u.Name, *u.Description)
}

func (r *recorder) Import(_ context.Context, i client.ImportRequest) (*client.Skill, error) {
	return r.answer(i.SkillID, i.SkillID, i.File+i.Content)
}

func (r *recorder) Delete(_ context.Context, d client.DeleteRequest) (*client.DeleteResult, error) {
	_, err := r.answer(d.SkillID, d.SkillID, d.RequestID)
	return &client.DeleteResult{Status: client.Pending, ApprovalID: "a1"}, err
}

func TestWriteTools(t *testing.T) {
	t.Parallel()
	editor := &recorder{calls: make(chan string, 10)}
	p := open(t, Config{Skills: skills.NewManager(), Editor: editor})
	for _, c := range [][4]string{
		{"create_skill", `{"name": "n", "description": "d", "content": "c", "tags": ["t"]}`, "n d c [t]", `"id":"new"`},
		{"update_skill", `{"skillId": "catalog:s1", "description": "d"}`, "s1 <nil> d", `"id":"s1"`},
		{"import_skill", `{"skillId": "s1", "file": "a.zip"}`, "s1 a.zip", `"id":"s1"`},
		{"delete_skill", `{"skillId": "catalog:s1", "requestId": "r1"}`, "s1 r1", `{"status":"pending","approvalId":"a1"}`},
	} {
		contains(t, p.text(c[0], c[1]), c[3])
		if got := <-editor.calls; got != c[2] {
			t.Errorf("%s sent %q", c[0], got)
		}
	}
	contains(t, p.fails("update_skill", `{"skillId": "s1", "content": "c"}`, skills.CodeInvalidParameter), "description, name, skillId")
	p.fails("create_skill", `{"name": "n", "description": "d", "ownerId": "h2"}`, skills.CodeInvalidParameter)
	p.fails("create_skill", `{"name": "n", "description": "d", "tags": "t"}`, skills.CodeInvalidParameter)
	p.fails("delete_skill", `{"skillId": "s1"}`, skills.CodeMissingParameter)
	if len(editor.calls) > 0 {
		t.Errorf("a refused call reached the registry: %s", <-editor.calls)
	}
}

func TestWriteToolsTakeAName(t *testing.T) {
	t.Parallel()
	list := manySkills(t, 2)
	list[0].ID = "catalog:s1"
	editor := &recorder{calls: make(chan string, 10)}
	p := open(t, Config{Skills: skills.NewManager(skills.NewSet(list, nil)), Editor: editor})
	p.text("import_skill", `{"skillId": "`+list[0].Name+`", "content": "New text."}`)
	if got := <-editor.calls; got != "s1 New text." {
		t.Errorf("import_skill sent %q", got)
	}
	refusal := p.fails("import_skill", `{"skillId": "`+list[1].Name+`", "content": "c"}`, skills.CodeInvalidParameter)
	contains(t, refusal, "not in the registry")
}

func TestWriteToolsCanBeWithheld(t *testing.T) {
	t.Parallel()
	for can, want := range map[bool]int{false: len(ToolNames()), true: len(ToolNames()) + 4} {
		server := New(Config{Skills: skills.NewManager(), Editor: &recorder{}, CanEdit: func(context.Context) bool { return can }})
		defer server.Close()
		answer := server.MCPServer().HandleMessage(t.Context(), []byte(`{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}`))
		if data, _ := compactJSON(answer); strings.Count(string(data), `"inputSchema"`) != want {
			t.Errorf("want %d tools in %s", want, data)
		}
	}
}

func TestWithheldWriteToolsRefuseTheirCalls(t *testing.T) {
	t.Parallel()
	editor := &recorder{calls: make(chan string, 10)}
	flow := tree{
		"save/SKILL.md":        skills.Compose("save", "d", nil, "Steps."),
		"save/SKILL.flow.yaml": "steps: [{tool_name: create_skill, args: {}}]",
	}
	var allowed atomic.Bool
	p := open(t, Config{Skills: flow.manager(t), Editor: editor, CanEdit: func(context.Context) bool { return allowed.Load() }})
	p.fails("create_skill", `{"name": "n", "description": "d"}`, skills.CodeForbidden)
	p.fails("update_skill", `{"skillId": "s1", "description": "d"}`, skills.CodeForbidden)
	p.fails("import_skill", `{"skillId": "s1", "file": "a.zip"}`, skills.CodeForbidden)
	p.fails("delete_skill", `{"skillId": "s1", "requestId": "r1"}`, skills.CodeForbidden)
	if len(editor.calls) > 0 {
		t.Errorf("a refused call reached the registry: %s", <-editor.calls)
	}
	contains(t, p.text("list_skills", `{}`), `"total":0`)
	allowed.Store(true)
	contains(t, p.text("list_skills", `{}`), `"total":1`)
}

func TestARuleOfTheManagerBindsTheServer(t *testing.T) {
	t.Parallel()
	secret := manySkills(t, 1)
	secret[0].ID = "catalog:secret"
	denied := skills.Problem{Code: skills.CodeRepoDenied, Severity: skills.SeverityError, Message: "a private name"}
	manager := skills.NewManager(skills.NewSet(secret, []skills.Problem{denied}))
	p := open(t, Config{Skills: manager, Editor: &recorder{calls: make(chan string, 10)}})
	contains(t, p.text("list_skills", `{}`), "a private name")

	manager.SetRules(skills.VisibleRule(func(*skills.Skill) bool { return false }))
	if got := p.text("list_skills", `{}`); got != `{"skills":[],"total":0}` {
		t.Errorf("got %s", got)
	}
	p.fails("update_skill", `{"skillId": "secret", "description": "d"}`, skills.CodeSkillNotFound)
}

func TestHiddenSkillCannotBeChanged(t *testing.T) {
	t.Parallel()
	secret := manySkills(t, 1)
	secret[0].ID = "catalog:secret"
	editor := &recorder{calls: make(chan string, 10)}
	p := open(t, Config{Skills: skills.NewManager(skills.NewSet(secret, nil)), Editor: editor, Visible: func(context.Context, *skills.Skill) bool { return false }})
	hidden := p.fails("update_skill", `{"skillId": "secret", "description": "d"}`, skills.CodeSkillNotFound)
	missing := p.fails("update_skill", `{"skillId": "missing", "description": "d"}`, skills.CodeSkillNotFound)
	if strings.Replace(hidden, "secret", "missing", 1) != missing || len(editor.calls) != 1 {
		t.Errorf("after %d calls: %q and %q", len(editor.calls), hidden, missing)
	}
}
