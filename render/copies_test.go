package render_test

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/skilldriver/skilldriver/render"
	"github.com/skilldriver/skilldriver/skills"
)

func countEntries(dir string) int {
	entries, _ := os.ReadDir(dir)
	return len(entries)
}

func kit() repo {
	return repo{
		"a/SKILL.md": skill("a", "Run ../b/run.sh"), "a/same": "same", "a/changed": "1", "a/dropped": "x",
		"b/SKILL.md": skill("b", "Hidden."), "b/run.sh": "#!b",
	}
}

func notB(s *skills.Skill) bool { return s.Name != "b" }

func TestWhatIsInstalledLastsForTheRunAndReachesNoOther(t *testing.T) {
	const installed = "node_modules/pad.js"
	set := kit().fetched(t)
	first := start(t, set)
	_, dir := first.load("a", render.Request{})
	check(t, os.Mkdir(filepath.Join(dir, "node_modules"), 0o755))
	check(t, os.WriteFile(filepath.Join(dir, installed), []byte("yes"), 0o644))
	_, again := first.load("a", render.Request{})
	equal(t, "at the next load", read(again, installed), "yes")
	_, forOther := first.load("a", render.Request{Caller: "other"})
	equal(t, "for another caller", read(forOther, installed), "")
	_, inOtherRun := start(t, set).load("a", render.Request{})
	equal(t, "in another run", read(inOtherRun, installed), "")
	check(t, first.Close())
	equal(t, "temporary directories after Close", countEntries(first.temp), 0)
	equal(t, "files in the working directory", countEntries(first.workDir), 0)
}

func TestLoadsAtOnceShareOneCopy(t *testing.T) {
	r := start(t, kit().fetched(t))
	dirs := make([]string, 8)
	var loads sync.WaitGroup
	for i := range dirs {
		loads.Go(func() { _, dirs[i] = r.load("a", render.Request{}) })
	}
	loads.Wait()
	for _, dir := range dirs {
		equal(t, "the directory", dir, dirs[0])
	}
}

func TestANewVersionUpdatesTheCopyAndLosesNoEdit(t *testing.T) {
	files := kit()
	r := start(t, files.fetched(t))
	_, dir := r.load("a", render.Request{})
	for _, name := range []string{"same", "changed", "installed"} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o644))
	}
	files["a/changed"] = "2"
	delete(files, "a/dropped")
	r.manager.SetSources(files.fetched(t))
	_, again := r.load("a", render.Request{})
	equal(t, "the directory", again, dir)
	for name, want := range map[string]string{"same": "mine", "changed": "2", "dropped": "", "installed": "mine"} {
		equal(t, name, read(dir, name), want)
	}
	check(t, r.Close())
	for _, name := range []string{"same", "changed", "installed"} {
		kept, err := filepath.Glob(filepath.Join(r.workDir, ".skilldriver-kept/a-*/a", name))
		check(t, err)
		equal(t, "kept copies of "+name, len(kept), 1)
		equal(t, "the kept "+name, read(kept...), "mine")
	}
}

func TestTheNextRunKeepsTheEditsInCopiesThatWereLeft(t *testing.T) {
	set := kit().fetched(t)
	r := start(t, set)
	// It leaves on disk what a killed process would.
	ended := render.New(render.Config{Skills: r.manager, WorkDir: r.workDir, Linger: time.Nanosecond})
	dir, err := ended.Dir(t.Context(), *set.All()[0], render.Request{})
	check(t, err)
	check(t, ended.Close())
	for _, name := range []string{"changed", "added"} {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte("mine"), 0o644))
	}
	check(t, render.New(render.Config{Skills: r.manager, WorkDir: t.TempDir()}).Close())
	kept, err := filepath.Glob(filepath.Join(r.workDir, ".skilldriver-kept/a-*/a/*"))
	check(t, err)
	equal(t, "kept files", len(kept), 2)
	for _, name := range kept {
		equal(t, name, read(name), "mine")
	}
	equal(t, "temporary directories", countEntries(r.temp), 0)
}

func TestEditsAreKeptWithoutAWorkingDirectory(t *testing.T) {
	r := start(t, kit().fetched(t))
	_, dir := r.load("a", render.Request{})
	check(t, os.WriteFile(filepath.Join(dir, "changed"), []byte("mine"), 0o644))
	check(t, os.Remove(r.workDir))
	check(t, r.Close())
	kept, err := filepath.Glob(filepath.Join(r.temp, "skilldriver-kept-*/.skilldriver-kept/a-*/a/changed"))
	check(t, err)
	equal(t, "the kept file", read(kept...), "mine")
}

func TestARemovedCopyIsMadeAgain(t *testing.T) {
	r := start(t, kit().fetched(t))
	_, dir := r.load("a", render.Request{})
	check(t, os.RemoveAll(dir))
	_, dir = r.load("a", render.Request{})
	equal(t, "a file", read(dir, "same"), "same")
}

func TestAHiddenSkillsFilesAreInNoCopyOfItsCaller(t *testing.T) {
	r := start(t, kit().fetched(t))
	_, whole := r.load("a", render.Request{})
	_, narrow := r.load("a", render.Request{Visible: notB})
	r.Prune()
	equal(t, "with b", read(whole, "../b/run.sh"), "#!b")
	equal(t, "without b", read(narrow, "../b/run.sh"), "")
	equal(t, "its own file", read(narrow, "same"), "same")
}

func TestRevocationRemovesTheCopy(t *testing.T) {
	for name, revoke := range map[string]func(*skills.Manager){
		"of the skill":             func(m *skills.Manager) { m.SetSources() },
		"of one that it has files": func(m *skills.Manager) { m.SetRules(skills.VisibleRule(notB)) },
	} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, kit().fetched(t))
			_, dir := r.load("a", render.Request{})
			revoke(r.manager)
			synctest.Wait()
			equal(t, "files after the revocation "+name, countEntries(filepath.Dir(dir)), 0)
		})
	}
}

func TestALingeringCopyStaysUntilItsTime(t *testing.T) {
	for linger, want := range map[time.Duration]string{time.Hour: "same", time.Nanosecond: ""} {
		set := kit().fetched(t)
		r := start(t, set)
		oneShot := render.New(render.Config{Skills: r.manager, Linger: linger})
		dir, err := oneShot.Dir(context.Background(), *set.All()[0], render.Request{})
		check(t, err)
		check(t, oneShot.Close())
		check(t, render.New(render.Config{Skills: r.manager}).Close())
		equal(t, "a file after the next start", read(dir, "same"), want)
	}
}
