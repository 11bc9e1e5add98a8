package watch

import (
	"fmt"
	"slices"
	"testing"

	"github.com/fsnotify/fsnotify"

	"github.com/skilldriver/skilldriver/skills"
)

// BenchmarkEditShows times one edit among 4,000 skills, from the write to the new snapshot.
func BenchmarkEditShows(b *testing.B) {
	p := newPlace(b)
	for i := range 4000 {
		p.put(fmt.Sprint("s", i), "first")
	}
	p.follow(skills.ScanConfig{})
	for i := 0; b.Loop(); i++ {
		description := fmt.Sprint("edit", i)
		p.put("s0", description)
		p.await(description, func() bool {
			return slices.ContainsFunc(p.set().All(), func(s *skills.Skill) bool { return s.Description == description })
		})
	}
}

// BenchmarkEditShowsFloor times the write, and the system's report of a change.
func BenchmarkEditShowsFloor(b *testing.B) {
	p := newPlace(b)
	watcher, err := fsnotify.NewWatcher()
	p.must(err)
	defer watcher.Close()
	p.must(watcher.Add(p.dir))
	for b.Loop() {
		p.write("SKILL.md", skillText("s0", "edit"))
		<-watcher.Events
	}
}
