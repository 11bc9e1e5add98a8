package mcpserver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skilldriver/skilldriver/skills"
)

// everyListing joins all that offers skills, but for the parts left out.
func everyListing(p peer, query string, without ...string) string {
	prompts, err := p.ListPrompts(p.t.Context(), nil)
	check(p.t, err)
	resources, err := p.ListResources(p.t.Context(), nil)
	check(p.t, err)
	entries, err := p.custom("skills/list", "", "")
	check(p.t, err)
	parts := map[string]any{
		"guides":    p.InitializeResult().Instructions + p.getSkillDescription(),
		"tools":     p.text(toolList, `{}`) + p.text(toolSearch, `{"query": "`+query+`"}`),
		"prompts":   []any{prompts.Prompts, p.complete(usePrompt, "")},
		"resources": []any{resources.Resources, entries.Skills, p.complete(resourceTemplate, "")},
	}
	maps.DeleteFunc(parts, func(name string, _ any) bool { return slices.Contains(without, name) })
	return asJSON(p.t, parts)
}

// everyAnswer asks for the skills in every way that there is.
func everyAnswer(p peer, names ...string) string {
	answers := []any{everyListing(p, "payroll deploy")}
	for _, name := range names {
		for _, tool := range []string{toolGet, toolRead, toolResolve} {
			for _, path := range []string{"SKILL.md", "rates.csv", "inner/SKILL.md"} {
				answers = append(answers, textOf(p.call(tool, fmt.Sprintf(`{"skill_id": %q, "path": %q}`, name, path))))
			}
		}
		text, err := p.prompt(name, nil)
		answers = append(answers, text, fmt.Sprint(err), p.complete(resourceTemplate, name+"/"))
		for _, uri := range []string{scheme + name, scheme + name + "/SKILL.md", scheme + name + "/inner/SKILL.md", "skill://by_id/dir%3A" + name + "/" + name + "/SKILL.md"} {
			text, err := p.resource(uri)
			answers = append(answers, text, fmt.Sprint(err))
			for _, method := range []string{"skills/get", "resources/directory/read"} {
				result, err := p.custom(method, uri, "")
				answers = append(answers, result, fmt.Sprint(err))
			}
		}
	}
	return asJSON(p.t, answers)
}

func TestHiddenIsTheSameAsMissing(t *testing.T) {
	t.Parallel()
	files := basicSkills()
	maps.Copy(files, tree{
		"payroll/SKILL.md":        skillText("payroll", "Secret"),
		"payroll/rates.csv":       "1",
		"payroll/SKILL.flow.yaml": "steps: [{tool_name: pay}]",
		"deploy/inner/SKILL.md":   skillText("inner", "Secret"),
	})
	dir := files.write(t, t.TempDir())
	nearer := tree{"deploy/SKILL.md": skillText("deploy", "Secret")}.write(t, t.TempDir())
	manager := skills.NewManager(
		skills.Scan(t.Context(), skills.ScanConfig{Dir: nearer, Layout: skills.Collection, IDPrefix: "nearer"}), scan(t, dir))
	s := newServer(t, Config{Skills: manager, Visible: func(ctx context.Context, skill *skills.Skill) bool {
		return Caller(ctx) == "admin" || skill.Description != "Secret"
	}})
	url, _ := listen(t, s, HTTPConfig{Authenticate: func(r *http.Request) (string, error) {
		if caller, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); ok {
			return caller, nil
		}
		return "", errors.New("no token")
	}})
	ask := func(caller string) string {
		return everyAnswer(connect(t, overHTTP(t, url, caller), "", nil), "payroll", "payrol", "dir:payroll", "deploy", "nearer:deploy", "inner")
	}
	contains(t, ask("admin"), "Secret", "Steps of inner", "shadowed_by")
	hidden := ask("guest")

	check(t, errors.Join(os.RemoveAll(filepath.Join(dir, "payroll")), os.RemoveAll(filepath.Join(dir, "deploy/inner"))))
	manager.SetSources(scan(t, dir))
	if missing := ask("guest"); missing != hidden {
		t.Errorf("hidden:\n%s\nmissing:\n%s", hidden, missing)
	}
}

func TestEvents(t *testing.T) {
	everywhere(t, func(t *testing.T, dial dialer) {
		var log bytes.Buffer
		events := make(chan Event, 10)
		p := dial(newServer(t, Config{
			Skills:  basicSkills().manager(t),
			Logger:  slog.New(slog.NewTextHandler(&log, nil)),
			OnEvent: func(_ context.Context, e Event) { events <- e },
		}), nil)
		p.text(toolSearch, `{"query": "release"}`)
		p.text(toolGet, `{"skill_id": "deploy"}`)
		p.text(toolGet, `{"skill_id": "deploy", "offset": 5}`)
		p.call(toolRead, `{"skill_id": "deploy", "path": "logo.png"}`)
		p.fails(toolGet, `{"skill_id": "nothing"}`, skills.CodeSkillNotFound)
		_, err := p.prompt("refund", nil)
		check(t, err)
		_, err = p.ReadResource(t.Context(), &sdk.ReadResourceParams{URI: "skill://refund/SKILL.md"})
		check(t, err)

		var got []string
		for len(events) > 0 {
			e := <-events
			if e.Skill != nil {
				e.Query = e.Skill.ID
			}
			got = append(got, strings.TrimSpace(fmt.Sprintln(e.Client, e.Type, e.Via, e.Query, e.Path)))
		}
		want := []string{
			"peer search search_skills release", "peer load get_skill dir:deploy", "peer read read_skill_file dir:deploy logo.png",
			"peer load prompts/get dir:refund", "peer load resources/read dir:refund",
		}
		if !slices.Equal(got, want) {
			t.Errorf("events: %q", got)
		}
		contains(t, log.String(), `msg="skill load" skill=dir:deploy source=dir via=get_skill`, "query=release total=1")
		lacks(t, log.String(), testToken)
	})
}
