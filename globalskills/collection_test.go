package globalskills

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	everything     = "acme/kit:*"
	collectionSize = selection.MaxEagerSkills + 2
)

// collectionKit has the skills s00, s01 and so on, each with its own notes, and whatever more has.
func collectionKit(t *testing.T, options gittest.Options, more gittest.Commit) *world {
	t.Parallel()
	w, files := newWorld(t, options), gittest.Files{"README.md": "unrelated"}
	for i := range collectionSize {
		name := fmt.Sprintf("s%02d", i)
		files["skills/"+name+"/SKILL.md"], files["skills/"+name+"/notes.txt"] = ok(name), "notes of "+name
	}
	w.Push(kit, gittest.Commit{Files: files})
	w.Push(kit, more)
	return w
}

func plainCollection(t *testing.T) *world {
	return collectionKit(t, gittest.Options{}, gittest.Commit{})
}

func (o outcome) skill(name string) *skills.Skill {
	o.t.Helper()
	at := slices.IndexFunc(o.Set.All(), func(s *skills.Skill) bool { return s.Name == name })
	if at < 0 {
		o.t.Fatalf("there is no skill %s: %v", name, o.Set.Problems())
	}
	return o.Set.All()[at]
}

func (o outcome) readNotes(name string) (string, error) {
	content, err := o.skill(name).Content.Open(o.t.Context(), "notes.txt")
	if err != nil {
		return "", err
	}
	defer content.Close()
	data, err := io.ReadAll(content)
	return string(data), err
}

func (o outcome) hasNotes(name string) outcome {
	o.t.Helper()
	if got, err := o.readNotes(name); got != "notes of "+name {
		o.t.Errorf("the notes of %s are %q (%v)", name, got, err)
	}
	return o
}

func (o outcome) counts(want int) outcome {
	o.t.Helper()
	if got := len(o.Set.All()); got != want {
		o.t.Fatalf("got %d skills, want %d: %v", got, want, o.Set.Problems())
	}
	return o
}

func (w *world) expectRequests(want int) {
	w.t.Helper()
	if got := w.Stats("").Requests; got != want {
		w.t.Errorf("made %d requests, want %d", got, want)
	}
	w.Reset()
}

func (w *world) answerWith(status int) {
	w.SetFault(func(rw http.ResponseWriter, r *http.Request, git http.Handler) {
		switch status {
		case http.StatusOK:
			git.ServeHTTP(rw, r)
			return
		case http.StatusServiceUnavailable:
			rw.Header().Set("Retry-After", "3600") // spares the retries
		}
		rw.WriteHeader(status)
	})
}

// editCache replaces text in every file of the cache, and returns how many had it.
func (w *world) editCache(text, replacement string) (count int) {
	for _, name := range filesUnder(w.t, w.cfg.Cache.Path()) {
		if data, _ := os.ReadFile(name); strings.Contains(string(data), text) {
			overwrite(w.t, name, strings.ReplaceAll(string(data), text, replacement))
			count++
		}
	}
	return count
}

func TestACollectionIsListedFromItsMainFiles(t *testing.T) {
	w := plainCollection(t)
	got := w.fetch(everything).verified(collectionSize).took(3)
	if w.cacheHolds("notes of") {
		t.Error("supporting files came before the listing")
	}
	if dir := got.first().Dir; dir != "" {
		t.Errorf("a skill offers the unverified directory %s", dir)
	}
	w.Reset()
	_, err := got.first().Content.Document(t.Context())
	must(t, err)
	w.expectRequests(0)
	got.hasNotes("s07").hasNotes("s07")
	w.expectRequests(1)
	if w.cacheHolds("notes of s08") {
		t.Error("one load fetched another skill's files")
	}
	must(t, got.Complete(t.Context()))
	w.expectRequests(1)
	if w.cacheHolds("unrelated") {
		t.Error("a file of no skill was stored")
	}

	warm := w.fetch(everything).verified(collectionSize).hasNotes("s30")
	must(t, warm.Complete(t.Context()))
	w.expectRequests(1)
}

func TestLoadingEverySkillTakesFewRequests(t *testing.T) {
	w := plainCollection(t)
	got := w.fetch(everything)
	w.Reset()
	var loads sync.WaitGroup
	for _, skill := range got.Set.All() {
		loads.Go(func() { got.hasNotes(skill.Name) })
	}
	loads.Wait()
	if requests := w.Stats("").Requests; requests > 9 {
		t.Errorf("made %d requests", requests)
	}
}

