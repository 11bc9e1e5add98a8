package globalskills

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/filediff"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// lockV1 was written by the first release, for lockV1Commit. Neither may ever change.
const lockV1 = "testdata/version1.lock"

// lockV1Commit has skills whose digests depend on each rule of which files a lock of version 1 covers.
func lockV1Commit() gittest.Commit {
	skill := func(name, body string) string { return "---\nname: " + name + "\ndescription: Locked\n---\n" + body }
	pointer := "version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("a", 64) + "\nsize 12345\n"
	return gittest.Commit{
		Files: gittest.Files{
			"skills/plain/SKILL.md": skill("plain", "One\r\ntwo\r\n"), "skills/plain/refs/a.md": "A",

			"skills/python/SKILL.md": skill("python", "Run it."), "skills/python/.venv/pyvenv.cfg": "home = /usr",
			"skills/python/.venv/notes.md": "See ../../../shared/venv.md", "shared/venv.md": "named only by what is left out",
			"skills/python/env/pyvenv.cfg": "home = /usr", "skills/python/env/lib/x.py": "x",
			"skills/python/node_modules/p/index.js": "p", "skills/python/.DS_Store": "finder", "skills/python/Thumbs.db": "explorer",
			"skills/python/._fork": "fork", "skills/python/.skilldriver-note": "ours", "skills/python/tab\tname": "control",
			"skills/python/.env": "COMMITTED=1", "skills/python/.gitignore": "*.log\n", "skills/python/kept.log": "log",
			"skills/python/model.bin": pointer, "skills/python/Readme": "upper", "skills/python/readme": "lower",

			"skills/naming/SKILL.md": skill("naming", "Read ../../shared/rules.md, ../plain/refs/a.md, ../../assets/, "+
				"../../node_modules/p/README.md, ../../absent.md, ${CLAUDE_PLUGIN_ROOT}/tools/go.sh and references/done.md."),
			"shared/rules.md": "rules, and ../tools/go.sh", "assets/notes.md": "notes", "assets/film.mp4": "film",
			"node_modules/p/README.md": "dependency", "tools/go.sh": "go", "references/done.md": "done",

			"skills/linking/SKILL.md": skill("linking", ""), "shared/more/x": "X", "tools/.venv/bin/y": "Y",
			"lib/moved/SKILL.md": skill("moved", "See ../sibling.md"), "lib/sibling.md": "sibling",
			"skills/lower/skill.md": skill("lower", ""),
			"skills/outer/SKILL.md": skill("outer", ""), "skills/outer/inner/SKILL.md": skill("inner", ""),
		},
		Executables: gittest.Files{"skills/plain/go.sh": "#!/bin/sh\n"},
		Links: map[string]string{
			"skills/linking/rules": "../../shared/rules.md", "skills/linking/more": "../../shared/more",
			"skills/linking/y": "../../tools/.venv/bin/y", "skills/linking/dangling": "nothing", ".agents/skills/moved": "../../lib/moved",
		},
	}
}

func lockV1World(t *testing.T) *world {
	w := kitAt(t, lockV1Commit())
	var err error
	w.cfg.Lock, err = ReadLock(lockV1)
	must(t, err)
	return w
}

func (o outcome) verified(count int) outcome {
	o.t.Helper()
	for _, problem := range o.Set.Problems() {
		if isError(problem) {
			o.t.Errorf("the lock does not verify: %v", problem)
		}
	}
	if len(o.Set.All()) != count {
		o.t.Fatalf("got %d skills, want %d", len(o.Set.All()), count)
	}
	return o
}

func TestLockV1Verifies(t *testing.T) {
	w := lockV1World(t)
	// The numbers of requests are those of the first release.
	for skill, want := range map[string]struct{ skills, requests int }{
		"plain": {1, 2}, "python": {1, 3}, "naming": {1, 3}, "linking": {1, 3}, "moved": {1, 4}, "*": {8, 4},
	} {
		t.Log(skill)
		w.emptyCache()
		w.cfg.Host.Offline = false
		w.fetch("acme/kit:" + skill).verified(want.skills).took(want.requests)
		w.fetch("acme/kit:" + skill).verified(want.skills).took(0)
		w.cfg.Host.Offline = true
		w.fetch("acme/kit:" + skill).verified(want.skills)
	}
}

func (w *world) editLock(file string, options LockOptions, specs ...string) LockResult {
	w.t.Helper()
	result, err := EditLock(w.t.Context(), w.cfg, file, specs, options)
	if err != nil {
		w.t.Fatalf("%v: %v", err, result.Problems)
	}
	return result
}

