package globalskills

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

func kitAt(t *testing.T, commit gittest.Commit) *world {
	t.Parallel()
	w := newWorld(t, gittest.Options{})
	w.Push(kit, commit)
	return w
}

func TestReading(t *testing.T) {
	with := func(name, lines string) string { return "---\nname: " + name + "\n" + lines + "\n---\nBody\n" }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(ok("wide"))
	long, chinese := strings.Repeat("x", 1100), strings.Repeat("技", 500)
	cases := []struct{ dir, text, name, description, codes string }{
		{"tide", "\ufeff" + ok("tide"), "tide", "About tide", ""},
		{"crlf", "\ufeff" + strings.ReplaceAll(ok("crlf"), "\n", "\r\n"), "crlf", "About crlf", ""},
		{"wide", utf16, "wide", "About wide", ""},
		{"colon", with("colon", "description: Ship order: build then tag"), "colon", "Ship order: build then tag", ""},
		{"hash", with("hash", "description: Fixes issue #12 and more"), "hash", "Fixes issue #12 and more", ""},
		{"literal", with("literal", "description: |\n  one\n  two"), "literal", "one two", ""},
		{"folded", with("folded", "description: >-\n  one\n  two"), "folded", "one two", ""},
		{"fields", with("fields", "description: d\nargument-hint: [a] [b]\nallowed-tools: [Read]\nmetadata:\n  a:\n    b: c\nversion: 1.10\ndate: 2026-01-02"), "fields", "d", ""},
		{"long", with("long", "description: "+long), "long", long, ""},
		{"chinese", with("chinese", "description: "+chinese), "chinese", chinese, ""},
		{"bare", "First paragraph.\n\nSecond.\n", "bare", "First paragraph.", "invalid_skill"},
		{"unclosed", "---\nname: unclosed\ndescription: never\n\nBody\n", "", "", "invalid_skill"},
	}
	files := gittest.Files{}
	for _, c := range cases {
		files[s+c.dir+"/SKILL.md"] = c.text
	}
	w := kitWith(t, files)
	w.fetch("acme/kit:*")
	for _, c := range cases {
		got := w.fetch("acme/kit:"+c.dir).has(c.name, c.codes)
		if c.name == "" {
			got.failed().says(s + "unclosed/SKILL.md")
			w.fetch("acme/kit:"+s+c.dir).has("", c.codes).failed()
			continue
		}
		if description := strings.Join(strings.Fields(got.reads("SKILL.md", c.text).first().Description), " "); description != c.description {
			t.Errorf("%s: the description is %q", c.dir, description)
		}
		if c.dir == "fields" && got.first().Version != "1.10" {
			t.Errorf("the version is %q", got.first().Version)
		}
	}
}

func TestLowerCaseFileName(t *testing.T) {
	w := kitWith(t, gittest.Files{s + "low/skill.md": ok("low"), "docs/skill.md": "# Skills\n", "docs/film.mp4": "film"})
	w.fetch("acme/kit:*").has("low", "").lists("SKILL.md")
	if w.requested("docs/film.mp4") {
		t.Error("the neighbours of a page of documentation were fetched")
	}
	w.fetch("acme/kit:low").has("low", "")
	w.cfg.Lock = w.lock("acme/kit:low")
	w.fetch("acme/kit:low").has("low", "")
}

func TestLinks(t *testing.T) {
	w := kitAt(t, gittest.Commit{
		Files: gittest.Files{
			"docs/fern.md": ok("fern"), "lib/moss/SKILL.md": ok("moss") + "See ../../shared/rules.md.", "lib/moss/a": "A",
			s + "pine/SKILL.md": ok("pine"), "shared/rules.md": "rules", "shared/more/x": "X",
		},
		Links: map[string]string{
			s + "fern/SKILL.md": "../../../docs/fern.md", s + "moss_v2": "../../lib/moss", ".claude/skills": "../.agents/skills",
			s + "pine/rules": "../../../shared/rules.md", s + "pine/more": "../../../shared/more", "lone/pine/SKILL.md": "../../" + s + "pine/SKILL.md",
		},
	})
	w.fetch("acme/kit:"+s+"moss_v2/SKILL.md").has("moss", "").at(s+"moss_v2/SKILL.md").reads("a", "A").reads("../../shared/rules.md", "rules")
	w.emptyCache()
	w.fetch("acme/kit:fern").has("fern", "").reads("SKILL.md", ok("fern"))
	w.fetch("acme/kit:pine").has("pine", "").lists("SKILL.md more/x rules").reads("rules", "rules").reads("more/x", "X")
	w.fetch("acme/kit:lone/pine").has("pine", "").lists("SKILL.md more/x rules")
}

