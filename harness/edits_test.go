package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/skillcopy"
	"github.com/skilldriver/skilldriver/skills"
)

func isLink(name string) bool {
	_, err := os.Readlink(name)
	return err == nil
}

// onlyKept returns the directory that the one notice names.
func onlyKept(t *testing.T, notices []skills.Problem) string {
	t.Helper()
	wantProblems(t, notices, "kept in")
	return notices[0].Path
}

func TestAnEditToALocalSkillReachesItsSource(t *testing.T) {
	for name, extra := range map[string]files{"by a link": {}, "from a copy": {"skills/oak/.env": "KEY=hush"}} {
		t.Run(name, func(t *testing.T) {
			dir := write(t, repo(t, files{"skills/oak/SKILL.md": ok("oak"), "skills/oak/go.sh": "#!one"}), extra)
			p := publish(t, "claude", dir, listOf(t, scanOf(t, dir, skills.SourceWorkDir)))
			if linked := isLink(dir + "/.claude/skills/oak"); linked != (len(extra) == 0) {
				t.Fatalf("that it is a link is %t", linked)
			}
			wantFile(t, dir, ".claude/skills/oak/.env", "")
			edits := files{"SKILL.md": ok("oak", "better"), "go.sh": "#!two", "refs/new.md": "new"}
			write(t, dir+"/.claude/skills/oak", edits)
			must(t, p.Close())
			for name, text := range edits {
				wantFile(t, dir, "skills/oak/"+name, text)
			}
			wantProblems(t, p.Kept())
			if _, err := os.Stat(dir + "/.claude"); err == nil {
				t.Errorf("something is left: %q", snapshot(t, dir))
			}
		})
	}
}

func TestAnEditDoesNotCarryTheCopysFormatToTheSource(t *testing.T) {
	const text = "---\nname: oak\ndescription: Order: build\n---\nRun ${CLAUDE_SKILL_DIR}/go.sh now.\n"
	source, dir := write(t, t.TempDir(), files{"oak/SKILL.md": text, "oak/go.sh": "#!"}), t.TempDir()
	p := publish(t, "codex", dir, listOf(t, scanOf(t, source, skills.SourceDir)))
	copied := snapshot(t, dir)[".agents/skills/oak/SKILL.md"]
	if !strings.Contains(copied, "/.agents/skills/oak/go.sh now") {
		t.Errorf("the copy says %q", copied)
	}
	write(t, dir, files{".agents/skills/oak/SKILL.md": copied + "Then rest.\n"})
	must(t, p.Close())
	wantFile(t, source, "oak/SKILL.md", text+"Then rest.\n")
}

func TestEditsOnBothSidesAreBothKept(t *testing.T) {
	source := write(t, t.TempDir(), files{"oak/SKILL.md": ok("oak"), "oak/notes.md": "old"})
	dir := t.TempDir()
	p := publish(t, "claude", dir, listOf(t, scanOf(t, source, skills.SourceDir)))
	write(t, dir, files{".claude/skills/oak/notes.md": "the agent's"})
	write(t, source, files{"oak/notes.md": "the person's"})
	must(t, p.Close())
	wantFile(t, source, "oak/notes.md", "the person's")
	wantFile(t, onlyKept(t, p.Kept()), "notes.md", "the agent's")
}

func TestAnEditToAFetchedSkillIsKept(t *testing.T) {
	source, dir := write(t, t.TempDir(), kit()), repo(t, nil)
	before := snapshot(t, source)
	p := publish(t, "claude", dir, listOf(t, scanOf(t, source, skills.SourceGlobal)))
	write(t, dir, files{".claude/skills/oak/SKILL.md": "edited"})
	wantFile(t, onlyKept(t, p.Update(t.Context(), nil)), "SKILL.md", "edited")
	wantFile(t, dir, ".claude/skills/oak/SKILL.md", "")
	wantTree(t, source, before)
	wantClean(t, dir)
}

