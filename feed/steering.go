package feed

const (
	// SteeringHeader is sent with a request for a Page. It has the Stamp of the Steering that the
	// caller holds, or NoSteering. A registry may then leave the Steering out while its stamp is the same.
	SteeringHeader = "Skilldriver-Steering"
	// NoSteering is the stamp of a caller who holds none.
	NoSteering = "none"
	// UsagePath takes a POST of a Usage.
	UsagePath = "/api/v1/usage"

	// MaxSpecs bounds the specs of a Steering.
	MaxSpecs = 1000
	// MaxBlocks bounds its blocks.
	MaxBlocks = 1000
	// MaxUsageItems bounds each list of a Usage.
	MaxUsageItems = 10_000
)

// Steering is all that a registry tells one agent besides its subscriptions.
type Steering struct {
	// Stamp changes whenever another field does. It is a word of letters and digits.
	Stamp string `json:"stamp"`
	// Specs are the agent's global skills. Each needs an owner or a URL, and none may name a local path.
	Specs []string `json:"specs,omitempty"`
	// Blocks withhold skills of any source.
	Blocks []Block `json:"blocks,omitempty"`
	// WantsUsage asks for reports at UsagePath.
	WantsUsage bool `json:"wants_usage,omitempty"`
}

// Block withholds the skills that match a name, an id, a repo or a digest.
type Block struct {
	Pattern string `json:"pattern"`
	Reason  string `json:"reason,omitempty"`
}

// Usage is an agent's report. It tells only of skills that this registry gave or named.
type Usage struct {
	// Run is random for each process, and Sequence counts its reports from 1. A report that is sent
	// again has the same two, so that its loads count once.
	Run      string `json:"run" minLength:"1" maxLength:"64"`
	Sequence int64  `json:"sequence" minimum:"1"`
	// Holdings is absent if it has not changed since the last report.
	Holdings *Holdings `json:"holdings,omitempty"`
	// Loads are those since the last report.
	Loads []Load `json:"loads,omitempty" maxItems:"10000"`
}

// Holdings says which revisions an agent has.
type Holdings struct {
	// Subscriptions are those that it serves. A version stands for the revisions of all their skills.
	Subscriptions []Position `json:"subscriptions,omitempty" maxItems:"10000"`
	// Named are the skills that the specs of its Steering selected.
	Named []NamedSkill `json:"named,omitempty" maxItems:"10000"`
}

// Position is the LatestVersion to which an agent has synced a subscription.
type Position struct {
	ID      string `json:"id" maxLength:"512"`
	Version int64  `json:"version"`
}

// NamedSkill is a skill that a spec of the Steering selected.
type NamedSkill struct {
	Spec string `json:"spec" maxLength:"2048"`
	Name string `json:"name" maxLength:"512"`
	// Revision is a commit, or what the kind of source has in its place.
	Revision string `json:"revision" maxLength:"512"`
}

// Load counts how often one skill's instructions were loaded. It has the ID of a
// Skill, or else the Spec and Name of a NamedSkill.
type Load struct {
	ID    string `json:"id,omitempty" maxLength:"512"`
	Spec  string `json:"spec,omitempty" maxLength:"2048"`
	Name  string `json:"name,omitempty" maxLength:"512"`
	Count int64  `json:"count" minimum:"1" maximum:"1000000000"`
}
