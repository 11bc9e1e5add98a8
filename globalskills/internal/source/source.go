// Package source is the contract between package globalskills and a kind of
// source, such as git.
//
// A kind reads its specs, talks to its hosts and says what came of that. It
// decides nothing about what is served: globalskills applies the cache, the
// lock, the time limits, offline mode and the outage rule to all kinds alike.
package source

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/skills"
)

// A Kind is one sort of place that skills are fetched from. Its methods make no request.
type Kind interface {
	// Recognizes reports whether text is meant as a spec of this kind, valid or not.
	Recognizes(text string) bool
	// Parse reads a spec. Recognizes and Parse must accept the result's String,
	// which lock files keep. See [skills.Spec.Prefix].
	Parse(text string) (skills.Spec, error)
	// Locate says where the skills are of the spec that Parse made of text.
	// It fails for a place that the host's source policy denies.
	Locate(text string, spec skills.Spec, host githost.Config) (Location, error)
	// CheckRevision accepts the revision ids that a lock file may hold.
	CheckRevision(id string) error
	// Noun is what messages call a source of this kind, as in "repo".
	Noun() string
	// DescribeRevision names a revision for people, as in "commit 6fd86f4b7e9b".
	DescribeRevision(id string) string
}

// A Location is one ref of one source. None of its texts holds a secret.
type Location struct {
	// Name is for skills' ids and for messages.
	Name string
	URL  string
	// RootName names a skill at the root that has no name of its own, if the end of Name does not.
	RootName string
	// Key identifies what a host grants access to, among the sources of all kinds.
	Key string
	// Fixed is the revision, if the spec names one that can never change.
	Fixed Revision
	// Open returns a fetcher for one start. It does no work yet.
	Open func(Settings) Fetcher
}

// Settings are what a [Fetcher] may use.
type Settings struct {
	Host githost.Config
	// Cache is for downloads that later fetches can reuse. It may be nil.
	// The skills' files are cached by the caller.
	Cache  *cache.Dir
	Logger *slog.Logger
	// Selectors are those that the specs will ask for, so that Latest can ask about them ahead. They may be nil.
	Selectors []string
}

// A Revision is one immutable state of a source.
type Revision struct {
	// ID means something only to its kind.
	ID string `json:"id"`
	// Ref is the name by which the spec reached the revision, or "" for the default.
	Ref string `json:"ref,omitempty"`
}

// A Fetcher talks to the host of one [Location]. One goroutine uses it at a time.
//
// A request fails with [ErrTimeout] once the host has sent nothing for silence.
type Fetcher interface {
	// Latest asks what the location's ref names now. Known holds the revisions
	// that it named before, newest first.
	Latest(ctx context.Context, known []Revision, silence time.Duration) (Revision, Reply)
	// CheckAccess asks, as cheaply as it can, whether the host grants access.
	CheckAccess(ctx context.Context, silence time.Duration) Reply
	// Fetch gets the files that a query selects. The delivery is nil if the reply has an error.
	Fetch(ctx context.Context, query Query) (*Delivery, Reply)
	// Credential identifies what the requests present; see [freshness.Verdicts]. It makes no request.
	Credential(ctx context.Context) string
	// IsLocal reports whether the source is on this machine, and so may be asked when offline.
	IsLocal() bool
	Close()
}

// An Index is a [Fetcher] whose source lists members that have addresses of their own, so that a
// host can withdraw one of them. A member is named by the directory at the root that holds its files.
type Index interface {
	// CheckMembers is CheckAccess for members of a revision. The host has granted access to the
	// index. The result lacks the names that it could not ask about.
	CheckMembers(ctx context.Context, revision Revision, names []string, silence time.Duration) map[string]Reply
	// MembersAhead returns checks of the members that [Settings.Selectors] name in an earlier
	// revision. It makes no request. The checks may run beside the fetcher's other calls.
	MembersAhead(ctx context.Context, earlier Revision, silence time.Duration) []MemberCheck
}

// A MemberCheck is CheckAccess for one member, as an earlier revision has it.
type MemberCheck struct {
	Name string
	Ask  func(context.Context) Reply
	// Holds reports whether the revision that is served has the member where it was asked for.
	Holds func(context.Context, Revision) bool
}

// A Reply is what came of asking a host. The zero Reply means that the host was not asked.
type Reply struct {
	Outcome freshness.Outcome
	// Err is the cause of any other outcome than Answered. A [*skills.Error] keeps its code.
	Err error
}

// ErrTimeout is in the error of a request that the host was too slow for.
var ErrTimeout = githost.ErrTimeout

// ErrIncomplete is in the failure of a * that an outage kept from some skills. If
// no copy stands in, Fetch is asked again for the others.
var ErrIncomplete = errors.New("some skills could not be fetched")
