package harness

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// files maps paths to content. "-> x" is a link to x, and a text that starts
// with "#!" is executable.
type files map[string]string

func ok(name string, body ...string) string {
	return "---\nname: " + name + "\ndescription: About it.\n---\n" + strings.Join(body, "\n")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func write(t testing.TB, dir string, content files) string {
	t.Helper()
	for name, text := range content {
		name = filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(name), 0o755))
		switch target, link := strings.CutPrefix(text, "-> "); {
		case link:
			must(t, os.Symlink(target, name))
		case strings.HasPrefix(text, "#!"):
			must(t, os.WriteFile(name, []byte(text), 0o755))
		default:
			must(t, os.WriteFile(name, []byte(text), 0o644))
		}
	}
	return dir
}

// snapshot reads a tree, with its directories but without .git.
func snapshot(t testing.TB, dir string) files {
	t.Helper()
	found := files{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git" {
			return fs.SkipDir
		}
		if target, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			found[name] = "-> " + target
		} else if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil || entry.IsDir() {
			found[name] = string(data)
		}
		return err
	}))
	return found
}

func wantTree(t testing.TB, dir string, want files) {
	t.Helper()
	if got := snapshot(t, dir); !maps.Equal(got, want) {
		t.Fatalf("the tree is\n%q\nwant\n%q", got, want)
	}
}

// wantFile lets the system resolve name, as a shell would. "" means no file.
func wantFile(t testing.TB, dir, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(dir + "/" + name); string(got) != want || want == "" && err == nil {
		t.Fatalf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func wantProblems(t testing.TB, got []skills.Problem, want ...string) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(p skills.Problem, text string) bool { return strings.Contains(p.Message, text) }) {
		t.Fatalf("problems: %v, want %q", got, want)
	}
}

func scanOf(t testing.TB, dir string, source skills.SourceKind) *skills.Set {
	return skills.Scan(t.Context(), skills.ScanConfig{Dir: dir, Layout: skills.Collection, Origin: skills.Origin{Source: source}})
}

func listOf(t testing.TB, sources ...skills.Source) []skills.Skill {
	return slices.Collect(skills.NewManager(sources...).View(t.Context(), skills.Filter{}).All())
}

// fetched returns the skills of a tree as if they were global skills.
func fetched(t testing.TB, content files) []skills.Skill {
	return listOf(t, scanOf(t, write(t, t.TempDir(), content), skills.SourceGlobal))
}

// kit has a plain skill, and one that names a file outside itself.
func kit() files {
	return files{
		"skills/oak/SKILL.md":      ok("oak"),
		"skills/oak/scripts/go.sh": "#!/bin/sh\n",
		"skills/oak/.gitignore":    "!*\n",
		"skills/elm/SKILL.md":      ok("elm", "Follow [the rules](../../shared/rules.md)."),
		"shared/rules.md":          "rules",
		"shared/other.md":          "other",
	}
}

func repo(t testing.TB, content files) string {
	dir := write(t, t.TempDir(), content)
	gittest.MustGit(t, dir, "init", "-b", "main")
	commit(t, dir)
	return dir
}

func commit(t testing.TB, dir string) {
	gittest.MustGit(t, dir, "add", "-A")
	gittest.MustGit(t, dir, "commit", "--allow-empty", "-m", "change")
}

func wantClean(t testing.TB, dir string) {
	t.Helper()
	if status := gittest.MustGit(t, dir, "status", "--porcelain"); status != "" {
		t.Fatalf("git status:\n%s", status)
	}
}

func publish(t testing.TB, name, dir string, list []skills.Skill, problems ...string) *Publication {
	t.Helper()
	h, err := Lookup(name)
	must(t, err)
	p := Publish(h, dir)
	t.Cleanup(func() { p.Close() })
	wantProblems(t, p.Update(t.Context(), list), problems...)
	return p
}
