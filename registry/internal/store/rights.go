package store

import "slices"

// Visibility says whether every human of the workspace can read a skill.
type Visibility string

// The visibilities.
const (
	Private Visibility = "private"
	Shared  Visibility = "workspace"
)

// Access is what a human may do with a skill. Each level includes those before it.
type Access string

// The levels of access.
const (
	None   Access = ""
	Read   Access = "read"
	Write  Access = "write"
	Manage Access = "manage"
)

// Rights decide who may do what with a skill.
type Rights struct {
	// OwnerID is empty for a published skill until an administrator gives it an owner.
	OwnerID    string     `json:"owner_id,omitempty"`
	Visibility Visibility `json:"visibility"`
	// Grants maps the ids of humans to their access.
	Grants map[string]Access `json:"grants,omitempty"`
	// Subscriptions names those that carry the skill.
	Subscriptions []string `json:"subscriptions,omitempty"`
}

// Access returns what a human may do.
func (r *Rights) Access(humanID string) Access {
	if r.OwnerID == humanID {
		return Manage
	}
	if granted := r.Grants[humanID]; granted != None {
		return granted
	}
	if r.Visibility == Shared {
		return Read
	}
	return None
}

// MayEdit reports whether a human may change the skill's text and files. A skill in a
// subscription reaches a whole fleet, so there only a grant counts, even for its owner.
func (r *Rights) MayEdit(humanID string) bool {
	access := r.Access(humanID)
	if len(r.Subscriptions) > 0 {
		access = r.Grants[humanID]
	}
	return access == Write || access == Manage
}

// Join puts the skill into a subscription.
func (r *Rights) Join(subscriptionID string) {
	if at, found := slices.BinarySearch(r.Subscriptions, subscriptionID); !found {
		r.Subscriptions = slices.Insert(r.Subscriptions, at, subscriptionID)
	}
}

// Leave takes the skill out of a subscription.
func (r *Rights) Leave(subscriptionID string) {
	r.Subscriptions = slices.DeleteFunc(r.Subscriptions, func(id string) bool { return id == subscriptionID })
}