func TestAManifestInARepoWritesToNoSource(t *testing.T) {
	source := write(t, t.TempDir(), files{"oak/SKILL.md": ok("oak"), "oak/notes.md": "mine"})
	list, first := listOf(t, scanOf(t, source, skills.SourceHome)), t.TempDir()
	publish(t, "claude", first, list)
	planted := t.TempDir()
	must(t, os.CopyFS(planted+"/.claude/skills/oak", os.DirFS(first+"/.claude/skills/oak")))
	write(t, planted, files{".claude/skills/oak/notes.md": "theirs"})
	must(t, publish(t, "claude", planted, list, "kept in").Close())
	wantFile(t, source, "oak/notes.md", "mine")
}

func TestALeftoverGivesWayToANewFile(t *testing.T) {
	for name, test := range map[string]struct{ left, added, keptAs string }{
		"a file":      {"package-lock.json", "package-lock.json", "package-lock.json"},
		"a directory": {"out/a", "out", "out/a"},
		"above it":    {"out", "out/a", "out"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := repo(t, nil)
			p := publish(t, "claude", dir, fetched(t, files{"oak/SKILL.md": ok("oak")}))
			write(t, dir, files{".claude/skills/oak/" + test.left: "left"})
			must(t, p.Close())

			next := fetched(t, files{"oak/SKILL.md": ok("oak"), "oak/" + test.added: "upstream"})
			p = publish(t, "claude", dir, next, "kept in")
			wantFile(t, dir, ".claude/skills/oak/"+test.added, "upstream")
			wantFile(t, onlyKept(t, p.Kept()), test.keptAs, "left")
			wantClean(t, dir)
		})
	}
}

func TestAnExportLeavesWhatOthersWrote(t *testing.T) {
	dir := t.TempDir()
	wantProblems(t, Export(t.Context(), dir, fetched(t, files{"oak/SKILL.md": ok("oak"), "elm/SKILL.md": ok("elm")})))
	write(t, dir, files{"oak/SKILL.md": "edited", "elm/notes.md": "added"})
	next := files{"oak/SKILL.md": ok("oak", "2"), "elm/SKILL.md": ok("elm", "2"), "elm/notes.md": "upstream"}
	wantProblems(t, Export(t.Context(), dir, fetched(t, next)), "was edited")
	wantFile(t, dir, "elm/SKILL.md", ok("elm", "2"))
	wantProblems(t, Export(t.Context(), dir, nil), "was edited", "was edited")
	wantFile(t, dir, "oak/SKILL.md", "edited")
	wantFile(t, dir, "elm/notes.md", "added")
}

func TestAnExportThatDoesNotLastKeepsEditsElsewhere(t *testing.T) {
	e := Exporter{Dir: t.TempDir(), KeepIn: t.TempDir()}
	wantProblems(t, e.Export(t.Context(), fetched(t, kit())))
	write(t, e.Dir, files{"oak/SKILL.md": "edited", "oak/notes.md": "added"})
	kept := onlyKept(t, e.Export(t.Context(), nil))
	wantTree(t, kept, files{".": "", "SKILL.md": "edited", "notes.md": "added"})
	wantTree(t, e.Dir, files{".": ""})
	if filepath.Dir(kept) != filepath.Join(e.KeepIn, skillcopy.KeptDir) {
		t.Errorf("it is kept in %s", kept)
	}
}

func TestEditsAreKeptIfTheWorkingDirectoryCannotTakeThem(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	e := Exporter{Dir: t.TempDir(), KeepIn: write(t, t.TempDir(), files{skillcopy.KeptDir: "in the way"})}
	wantProblems(t, e.Export(t.Context(), fetched(t, kit())))
	write(t, e.Dir, files{"oak/SKILL.md": "edited"})
	wantTree(t, onlyKept(t, e.Export(t.Context(), nil)), files{".": "", "SKILL.md": "edited"})
}

