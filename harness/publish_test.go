package harness

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

func TestPublishAndWithdraw(t *testing.T) {
	for _, h := range Known() {
		t.Run(h.Name, func(t *testing.T) {
			t.Parallel()
			dir := repo(t, files{".gitignore": "!**/skills/**\n"})
			before, content := snapshot(t, dir), kit()
			content["skills/odd/SKILL.md"] = ok("'odd [1]'", "../../shared/rules.md")
			list := fetched(t, content)
			p := publish(t, h.Name, dir, list)
			wantFile(t, dir, h.SkillDir+"/oak/SKILL.md", ok("oak"))
			wantFile(t, dir, h.SkillDir+"/elm/../../shared/rules.md", "rules")
			wantClean(t, dir)
			if set := scanOf(t, dir, skills.SourceWorkDir); len(set.All())+len(set.Problems()) > 0 {
				t.Errorf("a scan found %v, %v", set.All(), set.Problems())
			}

			wantProblems(t, p.Update(t.Context(), list[1:2]))
			wantFile(t, dir, h.SkillDir+"/elm/SKILL.md", "")
			wantFile(t, dir, h.SkillDir+"/oak/SKILL.md", ok("oak"))
			must(t, p.Close())
			wantTree(t, dir, before)
		})
	}
}

func TestPublishingASkillOntoItself(t *testing.T) {
	for name, extra := range map[string]files{
		"directly":                    {},
		"through a link to the shelf": {".claude/skills": "-> ../.agents/skills"},
		"through a link to the skill": {".claude/skills/pine": "-> ../../.agents/skills/pine"},
		"beside an equal copy":        {".claude/skills/pine/SKILL.md": ok("pine"), ".claude/skills/pine/a.md": "a"},
		"beside a variant":            {".claude/skills/pine/SKILL.md": ok("pine", "for this harness")},
	} {
		t.Run(name, func(t *testing.T) {
			dir := write(t, write(t, t.TempDir(), files{".agents/skills/pine/SKILL.md": ok("pine"), ".agents/skills/pine/a.md": "a"}), extra)
			before, harness := snapshot(t, dir), "claude"
			if len(extra) == 0 {
				harness = "codex"
			}
			p := publish(t, harness, dir, listOf(t, scanOf(t, dir, skills.SourceWorkDir)))
			during := snapshot(t, dir)
			maps.DeleteFunc(during, func(name, _ string) bool { return strings.Contains(name, stateDir) })
			if !maps.Equal(during, before) {
				t.Errorf("while published: %q", during)
			}
			must(t, p.Close())
			wantTree(t, dir, before)
		})
	}
}

func TestWhatTheHarnessFindsAtHomeIsNotCopied(t *testing.T) {
	home := write(t, t.TempDir(), files{".codex/skills/trees/ash/SKILL.md": ok("ash"), ".claude/skills/trees/yew/SKILL.md": ok("yew")})
	t.Setenv("HOME", home)
	list := listOf(t, scanOf(t, home, skills.SourceHome))
	for name, want := range map[string][]string{"codex": {"yew"}, "opencode": {"ash"}, "claude": {"ash", "yew"}} {
		h, err := Lookup(name)
		must(t, err)
		if got := h.missing(t.TempDir(), list); !slices.EqualFunc(got, want, func(s skills.Skill, name string) bool { return s.Name == name }) {
			t.Errorf("%s gets %v, want %v", name, got, want)
		}
	}
}

func TestATakenNameIsLeftAlone(t *testing.T) {
	for name, theirs := range map[string]files{
		"a skill":         {".claude/skills/oak/SKILL.md": ok("oak", "theirs")},
		"a directory":     {".claude/skills/oak/notes.md": "theirs"},
		"a file":          {".claude/skills/oak": "theirs"},
		"a dangling link": {".claude/skills/oak": "-> ../../nowhere"},
		"a copied export": {".claude/skills/oak/SKILL.md": "theirs", ".claude/skills/oak/" + exportManifest: `{"version":1,"name":"oak","files":["SKILL.md"]}`},
	} {
		t.Run(name, func(t *testing.T) {
			dir := write(t, t.TempDir(), theirs)
			before := snapshot(t, dir)
			p := publish(t, "claude", dir, fetched(t, kit()), "did not put there")
			wantFile(t, dir, ".claude/skills/elm/../../shared/rules.md", "rules")
			must(t, p.Close())
			wantTree(t, dir, before)
		})
	}
}

