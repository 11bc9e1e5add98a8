package skills

import (
	"cmp"
	"context"
	"io"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
)

// Names of the files that mean something in a skill's directory.
const (
	// MainFile holds the frontmatter and the instructions.
	MainFile = document.FileName
	// FlowFile holds the parameters and steps of a flow template.
	FlowFile = "SKILL.flow.yaml"
	// PrivatePrefix starts the name of whatever skilldriver keeps among a user's
	// files, such as a clone in progress. No scan enters or serves it.
	PrivatePrefix = skillfs.PrivatePrefix
	// PublishedMarker marks a directory that skilldriver wrote for a harness.
	// Such a directory is never scanned.
	PublishedMarker = skillfs.PublishedMarker
)

// Kind tells plain instructions from a template of tool calls.
type Kind string

// The kinds of skill.
const (
	KindKnowledge    Kind = "knowledge"
	KindFlowTemplate Kind = "flow_template"
)

// SourceKind names the sort of place that a skill came from.
type SourceKind string

// The sorts of source, in the order of precedence that the driver gives them.
const (
	SourceEnvironment SourceKind = "environment"
	SourceWorkDir     SourceKind = "workdir"
	SourceGlobal      SourceKind = "global"
	SourceDir         SourceKind = "dir"
	SourceHome        SourceKind = "home"
	SourceCatalog     SourceKind = "catalog"
)

// Origin records where a skill came from.
type Origin struct {
	Source SourceKind `json:"source"`
	Repo   string     `json:"repo,omitempty"`
	Commit string     `json:"commit,omitempty"`
	// Path is that of SKILL.md, with slashes, from the root of the repo or of
	// the directory that was scanned.
	Path string `json:"path,omitempty"`
	// Dir is where the skill's files are on disk, if they are.
	Dir string `json:"dir,omitempty"`
	// Spec is the global skill spec that asked for the skill.
	Spec string `json:"spec,omitempty"`
	// Subscription brought a catalog skill, and Publisher is who the feed says wrote it.
	Subscription string `json:"subscription,omitempty"`
	Publisher    string `json:"publisher,omitempty"`
}

// Skill is the metadata of one skill and the way to its content. A Skill that
// has been put in a [Set] must not change.
type Skill struct {
	// ID is unique within a [View], and the same on every run and machine.
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Kind        Kind      `json:"kind"`
	Tags        []string  `json:"tags,omitempty"`
	Version     string    `json:"version,omitempty"`
	UpdatedAt   time.Time `json:"updated_at,omitzero"`
	Origin
	// WhenToUse is searched with the description. Catalog skills have it only in their [Document].
	WhenToUse string `json:"-"`
	// ShadowedBy is the id of the skill that the bare name means, if that is
	// another one. A View fills it in.
	ShadowedBy string `json:"shadowed_by,omitempty"`
	// Priority lets a skill that was asked for win its name from one that was found.
	Priority Priority `json:"-"`
	// ModelHidden is true for disable-model-invocation, and if agents/openai.yaml forbids
	// implicit invocation: a person or a harness may use the skill, but it is not offered to the model.
	ModelHidden bool `json:"disable_model_invocation,omitempty"`
	// PersonHidden is true for user-invocable: false. The skill is then not offered as a command.
	PersonHidden bool `json:"disable_user_invocation,omitempty"`
	// Internal is true for metadata.internal: a spec with * leaves the skill out.
	Internal bool `json:"internal,omitempty"`
	// Tools are the tools that the steps of a flow template name.
	Tools   []string `json:"tools,omitempty"`
	Content Content  `json:"-"`
}

// Content reads one skill. Implementations must be safe for concurrent use.
type Content interface {
	// Document returns the parsed SKILL.md. The caller must not change it.
	Document(ctx context.Context) (*Document, error)
	// Files lists every file of the skill, SKILL.md included, sorted by path.
	Files(ctx context.Context) ([]File, error)
	// Open opens one of the paths that Files lists. Any other path must give
	// an error with the code [CodeFileNotFound].
	Open(ctx context.Context, path string) (io.ReadCloser, error)
	// SearchText returns the body, or as much of it as is worth indexing. It
	// is called once, at the first search after the skill appears.
	SearchText(ctx context.Context) string
}

// File describes one file of a skill.
type File struct {
	// Path has slashes and is relative to the skill's directory.
	Path       string    `json:"path"`
	Size       int64     `json:"size"`
	Executable bool      `json:"executable,omitempty"`
	ModTime    time.Time `json:"-"`
}

// ownFiles is [Content.Files] for scanned content.
func ownFiles(ctx context.Context, lister skillfs.Lister) ([]File, error) {
	listing, err := lister.List(ctx, skillfs.Options{})
	if err != nil {
		return nil, err
	}
	return plainFiles(listing.Files), nil
}

// Key is a skill's place in a listing. It stays meaningful when skills come
// and go, so it can serve as a cursor.
type Key struct {
	// Name is the skill's name after [FoldName].
	Name string
	ID   string
}

// Key returns the skill's place in a listing.
func (s *Skill) Key() Key { return Key{Name: FoldName(s.Name), ID: s.ID} }

// Compare orders keys as listings are ordered: by name, then by id.
func (k Key) Compare(other Key) int {
	return cmp.Or(strings.Compare(k.Name, other.Name), strings.Compare(k.ID, other.ID))
}

// FoldName returns the form in which names are compared: composed Unicode in
// lower case, with a hyphen for each space, slash or control character.
func FoldName(name string) string { return text.FoldName(name) }
