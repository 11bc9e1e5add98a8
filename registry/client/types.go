package client

import (
	"encoding/json"
	"time"
)

// The registry builds its validation and its OpenAPI description from the tags in this file.

// Skill is a skill as the caller sees it. A listing leaves out Content, Files and the flow.
type Skill struct {
	ID          string    `json:"id"`
	Slug        string    `json:"slug" doc:"Fixed at creation, and unique among its owner's skills."`
	Name        string    `json:"name"`
	Description string    `json:"description"`
	Kind        string    `json:"kind" enum:"knowledge,flow_template"`
	Tags        []string  `json:"tags"`
	Version     string    `json:"version" doc:"Counts the changes to the skill's text and files."`
	Visibility  string    `json:"visibility" enum:"private,workspace"`
	Access      string    `json:"access" enum:"read,write,manage" doc:"What the agent's owner may do with the skill."`
	CreatedAt   time.Time `json:"created_at,omitzero"`
	UpdatedAt   time.Time `json:"updated_at,omitzero"`
	// Subscriptions names those that carry the skill. It is set only for a skill that the
	// agent's owner may change or delete.
	Subscriptions []string `json:"subscriptions,omitempty"`
	// Template is set for a built-in starter template. Its Slug goes in CreateRequest.Template.
	Template bool `json:"template,omitempty"`

	Content    string          `json:"content,omitempty" doc:"The SKILL.md, whose header agrees with name and description."`
	Files      []File          `json:"files,omitempty" doc:"Every file, SKILL.md included."`
	Steps      json.RawMessage `json:"steps,omitempty"`
	Parameters json.RawMessage `json:"parameters,omitempty"`
	// Removed has the paths of the files that an imported archive did not have.
	Removed []string `json:"removed,omitempty"`
	// Warnings names what an import left out, repaired or found missing.
	Warnings []string `json:"warnings,omitempty"`
}

// File describes one file of a skill.
type File struct {
	Path       string `json:"path"`
	Size       int64  `json:"size"`
	Executable bool   `json:"executable,omitempty"`
}

// ListRequest selects a page of skills. The zero value asks for the first 20 of the view "all".
type ListRequest struct {
	Page           int    `query:"page" minimum:"1" maximum:"1000000000" doc:"From 1."`
	PerPage        int    `query:"per_page" minimum:"1" doc:"20 by default. More than 1000 counts as 1000."`
	Query          string `query:"q" maxLength:"1000" doc:"Words to search for. The best match comes first."`
	View           string `query:"view" enum:"all,owned,shared,templates" doc:"all, the default, leaves out the templates."`
	TemplateLocale string `query:"template_locale" maxLength:"100" doc:"A language tag. The templates come in en and zh."`
}

// SkillList is a page of skills, sorted by name or, with a query, best first.
type SkillList struct {
	Skills  []Skill `json:"skills"`
	Total   int     `json:"total"`
	Page    int     `json:"page"`
	PerPage int     `json:"per_page"`
	// DidYouMean has words to try after a query that found no skill.
	DidYouMean []string `json:"did_you_mean,omitempty"`
}

// GetRequest names a skill.
type GetRequest struct {
	SkillID string `json:"skillId" minLength:"1" maxLength:"200"`
}

// CreateRequest describes a new, private skill of the agent's owner.
type CreateRequest struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Slug        string   `json:"slug,omitempty" doc:"Made from the name by default."`
	Content     string   `json:"content,omitempty" doc:"Markdown, with or without frontmatter."`
	Tags        []string `json:"tags,omitempty"`
	Template    string   `json:"template,omitempty" doc:"The id or slug of a starter template to begin from, instead of content."`
}

// UpdateRequest changes a skill's name, its description or both. Nil leaves a field as it is.
type UpdateRequest struct {
	SkillID     string  `json:"skillId" minLength:"1" maxLength:"200"`
	Name        *string `json:"name,omitempty"`
	Description *string `json:"description,omitempty"`
}

// ImportRequest replaces a skill's files with a zip or tar.gz, or only its SKILL.md.
// Exactly one of File, URL and Content is set.
type ImportRequest struct {
	SkillID string `json:"skillId" minLength:"1" maxLength:"200"`
	// File is a path inside Config.WorkDir. Its bytes travel as multipart content.
	File string `json:"-"`
	// URL is fetched by the registry.
	URL string `json:"url,omitempty" maxLength:"8192"`
	// Content is the text of SKILL.md.
	Content string `json:"content,omitempty" doc:"The text of SKILL.md, instead of url."`
}

// DeleteRequest asks to delete a skill. Repeat the same request to learn the human's decision
// and, once it is approved, to delete.
type DeleteRequest struct {
	SkillID   string `json:"skillId" minLength:"1" maxLength:"200"`
	RequestID string `json:"requestId" minLength:"1" maxLength:"200" doc:"Chosen by the agent, and never reused for another skill."`
}

// Status is the state of a request to delete a skill.
type Status string

// An agent sees Pending, Rejected or Deleted; an Approval is Pending, Approved, Rejected or Outdated.
const (
	Pending  Status = "pending"
	Approved Status = "approved"
	Rejected Status = "rejected"
	Deleted  Status = "deleted"
	// Outdated is a request whose skill has changed, or whose agent has a new owner. It permits nothing.
	Outdated Status = "outdated"
)

// DeleteResult answers a DeleteRequest.
type DeleteResult struct {
	Status     Status `json:"status" enum:"pending,rejected,deleted"`
	ApprovalID string `json:"approvalId"`
}

// Approval is an agent's request to delete a skill, as its owner sees it.
type Approval struct {
	ID        string    `json:"id"`
	Status    Status    `json:"status" enum:"pending,approved,rejected,outdated"`
	AgentID   string    `json:"agent_id"`
	AgentName string    `json:"agent_name"`
	RequestID string    `json:"request_id"`
	SkillID   string    `json:"skill_id"`
	SkillName string    `json:"skill_name"`
	Version   int64     `json:"version,omitempty" doc:"The one revision of the skill that the request is for."`
	AskedOf   string    `json:"asked_of" doc:"The human who owned the agent when it asked."`
	Summary   string    `json:"summary"`
	CreatedAt time.Time `json:"created_at"`
	DecidedBy string    `json:"decided_by,omitempty"`
	DecidedAt time.Time `json:"decided_at,omitzero"`
}

// ApprovalsRequest selects a page of approvals, newest first.
type ApprovalsRequest struct {
	Decided bool `query:"decided" doc:"The history, instead of the pending requests."`
	Page    int  `query:"page" minimum:"1" maximum:"1000000000" doc:"From 1."`
}

// ApprovalList is a page of approvals.
type ApprovalList struct {
	Approvals []Approval `json:"approvals"`
	Total     int        `json:"total"`
	HasMore   bool       `json:"has_more"`
}

// Problem is the RFC 9457 document that the registry answers a failure with.
// The client returns it as a *skills.Error with the same code.
type Problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Detail string `json:"detail"`
	Code   string `json:"code" doc:"A stable name for the cause, such as skill_not_found."`
}
