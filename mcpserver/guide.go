package mcpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	serverGuide = "Before you start a task, check whether a skill covers it, here or with search_skills. " +
		"If so, load it with get_skill and follow it."
	getSkillGuide = "Load a skill: its instructions, where its files are, and their names. " +
		"When a task matches a skill's description, call this before you begin, and follow what it says."
	loadingNote = "Skills are still loading, so this list may be incomplete; " +
		"search_skills and list_skills wait for the rest."
)

// How much of a server's instructions reaches the model.
const (
	maxGuideSize = 4096 // in Claude Code
	headlineSize = 250  // in Codex
)

// instructions returns what the handshake tells the model.
func (s *service) instructions(ctx context.Context) string {
	g := s.guide(ctx)
	if appOf(ctx).ShowsInstructions {
		s.told.remember(ctx, g)
		return g.write(serverGuide)
	}
	return g.write(g.headline() + "\n" + serverGuide)
}

// describeTools puts the skills into the description of get_skill, for clients that do not show
// a server's instructions. One that does gets only the skills that came after the handshake.
func (s *service) describeTools(ctx context.Context, _ any, _ *mcp.ListToolsRequest, result *mcp.ListToolsResult) {
	at := slices.IndexFunc(result.Tools, func(tool mcp.Tool) bool { return tool.Name == toolGet })
	if at < 0 {
		return
	}
	g := s.guide(ctx)
	if told, hasInstructions := s.told.recall(ctx); hasInstructions {
		g.leaveOut(told)
		if g.count == 0 && len(g.notes) == 0 {
			return
		}
	}
	result.Tools[at].Description = g.write(result.Tools[at].Description)
}

// A guide is what a model is told of the skills before it asks.
type guide struct {
	// view is nil if the start has failed.
	view *skills.View
	// omits is true of the skills that the model knows of otherwise. It may be nil.
	omits func(skills.Skill) bool
	// first has the first skills of the others. count is their number, or the view's if first lacks some.
	first []skills.Skill
	count int

	notes              []string
	loading, hasFailed bool
}

// maxListed is more skills than a guide has room for.
const maxListed = maxGuideSize / len("- x\n")

func (s *service) guide(ctx context.Context) *guide {
	s.startup.awaitBriefly(ctx)
	g := &guide{loading: s.startup.starting()}
	if err := s.startup.err(); err != nil {
		g.hasFailed, g.notes = true, []string{text.OneLine(skills.Shorten(errorText(err), 500))}
		return g
	}
	g.view = s.modelView(ctx)
	if own := ownSkills(ctx); own != nil {
		g.omits = func(skill skills.Skill) bool {
			isOwnCopy := func(other skills.Origin) bool { return own.Lists(skills.Skill{Origin: other}) }
			return own.Lists(skill) || slices.ContainsFunc(g.view.AlsoAt(&skill), isOwnCopy)
		}
	}
	g.gather()
	if g.loading {
		g.notes = append(g.notes, loadingNote)
	}
	if note := s.failureNote(g.view); note != "" {
		g.hasFailed, g.notes = true, append(g.notes, note)
	}
	if s.cfg.Note != nil {
		if note := s.cfg.Note(); note != "" {
			g.notes = append(g.notes, skills.Shorten(note, maxGuideSize/4))
		}
	}
	return g
}

// gather stops when there are too many to list. The model is then told how many it can search.
func (g *guide) gather() {
	g.first = nil
	for skill := range g.view.All() {
		if g.omits != nil && g.omits(skill) {
			continue
		}
		if len(g.first) == maxListed {
			g.count = g.view.Len()
			return
		}
		g.first = append(g.first, skill)
	}
	g.count = len(g.first)
}

// failureNote names no source while the gate has rules.
func (s *service) failureNote(view *skills.View) string {
	const start = "A source of skills failed, so some may be missing; tell the user if a task needs one."
	if !slices.ContainsFunc(view.Problems(), isFailure) {
		return ""
	}
	causes := s.problems(view, "")
	if len(causes) == 0 {
		return start
	}
	note := start + " " + text.OneLine(skills.Shorten(causes[0], 200))
	if len(causes) > 1 {
		note += " (list_skills has the other problems)"
	}
	return note
}

// headline names as many skills as fit into the start of the instructions.
func (g *guide) headline() string {
	line := "Skills; before a task, load a match with get_skill"
	if g.loading {
		line += " (more are still loading: search_skills)"
	}
	if g.hasFailed {
		line += " (a source failed)"
	}
	line += ":"
	rest := func(count int) string { return fmt.Sprintf(" %d more by search_skills.", count) }
	if g.count > len(g.first) {
		return line + fmt.Sprintf(" find one of the %d with search_skills.", g.count)
	}
	for i, skill := range g.first {
		name, room := " "+text.OneLine(skills.FoldName(skill.Name))+",", headlineSize-len(line)
		if i+1 < g.count {
			room -= len(rest(g.count))
		}
		if len(name) > room {
			return line + rest(g.count-i)
		}
		line += name
	}
	if g.count == 0 {
		return line + " none to list here."
	}
	return strings.TrimSuffix(line, ",") + "."
}

// write returns the guidance, the notes and the list, within maxGuideSize.
func (g *guide) write(guidance string) string {
	guidance = strings.Join(append([]string{guidance}, g.notes...), "\n") + "\n"
	if g.view == nil {
		return guidance
	}
	const bytesPerToken = 3
	return guidance + g.view.Prompt(skills.PromptConfig{
		MaxTokens: max(1, (maxGuideSize-len(guidance))/bytesPerToken), Compact: true, Omit: g.omits,
		More: "Call search_skills to find the right skill.",
	})
}

// leaveOut drops what the instructions have said.
func (g *guide) leaveOut(told toldGuide) {
	g.notes = slices.DeleteFunc(g.notes, func(note string) bool { return slices.Contains(told.notes, note) })
	if g.view == nil {
		return
	}
	if told.tooMany {
		g.view, g.first, g.count = nil, nil, 0
		return
	}
	isKnown := g.omits
	g.omits = func(skill skills.Skill) bool {
		return told.names[skill.Name] || isKnown != nil && isKnown(skill)
	}
	if g.gather(); g.count == 0 {
		g.view = nil
	}
}

// toldGuide is what one handshake said.
type toldGuide struct {
	names   map[string]bool
	tooMany bool
	notes   []string
}

// toldGuides has the last handshake of each caller and client. The newest protocol has no session to keep it in.
type toldGuides struct {
	mu     sync.Mutex
	guides map[[2]string]toldGuide
}

func (t *toldGuides) remember(ctx context.Context, g *guide) {
	told := toldGuide{names: map[string]bool{}, tooMany: g.count > len(g.first), notes: g.notes}
	for _, skill := range g.first {
		told.names[skill.Name] = true
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	const maxRemembered = 256 // a caller that is forgotten gets the list twice
	if t.guides == nil || len(t.guides) >= maxRemembered {
		t.guides = map[[2]string]toldGuide{}
	}
	t.guides[[2]string{namedCaller(ctx), appOf(ctx).Name}] = told
}

func (t *toldGuides) recall(ctx context.Context) (toldGuide, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	told, found := t.guides[[2]string{namedCaller(ctx), appOf(ctx).Name}]
	return told, found
}
