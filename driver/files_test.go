package driver_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

func (w *world) wantFiles(run *driver.Run, ref, want string) {
	w.t.Helper()
	content := w.get(run, ref).Content
	files, err := content.Files(w.t.Context())
	var names []string
	for _, f := range files {
		file, err := content.Open(w.t.Context(), f.Path)
		if err != nil {
			w.t.Fatal(err)
		}
		file.Close()
		names = append(names, f.Path)
	}
	if got := strings.Join(names, " "); got != want || err != nil {
		w.t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestACheckoutServesWhatGitDoesNotIgnore(t *testing.T) {
	w := newWorld(t)
	w.Push("acme/forced", gittest.Commit{Files: gittest.Files{
		".gitignore": "lib/\n*.csv\n", "skills/tide/SKILL.md": gittest.Skill("tide", "d"),
		"skills/tide/lib/moon.py": "x", "skills/tide/ports.csv": "x",
	}})
	w.cfg.Environment.Repos = []string{"acme/forced"}
	run := w.start()
	clone := filepath.Join(w.cfg.WorkDir, "forced")
	w.write(clone, "skills/tide/lib/local.py", "x")
	w.write(clone, "skills/tide/mine.csv", "x")
	w.wantFiles(run, "tide", "SKILL.md lib/moon.py ports.csv")

	for _, version := range []string{"2", "4"} {
		gittest.MustGit(t, clone, "add", "-f", "skills/tide/mine.csv")
		gittest.MustGit(t, clone, "-c", "index.skipHash=true", "update-index", "--index-version", version)
		w.wantFiles(run, "tide", "SKILL.md lib/moon.py mine.csv ports.csv")
	}

	// A linked work tree has its own index, and shares the repo's exclusions.
	w.cfg.WorkDir, w.cfg.Environment.Repos = filepath.Join(t.TempDir(), "linked"), nil
	gittest.MustGit(t, clone, "worktree", "add", "--detach", w.cfg.WorkDir)
	w.write(clone, ".git/info/exclude", "notes.txt")
	w.write(w.cfg.WorkDir, "skills/tide/notes.txt", "x")
	w.write(w.cfg.WorkDir, "skills/tide/new.txt", "x")
	w.wantFiles(w.start(), "tide", "SKILL.md lib/moon.py new.txt ports.csv")
}
