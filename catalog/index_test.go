package catalog

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/filelock"
	"github.com/skilldriver/skilldriver/skills"
)

// search gives the names of the best results, and the number of all.
func (w *world) search(m *skills.Manager, query string) string {
	found, total := m.View(w.t.Context(), skills.Filter{}).Search(w.t.Context(), query, 10)
	names := make([]string, len(found))
	for i, skill := range found {
		names[i] = skill.Name
	}
	return fmt.Sprint(names, total)
}

func (w *world) wantFound(m *skills.Manager, query, want string) {
	w.t.Helper()
	if got := w.search(m, query); got != want {
		w.t.Fatalf("%q finds %s, want %s", query, got, want)
	}
}

func (w *world) segmentFiles() []string {
	files, err := filepath.Glob(filepath.Join(w.path+indexSuffix, "*"+segmentSuffix))
	w.must(err)
	return files
}

// wantStored checks that every skill is found in an open segment, and that the directory holds no debris.
func (w *world) wantStored(c *Catalog) {
	w.t.Helper()
	for _, skill := range w.set(c).All() {
		if _, found := c.index.find(skill.Content.(*content).body); !found {
			w.t.Fatalf("%s is in no open segment", skill.ID)
		}
	}
	if debris := c.index.debris(w.t.Context()); len(debris) > 0 {
		w.t.Fatalf("the index has the debris %q", debris)
	}
}

func (w *world) indexHolds(text string) bool {
	return slices.ContainsFunc(w.segmentFiles(), func(file string) bool {
		data, err := os.ReadFile(file)
		w.must(err)
		return strings.Contains(string(data), text)
	})
}

func TestAWordDeepInABodyIsFoundAmongManySkills(t *testing.T) {
	t.Parallel()
	w := worldIn(t, t.TempDir(), 5000)
	many := make([]feed.Skill, 30_000)
	for i := range many {
		many[i] = feed.Skill{ID: fmt.Sprint(i), Description: "filler"}
	}
	w.Put("team", many...)
	w.put("team", "fruit="+strings.Repeat("so on, ", 45)+"medlar "+strings.Repeat("so on, ", 10_000)+"quince")
	c := w.tick(w.open("token", "team"))
	m := skills.NewManager(c)
	w.wantFound(m, "medlar", "[fruit] 1")
	w.wantFound(m, "quince", "[fruit] 1")
	w.wantStored(c)
}

func TestAWarmSearchReadsNoBodyAndWritesNothing(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=medlar", "b=---\ndescription: Fruit\nwhen_to_use: at harvest\n---\nquince")
	c := w.tick(w.open("token", "team"))
	before := w.segmentFiles()
	w.must(c.write(t.Context(), func(t *tx) { t.exec(`UPDATE bodies SET content = ''`) }))
	m := skills.NewManager(w.open("token", "team"))
	w.wantFound(m, "medlar", "[a] 1")
	w.wantFound(m, "harvest", "[b] 1")
	if after := w.segmentFiles(); !slices.Equal(before, after) {
		t.Errorf("the segments %q became %q", before, after)
	}
}

func TestSmallDeltasAreMerged(t *testing.T) {
	w := newWorld(t)
	c := w.open("token", "team")
	m := skills.NewManager(c)
	for i := range 40 {
		w.put("team", fmt.Sprintf("s%d=word%d", i, i))
		w.tick(c)
		w.wantFound(m, fmt.Sprint("word", i), fmt.Sprintf("[s%d] 1", i))
	}
	w.wantStored(c)
	if files := w.segmentFiles(); len(files) > 5 || len(c.index.open) != len(files) {
		t.Errorf("%d segments, of which %d are open", len(files), len(c.index.open))
	}
}

func TestWhatIsGoneLeavesTheIndex(t *testing.T) {
	w := newWorld(t)
	for i := range 12 {
		w.put("team", fmt.Sprintf("s%d=text", i))
	}
	w.Put("team", feed.Skill{ID: "a", Description: "medlar"}, feed.Skill{ID: "b", Description: "damson"})
	c := w.tick(w.open("token", "team"))
	first := w.segmentFiles()[0]

	w.Put("team", feed.Skill{ID: "a", Description: "quince"})
	w.tick(c)
	if !slices.Contains(w.segmentFiles(), first) {
		t.Error("one changed skill had its whole segment written again")
	}
	w.Remove("team", "a")
	w.tick(c)
	if w.indexHolds("medlar") || w.indexHolds("quince") {
		t.Error("a version of the removed skill is still in the index")
	}

	w.Put("team", feed.Skill{ID: "b", Description: "sloe"})
	w.tick(c)
	w.must(c.write(t.Context(), func(t *tx) {
		t.exec(`UPDATE segments SET outdated_at = outdated_at - ? WHERE deleted > 0`, 2*outdatedLife)
	}))
	w.tick(c)
	if w.indexHolds("damson") || !w.indexHolds("sloe") {
		t.Error("an earlier version has outlived its time")
	}

	w.wantFound(skills.NewManager(c), "sloe", "[b] 1")
	w.SetActive("team", false)
	w.tick(c)
	if files := w.segmentFiles(); len(files)+len(c.index.open) > 0 {
		t.Errorf("after a revocation %q are left, and %d segments are open", files, len(c.index.open))
	}
}

