package mcpserver

import (
	"bytes"
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/server"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skilldriver/skilldriver/skills"
)

const pngHeader = "\x89PNG\r\n\x1a\n\x00\x00"

func basicSkills() tree {
	return tree{
		"deploy/SKILL.md":            skillText("deploy", "Ships a release to production."),
		"deploy/refs/plan b+c#1.md":  "Roll back.\r\n",
		"deploy/refs/deep/notes.txt": "Notes.",
		"deploy/logo.png":            pngHeader,
		"refund/SKILL.md":            skillText("refund", "Returns a payment & closes the <ticket>."),
	}
}

func TestFindLoadAndRead(t *testing.T) {
	everywhere(t, func(t *testing.T, dial dialer) {
		dir := basicSkills().write(t, t.TempDir())
		p := dial(newServer(t, Config{Skills: skills.NewManager(scan(t, dir))}), nil)
		for _, guide := range []string{p.InitializeResult().Instructions, p.getSkillDescription()} {
			contains(t, guide, "- deploy: Ships a release to production.", "&amp; closes the &lt;ticket&gt;")
		}
		if l := p.list(toolList, `{}`); l.ids() != "dir:deploy dir:refund" || l.Total != 2 || l.NextCursor != "" {
			t.Errorf("listing: %+v", l)
		}
		lacks(t, p.text(toolList, `{}`), dir)
		if got := p.list(toolSearch, `{"query": "payments"}`).ids(); got != "dir:refund" {
			t.Errorf("search found %s", got)
		}
		text := p.text(toolGet, `{"skill_id": "deploy"}`)
		contains(t, text, "Steps of deploy.", filepath.Join(filepath.Base(dir), "deploy"), "- refs/plan b+c#1.md\n")
		if byID := p.text(toolGet, `{"skill_id": "dir:deploy"}`); byID != text {
			t.Errorf("the id gave other bytes:\n%s", byID)
		}
		if got := p.text(toolRead, `{"skill_id": "deploy", "path": "./refs/plan b+c#1.md"}`); got != "Roll back.\r\n" {
			t.Errorf("read %q", got)
		}
		image, ok := p.call(toolRead, `{"skill_id": "deploy", "path": "logo.png"}`).Content[0].(*sdk.ImageContent)
		if !ok || image.MIMEType != "image/png" || string(image.Data) != pngHeader {
			t.Errorf("image: %+v", image)
		}
		contains(t, p.fails(toolGet, `{"skill_id": "deplyo"}`, skills.CodeSkillNotFound), "did you mean deploy")
	})
}

func TestBadArguments(t *testing.T) {
	t.Parallel()
	p := open(t, Config{Skills: basicSkills().manager(t)})
	for _, c := range []struct {
		tool, args string
		code       skills.Code
		says       string
	}{
		{toolGet, `{"name": "deploy"}`, skills.CodeMissingParameter, "skill_id"},
		{toolGet, `{"skill_id": 7}`, skills.CodeInvalidParameter, "skill_id must be a string"},
		{toolGet, `{"skill_id": "deploy", "offset": -1}`, skills.CodeInvalidParameter, "offset must be a whole number"},
		{toolGet, `{"skill_id": "deploy", "offset": 1e30}`, skills.CodeInvalidParameter, "past the end"},
		{toolGet, `{"skill_id": "` + strings.Repeat("x", 1<<20) + `"}`, skills.CodeSkillNotFound, "xxx"},
		{toolList, `{"limit": "many"}`, skills.CodeInvalidParameter, "limit"},
		{toolList, `{"cursor": "page2"}`, skills.CodeInvalidParameter, "cursor"},
		{toolList, `[1]`, skills.CodeInvalidParameter, "must be an object"},
		{toolSearch, `{"query": " "}`, skills.CodeMissingParameter, toolList},
		{toolRead, `{"skill_id": "deploy"}`, skills.CodeMissingParameter, "path"},
		{toolRead, `{"skill_id": "deploy", "path": "notes.txt"}`, skills.CodeFileNotFound, "did you mean refs/deep/notes.txt"},
	} {
		contains(t, p.fails(c.tool, c.args, c.code), c.says)
	}
	for _, args := range []string{`{"limit": "1"}`, `{"limit": 1.0, "cursor": null}`} {
		if got := p.list(toolList, args).ids(); got != "dir:deploy" {
			t.Errorf("%s listed %s", args, got)
		}
	}
}

