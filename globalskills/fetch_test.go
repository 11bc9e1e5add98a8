package globalskills

import (
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

func TestResolve(t *testing.T) {
	requests, local, problems := Resolve([]string{
		"acme/kit:a", "deploy", "acme/:x", "zeta/z:b", "ACME/Kit:c", "acme/kit@v1:a", "app:deploy", "acme/kit:a", "deploy",
	}, githost.Config{})
	var got []string
	for _, r := range requests {
		got = append(got, fmt.Sprint(r.Repo.Name, "@", r.Ref, r.Specs))
	}
	want := []string{"acme/kit@[acme/kit:a ACME/Kit:c]", "zeta/z@[zeta/z:b]", "acme/kit@v1[acme/kit@v1:a]"}
	if !reflect.DeepEqual(got, want) || fmt.Sprint(local) != "[deploy app:deploy]" {
		t.Errorf("got %q and local %v", got, local)
	}
	if len(problems) != 1 || problems[0].Code != skills.CodeInvalidSpec || problems[0].Spec != "acme/:x" {
		t.Errorf("problems: %+v", problems)
	}
}

func TestAPasswordWithASlashIsNotShown(t *testing.T) {
	_, _, problems := Resolve([]string{"https://me:hunter/two@git.invalid/acme/kit:deploy"}, githost.Config{})
	if shown := fmt.Sprintf("%#v", problems); len(problems) != 1 || strings.Contains(shown, "hunter") || !strings.Contains(shown, "%2F") {
		t.Error(shown)
	}
}

func TestRoundTripsAndBytes(t *testing.T) {
	w := kitWith(t, gittest.Files{
		s + "deploy/SKILL.md": ok("deploy"), s + "deploy/refs/a.md": "A", s + "other/SKILL.md": ok("other"),
	}.Fill("media", 20, 100<<10))
	cold := w.fetch("acme/kit:deploy").has("deploy", "").took(3).lists("SKILL.md refs/a.md").reads("refs/a.md", "A")
	if cold.stats.Bytes > 4<<10 || w.requested(s+"other/SKILL.md") {
		t.Errorf("moved %d bytes, or another skill", cold.stats.Bytes)
	}
	want := skills.Origin{
		Source: skills.SourceGlobal, Repo: kit, Commit: gittest.MustGit(t, w.Dir(kit), "rev-parse", "main"),
		Path: s + "deploy/SKILL.md", Dir: cold.first().Dir, Spec: "acme/kit:deploy",
	}
	if cold.first().Origin != want || cold.first().ID != "acme/kit:deploy" || cold.Commit != want.Commit {
		t.Errorf("got %+v, want %+v", cold.first(), want)
	}
	w.fetch("acme/kit:deploy").has("deploy", "").took(1)

	// Another list reuses the trees, and then the blobs.
	w.fetch("acme/kit:other", "acme/kit:deploy").has("other deploy", "").took(2)
	w.fetch("acme/kit:other").has("other", "").took(1)

	// A new commit costs its trees, and only the blobs that changed.
	w.Push(kit, gittest.Commit{Files: gittest.Files{"README.md": "new"}})
	w.fetch("acme/kit:deploy").has("deploy", "").took(2)
	w.Push(kit, gittest.Commit{Files: gittest.Files{s + "deploy/refs/a.md": "B"}})
	w.fetch("acme/kit:deploy").has("deploy", "").took(3).reads("refs/a.md", "B")
	cold.reads("refs/a.md", "A")
}

func TestOnlySkillsThatCouldWinAreRead(t *testing.T) {
	w := kitWith(t, gittest.Files{
		s + "first/SKILL.md":           gittest.Skill("first", "RIVAL TEXT"),
		s + "first/big.bin":            "unrelated",
		"skills/aaa/SKILL.md":          gittest.Skill("deploy", "same rank, but not in a directory of the name"),
		"skills/deploy/SKILL.md":       ok("deploy"),
		"skills/group/deploy/SKILL.md": gittest.Skill("deploy", "deeper"),
	})
	w.fetch("acme/kit:deploy").has("deploy", "").at("skills/deploy/SKILL.md").took(3)
	for path, want := range map[string]bool{
		s + "first/SKILL.md": true, s + "first/big.bin": false, "skills/aaa/SKILL.md": false, "skills/group/deploy/SKILL.md": false,
	} {
		if w.requested(path) != want {
			t.Errorf("requested %s: %t", path, !want)
		}
	}
	if w.cacheHolds("RIVAL TEXT") {
		t.Error("another skill's text reached the disk")
	}
	w.Push(kit, gittest.Commit{Files: gittest.Files{".claude/skills/ship/SKILL.md": ok("deploy")}})
	w.fetch("acme/kit:deploy").has("deploy", "").at(".claude/skills/ship/SKILL.md")
}

func TestSpecForms(t *testing.T) {
	w := kitWith(t, gittest.Files{
		s + "pdf/SKILL.md": ok("PDF Tools"), s + "lint/SKILL.md": ok("check"), "x/y/SKILL.md": ok("lint"), "ops/rotate/SKILL.md": ok("rotate"),
	})
	w.fetch("acme/kit:PDF Tools").has("PDF Tools", "").took(3)
	w.fetch("acme/kit:pdf").has("PDF Tools", "")
	w.fetch("acme/kit:lint").has("lint", "").at("x/y/SKILL.md")
	w.fetch("acme/kit:ops/rotate", "acme/kit:rotate", "acme/kit:ops/rotate/SKILL.md").has("rotate", "")
	w.fetch("acme/kit:*", "acme/kit:rotate").has("check PDF Tools rotate lint", "")
	w.fetch("acme/kit:rotat", "acme/kit:check").has("check", "skill_not_found").failed().says("did you mean rotate?")
	w.fetch("acme/kit:rotat", "acme/kit:check").has("check", "skill_not_found").took(1)
	w.fetch("acme/kit:opps/rotate").has("", "skill_not_found").says("did you mean ops/rotate?")
	w.fetch("acme/kit:.agents/skills").has("", "skill_not_found").says(s + "lint")
}

func TestRefs(t *testing.T) {
	for name, options := range map[string]gittest.Options{
		"usual": {}, "no filters": {NoFilters: true}, "v0": {V0Only: true}, "v0 bare": {V0Only: true, NoFilters: true, TipsOnly: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, options)
			push := func(c gittest.Commit, text string) string {
				c.Files = gittest.Files{"skills/elm/SKILL.md": ok("elm"), "skills/elm/v": text, "skills/oak/SKILL.md": ok("oak") + "OAK " + text}
				return w.Push(kit, c)
			}
			old := push(gittest.Commit{}, "old")
			tagged := push(gittest.Commit{Tag: "v1"}, "tag")
			push(gittest.Commit{Branch: "team/q3/try"}, "branch")
			push(gittest.Commit{}, "head")
			for spec, want := range map[string]string{
				"acme/kit:elm": "head", "acme/kit@team/q3/try:elm": "branch", "acme/kit@v1:elm": "tag", "acme/kit@refs/tags/v1:elm": "tag",
				"acme/kit@" + old + ":elm": "old", "acme/kit@" + old[:9] + ":elm": "old",
				w.URL + "/acme/kit/tree/team/q3/try/skills/elm": "branch", w.URL + "/acme/kit/blob/" + old + "/skills/elm/SKILL.md": "old",
			} {
				w.cfg.Host.Offline = false
				if got := w.fetch(spec).has("elm", "").reads("v", want); want == "tag" && got.Commit != tagged {
					t.Errorf("the tag gave the commit %s", got.Commit)
				}
				w.cfg.Host.Offline = true
				w.fetch(spec).has("elm", "stale").reads("v", want).took(0)
			}
			if w.cfg.Host.Offline = false; w.cacheHolds("OAK") {
				t.Error("another skill reached the disk")
			}
			w.fetch("acme/kit@mian:elm").has("", "fetch_failed").says(`no branch or tag "mian"; did you mean main?`)
			w.fetch("acme/kit@"+strings.Repeat("1", 40)+":elm").has("", "fetch_failed").says("no such commit")
		})
	}
}

