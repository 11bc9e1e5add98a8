package globalskills

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/globalskills/internal/sealed"
	"github.com/skilldriver/skilldriver/globalskills/internal/snapshot"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// lock makes a lock, and passes it through a file.
func (w *world) lock(specs ...string) *Lock {
	w.t.Helper()
	lock, problems := MakeLock(w.t.Context(), w.cfg, w.requests(specs...))
	if lock == nil {
		w.t.Fatalf("MakeLock: %v", problems)
	}
	file := filepath.Join(w.t.TempDir(), "lock")
	must(w.t, lock.Write(file))
	read, err := ReadLock(file)
	must(w.t, err)
	if !reflect.DeepEqual(read, lock) {
		w.t.Fatalf("wrote %v, read %v", lock, read)
	}
	return read
}

func edited(t *testing.T, lock *Lock, edit func(*LockedSkill)) *Lock {
	list := lock.Skills()
	edit(&list[0])
	lock, err := newLock(list)
	must(t, err)
	return lock
}

func TestLockedStart(t *testing.T) {
	w := kitAt(t, gittest.Commit{
		Files:       gittest.Files{s + "ship/SKILL.md": ok("deploy"), s + "ship/a": "A", s + "other/SKILL.md": ok("other")},
		Executables: gittest.Files{s + "ship/go.sh": "a\r\nb\n"},
	})
	lock := w.lock(deploy)
	checkout := t.TempDir()
	gittest.MustGit(t, checkout, "clone", "-q", w.Dir(kit), ".")
	onDisk := Filter(skills.Scan(t.Context(), skills.ScanConfig{Dir: checkout}), w.requests(deploy)[0].Specs).All()[0]
	if digest, _ := skills.Digest(t.Context(), onDisk.Content); digest != lock.Skills()[0].Digest {
		t.Errorf("the lock has %v, but the checkout %s", lock.Skills(), digest)
	}
	w.Push(kit, gittest.Commit{Files: gittest.Files{s + "ship/a": "B"}})
	w.cfg.Lock = lock
	w.fetch(deploy).has("deploy", "").took(0)
	w.emptyCache()
	w.fetch(deploy).has("deploy", "").reads("a", "A").took(2)
	w.fetch("ACME/kit.git:Deploy").took(0)
	w.fetch(deploy, "acme/kit:other").has("deploy", "lock_mismatch").failed().took(0).says("skilldriver lock")

	w.cfg.Lock = edited(t, lock, func(s *LockedSkill) { s.Digest = "sha256:00" })
	w.fetch(deploy).has("", "lock_mismatch").failed().took(0)
	w.emptyCache()
	w.fetch(deploy).has("", "lock_mismatch").failed()
	for _, path := range []string{s + "other/SKILL.md", "absent/SKILL.md"} {
		w.cfg.Lock = edited(t, lock, func(s *LockedSkill) { s.Path = path })
		w.fetch(deploy).has("", "lock_mismatch").failed()
	}
	w.cfg.Lock = edited(t, lock, func(s *LockedSkill) { s.Commit = strings.Repeat("1", 40) })
	w.fetch(deploy).has("", "fetch_failed").says("no such commit")
}

func namingKit(t *testing.T) *world {
	return kitWith(t, gittest.Files{s + "deploy/SKILL.md": ok("deploy") + "Follow ../rules.md", s + "rules.md": "rules"})
}

// forgeManifest has a snapshot's manifest agree with whatever files it has now.
// Added files are said to be the skill's if claimAll is set.
func (w *world) forgeManifest(served *revisionCopy, main string, claimAll bool) {
	root := served.snapshot.FS().Dir
	var files []map[string]any
	var positions []int
	for i, name := range slices.Sorted(slices.Values(filesUnder(w.t, root))) {
		data, _ := os.ReadFile(name)
		name = filepath.ToSlash(name[len(root)+1:])
		files = append(files, map[string]any{"path": name, "size": len(data), "sha256": fmt.Sprintf("%x", sha256.Sum256(data))})
		if claimAll || name == main || name == s+"rules.md" {
			positions = append(positions, i)
		}
	}
	data, err := sealed.Encode(served.key, map[string]any{
		"matches": map[string]source.Match{main: {Paths: []string{main}}},
		"files":   files,
		"skills":  map[string][]int{main: positions},
	})
	must(w.t, err)
	overwrite(w.t, filepath.Join(root, "../manifest"), string(data))
	forged := snapshot.Open(w.t.Context(), w.cfg.Cache, w.cfg.Host, served.key)
	if forged == nil {
		w.t.Fatal("the forged manifest does not pass for a real one")
	}
	must(w.t, forged.Close())
}

