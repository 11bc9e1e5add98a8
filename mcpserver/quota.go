package mcpserver

import (
	"container/list"
	"sync"
)

// A quota bounds what all clients together hold of one thing. It makes room by evicting the
// holder that has been idle longest, so a careless client can neither delay nor shut out the others.
type quota struct {
	limit int

	mu     sync.Mutex
	used   int
	shares list.List // of *share, the longest idle first
}

// A share is one holder's part of a quota.
type share struct {
	quota *quota
	evict func()
	size  int
	place *list.Element // nil once it is released or evicted
}

// hold returns a share, which the caller releases. evict is called at most once, with no lock held.
func (q *quota) hold(size int, evict func()) *share {
	s := &share{quota: q, evict: evict}
	q.mu.Lock()
	s.place = q.shares.PushBack(s)
	q.mu.Unlock()
	s.grow(size)
	return s
}

// touch notes that the holder is not idle.
func (s *share) touch() { s.grow(0) }

// grow also counts as a touch.
func (s *share) grow(size int) {
	for _, victim := range s.quota.grow(s, size) {
		victim.evict()
	}
}

func (q *quota) grow(s *share, size int) (victims []*share) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if s.place == nil {
		return nil
	}
	q.shares.MoveToBack(s.place)
	s.size, q.used = s.size+size, q.used+size
	for q.used > q.limit && q.shares.Len() > 1 {
		victim := q.shares.Front().Value.(*share)
		q.remove(victim)
		victims = append(victims, victim)
	}
	return victims
}

// release can be called again, and on nil.
func (s *share) release() {
	if s == nil {
		return
	}
	s.quota.mu.Lock()
	defer s.quota.mu.Unlock()
	s.quota.remove(s)
}

func (q *quota) remove(s *share) {
	if s.place != nil {
		q.shares.Remove(s.place)
		s.place, q.used = nil, q.used-s.size
	}
}
