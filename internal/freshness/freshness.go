// Package freshness decides what is served from a source that may be down, may
// refuse, or may no longer have what was asked for. Fetched skills, clones and
// the catalog all follow it.
//
// Whoever asks a host classifies the result as an [Outcome]. [Policy.Decide]
// turns that and the [History] into a [Decision]. [Verdicts] remembers, for each
// credential, whether the host granted or refused it.
package freshness

import "time"

// An Outcome is what came of asking a host.
type Outcome int

// The outcomes. All but Outage are the host's verdicts.
const (
	// Outage means that there is no verdict: the host is down, slow or
	// throttling, no credential could be had, or the host was not asked.
	Outage Outcome = iota
	// Answered means that the host gave what was asked for.
	Answered
	// Refused means that the host was reached and denied access.
	Refused
	// Gone means that the host granted access, but does not have what was asked
	// for, such as a branch.
	Gone
)

func (o Outcome) String() string {
	return [...]string{"outage", "answered", "refused", "gone"}[o]
}

// History is what is known of a source without asking its host.
type History struct {
	// Verdict is the earlier verdict that still stands for this credential, or
	// Outage if there is none. See [Verdicts.Standing].
	Verdict Outcome
	// HasCopy says that a last good copy exists.
	HasCopy bool
	// Confirmed is when the host last said that the copy was current. The zero
	// time counts as very old.
	Confirmed time.Time
	// Locked says that a lock file pins the copy. Such a copy needs no
	// confirmation, and only a refusal takes it away.
	Locked bool
}

// A Decision says what is served.
type Decision int

// The decisions. Only Fresh and Stale serve anything.
const (
	// Unavailable means that there is neither a verdict nor a copy.
	Unavailable Decision = iota
	// Fresh serves what the host gave, or what a lock file pins.
	Fresh
	// Stale serves the last good copy, with a warning.
	Stale
	// Expired withholds the last good copy for its age.
	Expired
	// Denied means that the host refuses the credential, or did when it last answered.
	Denied
	// Removed means that the host no longer has it, or did not when it last answered.
	Removed
)

func (d Decision) String() string {
	return [...]string{"unavailable", "fresh", "stale", "expired", "denied", "removed"}[d]
}

// Serves reports whether anything is served.
func (d Decision) Serves() bool { return d == Fresh || d == Stale }

// A Policy holds the user's limits. The zero value has none.
type Policy struct {
	// MaxStale is how long ago the host may last have confirmed a copy that is
	// served without it. Zero means no limit.
	MaxStale time.Duration
}

// Decide says what is served after an outcome. Read the history before taking now.
func (p Policy) Decide(outcome Outcome, past History, now time.Time) Decision {
	if outcome == Answered {
		return Fresh
	}
	verdict := outcome
	if outcome == Outage {
		verdict = past.Verdict
	}
	switch {
	case verdict == Refused:
		return Denied
	case past.HasCopy && past.Locked:
		return Fresh
	case verdict == Gone:
		return Removed
	case !past.HasCopy:
		return Unavailable
	case p.expired(past.Confirmed, now):
		return Expired
	}
	return Stale
}

// clockSlack lets a clock be corrected a little, or differ a little from that
// of another machine on the same cache.
const clockSlack = 2 * time.Second

// expired counts a confirmation in the future as too old, because a clock was
// wrong and the copy's real age is unknown.
func (p Policy) expired(confirmed, now time.Time) bool {
	if p.MaxStale <= 0 {
		return false
	}
	age := now.Sub(confirmed)
	return age > p.MaxStale || age < -min(clockSlack, p.MaxStale)
}
