package source

import (
	"io"
	"time"

	"github.com/skilldriver/skilldriver/internal/plugin"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// A Query asks for skills at one revision.
type Query struct {
	Revision Revision
	// Selectors are sorted. A selector is the skill part of a spec: a name, a path, "*" or "DIR/*".
	// Only package selection knows all their forms.
	Selectors []string
	// Previous is the id of the revision that was served last, if any. Its downloads may be of use.
	Previous string
	// CachedOnly forbids requests. The delivery then lacks the selectors that would need one.
	CachedOnly bool
	// AsTree asks a [Downloader] for its tree, however few skills are selected.
	AsTree bool
	// ForLock says that a lock is being made or checked.
	ForLock bool
	// LockV1 says that a pin has a digest of lock file version 1; see [Skill.Digested].
	LockV1 bool
	// Locators holds what a lock kept of [Skill.Locator], by the path of SKILL.md.
	Locators map[string]string
	// HasFallback says that a last good copy may stand in; see [ErrIncomplete].
	HasFallback bool
	// Silence is how long the host may send nothing.
	Silence time.Duration
}

// A Delivery is the answer to a [Query]. The fetcher vouches that its files are
// those of the revision, also where it took them from its own cache.
type Delivery struct {
	// Tree, if set, stands in for the matches and the skills.
	Tree *Tree
	// Matches holds what each selector came to.
	Matches map[string]Match
	// Failures holds the selectors that failed on their own, as when a skill lies on another host.
	Failures map[string]Reply
	// Skills holds the matched skills, by the path of their SKILL.md.
	Skills map[string]Skill
	// RevisionID, if set, names what was delivered in place of the query's revision, which is then not taken for
	// cached. It is for a delivery that lacks a skill of *, and for a host that can change files within a revision.
	RevisionID string
	// FromOwnHost says that the source's own host served the credential, although perhaps
	// only at an address that a lock kept. That is less than a grant in the [Reply]: it lifts no refusal.
	FromOwnHost bool
	// Release, if set, is called when the files are no longer read.
	Release func()
}

// A Match is the skills that a selector names. If there are none, an error among the problems says why.
type Match struct {
	// Paths are those of SKILL.md files, from the root of the source.
	Paths    []string         `json:"paths,omitempty"`
	Problems []skills.Problem `json:"problems,omitempty"`
	// PassedOver tells of a skill of the selector's name that lies where no search looks.
	PassedOver string `json:"passed_over,omitempty"`
	// URLs says where each skill was downloaded from, by path, so that the source policy also judges a cached copy.
	URLs map[string]string `json:"urls,omitempty"`
	// Referral is set, in place of all else, if the selector names a plugin that lies in another source.
	Referral *Referral `json:"referral,omitempty"`
}

// A Referral is what a marketplace says of a plugin in another source. The caller follows it.
type Referral struct {
	Source plugin.Source `json:"source"`
	Layout plugin.Layout `json:"layout"`
}

// A Skill is the files that are stored for one skill.
type Skill struct {
	// Files are the skill's own, and those outside it that it needs.
	Files []File
	// Digested are the files that a lock's digest covers, if these are not Files.
	// A kind sets them once it delivers other files than its first locks were made from.
	Digested []File
	// Rank orders the skills of one source. Lower wins a name.
	Rank int
	// Locator is what a lock must keep, beside the revision and the path, for Fetch to find the skill again.
	Locator string
}

// A File is a regular file. Files of one delivery that have the same path are the same file.
type File struct {
	// Path counts from the root of the source.
	Path       string
	Executable bool
	// Owners are the other skills that the file lies in.
	Owners []skillfs.Owner
	// Open may be called several times, and from any goroutine.
	Open func() (io.ReadCloser, error)
}