func TestLinksOnTheWayToTheShelf(t *testing.T) {
	elsewhere := t.TempDir()
	for name, test := range map[string]struct {
		links   files
		problem string
	}{
		"dangling":        {files{".claude/skills": "-> ../.agents/skills"}, ""},
		"out of the repo": {files{".claude": "-> " + elsewhere}, "out of the repo"},
		"into .git":       {files{".claude/skills": "-> ../.git/hooks"}, "out of the repo"},
		"in a circle":     {files{".claude": "-> .claude"}, "cannot hold skills"},
		"as our state":    {files{".claude/skills/" + stateDir: "-> " + elsewhere}, "is a link"},
		"a file":          {files{".claude": "text"}, "cannot hold skills"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := repo(t, test.links)
			before := snapshot(t, dir)
			p := publish(t, "claude", dir, fetched(t, kit()), slices.DeleteFunc([]string{test.problem}, func(s string) bool { return s == "" })...)
			if test.problem == "" {
				wantFile(t, dir, ".claude/skills/oak/SKILL.md", ok("oak"))
			}
			wantClean(t, dir)
			wantTree(t, elsewhere, files{".": ""})
			must(t, p.Close())
			wantTree(t, dir, before)
		})
	}
}

func TestAProjectsOwnIgnoreFileStays(t *testing.T) {
	const users = "*.log" // without a last line break
	dir := repo(t, files{".claude/skills/.gitignore": "local-*\n", ".agents/skills/.gitignore": "local-*\n"})
	write(t, dir, files{".git/info/exclude": users})
	before := snapshot(t, dir)
	claude, codex := publish(t, "claude", dir, fetched(t, kit())), publish(t, "codex", dir, fetched(t, kit()))
	wantFile(t, dir, ".claude/skills/elm/../../shared/rules.md", "rules")
	wantClean(t, dir)
	must(t, claude.Close())
	wantFile(t, dir, ".agents/skills/elm/../../shared/rules.md", "rules")
	wantClean(t, dir)
	must(t, codex.Close())
	wantTree(t, dir, before)
	wantFile(t, dir, ".git/info/exclude", users)
}

func TestAnIgnoreFileOutsideARepoStopsNoLink(t *testing.T) {
	dir := write(t, t.TempDir(), files{".claude/skills/.gitignore": "local-*\n"})
	publish(t, "claude", dir, fetched(t, kit()))
	wantFile(t, dir, ".claude/skills/elm/../../shared/rules.md", "rules")
}

func TestNoLinkIsMadeThatGitWouldList(t *testing.T) {
	dir := repo(t, files{".claude/skills/.gitignore": "!elm\n"})
	write(t, dir, files{".git/info/exclude": "*.log\n"})
	publish(t, "claude", dir, fetched(t, kit()), "were left out")
	wantFile(t, dir, ".claude/skills/elm/SKILL.md", kit()["skills/elm/SKILL.md"])
	wantFile(t, dir, ".git/info/exclude", "*.log\n")
	wantClean(t, dir)
}

func TestWhatTheAgentAddsSurvives(t *testing.T) {
	dir, list := repo(t, nil), fetched(t, kit())
	shelf := filepath.Join(dir, claudeDir)
	added := files{"oak/scripts/__pycache__/go.pyc": "pyc", "elm/notes.md": "notes"}
	for range 2 {
		p := publish(t, "claude", dir, list)
		wantFile(t, shelf, "oak/SKILL.md", ok("oak"))
		write(t, write(t, shelf, added), files{"oak/SKILL.md": "edited"})
		must(t, p.Close())
		wantFile(t, shelf, "oak/SKILL.md", "")
		wantFile(t, shelf, "oak/scripts/__pycache__/go.pyc", "pyc")
		wantFile(t, shelf, treePrefix+"elm/skills/elm/notes.md", "notes")
		wantClean(t, dir)
	}

	write(t, shelf, files{"oak/SKILL.md": ok("oak", "the project's own")})
	if status := gittest.MustGit(t, dir, "status", "--porcelain", "-uall"); status != "?? .claude/skills/oak/SKILL.md" {
		t.Errorf("git status: %s", status)
	}
	must(t, publish(t, "claude", dir, list, "did not put there").Close())
	wantFile(t, shelf, "oak/SKILL.md", ok("oak", "the project's own"))
}

func TestWhatTheAgentRearrangesSurvives(t *testing.T) {
	dir := write(t, t.TempDir(), files{"tools/go.sh": "theirs"})
	shelf := filepath.Join(dir, claudeDir)
	p := publish(t, "claude", dir, fetched(t, kit()))
	must(t, os.CopyFS(filepath.Join(shelf, "fork"), os.DirFS(filepath.Join(shelf, "oak"))))
	must(t, os.RemoveAll(filepath.Join(shelf, "oak/scripts")))
	must(t, os.Remove(filepath.Join(shelf, "elm")))
	write(t, shelf, files{"oak/scripts": "-> ../../../tools", "elm/SKILL.md": "theirs"})
	must(t, p.Close())
	wantFile(t, dir, "tools/go.sh", "theirs")
	wantFile(t, shelf, "fork/SKILL.md", ok("oak"))
	wantFile(t, shelf, "elm/SKILL.md", "theirs")
	wantFile(t, shelf, "oak/SKILL.md", "")
}