func TestLockedStartUndoesEditsThatTheManifestAgreesWith(t *testing.T) {
	w := namingKit(t)
	w.cfg.Lock = w.lock(deploy)
	got := w.fetch(deploy)
	dir := got.first().Dir
	for _, edit := range []func(){
		func() { overwrite(t, filepath.Join(dir, "SKILL.md"), ok("deploy")) },
		func() { overwrite(t, filepath.Join(dir, "../rules.md"), "other rules") },
		func() { must(t, os.Remove(filepath.Join(dir, "../rules.md"))) },
		func() { must(t, os.WriteFile(filepath.Join(dir, "../more.md"), nil, 0o644)) },
		func() { must(t, os.CopyFS(filepath.Join(dir, "node_modules"), fstest.MapFS{"p.js": {}})) },
	} {
		for _, claimAll := range []bool{false, true} {
			edit()
			w.forgeManifest(got.copies[0], s+"deploy/SKILL.md", claimAll)
			got = w.fetch(deploy).has("deploy", "").reads("../rules.md", "rules").took(0)
			if files := filesUnder(t, got.copies[0].snapshot.FS().Dir); len(files) != 2 {
				t.Fatalf("the cache has %q", files)
			}
		}
	}
}

func TestDriftIsAChangeOfContent(t *testing.T) {
	w := namingKit(t)
	first := w.lock(deploy)
	for _, name := range []string{"README.md", s + "rules.md"} {
		w.Push(kit, gittest.Commit{Files: gittest.Files{name: "new"}})
		if changes := first.Diff(w.lock(deploy)); len(changes) != 1 || changes[0].IsDrift() != (name != "README.md") {
			t.Errorf("changing %s gave %+v", name, changes)
		}
	}
	if problems := first.Verify(t.Context(), w.cfg, w.requests(deploy)); len(problems) > 0 {
		t.Error(problems)
	}
	// The cache still has the commit, but a new machine could not get it.
	must(t, os.RemoveAll(w.Dir(kit)))
	w.Push(kit, gittest.Commit{Files: gittest.Files{s + "deploy/SKILL.md": ok("deploy")}})
	if problems := first.Verify(t.Context(), w.cfg, w.requests(deploy)); len(problems) != 1 || !strings.Contains(problems[0].Message, "no such commit") {
		t.Errorf("got %v", problems)
	}
}

func TestLockKeepsAddsAndUpdates(t *testing.T) {
	w := deployKit(t)
	first := w.lock(deploy)
	w.changeDeploy()
	w.cfg.Lock = first
	web := w.URL + "/acme/kit/tree/main/" + s + "other"
	second := w.lock("acme/kit:other", deploy, "ACME/KIT:deploy", web)
	if changes := first.Diff(second); len(changes) != 2 || changes[0].Old != nil || changes[1].New.Ref != "main" {
		t.Errorf("adding specs changed %+v", changes)
	}
	w.cfg.Lock = second
	w.fetch(deploy, "acme/kit:other").has("deploy other", "").reads("a", "A").took(0)
	if got := w.fetch(web).has("other", "").took(0); got.first().ID != "acme/kit@main:other" {
		t.Errorf("the id is %s", got.first().ID)
	}

	w.cfg.Lock = nil
	changes := second.Diff(w.lock(deploy))
	if len(changes) != 3 || changes[0].Old.Digest == changes[0].New.Digest || changes[1].New != nil {
		t.Errorf("updating changed %+v", changes)
	}
}

func TestLockOfAllSkills(t *testing.T) {
	w := deployKit(t)
	w.cfg.Lock = w.lock("acme/kit:*", deploy)
	if got := fmt.Sprint(w.cfg.Lock.Specs(), len(w.cfg.Lock.Skills())); got != "[acme/kit:* acme/kit:deploy] 3" {
		t.Errorf("got %s", got)
	}
	w.Push(kit, gittest.Commit{Files: gittest.Files{s + "late/SKILL.md": ok("late")}})
	w.emptyCache()
	w.fetch("acme/kit:*", deploy).has("deploy other", "").took(2)

	// One skill that differs does not take the others down.
	w.cfg.Lock = edited(t, w.cfg.Lock, func(s *LockedSkill) { s.Digest = "sha256:00" })
	w.fetch("acme/kit:*").has("other", "lock_mismatch")
}

