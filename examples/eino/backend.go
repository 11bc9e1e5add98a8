// Package eino gives the skills of a [skills.Manager] to an agent built with
// cloudwego/eino:
//
//	handler, err := skill.NewMiddleware(ctx, &skill.Config{
//		Backend: &eino.Backend{Skills: run.Skills(), Dir: scratchDir},
//	})
//
// It is a module of its own so that the SDK does not depend on eino. Copy it
// into your harness.
package eino

import (
	"context"
	"encoding/json"
	"errors"
	"html"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/cloudwego/eino/adk/middlewares/skill"

	"github.com/skilldriver/skilldriver/harness"
	"github.com/skilldriver/skilldriver/skills"
)

// Backend is a [skill.Backend]. It asks the manager on every call, so reloads
// and revocations apply at once.
type Backend struct {
	Skills *skills.Manager
	// Filter narrows the skills; eino puts all that pass into each prompt.
	// Those with disable-model-invocation never pass.
	Filter skills.Filter
	// Dir is a directory of the caller's, which gets a private copy of each
	// skill that the agent loads. It is required.
	Dir string
	// Delegate honours the frontmatter fields context, agent and model, for
	// which the middleware needs an AgentHub and a ModelHub. Without it every
	// skill runs inline.
	Delegate bool

	mu     sync.Mutex
	loaded []string // ids
}

var _ skill.Backend = (*Backend)(nil)

// List returns one skill for each name.
func (b *Backend) List(ctx context.Context) ([]skill.FrontMatter, error) {
	// eino puts these texts between XML tags as they are.
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	var list []skill.FrontMatter
	for s := range b.view(ctx).All() {
		if s.ShadowedBy == "" {
			list = append(list, skill.FrontMatter{Name: escape(s.Name), Description: escape(s.Description)})
		}
	}
	return list, nil
}

// Get returns the skill with this name or id, and puts its files in Dir.
func (b *Backend) Get(ctx context.Context, name string) (skill.Skill, error) {
	view := b.view(ctx)
	found, err := view.Get(html.UnescapeString(name))
	if err != nil {
		return skill.Skill{}, err
	}
	doc, err := found.Content.Document(ctx)
	if err != nil {
		return skill.Skill{}, err
	}
	result := skill.Skill{Content: doc.Body}
	if b.Delegate {
		header, _ := doc.Frontmatter()
		_ = json.Unmarshal(header, &result.FrontMatter) // a field of the wrong type counts as absent
	}
	result.Name, result.Description = found.Name, found.Description
	result.BaseDirectory, err = b.export(ctx, view, found)
	return result, err
}

func (b *Backend) view(ctx context.Context) *skills.View {
	filter := b.Filter
	filter.ForModel = true
	return b.Skills.View(ctx, filter)
}

// export copies a skill, and removes the copies of those no longer on offer.
func (b *Backend) export(ctx context.Context, view *skills.View, found skills.Skill) (string, error) {
	if b.Dir == "" {
		return "", errors.New("set Backend.Dir to a directory for the skills' files")
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	// Each id has a directory of its own, so that namesakes can both be loaded.
	dirOf := func(id string) string { return filepath.Join(b.Dir, harness.DirName(id)) }
	b.loaded = slices.DeleteFunc(b.loaded, func(id string) bool {
		now, _ := view.Get(id)
		return id == found.ID || now.ID != id && len(harness.Export(ctx, dirOf(id), nil)) == 0
	})
	b.loaded = append(b.loaded, found.ID)
	for _, problem := range harness.Export(ctx, dirOf(found.ID), []skills.Skill{found}) {
		if problem.Severity == skills.SeverityError {
			return "", errors.New(problem.String())
		}
	}
	return filepath.Abs(filepath.Join(dirOf(found.ID), harness.DirName(found.Name)))
}