func TestLinkedProviderDirectory(t *testing.T) {
	w := kitAt(t, gittest.Commit{
		Files: gittest.Files{s + "a/SKILL.md": ok("a"), s + "b/SKILL.md": ok("b")},
		Links: map[string]string{".claude/skills": "../.agents/skills", s + "0-alias": "a"},
	})
	w.fetch("acme/kit:a").has("a", "").at(s + "a/SKILL.md").took(3)
	for range 3 {
		w.emptyCache()
		w.fetch("acme/kit:*").has("a b", "").at(s + "a/SKILL.md").took(3)
	}
}

func TestBadLinks(t *testing.T) {
	links := map[string]string{s + "gone/SKILL.md": "nowhere"}
	for name, target := range map[string]string{
		"absolute": "/etc/hostname", "up": "../../../../outside", "git": "../../../.git/config", "dangling": "nothing", "loop": "loop", "parent": "..",
	} {
		links[s+"x/"+name] = target
	}
	w := kitAt(t, gittest.Commit{Files: gittest.Files{s + "x/SKILL.md": ok("x")}, Links: links})
	got := w.fetch("acme/kit:x").has("x", strings.TrimSpace(strings.Repeat("bad_link ", 6))).lists("SKILL.md").took(3)
	got.says("x/absolute", "x/up", "x/git", "x/dangling", "x/loop", "x/parent")
	w.fetch("acme/kit:gone").has("", "bad_link").failed()
	w.fetch("acme/kit:"+s+"gone").has("", "bad_link").failed()
}

func TestPlaces(t *testing.T) {
	w := kitWith(t, gittest.Files{
		"ops/rotate/SKILL.md": ok("rotate"), s + "other/SKILL.md": ok("other"), s + "other/inner/SKILL.md": ok("inner"),
		"svc/pay/.agents/skills/refund/SKILL.md": ok("refund"), "node_modules/p/SKILL.md": ok("vendored"),
		".claude-plugin/marketplace.json": `{"plugins": [{"source": "./plugins/p", "skills": "./extra"}]}`,
		"plugins/p/extra/plug/SKILL.md":   ok("plug"),
	})
	w.fetch("acme/kit:rotate").has("rotate", "").took(3)
	w.fetch("acme/kit:refund", "acme/kit:plug", "acme/kit:inner").has("refund plug inner", "")
	w.fetch("acme/kit:other").has("other", "").lists("SKILL.md inner/SKILL.md")
	w.fetch("acme/kit:*").has("other inner plug refund rotate", "")
}

func TestSkillAtTheRoot(t *testing.T) {
	w := kitWith(t, gittest.Files{"SKILL.md": ok("kit"), "refs/a.md": "A"})
	w.fetch("acme/kit:kit").has("kit", "").lists("SKILL.md refs/a.md").took(3)
	w.fetch("acme/kit:SKILL.md").has("kit", "").reads("refs/a.md", "A")
	w.Push(kit, gittest.Commit{Files: gittest.Files{"SKILL.md": "---\ndescription: No name\n---\n"}})
	w.fetch("acme/kit:*").has("kit", "invalid_skill")
}

func TestNamesakesInTwoRepos(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gittest.Options{})
	var sources []skills.Source
	for _, repo := range []string{"acme/a", "acme/b"} {
		w.Push(repo, gittest.Commit{Files: gittest.Files{s + "audit/SKILL.md": gittest.Skill("audit", repo)}})
		sources = append(sources, w.fetch(repo+":audit").Set)
	}
	view := skills.NewManager(sources...).View(t.Context(), skills.Filter{})
	for ref, want := range map[string]string{"audit": "acme/a", "acme/a:audit": "acme/a", "acme/b:audit": "acme/b"} {
		if skill, err := view.Get(ref); err != nil || skill.Description != want {
			t.Errorf("Get(%s) = %q, %v", ref, skill.Description, err)
		}
	}
}