func TestReadStaysInsideTheSkill(t *testing.T) {
	t.Parallel()
	outside := tree{"private.txt": "private"}.write(t, t.TempDir())
	dir := basicSkills().write(t, t.TempDir())
	check(t, os.Symlink(outside, filepath.Join(dir, "deploy", "out")))
	manager := skills.NewManager(scan(t, dir))
	p := open(t, Config{Skills: manager})
	for _, path := range []string{"../refund/SKILL.md", "refs/../../refund/SKILL.md", `..\refund\SKILL.md`, "out/private.txt", filepath.Join(outside, "private.txt"), "refs", ".", "a\x00b"} {
		p.fails(toolRead, fmt.Sprintf(`{"skill_id": "deploy", "path": %s}`, asJSON(t, path)), skills.CodeFileNotFound)
	}
	skill, err := manager.View(t.Context(), skills.Filter{}).Get("deploy")
	check(t, err)
	contains(t, p.text(toolRead, fmt.Sprintf(`{"skill_id": "deploy", "path": %q}`, filepath.Join(skill.Dir, "refs/deep/notes.txt"))), "Notes.")
}

func TestAPathIntoAnotherSkillPointsToThatSkill(t *testing.T) {
	t.Parallel()
	manager := skills.NewManager(scan(t, basicSkills().write(t, t.TempDir())))
	const request = `{"skill_id": "deploy", "path": "../refund/SKILL.md"}`
	p := open(t, Config{Skills: manager})
	contains(t, p.fails(toolRead, request, skills.CodeFileNotFound), "dir:refund is a skill of its own: load it with get_skill")

	p = open(t, Config{Skills: manager, Visible: func(_ context.Context, s *skills.Skill) bool { return s.Name != "refund" }})
	lacks(t, p.fails(toolRead, request, skills.CodeFileNotFound), "dir:refund")
}

// readOn follows the offsets of a long result, as a model would.
func readOn(p peer, tool, args string) (text string, blob []byte) {
	cut := regexp.MustCompile(`\n*\[Cut here\. For the rest, call ` + tool + ` again with offset (\d+)\..*\]$`)
	for offset := "0"; ; {
		result := p.call(tool, `{`+args+`, "offset": `+offset+`}`)
		piece := textOf(result)
		size := len(piece)
		if len(result.Content) > 1 {
			blob = append(blob, result.Content[1].(*sdk.EmbeddedResource).Resource.Blob...)
			size = len(asJSON(p.t, result.Content))
		}
		if size > maxResultSize || result.IsError {
			p.t.Fatalf("a piece of %d bytes: %.200s", size, piece)
		}
		note := cut.FindStringSubmatch(piece)
		if note == nil {
			return text + piece, blob
		}
		text, offset = text+strings.TrimSuffix(piece, note[0]), note[1]
	}
}

func TestLongContentContinues(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("步骤 step 🙂 ", 6000)
	binary := bytes.Repeat([]byte{0, 1, 2, 0xfe}, 20_000)
	p := open(t, Config{Skills: tree{
		"big/SKILL.md": skillText("big", "Is long.") + long,
		"big/long.txt": long,
		"big/data.bin": string(binary),
		"big/wide.txt": "\xff\xfeh\x00i\x00",
		"big/empty":    "",
		"big/huge.png": pngHeader + strings.Repeat("x", maxImageSize+1-len(pngHeader)),
	}.manager(t)})
	instructions, _ := readOn(p, toolGet, `"skill_id": "big"`)
	contains(t, instructions, long, "- data.bin\n")
	for path, want := range map[string]string{"long.txt": long, "wide.txt": "hi", "empty": ""} {
		if got, _ := readOn(p, toolRead, `"skill_id": "big", "path": "`+path+`"`); got != want {
			t.Errorf("%s came back as %d bytes, not %d", path, len(got), len(want))
		}
	}
	if _, got := readOn(p, toolRead, `"skill_id": "big", "path": "data.bin"`); !bytes.Equal(got, binary) {
		t.Errorf("the blob came back as %d bytes", len(got))
	}
	contains(t, p.text(toolRead, `{"skill_id": "big", "path": "huge.png", "offset": 0}`), "blob", "Cut here")
}

