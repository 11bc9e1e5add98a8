package cache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/internal/tempdir"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writing(text string) func(string) error {
	return func(dir string) error { return os.WriteFile(filepath.Join(dir, "f"), []byte(text), 0o444) }
}

func fill(t testing.TB, d *Dir, key, text string) *Entry {
	t.Helper()
	e, err := d.Fill(t.Context(), Skills, key, writing(text))
	must(t, err)
	t.Cleanup(func() { e.Close() })
	return e
}

func wantText(t testing.TB, e *Entry, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(e.Path(), "f")); string(got) != want {
		t.Fatalf("the entry holds %q (%v), want %q", got, err, want)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestReadingMakesNoDirectory(t *testing.T) {
	d := Open(filepath.Join(t.TempDir(), "missing", "cache"))
	if _, err := d.Use(t.Context(), Skills, "k"); !errors.Is(err, ErrMiss) {
		t.Errorf("Use: %v", err)
	}
	if _, err := d.ReadRecord("k"); !errors.Is(err, ErrMiss) {
		t.Errorf("ReadRecord: %v", err)
	}
	_, infoErr := d.Info(t.Context())
	_, pruneErr := d.Prune(t.Context(), Policy{All: true})
	must(t, errors.Join(infoErr, pruneErr, d.Trim(t.Context(), 0), d.DeleteRecord("k")))
	if exists(filepath.Dir(d.Path())) {
		t.Error("the directory was made")
	}
}

func TestOneOfManyFills(t *testing.T) {
	path := t.TempDir()
	var fills atomic.Int32
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() {
			e, err := Open(path).Fill(t.Context(), Skills, "k", func(dir string) error {
				fills.Add(1)
				return writing("x")(dir)
			})
			if err != nil || e.Uncached() != nil || !exists(filepath.Join(e.Path(), "f")) {
				t.Errorf("got %+v, %v", e, err)
			}
			e.Close()
		})
	}
	wg.Wait()
	if fills.Load() != 1 {
		t.Errorf("filled %d times", fills.Load())
	}
}

func TestFailedFillLeavesNothing(t *testing.T) {
	d := Open(t.TempDir())
	cut := errors.New("cut short")
	_, err := d.Fill(t.Context(), Skills, "k", func(dir string) error { return errors.Join(writing("half")(dir), cut) })
	if !errors.Is(err, cut) {
		t.Fatal(err)
	}
	if exists(string(d.slot(Skills, "k"))) {
		t.Error("the slot is still there")
	}
}

func TestWaitingEndsWithTheContext(t *testing.T) {
	d := Open(t.TempDir())
	e, err := d.Fill(t.Context(), Skills, "k", func(dir string) error {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		if _, err := d.Fill(ctx, Skills, "k", writing("second")); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("the waiting Fill: %v", err)
		}
		if _, err := d.Use(t.Context(), Skills, "k"); !errors.Is(err, ErrMiss) {
			t.Errorf("Use during the fill: %v", err)
		}
		return writing("first")(dir)
	})
	must(t, err)
	defer e.Close()
	wantText(t, e, "first")
}

func TestRefillReplacesOnce(t *testing.T) {
	d := Open(t.TempDir())
	a, b := fill(t, d, "k", "damaged"), fill(t, d, "k", "unused")
	must(t, a.Refill(t.Context(), writing("good")))
	must(t, b.Refill(t.Context(), writing("needless")))
	wantText(t, a, "good")
	wantText(t, b, "good")
}

func TestFillMendsADamagedSlot(t *testing.T) {
	for _, name := range []string{dataName, useName, writeName, "."} {
		d := Open(t.TempDir())
		must(t, fill(t, d, "k", "x").Close())
		path := d.slot(Skills, "k").path(name)
		must(t, os.RemoveAll(path))
		if name == dataName {
			must(t, os.WriteFile(path, []byte("junk"), 0o644))
		}
		e := fill(t, d, "k", "x")
		wantText(t, e, "x")
		must(t, e.Uncached())
	}
}

