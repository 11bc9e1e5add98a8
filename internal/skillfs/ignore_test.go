package skillfs

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

func TestIgnoreRulesAgreeWithGit(t *testing.T) {
	t.Parallel()
	segment := rapid.SampledFrom([]string{
		"build", "logs", "a.log", "notes.txt", "*", "**", "*.log", "b*d", "?.log", "[ab].log", "[!a]*", "lo[g]s", `\a.log`, "a b",
	})
	rule := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "!", "/", "!/"}).Draw(t, "start") +
			strings.Join(rapid.SliceOfN(segment, 1, 2).Draw(t, "segments"), "/") +
			rapid.SampledFrom([]string{"", "", "/", " ", "\r"}).Draw(t, "end")
	})
	rules := rapid.SliceOfN(rule, 1, 6)
	files := texts{"SKILL.md": "x"}
	for _, dir := range []string{"", "build/", "logs/", "build/logs/"} {
		for _, name := range []string{"a.log", "b.log", "notes.txt", "a b"} {
			files[dir+name] = "x"
		}
	}
	dir := t.TempDir()
	if err := os.CopyFS(dir, files.fs()); err != nil {
		t.Fatal(err)
	}
	gittest.MustGit(t, dir, "init", "-q")
	for seed := range 100 {
		outer := strings.Join(append(rules.Example(2*seed), "!/SKILL.md"), "\n")
		inner := strings.Join(rules.Example(2*seed+1), "\n") + "\n"
		for name, text := range map[string]string{"/.gitignore": outer, "/build/.gitignore": inner} {
			if err := os.WriteFile(dir+name, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		want := strings.Split(gittest.MustGit(t, dir, "ls-files", "--others", "--exclude-standard"), "\n")
		slices.Sort(want)
		tree, err := DiskTree(dir, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got := paths(list(t, tree, "SKILL.md", Options{}).Files); got != strings.Join(want, " ") {
			t.Errorf("under %q and %q:\n got %s\nwant %s", outer, inner, got, want)
		}
	}
}

func TestAPathMeetsFewOfManyRules(t *testing.T) {
	const count = 5000
	for _, format := range []string{"*gen%d*", "**/cache-%d/**/*.tmp", "*.x%d?", "[ab]*%d*z"} {
		var lines strings.Builder
		for i := range count {
			fmt.Fprintf(&lines, format+"\n", i)
		}
		rules, met := parseRules(lines.String()), 0
		for i := range count {
			met += len(rules.candidates(fmt.Sprintf("skills/general/cache-files/file%d.tmp", i)))
		}
		if met > 25*count {
			t.Errorf("%s: %d paths met %d rules", format, count, met)
		}
	}
}

func TestOpeningFilesReadsTheRulesOnce(t *testing.T) {
	files := fstest.MapFS{".gitignore": {Data: []byte("*.log")}, "SKILL.md": {}, "a": {}, "b": {}}
	counted := &countingFS{MapFS: files}
	tree := NewTree(counted)
	for _, name := range []string{"a", "b"} {
		reader := NewReader(tree)
		if _, err := reader.Find(t.Context(), locate(t, reader, "SKILL.md"), name, Options{}); err != nil {
			t.Fatal(err)
		}
	}
	if got := strings.Join(counted.opened, " "); got != ".gitignore" {
		t.Errorf("opened %s", got)
	}
}

// File times are coarse, so two writes in quick succession can have the same one.
func TestRulesThatChangeWithinOneTickApply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rules := &fstest.MapFile{ModTime: time.Now()}
		tree := NewTree(fstest.MapFS{".gitignore": rules, "SKILL.md": {}, "a": {}, "b": {}})
		for _, c := range []struct{ rule, want string }{{"a", ".gitignore SKILL.md b"}, {"b", ".gitignore SKILL.md a"}} {
			rules.Data = []byte(c.rule)
			if got := paths(list(t, tree, "SKILL.md", Options{}).Files); got != c.want {
				t.Errorf("under the rule %s, got %s", c.rule, got)
			}
		}
	})
}