func TestLocalAndSSH(t *testing.T) {
	w := kitWith(t, gittest.Files{s + "deploy/SKILL.md": ok("deploy"), s + "deploy/a": "A"})
	for _, repo := range []string{w.Dir(kit), "file://" + filepath.ToSlash(w.Dir(kit))} {
		w.emptyCache()
		w.fetch(repo+":deploy").has("deploy", "").reads("a", "A")
	}
	w.fetch(filepath.Join(t.TempDir(), "absent")+":deploy").has("", "repo_denied")

	ssh := gittest.StartSSH(t)
	w.cfg.Host.Env = gittest.Environ("GIT_SSH_COMMAND=" + ssh.Command)
	spec := "ssh://" + ssh.Alias + w.Dir(kit) + ":deploy"
	w.fetch(spec).has("deploy", "").reads("a", "A")

	// Without GIT_PROTOCOL the host speaks version 0.
	w.emptyCache()
	w.cfg.Host.Env = append(w.cfg.Host.Env, "GIT_SSH_VARIANT=simple")
	w.fetch(spec).has("deploy", "").reads("a", "A")

	overwrite(t, ssh.AuthorizedKeys, "")
	w.fetch(spec).has("", "repo_denied")
}

func TestCredentials(t *testing.T) {
	t.Parallel()
	const secret = "s3cr3t-t0ken"
	w := newWorld(t, gittest.Options{Token: secret, TLS: true})
	w.Push(kit, gittest.Commit{Files: gittest.Files{s + "deploy/SKILL.md": ok("deploy")}})
	trust := "GIT_SSL_CAINFO=" + w.CAFile
	w.fetch("acme/kit:deploy").has("", "fetch_failed").says("certificate")
	w.cfg.Host.Env = gittest.Environ(trust)
	w.fetch("acme/kit:deploy").has("", "repo_denied").failed()

	w.cfg.Host.Env = gittest.Environ(trust, "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=credential.helper",
		"GIT_CONFIG_VALUE_0=!f() { echo username=u; echo password=$SECRET; }; f", "SECRET="+secret)
	w.fetch("acme/kit:deploy").has("deploy", "").took(4)

	w.cfg.Host.Env = gittest.Environ(trust, "GIT_ASKPASS="+script(t, "echo "+secret))
	w.fetch("acme/kit:deploy").has("deploy", "")

	w.cfg.Host.Env = gittest.Environ(trust)
	inURL := strings.Replace(w.CloneURL(kit), "://", "://u:"+secret+"@", 1)
	got := w.fetch(inURL+":deploy", inURL+":absent").has("deploy", "skill_not_found")
	if text := fmt.Sprint(got.first().ID, got.first().Origin, got.Set.Problems()[0].Spec); strings.Contains(text, secret) {
		t.Errorf("the secret is in %s", text)
	}
	if lock := w.lock(inURL + ":deploy"); strings.Contains(fmt.Sprint(lock.Skills()), secret) {
		t.Errorf("the secret is in %v", lock.Skills())
	}

	w.cfg.Host.Token = func(context.Context, githost.Repo) (string, error) { return secret, nil }
	w.fetch("acme/kit:deploy").has("deploy", "").took(1)
	if w.cacheHolds(secret) {
		t.Error("the secret is in the cache")
	}
}

func TestEmptyRepo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gittest.Options{})
	gittest.MustGit(t, w.Root, "init", "--bare", w.Dir(kit))
	w.fetch("acme/kit:*").has("", "fetch_failed").says("empty")
	gittest.MustGit(t, w.Root, "init", "--bare", "--object-format=sha256", w.Dir("acme/new"))
	w.fetch("acme/new:*").has("", "fetch_failed").says("SHA-1")
	w.Push(kit, gittest.Commit{Files: gittest.Files{"README.md": "x"}})
	w.fetch("acme/kit@main:*").has("", "skill_not_found").says("no skills")
}
