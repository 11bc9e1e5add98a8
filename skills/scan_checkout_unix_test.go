//go:build unix

package skills_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gitfiles"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// checkout is a git work tree, and its user's home directory.
type checkout struct {
	t         *testing.T
	dir, home string
}

// commit makes a repo that tracks these files, even those that it ignores.
func commit(t *testing.T, files layout) checkout {
	t.Parallel()
	c := checkout{t: t, dir: files.writeTo(t, t.TempDir()), home: t.TempDir()}
	c.git("init", "-q")
	c.git("add", "-f", ".")
	c.git("commit", "-qm", "Start")
	return c
}

func (c checkout) git(args ...string) { gittest.MustGit(c.t, c.dir, args...) }

func (c checkout) add(untracked layout) { untracked.writeTo(c.t, c.dir) }

func (c checkout) config(where skills.Layout) skills.ScanConfig {
	origin := skills.Origin{Source: skills.SourceWorkDir}
	return skills.ScanConfig{Dir: c.dir, Layout: where, Git: gitfiles.New(c.home), Origin: origin}
}

func (c checkout) scan(where skills.Layout) *skills.Set {
	return skills.Scan(c.t.Context(), c.config(where))
}

func (c checkout) whyNot(main string) string {
	return skills.NewScanner(c.config(skills.CodeRepo)).WhyNot(c.t.Context(), main)
}

func dirsOf(set *skills.Set) string {
	var dirs []string
	for _, skill := range set.All() {
		dirs = append(dirs, filepath.Dir(skill.Path))
	}
	return strings.Join(dirs, " ")
}

func wantText(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %q, want %q", what, got, want)
	}
}

func TestWhatIsNotScanned(t *testing.T) {
	c := commit(t, layout{
		".gitignore": "build/\n.claude/skills/\n", "skills/deploy/SKILL.md": "", "skills/fixtures/SKILL.md": "",
		"build/kept/.agents/skills/tracked/SKILL.md": "",
	})
	c.git("worktree", "add", "-q", ".claude/worktrees/try")
	c.git("worktree", "add", "-q", "--detach", ".try")
	reasons := map[string]string{
		"tests/fixtures/app/.claude/skills/deploy": "tests/fixtures, which holds test data",
		"src/__fixtures__/.agents/skills/a":        "src/__fixtures__, which holds test data",
		"skills/deploy/testdata/a":                 "skills/deploy/testdata, which holds test data",
		".venv/lib/p/.agents/skills/a":             ".venv, which holds installed dependencies",
		"py311/lib/p/.agents/skills/a":             "py311, which holds installed dependencies",
		"vendor/p/.agents/skills/a":                "vendor, which holds installed dependencies",
		".codex/skills/.system/a":                  ".codex/skills/.system, which holds an agent's own built-in skills",
		"build/.agents/skills/a":                   "build/.agents/skills, which git ignores",
		"build/kept/.agents/skills/a":              "build/kept/.agents/skills/a, which git ignores",
		"clone/.agents/skills/a":                   "clone, which is a submodule or another git repo",
		".try/skills/a":                            ".try, which is another work tree of a git repo",
		".claude/worktrees/try/.agents/skills/a":   ".claude/worktrees/try, which is another work tree of a git repo",
	}
	for dir := range reasons {
		c.add(layout{dir + "/SKILL.md": ""})
	}
	c.add(layout{
		"py311/pyvenv.cfg": "x", "vendor/modules.txt": "x", "clone/.git/HEAD": "x",
		".claude/skills/personal/SKILL.md": "", ".claude/skills/cloned/SKILL.md": "", ".claude/skills/cloned/.git/HEAD": "x",
	})
	const want = ".claude/skills/cloned .claude/skills/personal skills/deploy skills/fixtures build/kept/.agents/skills/tracked"
	wantText(t, "a code repo", dirsOf(c.scan(skills.CodeRepo)), want)
	wantText(t, "the whole checkout", dirsOf(c.scan(skills.Collection)), want)
	wantText(t, "the reason for a skill that is found", c.whyNot("skills/deploy/SKILL.md"), "")

	everywhere := dirsOf(c.scan(scan.Everywhere))
	for dir, reason := range reasons {
		wantText(t, dir, c.whyNot(dir+"/SKILL.md"), "it is in "+reason)
		if !strings.Contains(everywhere, dir) {
			t.Errorf("a search of everything misses %s", dir)
		}
		named := c.config(skills.CodeRepo)
		named.Only = []string{dir + "/SKILL.md"}
		wantText(t, "named by its path", dirsOf(skills.Scan(t.Context(), named)), dir)
	}
}

