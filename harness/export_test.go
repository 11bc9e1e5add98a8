package harness

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/skills"
)

func TestExportMakesPrivateCopies(t *testing.T) {
	source, dir := write(t, t.TempDir(), kit()), filepath.Join(t.TempDir(), "new")
	before := snapshot(t, source)
	wantProblems(t, Export(t.Context(), dir, listOf(t, scanOf(t, source, skills.SourceGlobal))))

	wantFile(t, dir, "oak/SKILL.md", ok("oak"))
	wantFile(t, dir, "elm/../../shared/rules.md", "rules")
	wantFile(t, dir, "elm/../../shared/other.md", "")
	if info, err := os.Stat(filepath.Join(dir, "oak/scripts/go.sh")); err != nil || info.Mode()&0o100 == 0 {
		t.Errorf("the script: %v, %v", info, err)
	}
	for _, name := range []string{"oak/SKILL.md", "oak/scripts/go.sh", "elm/SKILL.md", "elm/../../shared/rules.md"} {
		must(t, os.WriteFile(dir+"/"+name, []byte("edited"), 0o644))
	}
	wantTree(t, source, before)
}

func TestExportAgainUpdates(t *testing.T) {
	dir := write(t, t.TempDir(), files{"mine/SKILL.md": ok("mine")})
	before := snapshot(t, dir)
	wantProblems(t, Export(t.Context(), dir, fetched(t, kit())))
	next := kit()
	next["shared/rules.md"] = "new rules"
	delete(next, "skills/oak/scripts/go.sh")
	wantProblems(t, Export(t.Context(), dir, fetched(t, next)))
	wantFile(t, dir, "elm/../../shared/rules.md", "new rules")
	wantFile(t, dir, "oak/scripts/go.sh", "")
	wantProblems(t, Export(t.Context(), dir, nil))
	wantTree(t, dir, before)
}

func TestExportsAtOnceTakeTurns(t *testing.T) {
	dir := t.TempDir()
	problems := make([][]skills.Problem, 8)
	var exports sync.WaitGroup
	for i := range problems {
		version := kit()
		version["shared/rules.md"] = fmt.Sprint("rules ", i)
		list := fetched(t, version)
		exports.Go(func() { problems[i] = Export(t.Context(), dir, list) })
	}
	exports.Wait()
	wantProblems(t, slices.Concat(problems...))
	wantFile(t, dir, "elm/SKILL.md", kit()["skills/elm/SKILL.md"])
}

func TestExportGivesANameToItsWinner(t *testing.T) {
	near := scanOf(t, write(t, t.TempDir(), files{"a/SKILL.md": ok("Audit", "near")}), skills.SourceWorkDir)
	far := scanOf(t, write(t, t.TempDir(), files{"a/SKILL.md": ok("audit", "far")}), skills.SourceDir)
	dir := t.TempDir()
	wantProblems(t, Export(t.Context(), dir, listOf(t, near, far)))
	wantFile(t, dir, "Audit/SKILL.md", ok("Audit", "near"))
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("entries: %v", entries)
	}
}

func TestSiblingsNeedNoLink(t *testing.T) {
	list := fetched(t, files{"s/ash/SKILL.md": ok("ash", "Run ../yew/run.sh."), "s/yew/SKILL.md": ok("yew"), "s/yew/run.sh": "#!run"})
	for n, wantLink := range map[int]bool{1: true, 2: false} {
		dir := t.TempDir()
		wantProblems(t, Export(t.Context(), dir, list[:n]))
		wantFile(t, dir, "ash/../yew/run.sh", "#!run")
		if _, err := os.Readlink(filepath.Join(dir, "ash")); (err == nil) != wantLink {
			t.Errorf("with %d skills: %v", n, err)
		}
	}
}

func TestALinkedSkillKeepsWhatItNames(t *testing.T) {
	dir := t.TempDir()
	wantProblems(t, Export(t.Context(), dir, fetched(t, files{
		".agents/skills/moss_v2": "-> ../../lib/moss",
		"lib/moss/SKILL.md":      ok("moss"),
		"lib/moss/refs/more.md":  "See ../SKILL.md and ../../../shared/.",
		"shared/deep/rules.md":   "rules",
	})))
	wantFile(t, dir, "moss/../../shared/deep/rules.md", "rules")
}

func TestPrivateFilesAreNotCarried(t *testing.T) {
	outside := write(t, t.TempDir(), files{"key": "secret"})
	source := write(t, t.TempDir(), files{
		"s/ash/SKILL.md": ok("ash", "../../.env ../../docs ../../missing.md"),
		".env":           "secret", "docs/.token": "secret", "docs/env": "-> ../.env", "docs/key": "-> " + outside + "/key",
		"docs/guide.md": "guide",
	})
	dir := t.TempDir()
	wantProblems(t, Export(t.Context(), dir, listOf(t, scanOf(t, source, skills.SourceDir))), ".env is left out")
	wantFile(t, dir, "ash/../../docs/guide.md", "guide")
	for name, text := range snapshot(t, dir) {
		if text == "secret" {
			t.Errorf("%s was copied", name)
		}
	}
}

