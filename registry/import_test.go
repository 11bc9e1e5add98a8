package registry_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

const flowFile = "parameters:\n  - {name: who, type: string, required: true}\nsteps:\n  - tool_name: greet\n    args: {to: '{{who}}'}\n"

// fullSkill has a flow, a script, a binary file and an empty one.
func fullSkill() fstest.MapFS {
	tree := folderOf("fig")
	tree["fig/SKILL.flow.yaml"] = file(flowFile)
	tree["fig/scripts/go.sh"] = &fstest.MapFile{Data: []byte("#!/bin/sh\r\n"), Mode: 0o755}
	tree["fig/bin"], tree["fig/empty"] = file("\x00\xff"), file("")
	return tree
}

func wantFullSkill(t *testing.T, s feed.Skill) {
	t.Helper()
	same(t, "kind and text", []string{s.Kind, s.Content}, []string{"flow_template", document("fig")})
	same(t, "steps", string(s.Steps), `[{"tool_name":"greet","args":{"to":"{{who}}"}}]`)
	same(t, "parameters", string(s.Parameters), `[{"name":"who","type":"string","required":true}]`)
	same(t, "files", s.Files, []feed.File{
		{Path: "bin", Data: []byte("\x00\xff")}, {Path: "empty", Data: []byte{}}, {Path: "scripts/go.sh", Executable: true, Data: []byte("#!/bin/sh\r\n")},
	})
}

func TestImportReachesTheFeedWhole(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		id := w.create(w.ant, "draft").ID
		skill := got(w.importData(w.ant, id, "fig.skill", zipOf(fullSkill())))
		same(t, "the skill", []string{skill.Slug, skill.Name, skill.Description, paths(skill)},
			[]string{"draft", "fig", "About fig", "SKILL.flow.yaml SKILL.md bin empty scripts/go.sh*"})
		own := w.mirror(w.setup.AgentToken, "")
		own.sync()
		wantFullSkill(t, own.skills[id])

		skill = got(w.importData(w.ant, id, "notes.md", []byte("Only a body.\n")))
		same(t, "after a file without a header", []string{skill.Kind, paths(skill), skill.Content},
			[]string{"flow_template", "SKILL.flow.yaml SKILL.md bin empty scripts/go.sh*", "---\nname: fig\ndescription: About fig\n---\n\nOnly a body.\n"})
		same(t, "the warnings", skill.Warnings, []string{"SKILL.md:1: there is no frontmatter, so the skill keeps its name and description"})

		skill = got(w.importData(w.ant, id, "bare.zip", zipOf(folderOf("fig"))))
		same(t, "what an archive removed", skill.Removed, []string{"SKILL.flow.yaml", "bin", "empty", "scripts/go.sh"})
		same(t, "its warning", skill.Warnings, []string{"removed, because the archive replaces all files: " +
			"SKILL.flow.yaml, bin, empty, scripts/go.sh; version 3 keeps them"})
		own.sync()
		same(t, "steps and files left", len(own.skills[id].Steps)+len(own.skills[id].Files), 0)
	})
}

func TestImportAsPeopleSaveFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, registry.Config{DB: sqliteDB(t)})
	utf16 := "\xff\xfe" + strings.Join(strings.Split(document("fig"), ""), "\x00") + "\x00"
	for name, data := range map[string][]byte{
		"finder.zip": zipOf(fstest.MapFS{"fig/SKILL.md": file(document("fig")), "fig/.DS_Store": file("\x00"), "__MACOSX/fig/._SKILL.md": file("\x00")}),
		"windows.md": []byte("\uFEFF" + strings.ReplaceAll(document("fig"), "\n", "\r\n")),
		"SKILL.txt":  []byte(utf16),
	} {
		skill := got(w.importData(w.ant, w.create(w.ant, "draft").ID, name, data))
		same(t, name, []string{skill.Content, paths(skill)}, []string{document("fig"), "SKILL.md"})
	}
}

func TestFailedImportChangesNothing(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		before := got(w.importData(w.ant, w.create(w.ant, "fig").ID, "fig.zip", zipOf(fullSkill())))
		with := func(name, text string) []byte {
			tree := folderOf("new")
			tree["new/other"], tree[name] = file("x"), file(text)
			return zipOf(tree)
		}
		for i, c := range []struct {
			data []byte
			code skills.Code
		}{
			{with("new/../../evil", "x"), "invalid_archive"},
			{with("new/SKILL.flow.yaml", "steps: [{tool: x}]"), "invalid_flow_template"},
			{with("new/SKILL.md", "---\nname: new\n"), "invalid_skill"},
			{with("new/SKILL.md", document("caf\xe9")), "invalid_skill"},
			{with("new/SKILL.md", strings.Repeat("x", skills.MaxDocumentSize+1)), "too_large"},
			{with("new/OTHER", "x"), "invalid_skill"},
			{with("new/other/below", "x"), "invalid_skill"},
			{with("new/a\nb", "x"), "invalid_skill"},
			{with("new/caf\xe9\x00", "x"), "invalid_skill"},
			{with("new/"+strings.Repeat("n", 256), "x"), "invalid_skill"},
			{with("new/"+strings.Repeat("d/", skillfs.MaxDepth)+"f", "x"), "invalid_skill"},
			{with("new/"+strings.Repeat(strings.Repeat("d", 203)+"/", 5)+"fffff", "x"), "invalid_skill"},
			{with("new/x", "x")[:150], "invalid_archive"},
			{[]byte("Not Found"), "invalid_archive"},
			{nil, "invalid_archive"},
		} {
			if _, err := w.importData(w.ant, before.ID, "new.zip", c.data); err == nil || skills.CodeOf(err) != c.code {
				t.Errorf("case %d: %v, want %s", i, err, c.code)
			}
		}
		same(t, "the skill", got(w.ant.Get(w.ctx, before.ID)), before)
	})
}

