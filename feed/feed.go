// Package feed defines the wire format between a registry and the catalogs that sync from it.
//
// A catalog asks for SkillsPath with a bearer token. Without since_version the answer begins the
// whole subscription; with it, the answer holds what changed after that version. While HasMore
// is set, the catalog asks again from LatestVersion. Pages apply in order: a skill that changes
// during a fetch comes again, or is removed, on a later page.
package feed

import (
	"encoding/json"
	"net/url"
	"time"
)

const (
	// WhoAmIPath answers with a WhoAmI. A registry that only has a feed answers 404.
	WhoAmIPath = "/api/v1/whoami"

	// MaxSkillBytes bounds the files of one skill, SKILL.md included, before encoding.
	MaxSkillBytes = 64 << 20
	// MaxSkillFiles bounds the number of files in one skill.
	MaxSkillFiles = 10_000
	// MaxPageBytes is the size of answer that a catalog must accept. A usual page holds a few
	// megabytes, but a skill is never split, and base64 adds a third to its files.
	MaxPageBytes = 128 << 20
)

// SkillsPath returns the path of a subscription's feed, which answers with a Page.
func SkillsPath(subscription string) string {
	return "/api/v1/subscriptions/" + url.PathEscape(subscription) + "/skills"
}

// Page is one answer of the feed.
type Page struct {
	// Active is false when the caller is not, or no longer, entitled to the subscription.
	// The other fields are then empty.
	Active bool `json:"active"`
	// LatestVersion is the since_version of the next request. If it is lower than the one that
	// was sent, the registry was restored from a backup and the catalog must fetch everything.
	LatestVersion int64 `json:"latest_version"`
	// LatestStamp and SinceStamp, which are optional, identify the changes that led to
	// LatestVersion and to since_version. If SinceStamp is not the LatestStamp that came with that
	// version, a restored registry has used the number again, and the catalog must fetch everything.
	LatestStamp string `json:"latest_stamp,omitempty"`
	SinceStamp  string `json:"since_stamp,omitempty"`
	HasMore     bool   `json:"has_more"`
	// RemovedIDs may name skills that the caller never received. No id is also in Skills.
	RemovedIDs []string `json:"removed_ids"`
	Skills     []Skill  `json:"skills"`
	// Steering, which is optional, replaces what the caller held. See [SteeringHeader].
	Steering *Steering `json:"steering,omitempty"`
}

// Skill is the whole current state of one skill.
type Skill struct {
	ID          string    `json:"id"`
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Kind        string    `json:"kind" enum:"knowledge,flow_template"`
	Tags        []string  `json:"tags"`
	Version     string    `json:"version"`
	Source      string    `json:"source"`
	UpdatedAt   time.Time `json:"updated_at"`
	// Precedence, which is optional, orders the skills of one name in one subscription: the name
	// means the one with the lowest, and of those the one with the lowest id. It is 0 or more.
	Precedence int64 `json:"precedence,omitempty"`
	// Content is the skill's Markdown, with or without frontmatter.
	Content string `json:"content"`
	// Steps and Parameters are the two lists of a flow template.
	Steps      json.RawMessage `json:"steps,omitempty"`
	Parameters json.RawMessage `json:"parameters,omitempty"`
	// Files are the supporting files. SKILL.md and SKILL.flow.yaml are not among them: they
	// travel as Content, Steps and Parameters.
	Files []File `json:"files,omitempty"`
	// Outside is optional. Its files count toward MaxSkillBytes and MaxSkillFiles.
	Outside *Outside `json:"outside,omitempty"`
}

// Outside is what a skill needs from the rest of its repo.
type Outside struct {
	// Dir is the skill's directory in its repo, such as "plugins/garden/skills/rake".
	Dir string `json:"dir"`
	// Files have paths that start with "../".
	Files []File `json:"files"`
}

// File is a supporting file of a skill.
type File struct {
	// Path is relative to the skill's directory, with forward slashes.
	Path       string `json:"path"`
	Executable bool   `json:"executable,omitempty"`
	// Data is base64 on the wire.
	Data []byte `json:"data"`
	// Owners are the other skills that the file belongs to. A caller who may not have one does not get the file.
	Owners []Owner `json:"owners,omitempty"`
}

// Owner is a skill whose files another skill contains or names.
type Owner struct {
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
}

// WhoAmI says whose token a request carried.
type WhoAmI struct {
	WorkspaceID string `json:"workspace_id"`
	// AgentID, Subscription and Permission are set for an agent. Subscription names the feed of
	// the skills that this agent can see in the registry.
	AgentID      string `json:"agent_id,omitempty"`
	Subscription string `json:"subscription,omitempty"`
	Permission   string `json:"permission,omitempty" enum:"read_only,agent_scoped_mutation"`
	// HumanID is set for a human, who has no subscriptions.
	HumanID string `json:"human_id,omitempty"`
}
