package skills

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// Source supplies skills to a [Manager].
type Source interface {
	// Skills returns what the source offers now. It is called on every query,
	// possibly from several goroutines, so a withdrawal takes effect at once.
	// While nothing has changed it should return the same *Set, and after a
	// change the same *Skill for each skill that stayed: the merged listing
	// and the search index are kept by those pointers.
	Skills(ctx context.Context) (*Set, error)
}

// Notifier is a [Source] that can tell when it has changed.
type Notifier interface {
	// Subscribe calls changed after each change, until cancel is called.
	// changed must not block.
	Subscribe(changed func()) (cancel func())
}

// Set is an immutable list of skills, in order of precedence, with the
// problems met in loading them. A nil *Set is empty. It is a [Source].
type Set struct {
	skills   []*Skill
	problems []Problem
}

// NewSet returns a set that keeps the two slices; the caller must not change
// them afterwards. Each skill needs an ID, a Name and a Content.
func NewSet(skills []*Skill, problems []Problem) *Set { return &Set{skills, problems} }

// All returns the skills. One that was reached twice is here twice; a
// [Manager] lists it once. The caller must not change the slice.
func (s *Set) All() []*Skill {
	if s == nil {
		return nil
	}
	return slices.Clip(s.skills)
}

// Problems returns the problems. The caller must not change the slice.
func (s *Set) Problems() []Problem {
	if s == nil {
		return nil
	}
	return slices.Clip(s.problems)
}

// Skills returns the set itself.
func (s *Set) Skills(context.Context) (*Set, error) { return s, nil }

// Signal is a [Notifier] for a source to embed. The zero value is ready.
type Signal struct {
	mu          sync.Mutex
	subscribers map[*func()]struct{}
}

// Subscribe implements [Notifier].
func (s *Signal) Subscribe(changed func()) (cancel func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.subscribers == nil {
		s.subscribers = map[*func()]struct{}{}
	}
	s.subscribers[&changed] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.subscribers, &changed)
	}
}

// Notify calls every subscriber, on the caller's goroutine.
func (s *Signal) Notify() {
	s.mu.Lock()
	subscribers := slices.Collect(maps.Keys(s.subscribers))
	s.mu.Unlock()
	for _, changed := range subscribers {
		(*changed)()
	}
}
