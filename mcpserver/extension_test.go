package mcpserver

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mark3labs/mcp-go/client/transport"
	"github.com/mark3labs/mcp-go/mcp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/skilldriver/skilldriver/skills"
)

func (p peer) resource(uri string) (string, error) {
	result, err := p.ReadResource(p.t.Context(), &sdk.ReadResourceParams{URI: uri})
	if err != nil {
		return "", err
	}
	return result.Contents[0].Text + string(result.Contents[0].Blob), nil
}

// verify checks an entry as a host must.
func (p peer) verify(e skillEntry) {
	p.t.Helper()
	for _, file := range e.Resources {
		content, err := p.resource(file.URI)
		check(p.t, err)
		if digest := fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(content))); digest != file.Digest || len(content) != file.Size {
			p.t.Errorf("%+v has %d bytes with %s", file, len(content), digest)
		}
	}
}

func TestExtension(t *testing.T) {
	everywhere(t, func(t *testing.T, dial dialer) {
		files := basicSkills()
		files["other/refund/SKILL.md"] = "---\r\nname: refund\r\ndescription: Differs.\r\nmetadata: {since: 2026-01-02}\r\n---\r\n"
		p := dial(newServer(t, Config{Skills: files.manager(t)}), nil)
		contains(t, asJSON(t, p.InitializeResult().Capabilities), `"io.modelcontextprotocol/skills":{"directoryRead":true}`)

		list, err := p.custom("skills/list", "", "")
		check(t, err)
		if len(list.Skills) != 3 || len(list.Skills[0].Resources) != 4 || list.ResultType != "complete" || list.TTL == nil || list.CacheScope != "private" {
			t.Fatalf("skills/list: %s", asJSON(t, list))
		}
		contains(t, asJSON(t, list), `"skill://deploy/refs/plan%20b%2Bc%231.md"`, `"skill://refund/SKILL.md"`, `skill://by_id/`, `"since":"2026-01-02"`)
		for _, e := range list.Skills {
			p.verify(e)
			got, err := p.custom("skills/get", e.URI, "")
			check(t, err)
			if asJSON(t, got.Skill) != asJSON(t, e) {
				t.Errorf("skills/get differs from the listing: %s", asJSON(t, got.Skill))
			}
		}

		dir, err := p.custom("resources/directory/read", "skill://deploy/refs", "")
		check(t, err)
		if r := dir.Resources; len(r) != 2 || r[0].URI != "skill://deploy/refs/deep" || r[0].MIMEType != directoryMIMEType || r[1].MIMEType != "text/markdown" {
			t.Errorf("directory: %s", asJSON(t, r))
		}
		for _, bad := range [][3]string{
			{"skills/get", "skill://nothing/SKILL.md"}, {"skills/get", "skill://deploy/logo.png"}, {"skills/get", ""}, {"skills/list", "", "bm9wZQ=="},
			{"resources/directory/read", "skill://deploy/SKILL.md"}, {"resources/directory/read", "skill://deploy/"},
		} {
			_, err := p.custom(bad[0], bad[1], bad[2])
			wantCode(t, err, mcp.INVALID_PARAMS)
		}
		for _, uri := range []string{"skill://deploy/../refund/SKILL.md", "skill://deploy/%2e%2e/refund/SKILL.md", "skill://deploy/refs", "skill://Deploy/SKILL.md"} {
			_, err := p.resource(uri)
			wantCode(t, err, p.missingResourceCode())
		}
		_, err = p.custom("skills/other", "", "")
		wantCode(t, err, mcp.METHOD_NOT_FOUND)
	})
}

func TestExtensionInProcess(t *testing.T) {
	t.Parallel()
	s := newServer(t, Config{Skills: basicSkills().manager(t)})
	for _, version := range []string{"2025-06-18", "2025-11-25", "2026-07-28"} {
		c := s.Client()
		check(t, c.Start(t.Context()))
		_, err := c.Initialize(t.Context(), mcp.InitializeRequest{Params: mcp.InitializeParams{ProtocolVersion: version}})
		check(t, err)
		for uri, want := range map[string]string{"skill://refund/SKILL.md": `"digest":"sha256:`, "skill://nothing/SKILL.md": `"code":-32602`} {
			response, err := c.GetTransport().SendRequest(t.Context(), transport.JSONRPCRequest{
				JSONRPC: mcp.JSONRPC_VERSION, ID: mcp.NewRequestId("a"), Method: "skills/get", Params: extensionParams{URI: uri},
			})
			check(t, err)
			contains(t, asJSON(t, response), want, `"id":"a"`)
		}
		check(t, c.Close())
	}
}

