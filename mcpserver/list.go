package mcpserver

import (
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/skills"
)

// listing is the result of list_skills and search_skills.
type listing struct {
	Skills     []json.RawMessage `json:"skills"`
	Total      int               `json:"total"`
	NextCursor string            `json:"next_cursor,omitempty"`
	// DidYouMean has words to try after a search that found nothing.
	DidYouMean []string `json:"did_you_mean,omitempty"`
	// Pending names the start-up steps that may still add skills.
	Pending  []string `json:"pending,omitempty"`
	Problems []string `json:"problems,omitempty"`

	size int
}

// summary is what a model needs to choose a skill. It has no path or commit, so
// that equal skills give equal bytes on every machine.
type summary struct {
	ID          string            `json:"id"`
	Name        string            `json:"name"`
	Description string            `json:"description"`
	Kind        skills.Kind       `json:"kind"`
	Tags        []string          `json:"tags,omitempty"`
	Version     string            `json:"version,omitempty"`
	UpdatedAt   time.Time         `json:"updated_at,omitzero"`
	Source      skills.SourceKind `json:"source,omitempty"`
	Repo        string            `json:"repo,omitempty"`
	ShadowedBy  string            `json:"shadowed_by,omitempty"`
}

// Bounds on the fields of a summary, so that any one skill fits a result.
const (
	maxDescriptionLength = 2048
	maxTags              = 20
	maxLabelLength       = 64
)

func summarize(skill skills.Skill) summary {
	s := summary{
		ID: skill.ID, Name: skill.Name, Description: skills.Shorten(skill.Description, maxDescriptionLength),
		Kind: skill.Kind, Version: skills.Shorten(skill.Version, maxLabelLength),
		Source: skill.Source, Repo: skill.Repo, ShadowedBy: skill.ShadowedBy,
	}
	if skill.Source == skills.SourceCatalog {
		s.UpdatedAt = skill.UpdatedAt
	}
	for _, tag := range skill.Tags[:min(len(skill.Tags), maxTags)] {
		s.Tags = append(s.Tags, skills.Shorten(tag, maxLabelLength))
	}
	return s
}

func newListing(total int, pending, problems []string) (*listing, error) {
	l := &listing{Skills: []json.RawMessage{}, Total: total, Pending: pending, Problems: problems}
	frame, err := compactJSON(l)
	l.size = len(frame) + len(`,"next_cursor":""`)
	return l, err
}

// add reports false if the skill, and a cursor after it, would not fit.
func (l *listing) add(skill skills.Skill) bool {
	entry, err := compactJSON(summarize(skill))
	if err != nil {
		// Only a time that JSON cannot hold does this.
		skill.UpdatedAt = time.Time{}
		return l.add(skill)
	}
	l.size += len(entry) + len(",")
	if len(l.Skills) > 0 && l.size+len(encodeCursor(skill.Key())) > maxResultSize {
		return false
	}
	l.Skills = append(l.Skills, entry)
	return true
}

type listArgs struct {
	Cursor string `json:"cursor"`
	Limit  count  `json:"limit"`
}

func (s *service) listSkills(ctx context.Context, args listArgs) (*mcp.CallToolResult, error) {
	if err := s.startup.awaitListed(ctx); err != nil {
		return nil, err
	}
	// Asked before the view is taken, so that a partial list never looks whole.
	pending := s.startup.pending()
	view := s.modelView(ctx)
	var problems []string
	if args.Cursor == "" {
		problems = s.problems(view, "")
	}
	result, err := newListing(view.Len(), pending, problems)
	if err != nil {
		return nil, err
	}
	if result.NextCursor, err = page(view, args.Cursor, args.Limit.limit(defaultListLimit), result.add); err != nil {
		return nil, err
	}
	return jsonResult(result)
}

type searchArgs struct {
	Query string `json:"query"`
	Limit count  `json:"limit"`
}

func (s *service) searchSkills(ctx context.Context, args searchArgs) (*mcp.CallToolResult, error) {
	if strings.TrimSpace(args.Query) == "" {
		return nil, skills.Errorf(skills.CodeMissingParameter,
			"query is required; to see every skill, call %s", toolList)
	}
	if err := s.startup.awaitListed(ctx); err != nil {
		return nil, err
	}
	pending := s.startup.pending()
	view := s.modelView(ctx)
	found, total := view.Search(ctx, args.Query, args.Limit.limit(defaultSearchLimit))
	var problems []string
	if total == 0 {
		problems = s.problems(view, "")
	}
	result, err := newListing(total, pending, problems)
	if err != nil {
		return nil, err
	}
	if total == 0 {
		result.DidYouMean = view.Suggest(ctx, args.Query)
	}
	for _, skill := range found {
		if !result.add(skill) {
			break
		}
	}
	s.emit(ctx, Event{Type: EventSearch, Via: toolSearch, Query: args.Query, Total: total})
	return jsonResult(result)
}