func TestImportLeavesSecretsOut(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		tree := folderOf("fig")
		tree["fig/.env"], tree["fig/keys/id_rsa"], tree["fig/.env.example"] = file("A=1"), file("key"), file("A=")
		skill := got(w.importData(w.ant, w.create(w.ant, "fig").ID, "fig.zip", zipOf(tree)))
		same(t, "the files", paths(skill), ".env.example SKILL.md")
		var named []string
		for _, warning := range skill.Warnings {
			name, _, _ := strings.Cut(warning, " is left out: it looks like a secret")
			named = append(named, name)
		}
		same(t, "the warnings", named, []string{".env", "keys/id_rsa"})
	})
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

// upload posts a form whose body comes from a reader, with no length declared.
func (w *world) upload(body io.Reader) int {
	req := got(http.NewRequest(http.MethodPost, w.commands()+"/import", body))
	req.Header.Set("Authorization", "Bearer "+w.setup.AgentToken)
	req.Header.Set("Content-Type", formType)
	answer := httptest.NewRecorder()
	w.Handler().ServeHTTP(answer, req)
	return answer.Code
}

func TestUploadPastTheLimit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, registry.Config{DB: sqliteDB(t)})
	head, tail, _ := strings.Cut(form("file", "@", "skillId", w.create(w.ant, "fig").ID), "@")
	body := io.MultiReader(strings.NewReader(head), io.LimitReader(zeros{}, client.MaxImportBytes+1), strings.NewReader(tail))
	same(t, "the status", w.upload(body), http.StatusRequestEntityTooLarge)
}

func TestImportResolvesTheAgentAgainAfterTheUpload(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.addBob()
		id := w.create(w.ant, "fig").ID
		body, sender := io.Pipe()
		status := make(chan int)
		go func() { status <- w.upload(body) }()
		text := form("skillId", id, "file", document("late"))
		got(io.WriteString(sender, text[:20]))
		check(t, w.SetAgent(w.ctx, "ant", "bob", ""))
		got(io.WriteString(sender, text[20:]))
		sender.Close()
		same(t, "the status", <-status, http.StatusNotFound)
	})
}

func TestImportFromAURL(t *testing.T) {
	t.Parallel()
	var reached atomic.Int32
	inside := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		reached.Add(1)
		got(io.WriteString(w, document("inside")))
	}))
	defer inside.Close()
	routes := http.NewServeMux()
	routes.HandleFunc("/fig.zip", func(w http.ResponseWriter, _ *http.Request) { got(w.Write(zipOf(fullSkill()))) })
	routes.Handle("/moved", http.RedirectHandler("/fig.zip", http.StatusFound))
	routes.Handle("/inward", http.RedirectHandler(inside.URL, http.StatusFound))
	routes.HandleFunc("/blob/SKILL.md", func(w http.ResponseWriter, _ *http.Request) { got(io.WriteString(w, "\n<!DOCTYPE html><p>")) })
	routes.HandleFunc("/cut/SKILL.md", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "1000")
		got(io.WriteString(w, document("half")))
	})
	allowed := httptest.NewServer(routes)
	defer allowed.Close()
	w := newWorld(t, registry.Config{DB: sqliteDB(t), AllowImportHosts: []string{allowed.Listener.Addr().String()}})
	id := w.create(w.ant, "draft").ID

	skill := got(w.ant.Import(w.ctx, client.ImportRequest{SkillID: id, URL: allowed.URL + "/moved"}))
	same(t, "the name", skill.Name, "fig")
	for url, code := range map[string]skills.Code{
		inside.URL: "url_refused", allowed.URL + "/inward": "url_refused", allowed.URL + "/none?key=hunter2": "fetch_failed",
		allowed.URL + "/blob/SKILL.md": "invalid_archive", allowed.URL + "/cut/SKILL.md": "fetch_failed",
	} {
		_, err := w.ant.Import(w.ctx, client.ImportRequest{SkillID: id, URL: url})
		wantCode(t, err, code)
		same(t, "the query leaked", strings.Contains(err.Error()+w.log.String(), "hunter2"), false)
	}
	same(t, "requests that got inside", reached.Load(), 0)
	same(t, "the skill", got(w.ant.Get(w.ctx, id)), skill)
}

func TestAZipWithGBKNamesIsNotGarbled(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		const gbk = "\xcb\xb5\xc3\xf7" // 说明
		id := w.create(w.ant, "fig").ID
		tree := folderOf("fig")
		tree["fig/"+gbk+".md"] = file("x")
		_, err := w.importData(w.ant, id, "fig.zip", zipOf(tree))
		wantCode(t, err, "invalid_archive")
		same(t, "whether the message names the cause", strings.Contains(err.Error(), "GBK"), true)

		onlyAround := fstest.MapFS{gbk + "/SKILL.md": file(document("fig")), gbk + "/a.md": file("x")}
		same(t, "the files", paths(got(w.importData(w.ant, id, "fig.zip", zipOf(onlyAround)))), "SKILL.md a.md")
	})
}