func TestTooMuchOutsideIsLeftOut(t *testing.T) {
	source, dir := write(t, t.TempDir(), kit()), t.TempDir()
	must(t, os.Truncate(filepath.Join(source, "shared/rules.md"), skills.MaxSkillSize+1))
	wantProblems(t, Export(t.Context(), dir, listOf(t, scanOf(t, source, skills.SourceDir))), "128 MiB outside its directory")
	wantFile(t, dir, "elm/SKILL.md", kit()["skills/elm/SKILL.md"])
}

func TestOneBadFileCostsOnlyItself(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 12\n"
	dir := t.TempDir()
	wantProblems(t, Export(t.Context(), dir, fetched(t, files{"a/SKILL.md": ok("a"), "a/big.bin": pointer})), "big.bin was left out")
	wantFile(t, dir, "a/SKILL.md", ok("a"))
	wantFile(t, dir, "a/big.bin", "")
}

func TestDirName(t *testing.T) {
	for _, name := range []string{"deploy", "PDF Tools", "my_skill.v2", "部署", "console"} {
		if got := DirName(name); got != name {
			t.Errorf("%q became %q", name, got)
		}
	}
	for name, start := range map[string]string{"../up": "up-", "a:b": "a-b-", "..": "skill-", "COM1.txt": "skill-COM1", "-rf": "rf-", stateDir: "skilldriver-"} {
		if got := DirName(name); !strings.HasPrefix(got, start) {
			t.Errorf("%q became %q", name, got)
		}
	}
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		name := DirName(rapid.StringN(0, skills.MaxNameLength, -1).Draw(t, "name"))
		if err := os.MkdirAll(filepath.Join(dir, treePrefix+name), 0o755); err != nil || filepath.Base(name) != name || name[0] == '.' {
			t.Fatalf("%q: %v", name, err)
		}
	})
}

func BenchmarkExport(b *testing.B) {
	content := files{}
	for i := range 2000 {
		name := fmt.Sprint("skill-", i)
		content[name+"/SKILL.md"] = ok(name, strings.Repeat("Some instructions. ", 400))
		content[name+"/references/more.md"] = strings.Repeat("Some detail. ", 400)
	}
	source := write(b, b.TempDir(), content)
	list := listOf(b, scanOf(b, source, skills.SourceGlobal))
	b.Run("2000", func(b *testing.B) {
		for b.Loop() {
			wantProblems(b, Export(b.Context(), b.TempDir(), list))
		}
	})
	b.Run("floor-copy", func(b *testing.B) {
		for b.Loop() {
			must(b, os.CopyFS(b.TempDir(), os.DirFS(source)))
		}
	})
}

// syncing is a skill whose source moves on to a new version after some calls.
type syncing struct {
	skills.Content
	before, after skills.Content
	calls         int
}

func (s *syncing) now() skills.Content {
	if s.calls--; s.calls >= 0 {
		return s.before
	}
	return s.after
}

func (s *syncing) Document(ctx context.Context) (*skills.Document, error) {
	return s.now().Document(ctx)
}
func (s *syncing) Files(ctx context.Context) ([]skills.File, error) { return s.now().Files(ctx) }
func (s *syncing) Open(ctx context.Context, name string) (io.ReadCloser, error) {
	return s.now().Open(ctx, name)
}

func TestACopyNeverMixesTwoVersions(t *testing.T) {
	t.Parallel()
	versions := []files{{"SKILL.md": ok("a", "one"), "both": "1", "old": "1"}, {"SKILL.md": ok("a", "two"), "both": "2", "new": "2"}}
	contentOf := func(version files) skills.Content {
		return skills.Scan(t.Context(), skills.ScanConfig{Dir: write(t, t.TempDir(), version)}).All()[0].Content
	}
	before, after := contentOf(versions[0]), contentOf(versions[1])
	for calls := range 12 {
		list := func() []skills.Skill {
			return []skills.Skill{{ID: "a", Name: "a", Content: &syncing{before: before, after: after, calls: calls}}}
		}
		dir := t.TempDir()
		published := Publish(Harness{SkillDir: "published"}, dir)
		if problems := append(Export(t.Context(), filepath.Join(dir, "exported"), list()), published.Update(t.Context(), list())...); len(problems) > 0 {
			t.Errorf("after %d calls: %v", calls, problems)
		}
		for _, name := range []string{"exported", "published"} {
			got := snapshot(t, filepath.Join(dir, name, "a"))
			maps.DeleteFunc(got, func(name, _ string) bool { return name[0] == '.' })
			if !maps.Equal(got, versions[0]) && !maps.Equal(got, versions[1]) {
				t.Errorf("after %d calls, %s has %q", calls, name, got)
			}
		}
		must(t, published.Close())
	}
}
