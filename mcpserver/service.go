package mcpserver

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/mcpserver/internal/agentapp"
	"github.com/skilldriver/skilldriver/render"
	"github.com/skilldriver/skilldriver/skills"
)

// service is the skills as one mcp-go server's callers see them.
type service struct {
	cfg      Config
	host     *server.MCPServer
	log      *slog.Logger
	startup  *startupWaiter
	renderer *render.Renderer
	told     toldGuides
}

// newService calls changed when a start-up that was reported as pending ends.
func newService(host *server.MCPServer, cfg Config, closed <-chan struct{}, changed func()) *service {
	s := &service{cfg: cfg, host: host, log: cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))}
	s.startup = &startupWaiter{
		startup:     cfg.Startup,
		timeout:     cmp.Or(cfg.StartupWait, defaultStartupWait),
		hidesSkills: s.hidesSkills,
		closed:      closed,
		changed:     changed,
	}
	if s.renderer = cfg.Renderer; s.renderer == nil {
		s.renderer = render.New(render.Config{Skills: cfg.Skills, Logger: cfg.Logger})
	}
	return s
}

// closeRenderer removes the skills' directories, unless they are the caller's.
func (s *service) closeRenderer() error {
	if s.cfg.Renderer != nil {
		return nil
	}
	return s.renderer.Close()
}

// hidesSkills reports whether the gate has any rule. If so, answers name no
// problem or start-up step, since those could tell of a hidden skill.
func (s *service) hidesSkills() bool { return s.cfg.Visible != nil || s.cfg.Skills.HasRules() }

// A viewFunc takes one of the caller's views.
type viewFunc func(context.Context) *skills.View

// modelView has what the model is offered.
func (s *service) modelView(ctx context.Context) *skills.View {
	return s.view(ctx, skills.Filter{ForModel: true, HasTool: s.hasTool(ctx)})
}

// personView also has the skills that only a person may invoke.
func (s *service) personView(ctx context.Context) *skills.View {
	return s.view(ctx, skills.Filter{HasTool: s.hasTool(ctx)})
}

// view is the one place where Config.Visible, and the client's switches for its own skills, join the manager's rules.
func (s *service) view(ctx context.Context, filter skills.Filter) *skills.View {
	filter.Visible = s.visible(ctx)
	if own, visible := ownSkills(ctx), filter.Visible; own.HasSwitches() {
		filter.Visible = func(skill *skills.Skill) bool {
			use := own.Allows(skill)
			isOn := use == agentapp.Anyone || use == agentapp.PersonOnly && !filter.ForModel
			return isOn && (visible == nil || visible(skill))
		}
	}
	return s.cfg.Skills.View(ctx, filter)
}

// visible returns Config.Visible for one caller, or nil.
func (s *service) visible(ctx context.Context) func(*skills.Skill) bool {
	if s.cfg.Visible == nil {
		return nil
	}
	return func(skill *skills.Skill) bool { return s.cfg.Visible(ctx, skill) }
}

// hasTool returns a test of whether this caller's agent can call a tool.
func (s *service) hasTool(ctx context.Context) func(string) bool {
	var own map[string]server.ServerTool
	if session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithTools); ok {
		own = session.GetSessionTools()
	}
	canEdit := sync.OnceValue(func() bool { return s.canEdit(ctx) })
	return func(name string) bool {
		_, inSession := own[name]
		switch {
		case inSession || slices.Contains(s.cfg.Tools, name):
			return true
		case s.cfg.HasTool != nil && s.cfg.HasTool(name):
			return true
		case s.cfg.Editor != nil && isWriteTool(name):
			return canEdit()
		}
		return s.host.GetTool(name) != nil
	}
}

// find returns the skill that ref means in the first view that has one. It waits
// for start-up unless ref is the id of a skill that is already there; a name
// could yet come to mean a nearer skill. The error is that of the first view.
func (s *service) find(ctx context.Context, ref string, views ...viewFunc) (skills.Skill, error) {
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
	s.renderer.Prune() // a rule may have withdrawn the skill without a word
	return skills.Skill{}, s.explainMissing(first, ref, err)
}
