package skills_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/skills"
)

func textFiles(texts map[string]string) fstest.MapFS {
	files := fstest.MapFS{}
	for name, text := range texts {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return files
}

const plainHeader = "---\nname: a\ndescription: Does it.\n---\n"

func TestCodexPolicyKeepsASkillFromTheModel(t *testing.T) {
	for policy, want := range map[string]bool{
		"policy:\n  allow_implicit_invocation: false\n":                                        true,
		"\uFEFF---\r\npolicy: {allow_implicit_invocation: False}\r\n":                          true,
		"interface:\n  short_description: a: b\npolicy:\n  allow_implicit_invocation: false\n": true,
		"policy:\n  allow_implicit_invocation: true\n":                                         false,
		"policy:\n  # allow_implicit_invocation: false\n":                                      false,
	} {
		files := textFiles(map[string]string{"a/SKILL.md": plainHeader, "a/agents/openai.yaml": policy})
		set := skills.Scan(t.Context(), skills.ScanConfig{FS: files, Layout: skills.Collection})
		if got := set.All()[0].ModelHidden; got != want {
			t.Errorf("%q: ModelHidden is %t", policy, got)
		}
	}
}

func TestASkillPastedWithItsCodeFenceLoads(t *testing.T) {
	const body = "Run:\n```sh\nmake\n```\n"
	for _, text := range []string{
		"```markdown\n" + plainHeader + body + "```\n",
		"\n````skill\r\n" + plainHeader + body + "````",
		"```yaml\n" + plainHeader + "```\n" + body,
	} {
		doc, err := skills.Parse([]byte(text), "dir")
		if err != nil {
			t.Fatal(err)
		}
		if got := doc.Name + "|" + doc.Description + "|" + doc.Body; got != "a|Does it.|"+body {
			t.Errorf("%q gave %q", text, got)
		}
		if len(doc.Faults) != 1 || !strings.Contains(doc.Faults[0].Message, "code fence") {
			t.Errorf("%q has the faults %v", text, doc.Faults)
		}
	}
}

func TestANoBreakSpaceInAFlowIsNamed(t *testing.T) {
	for _, text := range []string{
		"steps:\n\u00a0\u00a0- tool_name: a\n", "steps:\n  -\u00a0tool_name: a\n", "steps:\n  - tool_name:\u00a0a\n",
	} {
		_, err := skills.ParseFlow([]byte(text))
		if !strings.Contains(fmt.Sprint(err), "line 2 has a no-break") {
			t.Errorf("%q gave %v", text, err)
		}
	}
	if _, err := skills.ParseFlow([]byte("steps:\n  - tool_name: a\n    description: 5\u00a0km\n")); err != nil {
		t.Errorf("in a value: %v", err)
	}
}

func TestValidateReportsAFileThatIsNamedAndMissing(t *testing.T) {
	dir := t.TempDir()
	err := os.CopyFS(dir, textFiles(map[string]string{
		"skills/a/SKILL.md": plainHeader + strings.Join([]string{
			"Read [the guide](guide.md#top), references/gone.md and `../../GONE.md`.",
			"Run ${CLAUDE_PLUGIN_ROOT}/bin/gone.sh, then references/gone.md again.",
			"Fine: [own](references/own.md), references/done.md, ${CLAUDE_PLUGIN_ROOT}/bin/go.sh, src/main.go,",
			"[a site](https://example.com/x.md), `[text](page.md)`, references/<topic>.md, docs/plan.md.",
			"```\n[quoted](page.md)\npython scripts/gone.py\n```",
		}, "\n"),
		"skills/a/references/own.md": "[up](../SKILL.md) [beside](gone.md) scripts/quoted.py",
		"skills/a/assets/page.md":    "[template](page2.md)",
		"references/done.md":         "x", "bin/go.sh": "x",
	}))
	if err != nil {
		t.Fatal(err)
	}
	validation, err := skills.Validate(t.Context(), filepath.Join(dir, "skills/a"), nil)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, p := range validation.Problems {
		named, _, _ := strings.Cut(strings.TrimPrefix(p.Message, "the text names "), ",")
		got = append(got, fmt.Sprint(filepath.Base(p.Path), ":", p.Line, " ", p.Severity, " ", named))
	}
	want := []string{
		"SKILL.md:5 warning ../../GONE.md", "SKILL.md:5 warning guide.md", "SKILL.md:5 warning references/gone.md",
		"SKILL.md:6 warning bin/gone.sh", "SKILL.md:11 warning scripts/gone.py", "own.md:1 warning references/gone.md",
	}
	if !slices.Equal(got, want) {
		t.Errorf("\n got %q\nwant %q", got, want)
	}
}
