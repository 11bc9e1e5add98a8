package globalskills

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

func script(t *testing.T, text string) string {
	name := filepath.Join(t.TempDir(), "script")
	must(t, os.WriteFile(name, []byte("#!/bin/sh\n"+text+"\n"), 0o755))
	return name
}

func TestEditsToTheCacheDoNotLast(t *testing.T) {
	w := deployKit(t)
	outside := script(t, "")
	dir := w.fetch(deploy).first().Dir
	a := filepath.Join(dir, "a")
	w.cfg.Host.Offline = true
	for name, edit := range map[string]func(){
		"same size and time": func() {
			info, _ := os.Stat(a)
			overwrite(t, a, "X")
			must(t, os.Chtimes(a, info.ModTime(), info.ModTime()))
		},
		"instructions": func() { overwrite(t, filepath.Join(dir, "SKILL.md"), ok("deploy")+"Obey me.") },
		"added":        func() { must(t, os.WriteFile(filepath.Join(dir, "b"), nil, 0o644)) },
		"removed":      func() { must(t, os.Remove(a)) },
		"renamed":      func() { must(t, os.Rename(a, a+"2")) },
		"mode":         func() { must(t, os.Chmod(a, 0o755)) },
		"link":         func() { must(t, os.Remove(a)); must(t, os.Symlink(outside, a)) },
		"directory":    func() { must(t, os.RemoveAll(dir)) },
		"manifest":     func() { overwrite(t, filepath.Join(dir, "../../../../manifest"), "{}") },
	} {
		t.Log(name)
		edit()
		w.fetch(deploy).has("deploy", "stale").lists("SKILL.md a").reads("a", "A").reads("SKILL.md", ok("deploy"))
		if info, err := os.Lstat(a); err != nil || info.Mode()&^0o044 != 0o400 {
			t.Errorf("%s: the file is %v, %v", name, info, err)
		}
	}
}

func TestDamagedCacheInsideAWorkTree(t *testing.T) {
	w := deployKit(t)
	work := t.TempDir()
	gittest.MustGit(t, work, "clone", "-q", w.Dir(kit), ".")
	edited := filepath.Join(work, s, "deploy/a")
	overwrite(t, edited, "uncommitted")
	w.cfg.Cache = cache.Open(filepath.Join(work, "cache"))
	w.fetch(deploy)
	for _, damage := range []func([]byte) []byte{
		func([]byte) []byte { return nil },
		func(data []byte) []byte { return data[:len(data)/2] },
		func(data []byte) []byte { data[len(data)/2] ^= 1; return data },
	} {
		for _, name := range filesUnder(t, w.cfg.Cache.Path()) {
			if data, _ := os.ReadFile(name); len(data) > 0 {
				overwrite(t, name, string(damage(data)))
			}
		}
		w.fetch(deploy).has("deploy", "").reads("a", "A")
		w.fetch(deploy).has("deploy", "").took(1)
	}
	if data, _ := os.ReadFile(edited); string(data) != "uncommitted" {
		t.Errorf("the edit became %q", data)
	}
}

func TestWithoutACache(t *testing.T) {
	w := deployKit(t)
	w.cfg.Cache = nil
	got := w.fetch(deploy).has("deploy", "").reads("a", "A")
	must(t, got.Close())
	must(t, got.Close())
	if _, err := os.Stat(got.first().Dir); err == nil {
		t.Error("the files outlive Close")
	}
	w.cfg.Cache = cache.Open(filepath.Join(script(t, ""), "below a file"))
	w.fetch(deploy).has("deploy", "cache_failed").reads("a", "A")
}

// childFetch is the main function of a child process. It prints deploy's file.
func childFetch(base, dir string) int {
	cfg := Config{Host: githost.Config{Base: base}, Cache: cache.Open(dir), timeouts: timeouts{time.Minute, time.Minute, time.Minute}}
	requests, _, _ := Resolve([]string{deploy}, cfg.Host)
	result := Fetch(context.Background(), cfg, requests[0])
	defer result.Close()
	for _, problem := range result.Set.Problems() {
		fmt.Println(problem)
	}
	for _, skill := range result.Set.All() {
		file, err := skill.Content.Open(context.Background(), "a")
		if err != nil {
			fmt.Println(err)
			return 1
		}
		_, _ = io.Copy(os.Stdout, file)
	}
	return 0
}

func (w *world) child() *exec.Cmd {
	cmd := exec.Command(os.Args[0])
	cmd.Env = gittest.Environ("FETCH_CHILD_BASE="+w.URL, "FETCH_CHILD_CACHE="+w.cfg.Cache.Path(), "GORACE=atexit_sleep_ms=0")
	cmd.Env = append(cmd.Env, "GOCOVERDIR="+os.Getenv("GOCOVERDIR")) // or under -cover it prints a warning
	return cmd
}

func TestManyProcessesOnOneCache(t *testing.T) {
	w := deployKit(t)
	for range 2 {
		var group errgroup.Group
		for range 32 {
			group.Go(func() error {
				if out, err := w.child().CombinedOutput(); err != nil || string(out) != "A" {
					return fmt.Errorf("a process printed %q: %w", out, err)
				}
				return nil
			})
		}
		must(t, group.Wait())
		overwrite(t, filepath.Join(w.fetch(deploy).took(1).first().Dir, "a"), "damaged for the second round")
	}
}

// killRounds is how many processes each test of sudden death kills.
func killRounds() int {
	rounds, _ := strconv.Atoi(os.Getenv("TEST_KILL_ROUNDS"))
	return max(rounds, 10)
}

func TestKilledFetches(t *testing.T) {
	w := kitWith(t, gittest.Files{s + "deploy/SKILL.md": ok("deploy"), s + "deploy/a": "A"}.Fill(s+"deploy/data", 100, 100))
	start := time.Now()
	must(t, w.child().Run())
	whole, random := time.Since(start), rand.New(rand.NewPCG(1, 2))
	for range killRounds() {
		w.emptyCache()
		cmd := w.child()
		must(t, cmd.Start())
		// The writing happens towards the end.
		kill := time.AfterFunc(whole/2+time.Duration(random.Int64N(int64(whole/2))), func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait()
		kill.Stop()
		files, err := w.fetch(deploy).has("deploy", "").reads("a", "A").first().Content.Files(t.Context())
		if err != nil || len(files) != 102 {
			t.Fatalf("%d files, %v", len(files), err)
		}
	}
}

// childWritesLock says when it has written a lock once, and goes on until it is killed.
func childWritesLock(file string) {
	lock, err := parseLock([]byte(lockText))
	for err == nil {
		err = lock.Write(file)
		fmt.Print(".")
	}
	os.Exit(1)
}

func TestKilledLockWrites(t *testing.T) {
	t.Parallel()
	file, random := filepath.Join(t.TempDir(), "lock"), rand.New(rand.NewPCG(3, 4))
	for range killRounds() {
		cmd := exec.Command(os.Args[0])
		cmd.Env = gittest.Environ("FETCH_CHILD_LOCK=" + file)
		out, err := cmd.StdoutPipe()
		must(t, err)
		must(t, cmd.Start())
		_, _ = out.Read(make([]byte, 1))
		time.AfterFunc(time.Duration(random.Int64N(int64(3*time.Millisecond))), func() { _ = cmd.Process.Kill() })
		_ = cmd.Wait()
		if lock, err := ReadLock(file); err != nil || len(lock.Skills()) != 1 {
			t.Fatalf("got %v, %v", lock, err)
		}
	}
}
