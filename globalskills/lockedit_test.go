package globalskills

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

var lockHosts atomic.Int64

func newLockHost(t *testing.T) *memoryHost {
	host := &memoryHost{url: fmt.Sprint(memoryScheme, "lock", lockHosts.Add(1))}
	memoryHosts.Store(host.url, host)
	t.Cleanup(func() { memoryHosts.Delete(host.url) })
	return host
}

func memoryConfig(dir string) Config {
	token := func(context.Context, githost.Repo) (string, error) { return "token", nil }
	return Config{Host: githost.Config{Token: token}, Cache: cache.Open(dir)}
}

// lockModel knows, for each spec, the text on its host and the text that is pinned.
type lockModel struct{ latest, pinned map[string]string }

// apply returns whether the edit is possible, and whether it changes any skill.
func (m *lockModel) apply(given []string, options LockOptions) (possible, changes bool) {
	hasFile := m.pinned != nil
	isUnknown := func(spec string) bool { return m.pinned[spec] == "" && !slices.Contains(given, spec) }
	lacksSpecs := len(given) == 0 && (!hasFile || options.Prune)
	if lacksSpecs || options.Check && !hasFile || slices.ContainsFunc(options.Only, isUnknown) {
		return false, false
	}
	if len(given) == 0 {
		given = slices.Collect(maps.Keys(m.pinned))
	}
	next := map[string]string{}
	if !options.Prune {
		maps.Copy(next, m.pinned)
	}
	for _, spec := range slices.Concat(given, options.Only) {
		next[spec] = m.pinned[spec]
		moves := (options.Update || options.Check || options.Diff) && (len(options.Only) == 0 || slices.Contains(options.Only, spec))
		if next[spec] == "" || moves {
			next[spec] = m.latest[spec]
		}
	}
	changes = !maps.Equal(next, m.pinned)
	if !options.Check && !options.Diff {
		m.pinned = next
	}
	return true, changes
}

func TestLockEditsFollowTheModel(t *testing.T) {
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		must(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, func(rt *rapid.T) {
		dir := t.TempDir()
		cfg, file := memoryConfig(dir), filepath.Join(dir, DefaultLockFile)
		model, edition := &lockModel{latest: map[string]string{}}, 0
		publishers := map[string]func(){}
		for range 2 {
			host := newLockHost(t)
			for _, name := range []string{"a", "b"} {
				publishers[host.spec(name)] = func() {
					edition++
					model.latest[host.spec(name)] = "text " + strconv.Itoa(edition)
					host.publish(gittest.Files{name + "/SKILL.md": gittest.Skill(name, model.latest[host.spec(name)])})
				}
			}
		}
		all := slices.Sorted(maps.Keys(publishers))
		for _, spec := range all {
			publishers[spec]()
		}
		anySpec := rapid.SampledFrom(all)
		configurations := rapid.SliceOfN(rapid.SliceOfN(anySpec, 1, 3), 3, 3).Draw(rt, "configurations")
		for range rapid.IntRange(1, 8).Draw(rt, "steps") {
			for _, spec := range rapid.SliceOfN(anySpec, 0, 2).Draw(rt, "published") {
				publishers[spec]()
			}
			given := rapid.SampledFrom(append(configurations, nil)).Draw(rt, "given")
			options := rapid.SampledFrom([]LockOptions{{}, {Update: true}, {Check: true}, {Diff: true}}).Draw(rt, "mode")
			if options.moves() {
				options.Only = rapid.SliceOfN(anySpec, 0, 1).Draw(rt, "only")
			}
			options.Prune = rapid.Bool().Draw(rt, "prune")

			result, err := EditLock(t.Context(), cfg, file, given, options)
			possible, changes := model.apply(given, options)
			if (err == nil) != possible {
				rt.Fatalf("got %v, but possible is %v", err, possible)
			}
			if slices.ContainsFunc(result.Changes, Change.IsDrift) != changes || result.Drift != (options.Check && changes) {
				rt.Fatalf("got %+v, but changes is %v", result, changes)
			}
			if got := servedUnder(t, cfg, file); !maps.Equal(got, model.pinned) {
				rt.Fatalf("the lock serves %v, want %v", got, model.pinned)
			}
		}
	})
}

