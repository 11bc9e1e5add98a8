package driver_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

func TestSkillsAreListedDuringTheCloneUnderTheirIDs(t *testing.T) {
	w := newWorld(t)
	same := gittest.Skill("twin", "Has a copy, and a namesake.")
	w.Push("acme/app", gittest.Commit{Files: gittest.Files{
		".gitignore":                   "svc\n",
		".agents/skills/twin/SKILL.md": same, ".agents/skills/twin/a.txt": "a",
		".claude/skills/twin/SKILL.md": same, ".claude/skills/twin/a.txt": "a",
		".cursor/skills/twin/SKILL.md": same, ".cursor/skills/twin/a.txt": "b",
	}})
	held, release := context.WithCancel(t.Context())
	defer release()
	w.SetFault(func(rw http.ResponseWriter, req *http.Request, git http.Handler) {
		body, _ := io.ReadAll(req.Body)
		req.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte("tree:0")) {
			<-held.Done()
		}
		git.ServeHTTP(rw, req)
	})
	w.cfg.Environment.Repos = []string{"acme/app"}
	run := driver.Begin(t.Context(), w.cfg)
	defer run.Close()
	places := func() (list []string) {
		for skill := range run.Skills().View(t.Context(), skills.Filter{}).All() {
			list = append(list, skill.ID+" in "+skill.Dir)
		}
		return list
	}

	<-run.ListedEarly()
	early, pay := places(), w.get(run, "pay")
	if _, total := run.Skills().View(t.Context(), skills.Filter{}).Search(t.Context(), "payments", 1); total != 1 {
		t.Errorf("the search found %d skills", total)
	}
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := pay.Content.Document(brief); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("loading did not wait for the checkout: %v", err)
	}

	release()
	if _, err := pay.Content.Document(t.Context()); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(pay.Dir); err != nil {
		t.Error(err)
	}
	if err := run.Wait(); err != nil {
		t.Fatal(err)
	}
	if final := places(); len(early) != 4 || !slices.Equal(early, final) {
		t.Errorf("during the clone: %q\nafter it: %q", early, final)
	}
}