func TestACheckoutOverAPublishedSkill(t *testing.T) {
	dir := repo(t, nil)
	gittest.MustGit(t, dir, "checkout", "-b", "other")
	commit(t, write(t, dir, files{".claude/skills/oak/SKILL.md": "tracked"}))
	want := snapshot(t, dir)
	gittest.MustGit(t, dir, "checkout", "main")
	p := publish(t, "claude", dir, fetched(t, kit()))
	gittest.MustGit(t, dir, "checkout", "other")
	must(t, p.Close())
	wantTree(t, dir, want)
}

func TestGitCleanDuringARun(t *testing.T) {
	dir, list := repo(t, nil), fetched(t, kit())
	p := publish(t, "claude", dir, list)
	gittest.MustGit(t, dir, "clean", "-fdx")
	wantProblems(t, p.Update(t.Context(), list))
	must(t, publish(t, "claude", dir, list[:1]).Close())
	wantFile(t, dir, ".claude/skills/oak/SKILL.md", ok("oak"))
	must(t, p.Close())
	wantTree(t, dir, files{".": ""})
}

func TestTwoRunsShareADirectory(t *testing.T) {
	dir, changed := t.TempDir(), kit()
	changed["skills/oak/SKILL.md"] = ok("oak", "second")
	list := fetched(t, changed)
	first := publish(t, "codex", dir, fetched(t, kit()))
	second := publish(t, "gemini", dir, list, "another run")
	wantFile(t, dir, ".agents/skills/oak/SKILL.md", ok("oak"))

	must(t, first.Close())
	wantFile(t, dir, ".agents/skills/elm/../../shared/rules.md", "rules")
	wantProblems(t, second.Update(t.Context(), list))
	wantFile(t, dir, ".agents/skills/oak/SKILL.md", ok("oak", "second"))
	must(t, second.Close())
	wantTree(t, dir, files{".": ""})
}

func TestManyRunsAtOnce(t *testing.T) {
	dir, list := t.TempDir(), fetched(t, kit())
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for range 10 {
				p := Publish(Known()[0], dir)
				problems := p.Update(t.Context(), list)
				there := skillfs.Exists(dir+"/.claude/skills/oak/SKILL.md") && skillfs.Exists(dir+"/.claude/skills/elm/SKILL.md")
				if err := p.Close(); err != nil || len(problems) > 0 || !there {
					t.Errorf("published: %v, %v; closed: %v", there, problems, err)
				}
			}
		})
	}
	wg.Wait()
	wantFile(t, dir, ".claude/skills/oak/SKILL.md", "")
}

func TestNewerStateIsRefused(t *testing.T) {
	dir := write(t, t.TempDir(), files{".claude/skills/oak/" + skills.PublishedMarker: `{"version":2}`})
	before := snapshot(t, dir)
	_ = publish(t, "claude", dir, fetched(t, kit()), "newer skilldriver").Close()
	wantTree(t, dir, before)
}

func TestPublishedFrontmatterIsStrict(t *testing.T) {
	for name, text := range map[string]string{
		"a colon":        "---\nname: a\ndescription: Ship order: build\nmodel: big\n---\nBody\n",
		"a hash":         "---\nname: a\ndescription: Ship #1\n---\nBody\n",
		"a mark":         "\uFEFF---\r\nname: a\r\ndescription: Ship\r\n---\r\nBody\r\n",
		"no frontmatter": "Ship\n\nBody\n",
		"UTF-16":         "\xff\xfe" + strings.Join(strings.Split(ok("a", "Body"), ""), "\x00") + "\x00",
	} {
		dir, list := t.TempDir(), fetched(t, files{"a/SKILL.md": text})
		publish(t, "claude", dir, list)
		got := snapshot(t, dir)[".claude/skills/a/SKILL.md"]
		doc, err := skills.Parse([]byte(got), "other")
		must(t, err)
		if len(doc.Faults) > 0 || doc.Name != "a" || doc.Description != list[0].Description || !strings.HasPrefix(got, "---") ||
			!strings.Contains(doc.Body, "Body") || strings.Contains(text, "model") != strings.Contains(got, "model: big") {
			t.Errorf("%s: %q has %v", name, got, doc.Faults)
		}
	}
}

// silent is a source that changes without telling anyone.
type silent struct{ inner *skills.Manager }

func (s silent) Skills(ctx context.Context) (*skills.Set, error) {
	var all []*skills.Skill
	for skill := range s.inner.View(ctx, skills.Filter{}).All() {
		all = append(all, &skill)
	}
	return skills.NewSet(all, nil), nil
}

func TestFollowWithdrawsWhatIsRevoked(t *testing.T) {
	dir := t.TempDir()
	inner := skills.NewManager(scanOf(t, write(t, t.TempDir(), kit()), skills.SourceGlobal))
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	publish(t, "claude", dir, nil).Follow(ctx, skills.NewManager(silent{inner}), skills.Filter{},
		func(list []skills.Skill, problems []skills.Problem) {
			wantProblems(t, problems)
			if len(list) > 0 {
				wantFile(t, dir, ".claude/skills/oak/SKILL.md", ok("oak"))
				inner.SetSources()
				return
			}
			wantTree(t, dir, files{".": ""})
			stop()
		})
}
