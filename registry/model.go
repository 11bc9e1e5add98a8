package registry

import (
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
)

type (
	// Workspace is a tenant, with an ID and a Name. Nothing crosses from one to another.
	Workspace = store.Workspace
	// Human has an ID and a Name, owns agents and skills, and approves deletes. It may be an Administrator.
	Human = store.Human
	// Agent has an ID and a Name, and acts as the human OwnerID within its Permission.
	Agent = store.Agent
	// Token is the credential of a HumanID or an AgentID. Its Secret is known only when it is issued.
	Token = store.Token
	// Skill is a skill as an administrator sees it: its ID, Slug, Name and Description, and the
	// OwnerID, Visibility, Grants and Subscriptions that decide whom it reaches.
	Skill = store.Skill
	// Subscription is a set of skills with an ID, and the ids of those Entitled to sync it.
	Subscription = store.Subscription

	// Revision is one change to a skill's files: its Version and Action, its Actor, and when it was At.
	Revision = store.Revision
	// FileChange is how the file at Path differs between two revisions, with a unified Patch.
	FileChange = library.FileChange
	// Purged has the Versions that a purge removed, and the paths of the files that others Kept.
	Purged = library.Purged
	// AuditEntry is one change: its Action and Details, its Actor, and when it was At.
	AuditEntry = store.AuditEntry
	// Published is the Outcome of publishing the skill with this ID and Slug.
	Published = library.Published

	// Permission says which of the six commands an agent may use.
	Permission = store.Permission
	// Visibility says whether every human of the workspace can read a skill.
	Visibility = store.Visibility
	// Access is what a grant lets a human, and so their agents, do with a skill.
	Access = store.Access
	// Outcome is what publishing did to a skill.
	Outcome = library.Outcome
)

// The permissions: list and get, or all six commands.
const (
	ReadOnly            = store.ReadOnly
	AgentScopedMutation = store.Mutation
)

// The visibilities.
const (
	VisibilityPrivate   = store.Private
	VisibilityWorkspace = store.Shared
)

// The levels of access. Each includes those before it: write allows update and import, and
// manage allows asking to delete.
const (
	AccessNone   = store.None
	AccessRead   = store.Read
	AccessWrite  = store.Write
	AccessManage = store.Manage
)

// The outcomes of publishing.
const (
	Added     = library.Added
	Updated   = library.Updated
	Unchanged = library.Unchanged
	Pruned    = library.Pruned
	// Excluded is a skill that is stored, but stays out of the subscription after an Exclude.
	Excluded = library.Excluded
)
