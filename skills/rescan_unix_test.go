//go:build unix

package skills_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/skills"
)

// watched is a directory whose scanner hears of just those changes that a watch
// on each of its WatchDirs would report.
type watched struct {
	dir     string
	scanner *skills.Scanner
	set     *skills.Set
}

func (w *watched) changed(names ...string) {
	dirs := w.scanner.WatchDirs()
	var heard []string
	for _, name := range names {
		for ; name != w.dir; name = filepath.Dir(name) {
			if slices.Contains(dirs, filepath.Dir(name)) {
				heard = append(heard, name) // the file, or the first directory made for it
				break
			}
		}
	}
	for len(heard) > 0 {
		w.set = w.scanner.Rescan(context.Background(), heard)
		now := w.scanner.WatchDirs()
		heard, dirs = slices.DeleteFunc(slices.Clone(now), func(dir string) bool { return slices.Contains(dirs, dir) }), now
	}
}

func describeSet(set *skills.Set) string {
	var text strings.Builder
	for _, s := range set.All() {
		fmt.Fprintln(&text, s.Path, s.Name, s.Description, s.Kind, s.Tools, s.Dir)
	}
	return text.String()
}

func TestRescansAgreeWithAFreshScan(t *testing.T) {
	t.Parallel()
	base, _ := filepath.EvalSymlinks(t.TempDir())
	rapid.Check(t, func(t *rapid.T) {
		dir, err := os.MkdirTemp(base, "")
		if err != nil {
			t.Fatal(err)
		}
		cfg := skills.ScanConfig{Dir: dir, Layout: rapid.SampledFrom([]skills.Layout{skills.Collection, skills.CodeRepo}).Draw(t, "layout")}
		w := &watched{dir: dir, scanner: skills.NewScanner(cfg)}
		w.set = w.scanner.Scan(context.Background())
		places := []string{"skills/a", "skills/b", "skills/a/inner", ".claude/skills", ".claude/skills/a", "lib/a", "lib/b"}
		files := []string{"", "SKILL.md", "SKILL.md", "SKILL.flow.yaml"}
		for i := range rapid.IntRange(1, 12).Draw(t, "changes") {
			file := rapid.SampledFrom(files).Draw(t, "file")
			name := filepath.Join(dir, rapid.SampledFrom(places).Draw(t, "place"), file)
			other := filepath.Join(dir, rapid.SampledFrom(places).Draw(t, "other"), file)
			// A change that the tree does not allow fails, and is as good as none.
			_ = os.MkdirAll(filepath.Dir(name), 0o755)
			parent, err := filepath.EvalSymlinks(filepath.Dir(name))
			if err != nil {
				continue
			}
			name = filepath.Join(parent, filepath.Base(name))
			_ = os.RemoveAll(name)
			switch action := rapid.SampledFrom([]string{"write", "write", "link", "remove"}).Draw(t, "action"); {
			case action == "link":
				_ = os.Symlink(other, name)
			case action == "write" && file == skills.MainFile:
				_ = os.WriteFile(name, []byte(skillText("x", fmt.Sprint("Edition ", i))), 0o644)
			case action == "write" && file == skills.FlowFile:
				_ = os.WriteFile(name, fmt.Appendf(nil, "steps: [{tool_name: tool%d}]", i), 0o644)
			}
			w.changed(name)
			if got, want := describeSet(w.set), describeSet(skills.Scan(context.Background(), cfg)); got != want {
				t.Fatalf("after a change to %s:\n%swant\n%s", name, got, want)
			}
		}
	})
}
