//go:build unix

package skills_test

import (
	"fmt"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/skilldriver/skilldriver/skills"
)

func TestLinkedSkills(t *testing.T) {
	files := layout{
		"docs/fern.md": skillText("fern", "d"), ".agents/skills/fern/SKILL.md": "-> ../../../docs/fern.md",
		"lib/moss/SKILL.md": "", "lib/moss/a.md": "x", ".agents/skills/moss_v2": "-> ../../lib/moss",
		".gemini/skills/moss/SKILL.md": "-> ../../../lib/moss/SKILL.md",
		".claude/skills":               "-> ../.agents/skills",
	}
	for _, where := range []skills.Layout{skills.CodeRepo, skills.Collection} {
		for range 10 {
			v := files.scan(t, skills.ScanConfig{Layout: where})
			moss := get(t, v, "moss")
			if wantProblems(t, v); ids(v) != "dir:fern dir:moss" || moss.Path != ".agents/skills/moss_v2/SKILL.md" || filesOf(t, moss) != "SKILL.md a.md" {
				t.Fatalf("got %s with moss at %s", ids(v), moss.Path)
			}
		}
	}
}

func TestLinksInASkillStayInTheRepo(t *testing.T) {
	v := layout{
		"secret": "x", "repo/.git/config": "x", "repo/shared/rules.md": "x", "repo/a/SKILL.md": "",
		"repo/a/out": "-> ../../secret", "repo/a/outdir": "-> ../..", "repo/a/git": "-> ../.git/config", "repo/a/gone": "-> nothing",
		"repo/a/self": "-> self", "repo/a/up": "-> ..", "repo/a/shared": "-> ../shared",
		"repo/b/SKILL.md": "-> ../../secret",
	}.scan(t, skills.ScanConfig{Dir: "repo"})
	wantProblems(t, v, "link out leads outside", "link outdir leads outside", "link git leads into .git", "link gone leads to nothing",
		"link self is part of a loop", "link up is part of a loop", "link b/SKILL.md leads outside")
	a := get(t, v, "a")
	if got := filesOf(t, a); ids(v) != "dir:a" || got != "SKILL.md shared/rules.md" {
		t.Errorf("got %s with %s", ids(v), got)
	}
	for _, name := range []string{"out", "outdir/secret", "git", "up/b/SKILL.md"} {
		if _, err := a.Content.Open(t.Context(), name); skills.CodeOf(err) != skills.CodeFileNotFound {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestABadLinkIsReportedOnce(t *testing.T) {
	wantProblems(t, layout{"a/SKILL.md": "", "a/b/SKILL.md": "", "a/b/gone": "-> nothing"}.scan(t, skills.ScanConfig{}), "a/b/gone")
}

func TestOwnLinksMayLeave(t *testing.T) {
	files := layout{
		"src/a/SKILL.md": "", "src/a/key": "-> ../../home/.ssh/id", "home/.ssh/id": "x", "home/.claude/skills/a": "-> ../../../src/a",
		"notes.md": "Private.", "home/.claude/skills/b/SKILL.md": "-> ../../../../notes.md",
	}
	v := files.scan(t, skills.ScanConfig{Dir: "home", Layout: skills.ProvidersOnly, FollowOutside: true})
	if wantProblems(t, v, "link key leads outside", "b/SKILL.md leads outside"); ids(v) != "dir:a" || filesOf(t, get(t, v, "a")) != "SKILL.md" {
		t.Errorf("got %s", ids(v))
	}
	wantProblems(t, files.scan(t, skills.ScanConfig{Dir: "home"}), "link .claude/skills/a leads outside", "b/SKILL.md leads outside")
}

func TestLatticeOfLinksEnds(t *testing.T) {
	files := layout{"l40/SKILL.md": ""}
	for i := range 40 {
		files[fmt.Sprintf("l%d/a", i)] = fmt.Sprintf("-> ../l%d", i+1)
		files[fmt.Sprintf("l%d/b", i)] = fmt.Sprintf("-> ../l%d", i+1)
	}
	if v := files.scan(t, skills.ScanConfig{}); v.Len() != 1 {
		t.Errorf("got %s", ids(v))
	}
}

func TestPipesAreNotOpened(t *testing.T) {
	dir := layout{"a/SKILL.md": "", "pipe/note": "x"}.writeTo(t, t.TempDir())
	for _, name := range []string{"pipe/SKILL.md", "a/fifo", "a/.gitignore"} {
		if err := syscall.Mkfifo(filepath.Join(dir, name), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	v := viewOf(t, skills.Scan(t.Context(), skills.ScanConfig{Dir: dir}))
	if wantProblems(t, v, "pipe/SKILL.md: it is a pipe"); filesOf(t, get(t, v, "a")) != "SKILL.md" {
		t.Error("a pipe is listed")
	}
}