func TestThousandsOfSkillsStayBounded(t *testing.T) {
	t.Parallel()
	all := manySkills(t, 2000)
	all[1999].Description += " quince"
	all[7].Description, all[7].Tags = strings.Repeat("\x01", 60_000), slices.Repeat([]string{strings.Repeat("\x01", 99)}, 99)
	manager := skills.NewManager(skills.NewSet(all, nil))
	p := open(t, Config{Skills: manager})
	for _, guide := range []string{p.InitializeResult().Instructions, p.getSkillDescription()} {
		contains(t, guide, "2000", toolSearch)
		lacks(t, guide, "skill-000000")
	}
	if got := p.list(toolSearch, `{"query": "quince"}`).ids(); got != "dir:skill-001999" {
		t.Errorf("search found %s", got)
	}
	if l := p.list(toolSearch, `{"query": "routine", "limit": 5000}`); l.Total != 1999 {
		t.Errorf("total %d", l.Total)
	}
	seen := 0
	for cursor := ""; seen == 0 || cursor != ""; {
		l := p.list(toolList, `{"limit": 100000, "cursor": "`+cursor+`"}`)
		if l.Skills[0].ID != all[seen].ID {
			t.Fatalf("after %d skills came %s", seen, l.Skills[0].ID)
		}
		seen, cursor = seen+len(l.Skills), l.NextCursor
		// A reload takes away everything seen so far, the cursor's own skill too.
		manager.SetSources(skills.NewSet(all[seen:], nil))
	}
	if seen != len(all) {
		t.Errorf("paged through %d skills", seen)
	}
}

func TestGuideFitsClientsAndDropsNothing(t *testing.T) {
	t.Parallel()
	all := manySkills(t, 200)
	for _, n := range []int{0, 5, 12, 25, 70, 200} {
		guide := open(t, Config{Skills: skills.NewManager(skills.NewSet(all[:n], nil))}).InitializeResult().Instructions
		listed := strings.Count(guide, "\n- skill-")
		if len(guide) > 4096 || listed != n && !strings.Contains(guide, fmt.Sprint("available: ", n)) {
			t.Errorf("%d skills: %d listed in %d bytes", n, listed, len(guide))
		}
		contains(t, guide[:min(len(guide), 512)], toolSearch, toolGet)
	}
}

func TestMissingSkillIsExplained(t *testing.T) {
	t.Parallel()
	denied := skills.Problem{Code: skills.CodeRepoDenied, Severity: skills.SeverityError, Repo: "acme/kit", Message: "the host refused access"}
	broken := scan(t, tree{"torn/SKILL.md": "---\nname: torn\ndescription: Never closes."}.write(t, t.TempDir()))
	manager := skills.NewManager(broken, skills.NewSet(nil, slices.Repeat([]skills.Problem{denied}, 9)))

	p := open(t, Config{Skills: manager})
	contains(t, p.fails(toolGet, `{"skill_id": "torn"}`, skills.CodeSkillNotFound), "invalid_skill: torn/SKILL.md", "repo_denied: acme/kit", "more")
	contains(t, p.text(toolList, `{}`), "repo_denied: acme/kit")

	p = open(t, Config{Skills: manager, Visible: func(context.Context, *skills.Skill) bool { return true }})
	lacks(t, p.fails(toolGet, `{"skill_id": "torn"}`, skills.CodeSkillNotFound)+p.text(toolList, `{}`), "SKILL.md", "acme")
}

func TestNoToolExecutes(t *testing.T) {
	t.Parallel()
	for editor, want := range map[Editor]string{
		nil:         "get_skill list_skills read_skill_file resolve_flow_template search_skills",
		&recorder{}: "create_skill delete_skill get_skill import_skill list_skills read_skill_file resolve_flow_template search_skills update_skill",
	} {
		tools, err := open(t, Config{Skills: skills.NewManager(), Editor: editor}).ListTools(t.Context(), nil)
		check(t, err)
		var names []string
		for _, tool := range tools.Tools {
			names = append(names, tool.Name)
			writes := slices.Contains([]string{"create_skill", "update_skill", "import_skill", "delete_skill"}, tool.Name)
			if a := tool.Annotations; a.ReadOnlyHint == writes || *a.DestructiveHint != (writes && tool.Name != "create_skill") || *a.OpenWorldHint != (tool.Name == "import_skill") {
				t.Errorf("%s is annotated %s", tool.Name, asJSON(t, a))
			}
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("the tools are %s; none may run a script or a flow's steps", got)
		}
	}
}

func TestAddToolsJoinsAHarnessServer(t *testing.T) {
	t.Parallel()
	manager := basicSkills().manager(t)
	host := server.NewMCPServer("harness", "1")
	added := AddTools(host, Config{Skills: manager})
	t.Cleanup(func() { check(t, added.Close()) })
	web := httptest.NewServer(server.NewStreamableHTTPServer(host))
	t.Cleanup(web.Close)
	changed := make(chan struct{}, 100)
	p := connect(t, overHTTP(t, web.URL, ""), "", &sdk.ClientOptions{
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { changed <- struct{}{} },
	})
	contains(t, p.getSkillDescription(), "- deploy: ")
	if l := p.list(toolList, `{}`); l.Total != 2 {
		t.Errorf("total %d", l.Total)
	}
	repeatUntil(t, func() { manager.SetSources() }, changed)
	lacks(t, p.getSkillDescription(), "deploy")
}