func TestReferencesAndModes(t *testing.T) {
	w := kitAt(t, gittest.Commit{
		Files: gittest.Files{
			"skills/a/SKILL.md":  ok("a") + "Read [this](../../shared/rules.md), ../b/SKILL.md, ../../absent.md, ../../../out and ../../media/.",
			"skills/a/refs/r.md": "Use ../../../templates/ and ../SKILL.md", "skills/b/SKILL.md": ok("b"),
			"shared/rules.md": "rules", "shared/unnamed.md": "UNNAMED", "templates/t.txt": "T",
		}.Fill("media", skillfs.MaxOutsideFiles+1, 8),
		Executables: gittest.Files{"skills/a/scripts/go.sh": "#!/bin/sh\n"},
	})
	got := w.fetch("acme/kit:a").has("a", "too_large").says("media").took(4).lists("SKILL.md refs/r.md scripts/go.sh")
	got.reads("../../shared/rules.md", "rules").reads("../../templates/t.txt", "T").reads("../b/SKILL.md", ok("b"))
	if w.cacheHolds("UNNAMED") {
		t.Error("a file that nothing names was fetched")
	}
	for name, want := range map[string]os.FileMode{"scripts/go.sh": 0o500, "SKILL.md": 0o400} {
		if info, err := os.Stat(filepath.Join(got.first().Dir, name)); err != nil || info.Mode()&0o700 != want {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestMediaInANamedDirectoryAreNotRequested(t *testing.T) {
	w := kitAt(t, gittest.Commit{
		Files: gittest.Files{
			"skills/a/SKILL.md": ok("a") + "Films are in ../../assets/, and the logo is ../../assets/logo.png.",
			"assets/film.mp4":   "film", "assets/dump": "dump", "assets/logo.png": "logo", "assets/Notes.MD": "notes",
			"assets/fit.do": "regress",
		},
		Executables: gittest.Files{"assets/cut": "#!/bin/sh\n"},
	})
	got := w.fetch("acme/kit:a").has("a", "too_large").says("assets", "left out")
	got.reads("../../assets/logo.png", "logo").reads("../../assets/Notes.MD", "notes").reads("../../assets/cut", "#!/bin/sh\n")
	got.reads("../../assets/fit.do", "regress")
	if w.requested("assets/film.mp4") || w.requested("assets/dump") {
		t.Error("media were requested")
	}
}

func TestSubmodulesAndLFS(t *testing.T) {
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 12345\n"
	commit := strings.Repeat("1", 40)
	w := kitAt(t, gittest.Commit{
		Files:      gittest.Files{s + "a/SKILL.md": ok("a"), s + "a/model.bin": pointer, s + "b/SKILL.md": pointer},
		Submodules: []gittest.Submodule{{Path: "vendor/kit", URL: "../v.git", Commit: commit}, {Path: s + "a/lib", URL: "../l.git", Commit: commit}},
	})
	w.fetch("acme/kit:a").has("a", "submodule lfs_pointer").lists("SKILL.md").says("a/lib", "model.bin")
	w.fetch("acme/kit:b").has("", "lfs_pointer").failed()
	w.fetch("acme/kit:"+s+"b").has("", "lfs_pointer").failed()
	w.fetch("acme/kit:vendor/kit/skills/x").has("", "submodule").failed().says("vendor/kit")
	w.fetch("acme/kit:vendor/kit").has("", "submodule").failed()
	w.fetch("acme/kit:x").has("", "skill_not_found").says("vendor/kit")
	w.fetch("acme/kit:*").has("a", "submodule submodule lfs_pointer lfs_pointer")
}

// A fetch, which reads little, must choose what Filter chooses from a whole checkout.
func TestFetchAgreesWithCheckout(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gittest.Options{})
	word := rapid.SampledFrom([]string{"a", "b", "c"})
	place := rapid.SampledFrom([]string{s, ".claude/skills/", "skills/", "skills/deep/", "misc/", "svc/.agents/skills/"})
	layouts := rapid.MapOfN(rapid.Custom(func(t *rapid.T) string { return place.Draw(t, "place") + word.Draw(t, "dir") }), word, 3, 7)
	for seed := range 12 {
		repo, files, checkout := fmt.Sprintf("acme/r%d", seed), gittest.Files{}, t.TempDir()
		for dir, name := range layouts.Example(seed) {
			files[dir+"/SKILL.md"], files[dir+"/where"] = ok(name), dir
		}
		w.Push(repo, gittest.Commit{Files: files, Links: map[string]string{".warp/skills": []string{"../misc", "../skills/deep", "../svc"}[seed%3]}})
		gittest.MustGit(t, checkout, "clone", "-q", w.Dir(repo), ".")
		whole := skills.Scan(t.Context(), skills.ScanConfig{Dir: checkout})
		for _, request := range w.requests(repo+":a", repo+":b", repo+":c") {
			fetched := w.fetch(repo+":a", repo+":b", repo+":c")
			if got, want := summary(t, fetched.Set), summary(t, Filter(whole, request.Specs)); got != want {
				t.Errorf("seed %d: fetched %s, but the checkout gives %s", seed, got, want)
			}
		}
	}
}

func summary(t *testing.T, set *skills.Set) (text string) {
	for _, skill := range set.All() {
		digest, err := skills.Digest(t.Context(), skill.Content)
		must(t, err)
		text += fmt.Sprintln(skill.Spec, skill.Path, digest)
	}
	for _, problem := range set.Problems() {
		text += fmt.Sprintln(problem.Spec, problem.Code)
	}
	return text
}
