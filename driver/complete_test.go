package driver_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

const manySkills = 60

func collectionWorld(t *testing.T) *world {
	w, files := newWorld(t), gittest.Files{}
	for i := range manySkills {
		name := fmt.Sprint("skill-", i)
		files[name+"/SKILL.md"], files[name+"/notes.txt"] = gittest.Skill(name, "One of many."), name
	}
	w.Push("acme/many", gittest.Commit{Files: files})
	w.cfg.GlobalSkills = []string{"acme/many:*"}
	return w
}

// skillsOffline counts the skills that an offline start finds now.
func (w *world) skillsOffline() int {
	cfg := w.cfg
	cfg.Host.Offline, cfg.Follow, cfg.RequiredSkills = true, false, nil
	run, err := driver.Start(w.t.Context(), cfg)
	if err != nil {
		w.t.Fatal(err)
	}
	defer run.Close()
	return len(run.Report(w.t.Context()).Skills)
}

func TestACollectionsFilesFollowWhileARunLasts(t *testing.T) {
	w := collectionWorld(t)
	w.start()
	if count := w.skillsOffline(); count != 0 {
		t.Fatalf("a run that does not follow fetched %d skills' files", count)
	}
	w.cfg.Follow = true
	w.start()
	for deadline := time.Now().Add(time.Minute); w.skillsOffline() < manySkills; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the files never came")
		}
	}
}

func TestARequiredCollectionIsWholeAtTheStart(t *testing.T) {
	w := collectionWorld(t)
	w.cfg.RequiredSkills = w.cfg.GlobalSkills
	w.start()
	if count := w.skillsOffline(); count != manySkills {
		t.Errorf("%d skills are whole", count)
	}
}
