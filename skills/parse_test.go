package skills_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/skills"
)

func skillText(name, description string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: %s\n---\n\nUse %s.\n", name, description, name)
}

func mustParse(t *testing.T, text string) *skills.Document {
	t.Helper()
	doc, err := skills.Parse([]byte(text), "folder")
	if err != nil {
		t.Fatal(err)
	}
	return doc
}

func TestParseAsSaved(t *testing.T) {
	clean := skillText("tide", "Höhe des Wassers 潮")
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		return text
	}
	for name, text := range map[string]string{
		"mark":             "\uFEFF" + clean,
		"mark and CRLF":    "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
		"blank lines":      "\n \n" + clean,
		"comment above":    "<!-- generated\nfile -->\n" + clean,
		"spaces on fences": strings.ReplaceAll(clean, "---\n", "--- \t\n"),
		"no opening fence": strings.TrimPrefix(clean, "---\n"),
		"no space":         strings.ReplaceAll(clean, ": ", ":"),
		"wide colon":       strings.ReplaceAll(clean, ": ", "："),
		"capitals":         strings.NewReplacer("name:", "Name:", "description:", "Description:").Replace(clean),
		"stray indent":     strings.Replace(clean, "description:", "  description:", 1),
	} {
		t.Run(name, func(t *testing.T) {
			doc := mustParse(t, text)
			if doc.Name != "tide" || doc.Description != "Höhe des Wassers 潮" || doc.Body != "Use tide.\n" || doc.Raw != text {
				t.Errorf("got %q, %q, %q", doc.Name, doc.Description, doc.Body)
			}
		})
	}
}

func TestParseDescription(t *testing.T) {
	long, chinese := strings.Repeat("x", 1100), strings.Repeat("潮", 500)
	for _, tt := range []struct {
		written, want string
		fault         document.FaultKind
	}{
		{"Ship order: build then tag", "Ship order: build then tag", document.FaultYAML},
		{"Fixes issue #12 and more", "Fixes issue #12 and more", document.FaultComment},
		{"#1 tool", "#1 tool", document.FaultComment},
		{"Fixes #12\n  and more", "Fixes #12 and more", document.FaultYAML},
		{`"Quoted #12" # a remark`, "Quoted #12", ""},
		{"Plain\n  # a remark on its own line", "Plain", ""},
		{"|\n  one\n  two", "one\ntwo", ""},
		{">-\n  one\n  two", "one two", ""},
		{"|\n  one\n  ---\n  two", "one\n---\ntwo", ""},
		{"@Observable views", "@Observable views", document.FaultYAML},
		{"[TODO: fill in]", "[TODO: fill in]", document.FaultYAML},
		{`"Say "hello" twice"`, `Say "hello" twice`, document.FaultYAML},
		{"one\ntwo", "one two", document.FaultYAML},
		{"使用时。license: MIT", "使用时。", document.FaultYAML},
		{"no", "no", ""},
		{long, long, ""},
		{chinese, chinese, ""},
	} {
		doc := mustParse(t, skillText("tide", tt.written+"\nversion: 1.10"))
		if doc.Description != tt.want || doc.Version != "1.10" || doc.Body != "Use tide.\n" {
			t.Errorf("%q: got %q, version %q, body %q", tt.written, doc.Description, doc.Version, doc.Body)
		}
		if tt.fault == "" && len(doc.Faults) > 0 || tt.fault != "" && !doc.HasFault(tt.fault) {
			t.Errorf("%q: faults %v, want %q", tt.written, doc.Faults, tt.fault)
		}
	}
}

