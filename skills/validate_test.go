package skills_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/skilldriver/skilldriver/skills"
)

func ExampleValidate() {
	dir, err := os.MkdirTemp("", "skills")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	_ = os.Mkdir(filepath.Join(dir, "pdf"), 0o755)
	_ = os.WriteFile(filepath.Join(dir, "pdf", "SKILL.md"), []byte(skills.Compose("merge", "Merge PDFs.", nil, "Steps.")), 0o644)

	result, err := skills.Validate(context.Background(), dir, nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, p := range result.Problems {
		fmt.Printf("line %d: %s: %s\n", p.Line, p.Severity, p.Message)
	}
	// Output: line 2: error: the name "merge" must match its directory, "pdf"; write `name: pdf`, or rename the directory
}

func dirToValidate(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// wantFindings matches each problem, as "path:line: severity: message", with one pattern.
func wantFindings(t *testing.T, target string, count int, patterns ...string) {
	t.Helper()
	v, err := skills.Validate(t.Context(), target, nil)
	if err != nil {
		t.Fatal(err)
	}
	ok := v.Skills == count && len(v.Problems) == len(patterns)
	var lines []string
	for i, p := range v.Problems {
		lines = append(lines, fmt.Sprintf("%s:%d: %s: %s", filepath.ToSlash(p.Path), p.Line, p.Severity, p.Message))
		ok = ok && regexp.MustCompile(patterns[i]).MatchString(lines[i])
	}
	if !ok {
		t.Errorf("%d skills with\n%s\nwant %d with %q", v.Skills, strings.Join(lines, "\n"), count, patterns)
	}
}

const validTide = "---\nname: tide\ndescription: Tide tables.\n---\nSteps.\n"

func TestValidateDocument(t *testing.T) {
	t.Parallel()
	with := func(old, replacement string) string { return strings.Replace(validTide, old, replacement, 1) }
	field := func(lines string) string { return with("tables.\n", "tables.\n"+lines+"\n") }
	described := func(text string) string { return with("Tide tables.", text) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(validTide)
	for name, c := range map[string][]string{ // the text, then the findings
		"minimal":            {validTide},
		"every field":        {field("license: MIT\ncompatibility: Needs git\nallowed-tools: Bash(git:*) Read\nmetadata:\n  version: \"1.10\"")},
		"CRLF":               {strings.ReplaceAll(validTide, "\n", "\r\n")},
		"block":              {described(">-\n  One: two\n  three #4")},
		"longest":            {described(strings.Repeat("a", 1024))},
		"Chinese":            {described(strings.Repeat("潮", 500))},
		"too long":           {described(strings.Repeat("a", 1100)), ":3: error: .*1100 .*1024; shorten it by 76"},
		"mark":               {"\uFEFF" + validTide, ":1: warning: a byte-order mark"},
		"UTF-16":             {utf16, ":1: error: .*UTF-16"},
		"Latin-1":            {described("caf\xe9"), ":3: error: .*not UTF-8"},
		"colon":              {described("Ship order: build then tag"), ":3: error: .*not valid YAML.*quotes"},
		"hash":               {described("Fixes issue #12 and more"), ":3: warning: strict parsers cut"},
		"only a comment":     {described("#1 in tides"), ":3: error: strict parsers cut"},
		"no frontmatter":     {"Steps.\n", ":1: error: there is no frontmatter"},
		"never closes":       {with("---\nSteps.\n", ""), ":1: error: .*never closes"},
		"empty":              {"", ":1: error: .*empty"},
		"no name":            {with("name: tide\n", ""), ":1: error: .*no name"},
		"blank description":  {described(`" "`), "error: .*no description"},
		"no instructions":    {with("Steps.", ""), "warning: no instructions"},
		"capital key":        {with("name:", "Name:"), ":2: error: .*did you mean `name`"},
		"twice":              {field("name: tide"), ":4: error: .*twice"},
		"capitals":           {with("tide", "Tide Tools"), ":2: error: .*only lowercase.*`name: tide`"},
		"double hyphen":      {with("tide", "ti--de"), ":2: error: .*single hyphens"},
		"outer hyphen":       {with("tide", "tide-"), ":2: error: .*single hyphens"},
		"other directory":    {with("tide", "ebb"), ":2: error: .*must match its directory"},
		"long name":          {with("tide", strings.Repeat("a", 65)), ":2: error: .*65 characters", "must match"},
		"long compatibility": {field("compatibility: " + strings.Repeat("a", 501)), ":4: error: .*501"},
		"no compatibility":   {field("compatibility:"), ":4: error: .*empty"},
		"list for text":      {field("license: [MIT]"), ":4: error: `license` must be text"},
		"tools as a list":    {field("allowed-tools: [Read]"), ":4: warning: .*is a list"},
		"metadata as text":   {field("metadata: x"), ":4: error: .*must be a mapping"},
		"nested metadata":    {field("metadata:\n  a: {b: c}\n  ok: text\n  version: 1.10"), ":4: warning: .*`a`, `version`$"},
		"harness fields":     {field("model: x\ndisable-model-invocation: true"), ":4: warning: .*some harnesses: `model`, `disable-"},
		"broken hint":        {field("argument-hint: [a] [b]"), ":4: error: .*`argument-hint` is not valid YAML", "some harnesses"},
		"other fields":       {field("owner: x\ngame: y"), ":4: warning: .*`owner`, `game`; move"},
		"misspelt":           {field("allowed_tools: Read"), ":4: warning: .*did you mean `allowed-tools`"},
		"500 lines":          {validTide + strings.Repeat("x\n", 495)},
		"501 lines":          {validTide + strings.Repeat("x\n", 496), ":501: warning: .*501 lines"},
		"alias loop":         {field("metadata: &a\n  b: *a"), "error: .*nests deeper", "warning"},
		"override":           {validTide + "ab\u202Ecd", `:6: error: .*bidirectional.*U\+202E in column 3`},
		"in the description": {described("a\u200Bb"), `:3: error: .*U\+200B`},
		"escape":             {validTide + "\x1b[8mhidden", `:6: error: .*U\+001B`},
		"tags":               {validTide + "🏴\U000E0068\U000E0069", `:6: error: 2 invisible.*spell "hi"`},
		"selectors":          {validTide + "😀\uFE0F\uFE01\U000E0100", `:6: error: 2 invisible`},
		"joiner in Latin":    {validTide + "a\u200Db", `:6: error: .*U\+200D`},
		"mark in Latin":      {validTide + "a\u200Fb", `:6: error: .*U\+200F`},
		"needed ones": {validTide + "⚠\uFE0F 1\uFE0F\u20E3 🧑🏽\u200D💻 ❤\uFE0F\u200D🔥 می\u200Cخواهم\u200F क्\u200Dष ไทย\u200Bดี 葛\U000E0100 " +
			"🏴\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F"},
	} {
		t.Run(name, func(t *testing.T) {
			wantFindings(t, dirToValidate(t, map[string]string{"tide/SKILL.md": c[0]}), 1, c[1:]...)
		})
	}
}

func TestValidateOtherFiles(t *testing.T) {
	t.Parallel()
	dir := dirToValidate(t, map[string]string{
		"tide/SKILL.md":        validTide,
		"tide/SKILL.flow.yaml": "steps:\n  - tool_name: a\n    tool_name: b\n",
		"tide/logo.png":        "\x89PNG\x1a\x00\u202E",
		"tide/refs/a.md":       "\x00\n\u2066",
		"tide/run.sh":          "echo \x1b[1m\n# \u202E",
		"tide/潮汐/skill.md":     strings.Replace(validTide, "tide", "潮汐", 1),
	})
	wantFindings(t, dir, 2, "SKILL.flow.yaml:3: error: .*twice", "a.md:1: error", "a.md:2: error",
		"run.sh:1: warning", "run.sh:2: error", "skill.md:1: warning: .*rename it")
}

func TestValidateListsOnlySomeHiddenLines(t *testing.T) {
	t.Parallel()
	dir := dirToValidate(t, map[string]string{"tide/SKILL.md": validTide, "tide/a.txt": strings.Repeat("\u200B\n", 20) + "\u202E"})
	wantFindings(t, dir, 1, append(strings.Fields(strings.Repeat("warning ", 20)), ":21: error: .*more")...)
}

func TestValidateTargets(t *testing.T) {
	t.Parallel()
	dir := dirToValidate(t, map[string]string{"tide/SKILL.md": validTide, "tide/ebb/SKILL.md": validTide, "docs/a.md": "text"})
	wantFindings(t, filepath.Join(dir, "tide", "SKILL.md"), 1)
	if err := os.Symlink("tide", filepath.Join(dir, "alias")); err != nil {
		t.Skip(err)
	}
	wantFindings(t, filepath.Join(dir, "alias", "SKILL.md"), 1)
	wantFindings(t, dir, 2, "/tide/ebb/SKILL.md:2: error")
	for target, want := range map[string]skills.Code{
		"docs": skills.CodeSkillNotFound, "docs/a.md": skills.CodeSkillNotFound, "nowhere": skills.CodeFileNotFound,
	} {
		if _, err := skills.Validate(t.Context(), filepath.Join(dir, target), nil); skills.CodeOf(err) != want {
			t.Errorf("%s: got %v, want %s", target, err, want)
		}
	}
}

func FuzzValidate(f *testing.F) {
	f.Add(validTide)
	f.Add("---\nName: &a [*a]\nmetadata: *a\n---\n\u202E")
	f.Fuzz(func(t *testing.T, text string) {
		v, err := skills.Validate(t.Context(), dirToValidate(t, map[string]string{"tide/SKILL.md": text}), nil)
		if err != nil {
			t.Fatal(err)
		}
		if v.Count(skills.SeverityError) > 0 {
			return
		}
		doc, err := skills.Parse([]byte(text), "")
		if err == nil {
			_, err = doc.StrictFrontmatter()
		}
		if err != nil {
			t.Errorf("valid, yet a strict parser says %v", err)
		}
	})
}

// A scan of this size keeps no text.
func TestValidateALargeCollection(t *testing.T) {
	files := map[string]string{"wrong/SKILL.md": validTide}
	for i := range 1000 {
		files[fmt.Sprintf("%d/tide/SKILL.md", i)] = validTide
	}
	wantFindings(t, dirToValidate(t, files), 1001, "wrong/SKILL.md:2: error: .*must match its directory")
}
