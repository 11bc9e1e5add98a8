package skills_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/skills"
)

// layout maps paths to content. "-> target" makes a link, and "" a valid skill
// named after its directory.
type layout map[string]string

func (l layout) writeTo(t testing.TB, dir string) string {
	t.Helper()
	for name, text := range l {
		file := filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(file), 0o755)
		if text == "" {
			text = skillText(filepath.Base(filepath.Dir(file)), "Does things.")
		}
		if target, isLink := strings.CutPrefix(text, "-> "); err == nil && isLink {
			err = os.Symlink(target, file)
		} else if err == nil {
			err = os.WriteFile(file, []byte(text), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func (l layout) scan(t *testing.T, cfg skills.ScanConfig) *skills.View {
	t.Helper()
	cfg.Dir = filepath.Join(l.writeTo(t, t.TempDir()), cfg.Dir)
	return viewOf(t, skills.Scan(t.Context(), cfg))
}

func viewOf(t testing.TB, sources ...skills.Source) *skills.View {
	return skills.NewManager(sources...).View(t.Context(), skills.Filter{})
}

func ids(v *skills.View) string {
	var list []string
	for s := range v.All() {
		list = append(list, s.ID)
	}
	return strings.Join(list, " ")
}

func get(t *testing.T, v *skills.View, ref string) skills.Skill {
	t.Helper()
	s, err := v.Get(ref)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// filesOf lists a skill's files, and checks that each can be read.
func filesOf(t *testing.T, s skills.Skill) string {
	t.Helper()
	files, err := s.Content.Files(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, f := range files {
		r, err := s.Content.Open(t.Context(), f.Path)
		if err != nil {
			t.Fatal(err)
		}
		if data, _ := io.ReadAll(r); int64(len(data)) != f.Size {
			t.Errorf("%s has %d bytes, listed as %d", f.Path, len(data), f.Size)
		}
		r.Close()
		names = append(names, f.Path)
	}
	return strings.Join(names, " ")
}

func wantProblems(t *testing.T, v *skills.View, want ...string) {
	t.Helper()
	got := v.Problems()
	if len(got) != len(want) {
		t.Fatalf("problems %v, want %q", got, want)
	}
	for _, part := range want {
		if !slices.ContainsFunc(got, func(p skills.Problem) bool { return strings.Contains(p.String(), part) }) {
			t.Errorf("no problem in %v says %q", got, part)
		}
	}
}

func TestLayouts(t *testing.T) {
	files := layout{
		".agents/skills/a/SKILL.md":                  "",
		".agents/skills/a/inner/SKILL.md":            "",
		".config/opencode/skills/b/SKILL.md":         "",
		".windsurf/skills/group/c/SKILL.md":          "",
		"svc/pay/.claude/skills/deep/SKILL.md":       "",
		"skills/top/SKILL.md":                        "",
		"docs/skills/other/SKILL.md":                 "",
		"node_modules/x/.agents/skills/no/SKILL.md":  "",
		".git/skills/no/SKILL.md":                    "",
		".claude/skills/lent/SKILL.md":               "",
		".claude/skills/lent/.skilldriver-published": "x",
	}
	for where, want := range map[skills.Layout]string{
		skills.ProvidersOnly: "dir:a dir:b dir:c dir:inner",
		skills.CodeRepo:      "dir:a dir:b dir:c dir:deep dir:inner dir:top",
		skills.Collection:    "dir:a dir:b dir:c dir:deep dir:inner dir:other dir:top",
	} {
		v := files.scan(t, skills.ScanConfig{Layout: where})
		if wantProblems(t, v); ids(v) != want {
			t.Errorf("layout %d: got %s", where, ids(v))
		}
	}
}

func TestPrecedence(t *testing.T) {
	order := []string{
		".agents/skills/x", ".agents/skills/a", ".agents/skills/b", ".warp/skills/x", ".claude/skills/x", ".kiro/skills/x",
		".other/skills/x", "skills/x", "plugins/p/skills/x",
		"deep/.agents/skills/x", ".agents/skills/a/demo/.agents/skills/x", "deep/.claude/skills/x", "x", "docs/x",
	}
	fsys := fstest.MapFS{".claude-plugin/marketplace.json": {Data: []byte(`{"plugins": [{"source": "./plugins/p"}]}`)}}
	for _, dir := range order {
		fsys[dir+"/SKILL.md"] = &fstest.MapFile{Data: []byte(skillText("x", "From "+dir))}
	}
	set := skills.Scan(t.Context(), skills.ScanConfig{FS: fsys})
	for i, s := range set.All() {
		if s.Path != order[i]+"/SKILL.md" {
			t.Errorf("place %d has %s", i, s.Path)
		}
	}
	v := viewOf(t, set)
	for s := range v.All() {
		if again := get(t, v, s.ID); again.Path != s.Path || (s.ShadowedBy == "dir:x") == (s.Path == order[0]+"/SKILL.md") {
			t.Errorf("%s at %s is shadowed by %q, and its id gives %s", s.ID, s.Path, s.ShadowedBy, again.Path)
		}
	}
	if v.Len() != len(order) {
		t.Errorf("got %s", ids(v))
	}
}

func TestPluginManifests(t *testing.T) {
	v := layout{
		".claude-plugin/marketplace.json":        `{"plugins": [{"source": "./plugins/one"}, {"source": {"source": "github"}}, {"source": "./", "skills": ["./lone"]}]}`,
		"plugins/one/skills/a/SKILL.md":          "",
		"lone/SKILL.md":                          "",
		"plugins/two/.claude-plugin/plugin.json": "\uFEFF" + `{"skills": "./extra"}`,
		"plugins/two/extra/b/SKILL.md":           "",
		"plugins/bad/.claude-plugin/plugin.json": `{`,
		"plugins/bad/skills/c/SKILL.md":          "",
		"plugins/unlisted/skills/no/SKILL.md":    "",
	}.scan(t, skills.ScanConfig{Layout: skills.CodeRepo})
	if wantProblems(t, v, "plugins/bad/.claude-plugin/plugin.json"); ids(v) != "dir:a dir:b dir:c dir:lone" {
		t.Errorf("got %s", ids(v))
	}
}

func TestLowerCaseFileName(t *testing.T) {
	v := layout{".agents/skills/low/skill.md": "", "docs/skill.md": "# About skills", "site/skill.md": "---\ntitle: Skills\n---\nText"}.scan(t, skills.ScanConfig{})
	if wantProblems(t, v); ids(v) != "dir:low" || filesOf(t, get(t, v, "low")) != "SKILL.md" {
		t.Errorf("got %s", ids(v))
	}
}

func TestBadSkillLeavesTheOthers(t *testing.T) {
	v := layout{"good/SKILL.md": "", "open/SKILL.md": "---\nname: open\n", "bare/SKILL.md": "Just text.", "pdf/SKILL.md": skillText("PDF Tools", "d")}.scan(t, skills.ScanConfig{})
	wantProblems(t, v, "open/SKILL.md:1: the frontmatter that opens here never closes", "bare/SKILL.md:1: there is no frontmatter")
	if ids(v) != "dir:bare dir:good dir:pdf-tools" {
		t.Errorf("got %s", ids(v))
	}
	for _, ref := range []string{"PDF Tools", "pdf", "pdf-tools", "pdf/SKILL.md"} {
		if s := get(t, v, ref); s.Name != "PDF Tools" {
			t.Errorf("%q gave %q", ref, s.Name)
		}
	}
}

func TestIgnoredFilesAreNeverServed(t *testing.T) {
	v := layout{
		".git/HEAD": "x", ".git/config": "x", ".git/info/exclude": "notes.txt", ".gitignore": ".env\r\nbuild/\r\n.claude/\r\n", ".env": "x", "notes.txt": "x",
		"SKILL.md": skillText("root", "d"), "refs/a.md": "x", "refs/.gitignore": "*.key", "refs/a.key": "x", "build/out": "x", "key": "-> .env",
		".claude/skills/own/SKILL.md": "", ".claude/skills/own/a.md": "x", ".claude/skills/own/.env": "x",
	}.scan(t, skills.ScanConfig{Layout: skills.CodeRepo})
	wantProblems(t, v, "the link key leads to a file that git ignores")
	root := get(t, v, "root")
	if got := filesOf(t, root); got != ".gitignore SKILL.md refs/.gitignore refs/a.md" {
		t.Errorf("got %s", got)
	}
	for _, name := range []string{".env", "key", ".git/config", "build/out", "refs/a.key", "refs/../.env", "/etc/hostname", "refs", ".", ""} {
		if _, err := root.Content.Open(t.Context(), name); skills.CodeOf(err) != skills.CodeFileNotFound {
			t.Errorf("%q: got %v", name, err)
		}
	}
	if got := filesOf(t, get(t, v, "own")); got != "SKILL.md a.md" {
		t.Errorf("a skill that is itself ignored has %s", got)
	}
}

func TestAnIgnoredSkillKeepsTheOtherRules(t *testing.T) {
	for _, rule := range []string{"*.md", "*", "/.claude/skills/own", ".claude/**"} {
		v := layout{
			".git/HEAD": "x", ".git/info/exclude": "notes.txt", ".gitignore": rule + "\n.env\n/.claude/skills/own/key\n",
			".claude/skills/own/SKILL.md": "", ".claude/skills/own/a.md": "x",
			".claude/skills/own/.env": "x", ".claude/skills/own/key": "x", ".claude/skills/own/notes.txt": "x",
		}.scan(t, skills.ScanConfig{Layout: skills.CodeRepo})
		if got := filesOf(t, get(t, v, "own")); got != "SKILL.md a.md" {
			t.Errorf("under %s the skill has %s", rule, got)
		}
	}
}

func TestLimits(t *testing.T) {
	fsys := fstest.MapFS{"good/SKILL.md": {Data: []byte(skillText("good", "d"))}, "many/SKILL.md": {Data: []byte(skillText("many", "d"))}}
	for i := range skills.MaxSkillFiles {
		fsys[fmt.Sprintf("many/%d", i)] = &fstest.MapFile{}
	}
	dir := layout{"big/SKILL.md": "", "big/blob": "x", strings.Repeat("d/", skills.MaxDepth+1) + "SKILL.md": ""}.writeTo(t, t.TempDir())
	if err := os.Truncate(filepath.Join(dir, "big/blob"), skills.MaxSkillSize); err != nil {
		t.Fatal(err)
	}
	v := viewOf(t, skills.Scan(t.Context(), skills.ScanConfig{FS: fsys}), skills.Scan(t.Context(), skills.ScanConfig{Dir: dir}))
	if wantProblems(t, v, "too_large: many/SKILL.md", "too_large: big/SKILL.md", "deeper than 64"); ids(v) != "dir:good" {
		t.Errorf("got %s", ids(v))
	}
}

func TestMissingDirectory(t *testing.T) {
	wantProblems(t, layout{}.scan(t, skills.ScanConfig{Dir: "nowhere"}), "nowhere cannot be scanned")
	wantProblems(t, layout{"a/SKILL.md": ""}.scan(t, skills.ScanConfig{Dir: "a/SKILL.md"}), "SKILL.md cannot be scanned: not a directory")
}

func TestRescan(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(layout{"a/SKILL.md": "", "b/SKILL.md": ""}.writeTo(t, t.TempDir()))
	scanner := skills.NewScanner(skills.ScanConfig{Dir: dir})
	first := scanner.Scan(t.Context())
	change := func(name, text string) *skills.Set {
		layout{name: text}.writeTo(t, dir)
		return scanner.Rescan(t.Context(), []string{filepath.Join(dir, name)})
	}
	if change("a/SKILL.md", "") != first || scanner.Scan(t.Context()) != first {
		t.Error("equal content gave a new set")
	}
	half := viewOf(t, change("a/SKILL.md", "---\nname: a\ndescr"))
	if wantProblems(t, half, "last good copy"); get(t, half, "a").Description != "Does things." {
		t.Error("a half-written file displaced the skill")
	}
	layout{"b/SKILL.md": skillText("b", "Not announced.")}.writeTo(t, dir)
	next := change("a/SKILL.md", skillText("a", "New."))
	if all := next.All(); all[0].Description != "New." || all[1] != first.All()[1] || len(next.Problems()) > 0 {
		t.Errorf("got %v and %v", all[0], all[1])
	}
}

func TestWatchDirsAreFew(t *testing.T) {
	files := layout{".agents/skills/a/SKILL.md": "", ".claude/settings.json": "{}"}
	for i := range 50 {
		files[fmt.Sprintf("src/p%d/x.go", i)] = "x"
	}
	dir, _ := filepath.EvalSymlinks(files.writeTo(t, t.TempDir()))
	scanner := skills.NewScanner(skills.ScanConfig{Dir: dir, Layout: skills.CodeRepo})
	scanner.Scan(t.Context())
	if got := filepath.ToSlash(strings.ReplaceAll(strings.Join(scanner.WatchDirs(), " "), dir, "")); got != " /.agents /.agents/skills /.agents/skills/a /.claude" {
		t.Errorf("got %q", got)
	}
}

func TestLargeScanReadsTextOnDemand(t *testing.T) {
	files := layout{"last/SKILL.md": skillText("last", "d") + "Peel the quince."}
	for i := range 1000 {
		files[fmt.Sprintf("s%d/SKILL.md", i)] = ""
	}
	v := files.scan(t, skills.ScanConfig{})
	hits, total := v.Search(t.Context(), "quince", 5)
	if total != 1 || filesOf(t, hits[0]) != "SKILL.md" {
		t.Fatalf("got %v", hits)
	}
	if doc, err := hits[0].Content.Document(t.Context()); err != nil || doc.Raw != files["last/SKILL.md"] {
		t.Errorf("got %+v, %v", doc, err)
	}
}