func TestTheIndexOfADeletedCatalogIsNotUsed(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=medlar")
	w.must(w.tick(w.open("token", "team")).Close())
	w.must(os.Remove(w.path))
	w.put("team", "a=quince")
	c := w.tick(w.open("token", "team"))
	w.wantFound(skills.NewManager(c), "quince", "[a] 1")
	w.wantStored(c)
}

func TestASegmentOfAnotherFormatIsWrittenAgain(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=medlar")
	c := w.tick(w.open("token", "team"))
	before := w.segmentFiles()
	w.must(c.write(t.Context(), func(t *tx) { t.exec(`UPDATE segments SET format = '0'`) }))
	w.wantFound(skills.NewManager(c), "medlar", "[a] 1")
	if after := w.segmentFiles(); len(after) != 1 || after[0] == before[0] {
		t.Errorf("the segments %q became %q", before, after)
	}
}

func TestSearchDoesWithoutAnIndexThatCannotBeWritten(t *testing.T) {
	for name, obstruct := range map[string]func(w *world, c *Catalog){
		"a file in its place": func(w *world, c *Catalog) { w.must(os.WriteFile(c.index.dir(), nil, 0o600)) },
		"a stopped process has the lock": func(w *world, c *Catalog) {
			w.must(os.Mkdir(c.index.dir(), 0o700))
			lock, err := filelock.Try(c.index.lockPath(), exclusive)
			w.must(err)
			w.t.Cleanup(func() { w.must(lock.Release()) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.put("team", "a=medlar", "b=---\ndescription: Fruit\nwhen_to_use: at harvest\n---\n")
			c := w.open("token", "team")
			obstruct(w, c)
			w.must(c.Prepare(t.Context()))
			m := skills.NewManager(c)
			w.wantFound(m, "medlar", "[a] 1")
			w.wantFound(m, "harvest", "[b] 1")
		})
	}
}

func TestATemporaryCopyReadsTheOriginalsIndexAndLeavesItAlone(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=medlar", "b=quince")
	w.must(w.tick(w.open("token", "team")).Close())
	before := w.segmentFiles()
	c, err := openCopy(t.Context(), Config{Path: w.path, Client: w.client("token"), Subscriptions: []string{"team"}})
	w.must(err)
	defer c.Close()
	m := skills.NewManager(c)
	w.wantFound(m, "medlar", "[a] 1")
	if _, err := os.Stat(c.index.dir()); err == nil {
		t.Error("the copy has made an index of its own")
	}
	w.put("team", "a=sloe")
	w.wantFound(skills.NewManager(w.tick(c)), "sloe", "[a] 1")
	if after := w.segmentFiles(); !slices.Equal(before, after) {
		t.Errorf("the original's segments %q became %q", before, after)
	}
}

func TestTheIndexIsAsPrivateAsTheCatalog(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	w := newWorld(t)
	w.put("team", "a=medlar")
	c := w.tick(w.open("token", "team"))
	wantModes := func(want string) {
		t.Helper()
		dir, err := os.Stat(c.index.dir())
		w.must(err)
		file, err := os.Stat(w.segmentFiles()[0])
		w.must(err)
		if got := fmt.Sprintf("%o %o", dir.Mode().Perm(), file.Mode().Perm()); got != want {
			t.Errorf("the modes are %s, want %s", got, want)
		}
	}
	wantModes("700 600")
	w.must(Share(w.path))
	wantModes("755 644")
	w.must(os.Chmod(w.path, 0o640))
	w.tick(c)
	wantModes("750 640")
}

func TestASkillThatAProgramRelabelsIsSearchedByItsNewLabels(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=medlar")
	skill := *w.set(w.tick(w.open("token", "team"))).All()[0]
	skill.Description = "quince"
	m := skills.NewManager(skills.NewSet([]*skills.Skill{&skill}, nil))
	w.wantFound(m, "quince", "[a] 1")
	w.wantFound(m, "medlar", "[a] 1")
}

func TestSearchesGoOnWhileAnotherProcessReplacesSegments(t *testing.T) {
	w := newWorld(t)
	w.put("team", "steady=medlar")
	writer := w.tick(w.open("token", "team"))
	done := make(chan struct{})
	var readers sync.WaitGroup
	defer readers.Wait()
	defer close(done)
	for _, c := range []*Catalog{writer, w.open("token", "team")} {
		m := skills.NewManager(c)
		readers.Go(func() {
			for pause(t.Context(), time.Millisecond, done) {
				if got := w.search(m, "medlar"); got != "[steady] 1" {
					t.Errorf("found %s", got)
					return
				}
			}
		})
	}
	for i := range 20 {
		w.put("team", fmt.Sprintf("s%d=edition %d", i%3, i))
		w.tick(writer)
	}
}

func TestRunUpdatesTheIndex(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=medlar")
	c := w.open("token", "team")
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	running.Go(func() { _ = c.Run(ctx) })
	for len(w.segmentFiles()) == 0 {
		if !pause(ctx, 10*time.Millisecond, nil) {
			t.Fatal("no segment was written")
		}
	}
}
