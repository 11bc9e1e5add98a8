//go:build linux

package faults

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

// A striker ends operations at random moments. Most of an operation is start-up
// and waiting, so for two strikes in three the clock starts only at its first
// write.
type striker struct {
	t    *testing.T
	dice *rand.Rand
	// spans holds how long an operation lasts, from its start and from its first write.
	spans         map[bool]time.Duration
	round, landed int
	goal          int
}

func newStriker(t *testing.T, goal int) *striker {
	s := &striker{t: t, dice: dice(t), goal: goal, spans: map[bool]time.Duration{}}
	t.Cleanup(func() { t.Logf("seed %d: %d strikes landed in %d rounds", *seed, s.landed, s.round) })
	return s
}

// next begins a round, until enough strikes have landed.
func (s *striker) next() bool {
	if s.landed == s.goal || s.t.Failed() {
		return false
	}
	if s.round++; s.round > 100+10*s.goal {
		s.t.Fatal("the operation keeps ending before the strike")
	}
	return true
}

// during runs p and calls strike at some moment, if p lasts so long. The
// directory is where p writes. It returns p's exit status; any but 0 counts as
// a strike that landed.
func (s *striker) during(p *process, dir string, strike func()) int {
	s.t.Helper()
	watcher, err := fsnotify.NewWatcher()
	must(s.t, err)
	defer watcher.Close()
	// A directory that is still to be made cannot be watched.
	atWrite := s.dice.IntN(3) > 0 && watcher.Add(dir) == nil
	span, known := s.spans[atWrite]
	delay := time.Duration(s.dice.Float64() * float64(span))
	if !known {
		delay = patience // this round measures it
	}

	must(s.t, p.start())
	status, ended := 0, make(chan struct{})
	go func() {
		defer close(ended)
		status, err = p.wait()
	}()
	if atWrite {
		select {
		case <-watcher.Events:
		case <-ended:
		}
	}
	began := time.Now()
	select {
	case <-time.After(delay):
		strike()
		<-ended
	case <-ended:
		if status != 0 {
			s.t.Fatal(p.failure(errors.New("it failed with no strike")))
		}
	}
	must(s.t, err)
	// The span grows after a hit and shrinks after a miss, so that it follows
	// the machine's load, and the operation's end stays within reach.
	switch {
	case !known:
		s.spans[atWrite] = time.Since(began)
	case status == 0:
		s.spans[atWrite] = min(span*3/4, time.Since(began))
	default:
		s.landed++
		s.spans[atWrite] = span * 9 / 8
	}
	return status
}

// kill runs a command line and kills it. It reports whether the command
// succeeded first.
func (s *striker) kill(m machine, line, dir string) bool {
	s.t.Helper()
	p, all := m.command(line), s.dice.IntN(2) == 0
	status := s.during(p, dir, func() { p.kill(all) })
	if status > 0 {
		s.t.Fatal(p.failure(errors.New("it failed by itself")))
	}
	return status == 0
}

// watchedBy runs do while the agent keeps reading a source.
func watchedBy(t *testing.T, a *agent, s source, do func()) {
	t.Helper()
	done, result := make(chan struct{}), make(chan error)
	go func() { result <- a.readUntil(done, s) }()
	defer func() {
		close(done)
		if err := <-result; err != nil {
			t.Error(err)
		}
	}()
	do()
}