func TestADirectoryOfSkillsKeepsClonesButNotItsOwnWorkTrees(t *testing.T) {
	c := commit(t, layout{".gitignore": "clone/", "a/SKILL.md": ""})
	c.git("worktree", "add", "-q", "try")
	c.add(layout{"clone/.git/HEAD": "x", "clone/b/SKILL.md": ""})
	wantText(t, "skills", dirsOf(skills.Scan(t.Context(), skills.ScanConfig{Dir: c.dir})), "a clone/b")
}

func TestAnEmptyGitDirectoryMakesNoCheckout(t *testing.T) {
	c := commit(t, layout{"app/.agents/skills/a/SKILL.md": ""})
	plain := checkout{t: t, dir: t.TempDir(), home: c.home}
	plain.add(layout{"docs/b/SKILL.md": "", "docs/b/notes.txt": "x"})
	layout{".config/git/ignore": "notes.txt"}.writeTo(t, c.home)
	for _, dir := range []string{filepath.Join(c.dir, "app"), plain.dir} {
		if err := os.Mkdir(filepath.Join(dir, ".git"), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	wantText(t, "skills below it in a repo", dirsOf(c.scan(skills.CodeRepo)), "app/.agents/skills/a")
	b := get(t, viewOf(t, plain.scan(skills.Collection)), "b")
	wantText(t, "files, to which git's own rules do not apply", filesOf(t, b), "SKILL.md notes.txt")
}

func TestTheRootsPluginsMayBeSubmodules(t *testing.T) {
	c := commit(t, layout{".claude-plugin/marketplace.json": `{"plugins": [{"source": "./ext/kit/p"}]}`})
	c.add(layout{"ext/kit/.git": "gitdir: x", "ext/kit/p/skills/a/SKILL.md": "", "ext/kit/.agents/skills/b/SKILL.md": ""})
	wantText(t, "skills", dirsOf(c.scan(skills.CodeRepo)), "ext/kit/p/skills/a")
}

func TestTheWorkingDirectoryKeepsItsSkills(t *testing.T) {
	for _, dir := range []string{"tmp/work", "testdata/work"} {
		t.Run(dir, func(t *testing.T) {
			c := commit(t, layout{".gitignore": "tmp/"})
			c.add(layout{dir + "/.claude/skills/a/SKILL.md": "", dir + "/../other/.claude/skills/b/SKILL.md": ""})
			cfg := c.config(skills.CodeRepo)
			cfg.WorkDir = filepath.Join(c.dir, dir)
			wantText(t, "skills", dirsOf(skills.Scan(t.Context(), cfg)), dir+"/.claude/skills/a")
		})
	}
}

func TestInternalSkillsAreMarked(t *testing.T) {
	v := layout{"a/SKILL.md": skillText("a", "d\nmetadata:\n  internal: true")}.scan(t, skills.ScanConfig{})
	if !get(t, v, "a").Internal {
		t.Error("the skill is not marked as internal")
	}
}

func TestLinksCheckedOutAsText(t *testing.T) {
	origin := commit(t, layout{
		"lib/deploy/SKILL.md": "", "lib/deploy/rules.md": "-> ../../rules.md", "rules.md": "Rules.", "lib/moss/SKILL.md": "",
		".agents/skills/deploy/SKILL.md": "-> ../../../lib/deploy/SKILL.md", ".agents/skills/moss": "-> ../../lib/moss",
	})
	c := checkout{t: t, dir: t.TempDir(), home: origin.home}
	c.git("clone", "-q", "-c", "core.symlinks=false", origin.dir, ".")
	v := viewOf(t, c.scan(skills.CodeRepo))
	wantProblems(t, v)
	wantText(t, "skills", ids(v), "workdir:deploy workdir:moss")
	wantText(t, "description", get(t, v, "deploy").Description, "Does things.")
	wantText(t, "a linked file", readFile(t, get(t, v, "deploy"), "rules.md"), "Rules.")

	if err := os.RemoveAll(filepath.Join(c.dir, ".git")); err != nil {
		t.Fatal(err)
	}
	wantText(t, "description in a copy", get(t, viewOf(t, c.scan(skills.CodeRepo)), "deploy").Description, "Does things.")
}

func TestUntrackedSecretsAreLeftOut(t *testing.T) {
	const key = "-----BEGIN OPENSSH PRIVATE KEY-----\nx\n"
	c := commit(t, layout{"SKILL.md": skillText("root", "d"), "tracked/.env": "x", "tracked/test.pem": key})
	secrets := layout{
		".env": "x", ".env.local": "x", "conf/prod.env": "x", "id_rsa": "x", "deploy_key": key, "tls.pem": "Bag Attributes\r\n" + key,
		"service-account.json": `{"private_key": "-----BEGIN PRIVATE KEY-----\nx"}`, "innocent": "-> .env",
	}
	c.add(secrets)
	c.add(layout{
		".env.example": "x", "id_rsa.pub": "x", "ca.pem": "-----BEGIN CERTIFICATE-----\nx\n",
		"lint": "grep -e '-----BEGIN RSA PRIVATE KEY-----' *",
	})
	v := viewOf(t, c.scan(skills.CodeRepo))
	root := get(t, v, "root")
	wantText(t, "files", filesOf(t, root), ".env.example SKILL.md ca.pem id_rsa.pub lint tracked/.env tracked/test.pem")
	var named []string
	for name := range secrets {
		named = append(named, "secret_file: "+name+" is left out")
		if _, err := root.Content.Open(t.Context(), name); skills.CodeOf(err) != skills.CodeFileNotFound {
			t.Errorf("opening %s gave %v", name, err)
		}
	}
	wantProblems(t, v, named...)
}

func TestSkillTextIsNeverASecret(t *testing.T) {
	v := layout{".env": "TOKEN=x", "a/SKILL.md": "-> ../.env"}.scan(t, skills.ScanConfig{})
	wantProblems(t, v, "a/SKILL.md leads to a secret")
	wantText(t, "skills", ids(v), "")
}

func TestIgnoringASecretEndsItsProblem(t *testing.T) {
	c := commit(t, layout{"skills/a/SKILL.md": ""})
	c.dir, _ = filepath.EvalSymlinks(c.dir)
	c.add(layout{"skills/a/.env": "x"})
	scanner := skills.NewScanner(c.config(skills.CodeRepo))
	wantProblems(t, viewOf(t, scanner.Scan(t.Context())), "secret_file")
	c.add(layout{".gitignore": ".env"})
	wantProblems(t, viewOf(t, scanner.Rescan(t.Context(), []string{filepath.Join(c.dir, ".gitignore")})))
}

func TestTheUsersIgnoreRulesApply(t *testing.T) {
	c := commit(t, layout{"skills/a/SKILL.md": ""})
	layout{"ignore": "notes.txt", "more": "[a.b]\nc = d\n[core]\nexcludesFile = ~/ignore"}.writeTo(t, c.home)
	c.git("config", "include.path", filepath.Join(c.home, "more"))
	c.add(layout{"skills/a/notes.txt": "x"})
	wantText(t, "files", filesOf(t, get(t, viewOf(t, c.scan(skills.CodeRepo)), "a")), "SKILL.md")
}

func TestFilesThatASkillNames(t *testing.T) {
	c := commit(t, layout{
		".gitignore": "secrets.yaml", "config/app.yaml": "x", "config/.editorconfig": "x", "unnamed.md": "x",
		"skills/a/SKILL.md": skillText("a", "d") + "See ../../config/, ../../config/secrets.yaml, ../../.aws/config, " +
			"../../.git/config, ../../env/lib/a.py, ../../out.md and ../../../above.md.",
	})
	c.add(layout{
		"config/secrets.yaml": "x", "config/.env": "x", "config/.npmrc": "x", "config/new.yaml": "x", ".aws/config": "x",
		"env/pyvenv.cfg": "x", "env/lib/a.py": "x", "out.md": "-> " + filepath.Join(c.home, "private.md"),
	})
	layout{"private.md": "x"}.writeTo(t, c.home)
	lister := c.scan(skills.CodeRepo).All()[0].Content.(skillfs.Lister)
	listing, err := lister.List(t.Context(), skillfs.Options{Outside: true})
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, file := range listing.Outside {
		names = append(names, file.Path)
	}
	wantText(t, "files", strings.Join(names, " "), "../../config/.editorconfig ../../config/app.yaml ../../config/new.yaml")
	wantProblems(t, viewOf(t, skills.NewSet(nil, listing.Problems)), "secret_file: ../../config/.env")
	if _, err := lister.Find(t.Context(), "../../config/app.yaml"); err != nil {
		t.Error(err)
	}
	for _, name := range []string{"../../config/secrets.yaml", "../../unnamed.md"} {
		if _, err := lister.Find(t.Context(), name); skills.CodeOf(err) != skills.CodeFileNotFound {
			t.Errorf("finding %s gave %v", name, err)
		}
	}
}

func TestAHomeSkillHasNothingAroundIt(t *testing.T) {
	home := layout{".claude/skills/a/SKILL.md": skillText("a", "d") + "See ../../../notes.md", "notes.md": "x"}
	v := home.scan(t, skills.ScanConfig{Layout: skills.ProvidersOnly})
	_, err := get(t, v, "a").Content.(skillfs.Lister).Find(t.Context(), "../../../notes.md")
	if skills.CodeOf(err) != skills.CodeFileNotFound {
		t.Errorf("got %v", err)
	}
}

func TestDependenciesAreNoObstacle(t *testing.T) {
	large := []string{"a/.venv/big", "a/tools/py/big", "a/conda/big", "a/node_modules/big"}
	files := layout{
		"a/SKILL.md": "", "a/tools/run.py": "x", "a/vendor/mine.js": "x",
		"a/tools/py/pyvenv.cfg": "x", "a/tools/py/bin/python": "-> /nowhere/python3", "a/conda/conda-meta/history": "x",
	}
	for _, name := range large {
		files[name] = "x"
	}
	dir := files.writeTo(t, t.TempDir())
	for _, name := range large {
		if err := os.Truncate(filepath.Join(dir, name), skills.MaxSkillSize+1); err != nil {
			t.Fatal(err)
		}
	}
	v := viewOf(t, skills.Scan(t.Context(), skills.ScanConfig{Dir: dir}))
	wantProblems(t, v)
	a := get(t, v, "a")
	wantText(t, "files", filesOf(t, a), "SKILL.md tools/run.py vendor/mine.js")
	for _, name := range large {
		if _, err := a.Content.Open(t.Context(), strings.TrimPrefix(name, "a/")); skills.CodeOf(err) != skills.CodeFileNotFound {
			t.Errorf("opening %s gave %v", name, err)
		}
	}
}

func readFile(t *testing.T, skill skills.Skill, name string) string {
	t.Helper()
	file, err := skill.Content.Open(t.Context(), name)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestIgnoreRulesApplyAsTheyAreNow(t *testing.T) {
	t.Parallel()
	c := checkout{t: t, dir: t.TempDir(), home: t.TempDir()}
	c.add(layout{"kit/a/SKILL.md": "", "kit/a/one": "x", "kit/a/two": "x", ".gitignore": "one"})
	set := skills.Scan(t.Context(), skills.ScanConfig{Dir: filepath.Join(c.dir, "kit")})
	skill, pass := get(t, viewOf(t, set), "a"), scan.OnePass(t.Context())
	countIn := func(ctx context.Context) int {
		files, err := skill.Content.Files(ctx)
		if err != nil {
			t.Fatal(err)
		}
		return len(files)
	}
	before := countIn(pass)
	wantText(t, "outside a checkout", filesOf(t, skill), "SKILL.md one two")
	c.git("init", "-q")
	wantText(t, "after git init above", filesOf(t, skill), "SKILL.md two")
	c.add(layout{".gitignore": "two"})
	wantText(t, "after an edit of the rules", filesOf(t, skill), "SKILL.md one")
	if now := countIn(pass); now != before {
		t.Errorf("one pass looked twice: it had %d files, and then %d", before, now)
	}
}
