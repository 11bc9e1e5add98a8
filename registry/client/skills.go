package client

import (
	"context"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/skilldriver/skilldriver/skills"
)

// List returns a page of the skills that the agent's owner can see.
func (c *Client) List(ctx context.Context, r ListRequest) (*SkillList, error) {
	query := url.Values{}
	setNumber(query, "page", r.Page)
	setNumber(query, "per_page", r.PerPage)
	setText(query, "q", r.Query)
	setText(query, "view", r.View)
	setText(query, "template_locale", r.TemplateLocale)
	return command[SkillList](ctx, c, get("", query))
}

// Get returns a skill with its content. One that the owner cannot see answers like a missing one.
func (c *Client) Get(ctx context.Context, skillID string) (*Skill, error) {
	return command[Skill](ctx, c, post("/get", GetRequest{SkillID: registryID(skillID)}))
}

// Create makes a private skill that belongs to the agent's owner.
func (c *Client) Create(ctx context.Context, r CreateRequest) (*Skill, error) {
	if err := checkContent(r.Content); err != nil {
		return nil, err
	}
	return command[Skill](ctx, c, post("/create", r))
}

// checkContent refuses bytes that JSON would replace without a word.
func checkContent(content string) error {
	if utf8.ValidString(content) {
		return nil
	}
	return skills.Errorf(skills.CodeInvalidParameter,
		"the content is not UTF-8, so characters would be lost; save it as UTF-8")
}

// Update changes a skill's name, its description or both.
func (c *Client) Update(ctx context.Context, r UpdateRequest) (*Skill, error) {
	r.SkillID = registryID(r.SkillID)
	return command[Skill](ctx, c, post("/update", r))
}

// Import changes a skill in one step or not at all. An archive replaces all of its files; a lone
// SKILL.md, or Content, only that one. A file must be a regular file inside the working directory,
// reached through no link, of at most MaxImportBytes.
func (c *Client) Import(ctx context.Context, r ImportRequest) (*Skill, error) {
	r.SkillID = registryID(r.SkillID)
	given := slices.DeleteFunc([]string{r.File, r.URL, r.Content}, func(s string) bool { return s == "" })
	if len(given) != 1 {
		return nil, skills.Errorf(skills.CodeInvalidParameter,
			"an import takes exactly one of content, a file and a URL")
	}
	if err := checkContent(r.Content); err != nil {
		return nil, err
	}
	if r.File != "" {
		return c.importFile(ctx, r)
	}
	req := post("/import", r)
	req.timeout = importTimeout
	return command[Skill](ctx, c, req)
}

// Delete asks the agent's owner to approve deleting a skill. Repeat the same request, also after
// a failure, until the status is Deleted or Rejected.
func (c *Client) Delete(ctx context.Context, r DeleteRequest) (*DeleteResult, error) {
	r.SkillID = registryID(r.SkillID)
	return command[DeleteResult](ctx, c, post("/delete", r))
}

// command sends a request whose path is relative to the agent's own route.
func command[T any](ctx context.Context, c *Client, r request) (*T, error) {
	who, err := c.WhoAmI(ctx)
	if err != nil {
		return nil, err
	}
	if who.AgentID == "" {
		return nil, skills.Errorf(skills.CodeForbidden,
			"the skill commands need an agent's token, and this one is a human's")
	}
	r.path = workspacePath(who.WorkspaceID) + "/agents/" + url.PathEscape(who.AgentID) + "/runtime/skills" + r.path
	return call[T](ctx, c, r)
}

func workspacePath(id string) string { return "/api/v1/workspaces/" + url.PathEscape(id) }

// registryID accepts the id under which a synced catalog lists a skill, too.
func registryID(id string) string { return strings.TrimPrefix(id, string(skills.SourceCatalog)+":") }

func setText(query url.Values, key, value string) {
	if value != "" {
		query.Set(key, value)
	}
}

func setNumber(query url.Values, key string, value int) {
	if value != 0 {
		query.Set(key, strconv.Itoa(value))
	}
}
