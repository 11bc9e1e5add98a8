package mcpserver

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/skills"
)

// service is the skills as one mcp-go server's callers see them.
type service struct {
	cfg     Config
	host    *server.MCPServer
	log     *slog.Logger
	startup *gate
}

// newService calls changed when a start-up that was reported as pending ends.
func newService(host *server.MCPServer, cfg Config, closed <-chan struct{}, changed func()) *service {
	return &service{
		cfg:  cfg,
		host: host,
		log:  cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)),
		startup: &gate{
			startup:  cfg.Startup,
			patience: cmp.Or(cfg.StartupWait, defaultStartupWait),
			discreet: cfg.Visible != nil,
			closed:   closed,
			changed:  changed,
		},
	}
}

// modelView has what the model is offered.
func (s *service) modelView(ctx context.Context) *skills.View {
	return s.view(ctx, skills.Filter{ForModel: true, HasTool: s.hasTool(ctx)})
}

// personView also has the skills that only a person may invoke.
func (s *service) personView(ctx context.Context) *skills.View {
	return s.view(ctx, skills.Filter{HasTool: s.hasTool(ctx)})
}

// view is the one place where Config.Visible joins a filter.
func (s *service) view(ctx context.Context, filter skills.Filter) *skills.View {
	if s.cfg.Visible != nil {
		filter.Visible = func(skill *skills.Skill) bool { return s.cfg.Visible(ctx, skill) }
	}
	return s.cfg.Skills.View(ctx, filter)
}

func (s *service) hasTool(ctx context.Context) func(string) bool {
	var own map[string]server.ServerTool
	if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithTools); ok {
		own = session.GetSessionTools()
	}
	return func(name string) bool {
		_, inSession := own[name]
		return inSession || slices.Contains(s.cfg.Tools, name) || s.host.GetTool(name) != nil
	}
}

// find returns the skill that ref means in the first view that has one. It waits
// for start-up unless ref is the id of a skill that is already there; a name
// could yet come to mean a nearer skill. The error is that of the first view.
func (s *service) find(ctx context.Context, ref string, views ...func(context.Context) *skills.View) (skills.Skill, error) {
	if strings.TrimSpace(ref) == "" {
		return skills.Skill{}, skills.Errorf(skills.CodeMissingParameter, "skill_id is required: a skill's name or id")
	}
	if s.startup.starting() {
		if skill, err := views[0](ctx).Get(ref); err == nil && skill.ID == ref {
			return skill, nil
		}
	}
	if err := s.startup.await(ctx); err != nil {
		return skills.Skill{}, err
	}
	first := views[0](ctx)
	skill, err := first.Get(ref)
	if err == nil {
		return skill, nil
	}
	for _, view := range views[1:] {
		if skill, err := view(ctx).Get(ref); err == nil {
			return skill, nil
		}
	}
	return skills.Skill{}, s.explainMissing(first, ref, err)
}
