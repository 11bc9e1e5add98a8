package cache

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func backdate(t *testing.T, path string, age time.Duration) {
	t.Helper()
	must(t, os.Chtimes(path, time.Time{}, time.Now().Add(-age)))
}

// aged makes the entries a, b and c of 100 bytes, last used 3, 2 and 1 days ago.
func aged(t *testing.T) *Dir {
	d := Open(t.TempDir())
	for i, key := range []string{"a", "b", "c"} {
		e := fill(t, d, key, strings.Repeat("x", 100))
		must(t, e.Close())
		backdate(t, e.slot.path(useName), time.Duration(3-i)*24*time.Hour)
	}
	return d
}

func wantLeft(t *testing.T, d *Dir, want ...string) {
	t.Helper()
	got := slices.DeleteFunc([]string{"a", "b", "c"}, func(key string) bool { return !exists(string(d.slot(Skills, key))) })
	if !slices.Equal(got, want) {
		t.Errorf("left: %v, want %v", got, want)
	}
}

func TestPolicies(t *testing.T) {
	for name, test := range map[string]struct {
		policy Policy
		left   []string
	}{
		"zero":          {Policy{}, []string{"a", "b", "c"}},
		"all":           {Policy{All: true}, nil},
		"age":           {Policy{UnusedFor: 36 * time.Hour}, []string{"c"}},
		"at the size":   {Policy{MaxBytes: 300}, []string{"a", "b", "c"}},
		"past the size": {Policy{MaxBytes: 299}, []string{"b", "c"}},
	} {
		t.Run(name, func(t *testing.T) {
			d := aged(t)
			got, err := d.Prune(t.Context(), test.policy)
			must(t, err)
			wantLeft(t, d, test.left...)
			gone := 3 - len(test.left)
			if want := (Pruned{Removed: gone, FreedBytes: int64(100 * gone), LeftBytes: int64(300 - 100*gone)}); got != want {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}

func TestUseKeepsAnEntry(t *testing.T) {
	d := aged(t)
	e, err := d.Use(t.Context(), Skills, "a")
	must(t, err)
	info, err := d.Info(t.Context())
	must(t, err)
	if want := (Usage{Entries: 3, InUse: 1, Bytes: 300}); info.Usage != want || info.Areas[0].Usage != want {
		t.Errorf("info: %+v", info)
	}
	must(t, e.Close())
	_, err = d.Prune(t.Context(), Policy{MaxBytes: 200})
	must(t, err)
	wantLeft(t, d, "a", "c")

	fill(t, d, "c", "unused")
	got, err := d.Prune(t.Context(), Policy{All: true})
	must(t, err)
	wantLeft(t, d, "c")
	if got.InUse != 1 {
		t.Errorf("got %+v", got)
	}
}

func plant(t *testing.T, paths ...string) []string {
	t.Helper()
	for _, path := range paths {
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte("x"), 0o644))
		backdate(t, path, 2*time.Hour)
	}
	return paths
}

func TestPruneClearsDebris(t *testing.T) {
	d := aged(t)
	debris := plant(t,
		d.slot(Skills, "a").path("tmp-1/f"),
		d.slot(Skills, "never filled").path("tmp-2/f"),
		d.slot(Runs, "dead").path("data/f"),
		d.recordPath("r")+".tmp-3",
	)
	_, err := d.Prune(t.Context(), Policy{MaxBytes: 300})
	must(t, err)
	wantLeft(t, d, "a", "b", "c")
	if left := slices.DeleteFunc(debris, func(path string) bool { return !exists(path) }); len(left) > 0 {
		t.Errorf("still there: %v", left)
	}
}

func TestPruneLeavesWhatIsNotOurs(t *testing.T) {
	d, elsewhere := aged(t), t.TempDir()
	store := d.StorePath()
	theirs := plant(t,
		filepath.Join(d.Path(), "notes.txt"),
		filepath.Join(d.Path(), "skills", "mine", "SKILL.md"),
		filepath.Join(d.Path(), "catalog", "one.db"),
		filepath.Join(d.Path(), "store-v2", "skills", fileName("a"), "data", "f"),
		filepath.Join(store, "skills", "mine", "data", "f"),
		filepath.Join(store, "runs", "2026_01", "tmp-x"),
		filepath.Join(store, "records", "mine.tmp-x"),
		d.slot(Skills, "a").path("note"),
		filepath.Join(elsewhere, "data", "f"),
	)
	must(t, errors.Join(
		os.Symlink(elsewhere, string(d.slot(Skills, "linked"))),
		os.Symlink(elsewhere, d.slot(Skills, "b").path("data/link")),
	))
	_, err := d.Prune(t.Context(), Policy{All: true})
	must(t, err)
	if lost := slices.DeleteFunc(theirs, exists); len(lost) > 0 {
		t.Errorf("lost: %v", lost)
	}
	wantLeft(t, d, "a")
}

func TestTrimRests(t *testing.T) {
	writer := aged(t)
	reader := Open(writer.Path())
	tag := filepath.Join(writer.StorePath(), tagName)

	must(t, writer.Trim(t.Context(), 0))
	if !writer.grew.Load() {
		t.Fatal("a cache of the default size was trimmed without a rest")
	}
	backdate(t, tag, 2*restAfterGrowth)
	must(t, reader.Trim(t.Context(), 200))
	wantLeft(t, writer, "a", "b", "c")

	must(t, writer.Trim(t.Context(), 200))
	wantLeft(t, writer, "b", "c")

	backdate(t, tag, 2*restOtherwise)
	must(t, reader.Trim(t.Context(), 100))
	wantLeft(t, writer, "c")
}

func TestTrimKeepsToTheDefaultSize(t *testing.T) {
	d := aged(t)
	sparse := plant(t, d.slot(Skills, "c").path("data/big"))[0]
	must(t, os.Truncate(sparse, DefaultMaxBytes-300+1))
	backdate(t, filepath.Join(d.StorePath(), tagName), 2*restOtherwise)
	must(t, d.Trim(t.Context(), 0))
	wantLeft(t, d, "b", "c")
}