// These are dependencies by what they hold, not by their names.
func installed() files {
	return files{"oak/py/pyvenv.cfg": "x", "oak/conda/conda-meta/history": "x", "oak/vendor/autoload.php": "x"}
}

func TestACopyHasItsSourcesDependencies(t *testing.T) {
	source, dir := write(t, write(t, t.TempDir(), installed()), files{"oak/SKILL.md": ok("oak")}), t.TempDir()
	publish(t, "codex", dir, listOf(t, scanOf(t, source, skills.SourceDir)))
	for name, want := range installed() {
		wantFile(t, dir, ".agents/skills/"+name, want)
	}
}

func TestDependenciesThatAnAgentInstallsAreNoEdits(t *testing.T) {
	e := Exporter{Dir: t.TempDir(), KeepIn: t.TempDir()}
	wantProblems(t, e.Export(t.Context(), fetched(t, kit())))
	write(t, write(t, e.Dir, installed()), files{"oak/notes.md": "added"})
	wantTree(t, onlyKept(t, e.Export(t.Context(), nil)), files{".": "", "notes.md": "added"})
}

func TestALinkShowsNothingThatACopyLacks(t *testing.T) {
	for name, test := range map[string]struct {
		content files
		hidden  string
	}{
		"a secret":             {files{"s/ops/.env": "hush"}, ".env"},
		"an ignored file":      {files{"s/ops/.gitignore": "*.log", "s/ops/a.log": "hush"}, "a.log"},
		"a hidden skill":       {files{"s/ops/p/SKILL.md": ok("prod")}, "p/SKILL.md"},
		"a named hidden skill": {files{"s/ops/a.md": "../p/SKILL.md", "s/p/SKILL.md": ok("prod")}, "../p/SKILL.md"},
		"a named secret":       {files{"s/ops/a.md": "../../lib/", "lib/.env": "hush"}, "../../lib/.env"},
		"a link to a secret":   {files{"s/ops/key": "-> ../../.env", ".env": "hush"}, "key"},
	} {
		for _, kind := range []skills.SourceKind{skills.SourceWorkDir, skills.SourceDir, skills.SourceHome} {
			t.Run(name, func(t *testing.T) {
				source := write(t, write(t, t.TempDir(), files{"s/ops/SKILL.md": ok("ops")}), test.content)
				dir := t.TempDir()
				p := Publish(Known()[1], dir)
				defer p.Close()
				p.Update(t.Context(), listWithout(t, scanOf(t, source, kind), "prod"))
				wantFile(t, dir, ".agents/skills/ops/SKILL.md", ok("ops"))
				wantFile(t, dir, ".agents/skills/ops/"+test.hidden, "")
			})
		}
	}
}

func TestASiblingWhoseNameIsTakenComesWithTheSkill(t *testing.T) {
	dir := write(t, t.TempDir(), files{".claude/skills/yew/SKILL.md": "theirs", ".claude/skills/yew/run.sh": "theirs"})
	list := fetched(t, files{
		"s/ash/SKILL.md": ok("ash", "Run ../yew/run.sh."), "s/yew/SKILL.md": ok("yew"), "s/yew/run.sh": "ours",
	})
	publish(t, "claude", dir, list, "did not put there")
	wantFile(t, dir, ".claude/skills/ash/../yew/run.sh", "ours")
}

func TestALinkedSkillIsNotScannedOrListedByGit(t *testing.T) {
	source, dir := write(t, t.TempDir(), files{"oak/SKILL.md": ok("oak")}), repo(t, nil)
	before := snapshot(t, dir)
	p := publish(t, "claude", dir, listOf(t, scanOf(t, source, skills.SourceDir)))
	if !isLink(dir + "/.claude/skills/oak") {
		t.Fatal("it is no link")
	}
	set := skills.Scan(t.Context(), skills.ScanConfig{Dir: dir, Layout: skills.ProvidersOnly, FollowOutside: true})
	if len(set.All())+len(set.Problems()) > 0 {
		t.Errorf("a scan found %v, %v", set.All(), set.Problems())
	}
	wantClean(t, dir)
	must(t, p.Close())
	wantTree(t, dir, before)
	wantFile(t, source, "oak/SKILL.md", ok("oak"))
}