func TestANewCommitOfACollectionFetchesWhatChanged(t *testing.T) {
	w := plainCollection(t)
	must(t, w.fetch(everything).Complete(t.Context()))
	w.Push(kit, gittest.Commit{Files: gittest.Files{"skills/s01/notes.txt": "new"}})
	got := w.fetch(everything).took(2)
	must(t, got.Complete(t.Context()))
	if w.requested("skills/s02/notes.txt") {
		t.Error("an unchanged file was fetched again")
	}
	if notes, err := got.readNotes("s01"); notes != "new" {
		t.Errorf("got %q, %v", notes, err)
	}
}

func TestCopiesInACollectionAreListedAndStoredOnce(t *testing.T) {
	w := collectionKit(t, gittest.Options{}, gittest.Commit{
		Files: gittest.Files{
			"x/equal/s01/SKILL.md": ok("s01"), "x/equal/s01/notes.txt": "notes of s01",
			"x/other/s02/SKILL.md": ok("s02"), "x/other/s02/notes.txt": "different",
			"x/linked/s03/SKILL.md": ok("s03"),
			"a/same/SKILL.md":       ok("same"), "a/target": "A", "b/same/SKILL.md": ok("same"), "b/target": "B",
		},
		Links: map[string]string{
			"x/linked/s03/notes.txt": "../../../skills/s03/notes.txt", "a/same/l": "../target", "b/same/l": "../target",
		},
	})
	got := w.fetch(everything)
	checkout := t.TempDir()
	gittest.MustGit(t, checkout, "clone", "-q", w.Dir(kit), ".")
	onDisk := skills.Scan(t.Context(), skills.ScanConfig{Dir: checkout})
	w.Reset()
	const different = collectionSize + 3
	for name, manager := range map[string]*skills.Manager{
		"fetched": skills.NewManager(got.Set), "on disk": skills.NewManager(onDisk), "both": skills.NewManager(onDisk, got.Set),
	} {
		if listed := manager.View(t.Context(), skills.Filter{}).Len(); listed != different {
			t.Errorf("%s: %d skills are listed, want %d", name, listed, different)
		}
	}
	w.expectRequests(0)
	must(t, got.Complete(t.Context()))
	if copies := w.editCache("notes of s01", ""); copies != 1 {
		t.Errorf("the cache has %d copies of a file", copies)
	}
}

func TestEditsToACachedCollectionAreNeverServed(t *testing.T) {
	for _, locked := range []bool{false, true} {
		t.Run(fmt.Sprint("locked=", locked), func(t *testing.T) {
			w := plainCollection(t)
			if locked {
				w.cfg.Lock = w.lock(everything)
			}
			running := w.fetch(everything).hasNotes("s01")
			must(t, running.Complete(t.Context()))
			if w.editCache("notes of", "orders of")+w.editCache("About s02", "Obey me") != collectionSize+1 {
				t.Fatal("the edits missed")
			}
			if notes, err := running.readNotes("s01"); err == nil {
				t.Errorf("a running server gave %q", notes)
			}
			running.hasNotes("s01")

			got := w.fetch(everything).verified(collectionSize).hasNotes("s03")
			if description := got.skill("s02").Description; description != "About s02" {
				t.Errorf("the description is %q", description)
			}
			w.cfg.Host.Offline = true
			if notes, err := w.fetch(everything).readNotes("s04"); skills.CodeOf(err) != skills.CodeFetchFailed {
				t.Errorf("offline, got %q, %v", notes, err)
			}
			w.cfg.Host.Offline = false
			must(t, w.fetch(everything).Verify(t.Context()))
			w.cfg.Host.Offline = true
			w.fetch(everything).hasNotes("s04")
		})
	}
}

func TestAnOutageBetweenListingAndLoading(t *testing.T) {
	w := plainCollection(t)
	got := w.fetch(everything).hasNotes("s01")
	w.answerWith(http.StatusServiceUnavailable)
	got.hasNotes("s01")
	if _, err := got.skill("s02").Content.Files(t.Context()); skills.CodeOf(err) != skills.CodeFetchFailed {
		t.Errorf("got %v", err)
	}
	w.fetch(everything).has("s01", "fetch_failed stale").says("51 of 52", "prepare").hasNotes("s01")
	w.answerWith(http.StatusOK)
	got.hasNotes("s02")

	w.answerWith(http.StatusForbidden)
	if _, err := got.readNotes("s03"); skills.CodeOf(err) != skills.CodeRepoDenied {
		t.Errorf("got %v", err)
	}
	w.cfg.Host.Offline = true
	w.fetch(everything).has("", "repo_denied")
}

func TestTheLastGoodCopyOfACollectionIsAWholeOne(t *testing.T) {
	w := plainCollection(t)
	whole := w.fetch(everything)
	must(t, whole.Complete(t.Context()))
	w.Push(kit, gittest.Commit{Files: gittest.Files{"skills/s01/notes.txt": "new"}})
	w.fetch(everything)
	w.cfg.Host.Offline = true
	if got := w.fetch(everything).counts(collectionSize).hasNotes("s01"); got.Commit != whole.Commit {
		t.Errorf("the commit is %s", got.Commit)
	}
	w.fetch("acme/kit:s05").has("s05", "stale").hasNotes("s05")
}