func TestFrontmatterAsWritten(t *testing.T) {
	doc := mustParse(t, `---
name: tide
description: d
argument-hint: [a] [b]
allowed-tools: [Read, Bash]
metadata:
  tags: sea, moon
  deep: {on: no}
version: 1.10
created: 2026-01-02
disable-model-invocation: true
---
`)
	got, err := doc.Frontmatter()
	want := `{"name":"tide","description":"d","argument-hint":"[a] [b]","allowed-tools":["Read","Bash"],` +
		`"metadata":{"tags":"sea, moon","deep":{"on":"no"}},"version":1.10,"created":"2026-01-02","disable-model-invocation":true}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	if !doc.ModelHidden || !slices.Equal(doc.Tags, []string{"sea", "moon"}) || len(doc.Faults) != 1 || doc.Faults[0].Line != 4 {
		t.Errorf("got %+v", doc)
	}
	if _, err := doc.StrictFrontmatter(); err == nil {
		t.Error("a strict parser is said to accept `[a] [b]`")
	}
}

func TestParseFillsGaps(t *testing.T) {
	for text, fault := range map[string]document.FaultKind{
		"# Title\n\nFirst\nparagraph.\n\nSecond.":                                   document.FaultNoHeader,
		"---\ndescription: First paragraph.\n---\nBody":                             document.FaultNoName,
		"---\nname: folder\n---\n```\ncode\n```\nFirst paragraph.":                  document.FaultNoDescription,
		"---\ndescription: First paragraph.\n\n# Title\n\nSome text\n\n---\nMore\n": document.FaultUnclosed,
	} {
		doc := mustParse(t, text)
		if doc.Name != "folder" || doc.Description != "First paragraph." || !doc.HasFault(fault) {
			t.Errorf("%q: got %q, %q, %v", text, doc.Name, doc.Description, doc.Faults)
		}
		if fault == document.FaultUnclosed && !strings.HasPrefix(doc.Body, "# Title\n\nSome text") {
			t.Errorf("the text above the rule is lost: %q", doc.Body)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"---\nname: a\ndescription: b\n\nBody\n": "never closes",
		" \n":                                    "empty",
		"-\x00-\x00-\x00":                        "UTF-16",
		"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n": "LFS pointer",
		strings.Repeat("x", skills.MaxDocumentSize+1):                         "larger than 2 MiB",
		skillText("a", strings.Repeat("x", skills.MaxHeaderSize)):             "larger than 64 KiB",
		skillText(strings.Repeat("x", skills.MaxNameLength+1), "d"):           "longer than 256",
	} {
		if _, err := skills.Parse([]byte(text), "folder"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", text, err, want)
		}
	}
}

func TestParseNamesBadEncoding(t *testing.T) {
	doc := mustParse(t, skillText("cafe", "Caf\xe9 orders"))
	if len(doc.Faults) != 1 || doc.Faults[0].Kind != document.FaultEncoding || doc.Faults[0].Line != 3 {
		t.Errorf("got %v", doc.Faults)
	}
}

func TestFrontmatterBoundsAliases(t *testing.T) {
	text := "---\nname: a\ndescription: b\nk0: &k0 [x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		text += fmt.Sprintf("k%d: &k%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*k%d,", i-1), 8))
	}
	if _, err := mustParse(t, text+"---\n").Frontmatter(); skills.CodeOf(err) != skills.CodeTooLarge {
		t.Errorf("got %v", err)
	}
}

func TestComposeRoundTrips(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		name := strings.Join(strings.Fields(rapid.StringN(0, 40, -1).Draw(t, "name")+"x"), " ")
		description := strings.TrimSpace(rapid.String().Draw(t, "description") + "y")
		text := rapid.SampledFrom([]string{"Body\n", "---\nname: old\nlicense: MIT\n---\nBody\n"}).Draw(t, "text")
		composed := skills.Compose(name, description, []string{"a"}, text)
		doc, err := skills.Parse([]byte(composed), "folder")
		if err != nil || doc.Name != name || doc.Description != description || doc.Body != "Body\n" || len(doc.Faults) > 0 {
			t.Fatalf("%q gave %+v, %v", composed, doc, err)
		}
		if strings.Contains(text, "license") != strings.Contains(composed, "license: MIT") {
			t.Fatalf("another field was lost: %q", composed)
		}
		if again := skills.Compose(name, description, nil, composed); again != composed {
			t.Fatalf("text that agrees was changed to %q", again)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add(skillText("a", "b: c #d"))
	f.Add("---\nname: a\nmetadata:\n  WhenToUse: [b, c]\n---\nText.\n")
	f.Add("name: a\n  description: [\n\nx\n---\n")
	f.Add("---\nname: &a [*a]\n? x\n: y\n...\n")
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := skills.Parse([]byte(text), "folder")
		if err != nil {
			return
		}
		if fields, err := doc.Frontmatter(); doc.Name == "" || doc.Raw != text || err == nil && !json.Valid(fields) {
			t.Errorf("got %+v with %s", doc, fields)
		}
		if when, body := document.SearchedText(text); when != doc.WhenToUse || body != doc.Body {
			t.Errorf("a catalog would search %q and %q of %+v", when, body, doc)
		}
		if again, err := skills.Parse([]byte(skills.Compose("new", "text", nil, text)), "folder"); err == nil && again.Name != "new" {
			t.Errorf("composing gave the name %q", again.Name)
		}
	})
}
