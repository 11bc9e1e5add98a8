//go:build unix

package proof

import (
	"fmt"
	"time"
)

// An accessHost is the true state of every host. They all change together.
type accessHost struct {
	// edition counts the changes of the one skill. A lock pins the first.
	edition       int
	deleted, down bool
	refused       map[string]bool
}

// An accessClient is how one start or refresh is configured.
type accessClient struct {
	// token is "" if the token function fails.
	token                    string
	offline, locked, refresh bool
	maxStale                 time.Duration
}

// An accessResult is what an agent gets. Editions count from 1, so 0 is nothing.
type accessResult struct {
	edition       int
	stale, denied bool
}

func (r accessResult) String() string {
	return fmt.Sprintf("edition %d (stale %t, denied %t)", r.edition, r.stale, r.denied)
}

// An accessSpan is a time within which something happened.
type accessSpan struct{ begin, end time.Time }

// accessVerdicts is what one host has told the users of the cache.
type accessVerdicts struct {
	refused       map[string]bool
	latestRefused bool
}

// An accessModel is what the cache should know of one source.
type accessModel struct {
	*accessVerdicts
	// ownCopies says that a token has a copy only from its own sync, and only until another token syncs a change.
	ownCopies bool
	// isUnlocated says that only a lock tells where the source is, since no start has read its marketplace yet.
	isUnlocated bool
	// isLazy says that only a locked start fetches all the files that a lock covers.
	isLazy bool

	edition   int
	confirmed map[string]accessSpan // by token, or under "" for all
	hasPinned bool
}

func (m *accessModel) binds(token string) bool {
	if refused, judged := m.refused[token]; judged || m.ownCopies {
		return refused
	}
	return m.latestRefused
}

// expect returns what a client gets during a span, and notes what the host told it.
// It is not sure if the copy's age passed the limit at about that time.
func (m *accessModel) expect(host *accessHost, client accessClient, now accessSpan) (want accessResult, sure bool) {
	if client.locked && m.hasPinned && !client.refresh && !m.binds(client.token) {
		return accessResult{edition: 1}, true
	}
	if host.down || client.offline || client.token == "" {
		return m.withoutHost(client, now)
	}
	m.isUnlocated = m.isUnlocated && client.locked
	m.latestRefused = host.refused[client.token]
	m.refused[client.token] = m.latestRefused
	switch {
	case m.latestRefused:
		return accessResult{denied: true}, true
	case client.locked:
		m.hasPinned = true
		return accessResult{edition: 1}, true
	case host.deleted:
		clear(m.confirmed)
		return accessResult{}, true
	case host.edition != m.edition:
		clear(m.confirmed)
	}
	m.edition, m.confirmed[m.copyOwner(client)] = host.edition, now
	m.hasPinned = m.hasPinned || host.edition == 1 && !m.isLazy
	return accessResult{edition: host.edition}, true
}

func (m *accessModel) withoutHost(client accessClient, now accessSpan) (want accessResult, sure bool) {
	confirmed, hasCopy := m.confirmed[m.copyOwner(client)]
	switch {
	case m.isUnlocated && !client.locked:
		return accessResult{}, true
	case m.binds(client.token):
		return accessResult{denied: true}, true
	case client.locked && m.hasPinned:
		return accessResult{edition: 1}, true
	case client.locked || !hasCopy:
		return accessResult{}, true
	case client.maxStale == 0 || now.end.Sub(confirmed.begin) <= client.maxStale:
		return accessResult{edition: m.edition, stale: true}, true
	}
	return accessResult{}, now.begin.Sub(confirmed.end) > client.maxStale
}

func (m *accessModel) copyOwner(client accessClient) string {
	if m.ownCopies {
		return client.token
	}
	return ""
}