func TestUpdatesExcludeEachOther(t *testing.T) {
	d := Open(t.TempDir())
	var wg sync.WaitGroup
	for range 8 {
		e := fill(t, d, "k", "")
		wg.Go(func() {
			err := e.Update(t.Context(), func(dir string) error {
				old, _ := os.ReadFile(filepath.Join(dir, "count"))
				return os.WriteFile(filepath.Join(dir, "count"), append(old, '+'), 0o644)
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	if got, _ := os.ReadFile(filepath.Join(fill(t, d, "k", "").Path(), "count")); len(got) != 8 {
		t.Errorf("%d of 8 updates survived", len(got))
	}
}

func TestUnusableCacheFallsBack(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, nil, 0o644))
	for name, d := range map[string]*Dir{"none": nil, "a file": Open(file), "under a file": Open(filepath.Join(file, "x"))} {
		t.Run(name, func(t *testing.T) {
			e := fill(t, d, "k", "x")
			wantText(t, e, "x")
			must(t, e.Refill(t.Context(), writing("y")))
			wantText(t, e, "y")
			must(t, errors.Join(e.Close(), e.Close(), d.Trim(t.Context(), 0)))
			if e.Uncached() == nil || exists(e.Path()) {
				t.Errorf("Uncached is %v; %s exists: %v", e.Uncached(), e.Path(), exists(e.Path()))
			}
		})
	}
}

func TestFullDiskFallsBack(t *testing.T) {
	d := Open(t.TempDir())
	e, err := d.Fill(t.Context(), Skills, "k", func(dir string) error {
		if strings.HasPrefix(dir, d.Path()) {
			return &fs.PathError{Op: "write", Path: dir, Err: syscall.ENOSPC}
		}
		return writing("x")(dir)
	})
	must(t, err)
	defer e.Close()
	wantText(t, e, "x")
	if !errors.Is(e.Uncached(), syscall.ENOSPC) {
		t.Errorf("Uncached: %v", e.Uncached())
	}
}

func TestReadOnlyCacheServesWhatItHas(t *testing.T) {
	d := Open(t.TempDir())
	must(t, errors.Join(fill(t, d, "old", "x").Close(), d.WriteRecord("r", []byte("1"))))
	t.Cleanup(func() { must(t, tempdir.RemoveAll(d.Path())) })
	must(t, filepath.WalkDir(d.Path(), func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, 0o555) }))

	old := fill(t, d, "old", "unused")
	wantText(t, old, "x")
	must(t, errors.Join(old.Uncached(), d.WriteRecord("r", []byte("1")), d.Trim(t.Context(), 0)))
	fresh := fill(t, d, "new", "y")
	wantText(t, fresh, "y")
	if os.Geteuid() > 0 && fresh.Uncached() == nil {
		t.Error("a read-only cache took an entry")
	}
}

func TestTempIsGoneAfterClose(t *testing.T) {
	e, err := Open(t.TempDir()).Temp(t.Context())
	must(t, err)
	if entries, err := os.ReadDir(e.Path()); err != nil || len(entries) > 0 {
		t.Errorf("it holds %v, %v", entries, err)
	}
	must(t, os.MkdirAll(filepath.Join(e.Path(), "a", "b"), 0o755))
	must(t, os.Chmod(filepath.Join(e.Path(), "a"), 0o555))
	must(t, e.Close())
	if exists(string(e.slot)) {
		t.Error("the slot is still there")
	}
}

func TestRecords(t *testing.T) {
	d := Open(t.TempDir())
	must(t, errors.Join(d.WriteRecord("k", []byte("1")), d.WriteRecord("k", []byte("2"))))
	_, err := d.Prune(t.Context(), Policy{All: true})
	must(t, err)
	if got, err := d.ReadRecord("k"); string(got) != "2" {
		t.Errorf("after a prune: %q, %v", got, err)
	}
	must(t, d.DeleteRecord("k"))
	if _, err := d.ReadRecord("k"); !errors.Is(err, ErrMiss) {
		t.Errorf("after DeleteRecord: %v", err)
	}
}

func TestGitIgnoresTheCache(t *testing.T) {
	repo := t.TempDir()
	git := func(args ...string) string {
		cmd := exec.Command("git", append([]string{"-C", repo}, args...)...)
		cmd.Env = []string{"HOME=" + repo}
		out, err := cmd.CombinedOutput()
		must(t, err)
		return string(out)
	}
	git("init")
	must(t, os.WriteFile(filepath.Join(repo, "edit.txt"), nil, 0o644))
	d := Open(repo)
	fill(t, d, "k", "x")
	catalog, err := d.CatalogDir()
	must(t, err)
	must(t, writing("db")(catalog))
	if got := git("status", "--porcelain"); got != "?? edit.txt\n" {
		t.Errorf("git status:\n%s", got)
	}
}

func TestEveryKeyGetsItsOwnSafeName(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.String().Draw(t, "a"), rapid.String().Draw(t, "b")
		name := fileName(a)
		if !isFileName(name) || !filepath.IsLocal(name) || filepath.Base(name) != name {
			t.Fatalf("unsafe name %q", name)
		}
		if a != b && strings.EqualFold(name, fileName(b)) {
			t.Fatalf("both are %q", name)
		}
	})
}

func BenchmarkUse(b *testing.B) {
	d := Open(b.TempDir())
	e := fill(b, d, "acme/kit", "x")
	b.Run("cache", func(b *testing.B) {
		for b.Loop() {
			e, err := d.Use(b.Context(), Skills, "acme/kit")
			must(b, errors.Join(err, e.Close(), d.Trim(b.Context(), 0)))
		}
	})
	b.Run("floor-open", func(b *testing.B) {
		for b.Loop() {
			f, err := os.Open(e.Path())
			must(b, errors.Join(err, f.Close()))
		}
	})
}
