package plugin

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"unicode/utf16"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

const marketPath = ".claude-plugin/marketplace.json"

// readerOf returns a reader of these files, and of a skill in each of the directories.
func readerOf(files map[string]string, skillDirs string) (r *Reader, mains []string) {
	tree := fstest.MapFS{}
	for name, content := range files {
		tree[name] = &fstest.MapFile{Data: []byte(content)}
	}
	for dir := range strings.FieldsSeq(skillDirs) {
		mains = append(mains, path.Join(dir, "SKILL.md"))
		tree[path.Join(dir, "SKILL.md")] = &fstest.MapFile{}
	}
	return &Reader{Tree: skillfs.NewTree(tree)}, mains
}

func TestWhichSkillsAPluginHas(t *testing.T) {
	const all = "p/skills/a p/skills/a/inner p/skills/group/b p/more/c p/more/d skills/x skills/y"
	for name, c := range map[string]struct {
		entry    string
		manifest map[string]string
		want     string
	}{
		"its skills/":       {`"source": "./p"`, nil, "p/skills/a"},
		"the entry adds":    {`"source": "./p", "skills": "./more/c/SKILL.md"`, nil, "p/skills/a p/more/c"},
		"Windows paths":     {`"source": ".\\p\\", "skills": [".\\more\\c", 7]`, nil, "p/skills/a p/more/c"},
		"a shared root":     {`"source": "./", "skills": ["./skills/y"]`, nil, "skills/y"},
		"nothing it lists":  {`"source": "./", "skills": ["./gone"]`, nil, "skills/x skills/y"},
		"the root itself":   {`"source": "./", "skills": ["./", "./p/more/c"]`, nil, "p/more/c skills/x skills/y"},
		"a single skill":    {`"source": "./p/more/d"`, nil, "p/more/d"},
		"a bare name":       {`"source": "d"`, nil, "p/more/d"},
		"a path under root": {`"source": "./d"`, nil, "p/more/d"},
		"Claude Code": {`"source": "./p"`, map[string]string{"p/.claude-plugin/plugin.json": `{"skills": ["./more/"]}`},
			"p/skills/a p/more/c p/more/d"},
		"strict: false": {`"source": "./p", "strict": false, "skills": ["./more/d"]`,
			map[string]string{"p/.claude-plugin/plugin.json": `{"skills": "./more/c"}`}, "p/skills/a p/more/d"},
		"Codex": {`"source": {"source": "local", "path": "./p"}`, map[string]string{"p/.codex-plugin/plugin.json": `{}`},
			"p/skills/a p/skills/a/inner p/skills/group/b"},
		"Cursor": {`"source": "p"`, map[string]string{"p/.cursor-plugin/plugin.json": `{"skills": "m*/c/SKILL.md"}`},
			"p/skills/a p/more/c"},
	} {
		files := map[string]string{
			marketPath: `{"metadata": {"pluginRoot": "./p/more"}, "plugins": [{"name": "n", ` + c.entry + `}]}`,
		}
		maps.Copy(files, c.manifest)
		r, mains := readerOf(files, all)
		entry, _ := r.Marketplace(".").Find("N")
		got := strings.ReplaceAll(strings.Join(r.Skills(entry.Layout, mains), " "), "/SKILL.md", "")
		if got != c.want || r.Failures != nil {
			t.Errorf("%s: got %q and %v, want %q", name, got, r.Failures, c.want)
		}
	}
}

func TestMarketplaceAsPeopleSaveIt(t *testing.T) {
	const plain = "{\"plugins\": [\n{\"name\": \"ops\", \"source\": \"./ops\"}\n]}"
	wide := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(plain)) {
		wide += string([]byte{byte(unit), byte(unit >> 8)})
	}
	for name, content := range map[string]string{
		"BOM and CRLF":  "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"UTF-16":        wide,
		"comments":      strings.Replace(plain, "}\n", "}, // ours\n", 1),
		"bad neighbour": strings.Replace(plain, "[", `[null, 7, {"name": 1, "source": [], "strict": "no"},`, 1),
		"large":         strings.Replace(plain, "[", "["+strings.Repeat(" ", 3<<20), 1),
	} {
		r, _ := readerOf(map[string]string{marketPath: content}, "")
		if entry, _ := r.Marketplace(".").Find("ops"); entry.Layout.Root != "ops" || r.Failures != nil {
			t.Errorf("%s: got %+v and %v", name, entry, r.Failures)
		}
	}
	for content, want := range map[string]string{
		"{\n\"plugins\": [}":                   "line 2",
		"[]":                                   "not a JSON object",
		`{"plugins": {"ops": "./ops"}}`:        `"plugins" is not a list`,
		strings.Repeat(" ", MaxManifestSize+1): "larger than 16 MiB",
	} {
		r, _ := readerOf(map[string]string{marketPath: content}, "")
		if r.Marketplace("."); len(r.Failures) != 1 || !strings.Contains(r.Failures[0].Err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", content, r.Failures, want)
		}
	}
}

func FuzzManifests(f *testing.F) {
	f.Add(`{"metadata": {"pluginRoot": "p"}, "renames": {"a": "b", "b": "a"}, "plugins": [{"name": "n", "source": "./p"},
		{"source": {"source": "git-subdir", "url": "a/b", "path": "/c", "ref": "v1"}, "skills": ["x/**"]},
		{"source": {"source": "archive", "url": "https://example.com/a.zip"}}]}`, `{"skills": ["./more/*", "../skills"]}`)
	f.Fuzz(func(t *testing.T, market, manifest string) {
		files := map[string]string{marketPath: market, "p/.codex-plugin/plugin.json": manifest}
		r, mains := readerOf(files, "p/skills/a p/more/b skills/c")
		listed := r.Marketplace(".")
		listed.Find("a")
		r.Declared(".")
		for _, entry := range listed.Entries {
			if entry.Err != nil {
				continue
			}
			if !fs.ValidPath(entry.Layout.Root) || !entry.IsHere() && entry.Source.Check() != nil {
				t.Errorf("accepted %+v", entry)
			}
			for _, main := range r.Skills(entry.Layout, mains) {
				if !slices.Contains(mains, main) {
					t.Errorf("%s is no skill", main)
				}
			}
		}
	})
}