// servedUnder returns the description of the skill that a locked start gives for each of the file's specs.
func servedUnder(t *testing.T, cfg Config, file string) map[string]string {
	cfg.Lock, _ = ReadLock(file)
	requests, _, _ := Resolve(cfg.Lock.Specs(), cfg.Host)
	served := map[string]string{}
	for _, request := range requests {
		result := Fetch(t.Context(), cfg, request)
		for _, found := range result.Specs {
			for _, skill := range found.Skills {
				served[found.Spec.String()] = skill.Description
			}
		}
		must(t, result.Close())
	}
	return served
}

func TestLockEditsAtOnceKeepEachOthersPins(t *testing.T) {
	const writers = 8
	cfg, dir := memoryConfig(t.TempDir()), t.TempDir()
	file := filepath.Join(dir, DefaultLockFile)
	// No writer gets an answer from its host before all have found that there is no file.
	var reading, writing sync.WaitGroup
	reading.Add(writers)
	for range writers {
		host, own, hasRead := newLockHost(t), cfg, sync.OnceFunc(reading.Done)
		host.publish(gittest.Files{"a/SKILL.md": ok("a")})
		own.Host.Token = func(context.Context, githost.Repo) (string, error) {
			hasRead()
			reading.Wait()
			return "token", nil
		}
		writing.Go(func() {
			if _, err := EditLock(t.Context(), own, file, []string{host.spec("a")}, LockOptions{}); err != nil {
				t.Error(err)
			}
		})
	}
	writing.Wait()
	if served := servedUnder(t, cfg, file); len(served) != writers {
		t.Errorf("the lock serves %v", served)
	}
	if left, _ := os.ReadDir(dir); len(left) != 1 {
		t.Errorf("the directory has %v", left)
	}
}

func TestLockFileSpellsOtherKindsInTheirOwnWords(t *testing.T) {
	host, file := newLockHost(t), filepath.Join(t.TempDir(), DefaultLockFile)
	host.publish(gittest.Files{"a/SKILL.md": ok("a")})
	_, err := EditLock(t.Context(), memoryConfig(t.TempDir()), file, []string{host.spec("a")}, LockOptions{})
	must(t, err)
	for _, want := range []string{`"version": 2`, `"source": "lock`, `"revision": "0"`, `"locator": "edition-0/a/SKILL.md"`} {
		if got := contentOf(t, file); !strings.Contains(got, want) {
			t.Errorf("want %s in %s", want, got)
		}
	}
}

func TestLockDiffShowsModesBinariesAndHiddenText(t *testing.T) {
	w := kitWith(t, gittest.Files{
		s + "deploy/SKILL.md": ok("deploy") + "Follow ../rules.md\n", s + "rules.md": "rules\n", s + "deploy/go": "go\n",
		s + "deploy/old.md": "old\n", s + "gone/SKILL.md": ok("gone"), s + "same/SKILL.md": ok("same"),
	})
	file := filepath.Join(t.TempDir(), DefaultLockFile)
	w.editLock(file, LockOptions{}, "acme/kit:*")
	w.Push(kit, gittest.Commit{
		Files:       gittest.Files{s + "rules.md": "ru\u202eles\x1b[2J\n", s + "deploy/logo.png": "\x00"},
		Executables: gittest.Files{s + "deploy/go": "go\n"},
		Remove:      []string{s + "gone", s + "deploy/old.md"},
	})
	changes := w.editLock(file, LockOptions{Diff: true}).Changes
	if len(changes) != 3 || changes[1].New != nil || changes[2].IsDrift() {
		t.Fatalf("got %+v", changes)
	}
	var got []string
	for _, file := range changes[0].Files {
		got = append(got, file.Path+" "+file.Status+" "+file.Note)
	}
	want := []string{
		"../rules.md changed adds invisible characters", "go changed now executable; new script",
		"logo.png added binary", "old.md removed ",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if patch := changes[0].Files[0].Patch; !strings.Contains(patch, "+ru<U+202E>les<U+001B>[2J\n") {
		t.Errorf("got %q", patch)
	}
}
