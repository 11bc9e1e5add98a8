// Package watch keeps the skills of a directory current while a program runs.
//
// A [Source] serves the last complete scan, and [Run] scans again whatever the operating system
// reports as changed. Where it has no watches to give, the source is polled and says so in a
// problem with the code [skills.CodeWatchFailed].
package watch

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/skills"
)

// Source is a [skills.Source] and [skills.Notifier] that follows a directory while it is being
// run. Before and after that it serves what it last saw. It is safe for concurrent use.
type Source struct {
	scanner *skills.Scanner
	logger  *slog.Logger
	signal  skills.Signal
	served  atomic.Pointer[skills.Set]

	// What served was made from. Only Run uses these.
	scanned *skills.Set
	trouble string
}

// New returns a source that starts with first, the result of the scanner's last scan.
// A nil logger is silent.
func New(scanner *skills.Scanner, first *skills.Set, logger *slog.Logger) *Source {
	if logger == nil {
		logger = slog.New(slog.DiscardHandler)
	}
	s := &Source{scanner: scanner, logger: logger, scanned: first}
	s.served.Store(first)
	return s
}

// Skills returns the current snapshot. It never waits for a scan, and never fails.
func (s *Source) Skills(context.Context) (*skills.Set, error) { return s.served.Load(), nil }

// Subscribe calls changed after each new snapshot, until cancel is called. changed must not block.
func (s *Source) Subscribe(changed func()) (cancel func()) { return s.signal.Subscribe(changed) }

// Run is the function [Run] for this source alone.
func (s *Source) Run(ctx context.Context) error { return Run(ctx, s) }

// publish serves a scan. unwatched, if not nil, is why changes are being polled for.
func (s *Source) publish(scanned *skills.Set, unwatched error) {
	trouble := ""
	if unwatched != nil {
		trouble = fmt.Sprintf("changes are found by polling, so they may show late: %v", unwatched)
	}
	if scanned == s.scanned && trouble == s.trouble {
		return
	}
	if trouble != "" && s.trouble == "" {
		s.logger.Warn(trouble, "code", skills.CodeWatchFailed)
	}
	s.scanned, s.trouble = scanned, trouble
	if trouble != "" {
		problem := skills.Problem{Code: skills.CodeWatchFailed, Severity: skills.SeverityWarning, Message: trouble}
		scanned = skills.NewSet(scanned.All(), append(scanned.Problems(), problem))
	}
	s.served.Store(scanned)
	s.signal.Notify()
}