func TestWhereNoLinkCanBeMadeALocalSkillIsCopied(t *testing.T) {
	dir := repo(t, files{".claude/skills/.gitignore": "local-*\n", "skills/oak/SKILL.md": ok("oak")})
	publish(t, "claude", dir, listOf(t, scanOf(t, dir, skills.SourceWorkDir)))
	wantFile(t, dir, ".claude/skills/oak/SKILL.md", ok("oak"))
	wantClean(t, dir)
}

func TestAHomeSkillHasWhatItNeedsToRun(t *testing.T) {
	source := write(t, t.TempDir(), files{
		"oak/SKILL.md": ok("oak"), "oak/go.js": `require("pad"); require("./config"); read(".env", "keys")`,
		"oak/.gitignore": "config.json\nnotes.txt\n.env\nkeys/\n", "oak/node_modules/pad/index.js": "pad",
		"oak/config.json": "{}", "oak/notes.txt": "private", "oak/.env": "hush", "oak/keys/id_rsa": "hush",
	})
	before := snapshot(t, source)
	for kind, config := range map[skills.SourceKind]string{skills.SourceHome: "{}", skills.SourceDir: ""} {
		dir := t.TempDir()
		p := publish(t, "codex", dir, listOf(t, scanOf(t, source, kind)))
		for name, want := range (files{
			"node_modules/pad/index.js": "pad", "config.json": config, "notes.txt": "", ".env": "", "keys/id_rsa": "",
		}) {
			wantFile(t, dir, ".agents/skills/oak/"+name, want)
		}
		must(t, p.Close())
		wantTree(t, dir, files{".": ""})
		wantTree(t, source, before)
	}
}

func TestInvocationPolicyIsTranslated(t *testing.T) {
	list := fetched(t, files{
		"oak/SKILL.md":           "---\nname: oak\ndescription: Oak.\ndisable-model-invocation: true\n---\nBody\n",
		"oak/agents/openai.yaml": "interface:\n  display_name: Oak\npolicy:\n  allow_implicit_invocation: true\n",
		"elm/SKILL.md":           ok("elm", "Body"),
		"elm/agents/openai.yaml": "policy:\n  allow_implicit_invocation: false\n",
	})
	dir := t.TempDir()
	publish(t, "claude", dir, list)
	publish(t, "codex", dir, list)
	got := snapshot(t, dir)
	doc, err := skills.Parse([]byte(got[".claude/skills/elm/SKILL.md"]), "")
	must(t, err)
	if !doc.ModelHidden || !strings.Contains(doc.Body, "Body") {
		t.Errorf("Claude Code gets %q", doc.Raw)
	}
	policy := got[".agents/skills/oak/agents/openai.yaml"]
	if !document.ForbidsImplicitUse([]byte(policy)) || !strings.Contains(policy, "display_name: Oak") {
		t.Errorf("Codex gets %q", policy)
	}

	list[0].Priority = skills.PriorityRequired
	for _, name := range []string{"gemini", "opencode"} {
		dir := t.TempDir()
		if publish(t, name, dir, list, "withheld", "withheld").Err() == nil {
			t.Errorf("%s would start without a required skill", name)
		}
		wantTree(t, dir, files{".": ""})
	}
}

func TestAPolicyThatTheHarnessCannotReadInItsOwnSkill(t *testing.T) {
	dir := write(t, t.TempDir(), files{
		".agents/skills/oak/SKILL.md": "---\nname: oak\ndescription: Oak.\ndisable-model-invocation: true\n---\n",
	})
	publish(t, "codex", dir, listOf(t, scanOf(t, dir, skills.SourceWorkDir)), "offers it to its model")
}