func contentOf(t *testing.T, file string) string {
	data, err := os.ReadFile(file)
	must(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

func TestLockV1ShowsNoDrift(t *testing.T) {
	w := lockV1World(t)
	if got := w.editLock(lockV1, LockOptions{Check: true}); got.Drift || len(got.Changes) > 0 {
		t.Errorf("got %+v", got)
	}
	w.Push(kit, gittest.Commit{Files: gittest.Files{"README.md": "news"}})
	if got := w.editLock(lockV1, LockOptions{Check: true}); got.Drift || len(got.Changes) != len(got.Skills) {
		t.Errorf("got %+v", got)
	}
}

func TestLockV1ShowsDriftInAFileThatItsDigestMisses(t *testing.T) {
	w := lockV1World(t)
	w.Push(kit, gittest.Commit{Files: gittest.Files{"tools/go.sh": "stop"}})
	got := w.editLock(lockV1, LockOptions{Check: true, Diff: true, Only: []string{"acme/kit:naming"}})
	if !got.Drift || len(got.Changes[0].Files) != 1 || got.Changes[0].Files[0].Path != "../../tools/go.sh" {
		t.Errorf("got %+v", got)
	}
}

func TestLockV1PinsSurviveARewrite(t *testing.T) {
	w := lockV1World(t)
	file := fileOf(t, contentOf(t, lockV1))
	w.editLock(file, LockOptions{Update: true, Only: []string{"acme/kit:naming"}})
	var err error
	w.cfg.Lock, err = ReadLock(file)
	must(t, err)
	for _, pin := range w.cfg.Lock.Skills() {
		if pin.hasDigestV1() == (pin.Spec == "acme/kit:naming") {
			t.Errorf("got %+v", pin)
		}
	}
	for range 2 { // cached, then cold
		w.fetch(w.cfg.Lock.Specs()...).verified(8)
		w.emptyCache()
	}
}

// If this fails, the files that are served have changed, and lock files need a new version.
func TestLockV2DigestsNeverChange(t *testing.T) {
	w := lockV1World(t)
	file := fileOf(t, contentOf(t, lockV1))
	if got := w.editLock(file, LockOptions{Update: true}); !got.Written || len(got.Changes) > 0 {
		t.Errorf("got %+v", got)
	}
	if got := contentOf(t, file); got != contentOf(t, "testdata/version2.lock") {
		t.Errorf("updating gives\n%s", got)
	}
}

func TestLockV2DigestCoversWhatIsServed(t *testing.T) {
	w := lockV1World(t)
	specs := w.cfg.Lock.Specs()
	w.cfg.Lock = nil
	w.cfg.Lock = w.lock(specs...)
	for _, pin := range w.cfg.Lock.Skills() {
		served := fetchPinned(t.Context(), w.cfg, w.cfg.Lock, []LockedSkill{pin})
		files, err := served.files(t.Context(), pin)
		must(t, err)
		served.close()
		slices.SortFunc(files, func(a, b filediff.File) int { return strings.Compare(a.Path, b.Path) })
		sum := sha256.New()
		for _, file := range files {
			fmt.Fprintf(sum, "%x %s %s\x00", file.Hash, map[bool]string{true: "x", false: "-"}[file.Executable], file.Path)
		}
		if got := fmt.Sprintf("sha256:%x", sum.Sum(nil)); got != pin.Digest {
			t.Errorf("%s of %s is served as %s, but pinned as %s", pin.Path, pin.Spec, got, pin.Digest)
		}
	}
}

func TestLockV1ServesTodaysFilesAndStillChecksThem(t *testing.T) {
	w := lockV1World(t)
	const python, files = "acme/kit:python", ".env .gitignore Readme SKILL.md kept.log"
	got := w.fetch(python).verified(1).lists(files)
	if _, err := os.Stat(filepath.Join(got.first().Dir, ".venv")); err == nil {
		t.Error("the dependencies were stored")
	}

	// The digest cannot vouch for these files, so the git objects must.
	overwrite(t, filepath.Join(got.first().Dir, "kept.log"), "edited")
	w.forgeManifest(got.copies[0], "skills/python/SKILL.md", true)
	w.fetch(python).verified(1).reads("kept.log", "log").took(0)

	pins := w.cfg.Lock.skillsOf(w.requests(python)[0].Specs[0])
	w.cfg.Lock = edited(t, &Lock{list: pins}, func(s *LockedSkill) { s.Digest = "sha256:00" })
	if got := w.fetch(python).failed().says("lock_mismatch"); len(got.Set.All()) > 0 {
		t.Error("a skill with another digest is served")
	}
}

func TestLockV1VerifiesInACollection(t *testing.T) {
	w := collectionKit(t, gittest.Options{}, lockV1Commit())
	released, err := ReadLock(lockV1)
	must(t, err)
	pins := w.lock(everything).Skills()
	for _, old := range released.skillsOf(w.requests(everything)[0].Specs[0]) {
		pin := &pins[slices.IndexFunc(pins, func(pin LockedSkill) bool { return pin.Path == old.Path })]
		pin.Digest, pin.DigestVersion = old.Digest, old.DigestVersion
	}
	w.cfg.Lock, err = newLock(pins)
	must(t, err)
	w.fetch(everything).verified(len(pins))
	w.fetch(everything).verified(len(pins)).took(0)
}