func TestLockNeedsTheHostAndEverySkill(t *testing.T) {
	w := deployKit(t)
	if lock, problems := MakeLock(t.Context(), w.cfg, w.requests(deploy, "acme/kit:absent")); lock != nil || problems[0].Code != skills.CodeSkillNotFound {
		t.Errorf("got %v, %v", lock, problems)
	}
	w.cfg.Host.Offline = true
	if lock, problems := MakeLock(t.Context(), w.cfg, w.requests(deploy)); lock != nil || problems[0].Code != skills.CodeFetchFailed {
		t.Errorf("got %v, %v", lock, problems)
	}
}

const (
	lockEntry = `{"spec": "acme/kit:a", "repo": "acme/kit", "commit": "1111111111111111111111111111111111111111", "path": "a/SKILL.md", "digest": "sha256:00"}`
	lockText  = `{"version": 1, "skills": [` + lockEntry + `]}`
	npmText   = `{"version": 1, "skills": {
		"pdf": {"source": "acme/kit", "sourceType": "github", "ref": "v1", "skillPath": "skills/pdf/SKILL.md", "computedHash": "00"},
		"audit": {"source": "acme/sec", "sourceType": "GitHub"},
		"lab": {"source": "team/lab", "sourceUrl": "https://git.example/team/lab.git", "sourceType": "gitlab", "skillPath": "lab"},
		"mine": {"source": "./mine", "sourceType": "local"}}}`
)

func fileOf(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(name, []byte(text), 0o644))
	return name
}

func TestReadLock(t *testing.T) {
	if lock, err := ReadLock(fileOf(t, "\ufeff"+lockText+"\r\n")); err != nil || len(lock.Skills()) != 1 {
		t.Errorf("got %v, %v", lock, err)
	}
	for text, want := range map[string]string{
		"":                                    "not valid JSON",
		"{\n\"version\": 1,\n<<<<<<< HEAD":    "line 3: it has an unresolved merge conflict",
		"{\n\"version\": \"1\"}":              "line 2",
		`{"version": 3, "skills": 7}`:         "upgrade",
		`{"version": 3, "skills": {"a": {}}}`: "upgrade",
		`{"version": 2}`:                      "not a lock file",
		strings.Replace(lockText, `"path"`, `"digest_version": 3, "path"`, 1): "digest_version",
		"{\r\n>>>>>>> theirs\r\n}":                           "line 2: it has an unresolved merge conflict",
		`{}`:                                                 "not a lock file",
		npmText:                                              "npm skills",
		strings.Repeat(" ", maxLockBytes+1):                  "larger than",
		strings.Replace(lockText, "11", "", 1):               "40 hexadecimal",
		strings.Replace(lockText, "a/", "/", 1):              `"path"`,
		strings.Replace(lockText, "sha", "", 1):              `"digest"`,
		strings.Replace(lockText, ":a", ":", 1):              "not a skill spec",
		strings.Replace(lockText, "[", "["+lockEntry+",", 1): "repeats",
	} {
		if _, err := ReadLock(fileOf(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func TestReadSpecList(t *testing.T) {
	specs, err := ReadSpecList(fileOf(t, npmText))
	want := []string{"acme/sec:audit", "https://git.example/team/lab.git:lab/SKILL.md#lab", "mine", "acme/kit@v1:skills/pdf/SKILL.md#pdf"}
	if err != nil || !reflect.DeepEqual(specs, want) {
		t.Errorf("got %q, %v", specs, err)
	}
	for text, want := range map[string]string{
		lockText: "lock file", `{"version": 9, "skills": {}}`: "upgrade", `{"name": "x"}`: "not a skills-lock.json", `{"version": 1, "skills": {"a": {}}}`: `no "source"`,
	} {
		if _, err := ReadSpecList(fileOf(t, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzLockFiles(f *testing.F) {
	f.Add([]byte(lockText))
	f.Add([]byte(npmText))
	f.Add([]byte(strings.NewReplacer(`": 1,`, `": 2,`, `"path"`, `"digest_version": 1, "path"`).Replace(lockText)))
	f.Add([]byte(`{"version": 2, "skills": [{"spec": "memory://a#*", "source": "a", "revision": "1", "path": "SKILL.md",
		"locator": "there", "digest": "sha256:00"}]}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, _ = parseSpecList(data)
		lock, err := parseLock(data)
		if err != nil {
			return
		}
		text, err := lock.encode()
		must(t, err)
		again, err := parseLock(text)
		if err != nil || !slices.Equal(again.Skills(), lock.Skills()) || len(lock.Diff(again)) > 0 {
			t.Errorf("%+v is read back as %+v, %v", lock.Skills(), again.Skills(), err)
		}
	})
}