func TestDigestsFollowAnEditThatKeepsSizeAndTime(t *testing.T) {
	t.Parallel()
	dir := basicSkills().write(t, t.TempDir())
	p := open(t, Config{Skills: skills.NewManager(scan(t, dir))})
	notes := filepath.Join(dir, "deploy/refs/deep/notes.txt")
	info, err := os.Stat(notes)
	check(t, err)
	for _, content := range []string{"First.", "Other."} {
		check(t, os.WriteFile(notes, []byte(content), 0o644))
		check(t, os.Chtimes(notes, info.ModTime(), info.ModTime()))
		got, err := p.custom("skills/get", "skill://deploy/SKILL.md", "")
		check(t, err)
		p.verify(got.Skill)
	}
}

func TestSkillsThatTheExtensionCannotExpress(t *testing.T) {
	t.Parallel()
	files := tree{
		"marked/SKILL.md":   "\uFEFF" + skillText("marked", "Starts with a byte-order mark."),
		"spaced/SKILL.md":   skillText("PDF Tools", "Has a name in capitals."),
		"colon/SKILL.md":    skillText("colon", "Order: build then tag"),
		"bare/SKILL.md":     "No frontmatter.",
		"wordy/SKILL.md":    skillText("wordy", strings.Repeat("字", extensionMaxDescription+1)),
		"heavy/SKILL.md":    skillText("heavy", "Is large."),
		"heavy/data":        strings.Repeat("x", extensionMaxSize+1),
		"numerous/SKILL.md": skillText("numerous", "Has many files."),
	}
	for i := range extensionMaxFiles {
		files[fmt.Sprint("numerous/", i)] = ""
	}
	manager := files.manager(t)
	p := open(t, Config{Skills: manager})
	list, err := p.custom("skills/list", "", "")
	check(t, err)
	if len(list.Skills) != 1 {
		t.Fatalf("skills/list: %.2000s", asJSON(t, list.Skills))
	}
	p.verify(list.Skills[0])
	if text, _ := p.resource(list.Skills[0].URI); !strings.HasPrefix(text, "---\n") {
		t.Errorf("a host cannot find the frontmatter of %q", text)
	}
	for name, reason := range map[string]string{
		"PDF Tools": "lower-case", "colon": "not valid YAML", "bare": "no frontmatter", "wordy": "1024", "heavy": "16 MiB", "numerous": "513 files",
	} {
		skill, err := manager.View(t.Context(), skills.Filter{}).Get(name)
		check(t, err)
		contains(t, fmt.Sprint(CheckExtension(t.Context(), skill)), reason, "tools")
		contains(t, p.text(toolGet, `{"skill_id": "`+name+`"}`), name)
		_, err = p.custom("skills/get", fileURI(rootURI(skill), skills.MainFile), "")
		wantCode(t, err, mcp.INVALID_PARAMS)
	}
	_, err = p.resource("skill://heavy/data")
	contains(t, fmt.Sprint(err), "too_large", toolRead)
}

func TestProtocolListsPage(t *testing.T) {
	t.Parallel()
	const n = listPageSize + 20
	files := tree{}
	for i := range n {
		files[fmt.Sprintf("s%d/SKILL.md", i)] = skillText(fmt.Sprint("s", i), "Is one of many.")
	}
	p := open(t, Config{Skills: files.manager(t)})
	entries, prompts, resources := 0, 0, 0
	for cursor := ""; entries == 0 || cursor != ""; {
		list, err := p.custom("skills/list", "", cursor)
		check(t, err)
		entries, cursor = entries+len(list.Skills), list.NextCursor
	}
	for _, err := range p.Prompts(t.Context(), nil) {
		check(t, err)
		prompts++
	}
	for _, err := range p.Resources(t.Context(), nil) {
		check(t, err)
		resources++
	}
	if entries != n || resources != n || prompts != n+1 {
		t.Errorf("%d entries, %d resources and %d prompts for %d skills", entries, resources, prompts, n)
	}
	_, err := p.ListPrompts(t.Context(), &sdk.ListPromptsParams{Cursor: "bm9wZQ=="})
	wantCode(t, err, mcp.INVALID_PARAMS)
	if c := p.complete(usePrompt, "s"); len(c.Values) != maxCompletions || !c.HasMore {
		t.Errorf("%d completions, more: %v", len(c.Values), c.HasMore)
	}
}