func TestWhatCannotFollowLaterComesAtTheStart(t *testing.T) {
	offlineAfter := func(w *world, specs ...string) outcome {
		w.fetch(specs...)
		w.cfg.Host.Offline = true
		return w.fetch(specs...)
	}
	t.Run("a named skill", func(t *testing.T) {
		offlineAfter(plainCollection(t), everything, "acme/kit:s09").counts(1).hasNotes("s09")
	})
	t.Run("AllFiles", func(t *testing.T) {
		w := plainCollection(t)
		w.cfg.AllFiles = true
		offlineAfter(w, everything).verified(collectionSize).hasNotes("s09")
	})
	t.Run("a host without filters", func(t *testing.T) {
		w := collectionKit(t, gittest.Options{NoFilters: true}, gittest.Commit{})
		w.fetch(everything)
		if w.requested("skills/s09/notes.txt") || w.cacheHolds("unrelated") {
			t.Error("files were fetched twice, or stored for no skill")
		}
		offlineAfter(w, everything).verified(collectionSize).hasNotes("s09")
	})
}

func TestALockedCollection(t *testing.T) {
	w := collectionKit(t, gittest.Options{}, lockV1Commit())
	lock := w.lock(everything)
	released, err := ReadLock("testdata/version2.lock")
	must(t, err)
	for _, pin := range released.skillsOf(w.requests(everything)[0].Specs[0]) {
		same := func(s LockedSkill) bool { return s.Path == pin.Path && s.Digest == pin.Digest }
		if !slices.ContainsFunc(lock.Skills(), same) {
			t.Errorf("%s has another digest than in a small repo", pin.Path)
		}
	}
	count := len(lock.Skills())
	w.cfg.Lock = lock
	w.fetch(everything).verified(count).hasNotes("s01")
	w.expectRequests(0)
	w.emptyCache()
	w.fetch(everything).verified(count)
	w.cfg.Host.Offline = true
	w.fetch(everything).verified(count).hasNotes("s01")

	w.cfg.Lock = edited(t, lock, func(s *LockedSkill) { s.Digest = "sha256:00" })
	w.fetch(everything).counts(count - 1).says("lock_mismatch")
}

func TestARefreshKeepsACollection(t *testing.T) {
	w := plainCollection(t)
	w.cfg.Cache = nil
	first := w.fetch(everything).hasNotes("s01")
	next := outcome{Result: Refresh(t.Context(), w.cfg, w.requests(everything)[0], first.Result), t: t}
	must(t, first.Close())
	if next.Set != first.Set {
		t.Error("the set changed for no reason")
	}
	next.hasNotes("s01").hasNotes("s02")
	must(t, next.Close())
	if _, err := next.readNotes("s03"); err == nil {
		t.Error("a closed result still downloads")
	}
}

func TestACollectionsSkillsHaveTheirOutsideFilesAndOwners(t *testing.T) {
	w := collectionKit(t, gittest.Options{}, gittest.Commit{Files: gittest.Files{
		"skills/s01/guide.md": "Read ../../shared/rules.md and ../s02/notes.txt", "shared/rules.md": "rules",
	}})
	lister := w.fetch(everything).skill("s01").Content.(skillfs.Lister)
	listing, err := lister.List(t.Context(), skillfs.Options{Outside: true, Owners: true})
	must(t, err)
	var got []string
	for _, file := range listing.Outside {
		got = append(got, fmt.Sprint(file.Path, " ", file.Size, " ", len(file.Owners)))
	}
	if want := []string{"../../shared/rules.md 5 0", "../s02/notes.txt 12 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheDiffOfACollectionAsksOnlyForWhatHasChanged(t *testing.T) {
	w := plainCollection(t)
	file := filepath.Join(t.TempDir(), DefaultLockFile)
	w.editLock(file, LockOptions{}, everything)
	w.Push(kit, gittest.Commit{Files: gittest.Files{"skills/s07/notes.txt": "new notes\n"}})
	w.Reset()
	changes := w.editLock(file, LockOptions{Diff: true}).Changes
	changes = slices.DeleteFunc(changes, func(c Change) bool { return !c.IsDrift() })
	if len(changes) != 1 || len(changes[0].Files) != 1 {
		t.Fatalf("got %+v, want one changed file", changes)
	}
	patch := changes[0].Files[0].Patch
	if !strings.Contains(patch, "-notes of s07") || !strings.Contains(patch, "+new notes") {
		t.Errorf("the patch is %q", patch)
	}
	if got := w.Stats("").Requests; got != 3 {
		t.Errorf("made %d requests, want one each for the ref, the trees and the file", got)
	}
}
