package mcpserver

import (
	"context"
	"log/slog"

	"github.com/skilldriver/skilldriver/skills"
)

// EventType tells what a caller did.
type EventType string

// The types of event.
const (
	EventSearch EventType = "search"
	// EventLoad is the fetching of a skill's instructions.
	EventLoad EventType = "load"
	// EventRead is the fetching of one of its other files.
	EventRead EventType = "read"
	// EventResolve is the resolving of a flow template.
	EventResolve EventType = "resolve"
)

// Event records one use of the skills. Further pages of a text make no event.
type Event struct {
	Type EventType
	// Via is the tool or the MCP method that was called.
	Via string
	// Caller is what [Caller] gives for the request.
	Caller string
	// Client is the name that the MCP client gave itself.
	Client string
	// Query and Total are a search's text and its number of matches.
	Query string
	Total int
	// Skill, with its origin, is set for all but a search.
	Skill *skills.Skill
	// Path is the file that was read.
	Path string
}

type callerKey struct{}

// WithCaller names who is behind the requests made with the returned context.
func WithCaller(ctx context.Context, caller string) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// Caller returns who is behind a request: the name from [WithCaller] or
// [HTTPConfig.Authenticate], else the address of an HTTP client, else "".
func Caller(ctx context.Context) string {
	caller, _ := ctx.Value(callerKey{}).(string)
	return caller
}

func fileEvent(via string, skill *skills.Skill, path string) Event {
	if path == skills.MainFile {
		return Event{Type: EventLoad, Via: via, Skill: skill}
	}
	return Event{Type: EventRead, Via: via, Skill: skill, Path: path}
}

func (s *service) emit(ctx context.Context, e Event) {
	e.Caller, e.Client = Caller(ctx), clientName(ctx)
	if s.log.Enabled(ctx, slog.LevelInfo) {
		s.log.LogAttrs(ctx, slog.LevelInfo, "skill "+string(e.Type), e.attrs()...)
	}
	if s.cfg.OnEvent != nil {
		s.cfg.OnEvent(ctx, e)
	}
}

func (e Event) attrs() []slog.Attr {
	var attrs []slog.Attr
	add := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, skills.Shorten(value, 200)))
		}
	}
	if e.Skill != nil {
		add("skill", e.Skill.ID)
		add("source", string(e.Skill.Source))
		add("repo", e.Skill.Repo)
		add("commit", e.Skill.Commit)
		add("subscription", e.Skill.Subscription)
		add("path", e.Path)
	} else {
		add("query", e.Query)
		attrs = append(attrs, slog.Int("total", e.Total))
	}
	add("via", e.Via)
	add("caller", e.Caller)
	add("client", e.Client)
	return attrs
}
