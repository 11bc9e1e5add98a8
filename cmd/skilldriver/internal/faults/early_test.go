//go:build linux

package faults

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/skilldriver/skilldriver/skills"
)

// holdHistory keeps back the answer with a clone's commits, until release is called.
func (w *world) holdHistory() (release func()) {
	released := make(chan struct{})
	w.git.SetFault(func(out http.ResponseWriter, req *http.Request, git http.Handler) {
		body, _ := io.ReadAll(req.Body) // git reports a short one
		req.Body = io.NopCloser(bytes.NewReader(body))
		if bytes.Contains(body, []byte("filter tree:0")) {
			<-released
		}
		git.ServeHTTP(out, req)
	})
	release = sync.OnceFunc(func() { close(released) })
	w.t.Cleanup(release)
	return release
}

func TestSkillsAreListedWhileTheirCloneRuns(t *testing.T) {
	w := newWorld(t)
	w.publish(cloned)
	release := w.holdHistory()
	a, err := w.connect(cloneFlags)
	must(t, err)

	var early listing
	eventually(t, "the skills are listed", func() bool {
		text, err := a.call("list_skills", "")
		must(t, err)
		must(t, json.Unmarshal([]byte(text), &early))
		return len(early.Skills) == len(cloned.names())
	})
	mentions(t, string(early.Pending), "acme/cloned")
	found, err := a.call("search_skills", `"query":"cloned-b"`)
	must(t, err)
	mentions(t, found, early.Skills[1].ID, `"pending"`)
	if _, err := os.Stat(filepath.Join(w.work, "cloned")); err == nil {
		t.Fatal("the clone was over already")
	}

	loaded := make(chan string)
	go func() {
		text, _ := a.call("get_skill", `"skill_id":%q`, early.Skills[1].ID) // the text shows a failure
		loaded <- text
	}()
	release()
	mentions(t, <-loaded, w.latest.mark("cloned-b"), filepath.Join(w.work, "cloned", shelf, "cloned-b"))
	late, _, err := a.list()
	must(t, err)
	if !slices.EqualFunc(early.Skills, late.Skills, func(a, b skills.Skill) bool { return a.ID == b.ID }) {
		t.Errorf("the skills were %v, and are %v", early.Skills, late.Skills)
	}
	must(t, a.close())
}
