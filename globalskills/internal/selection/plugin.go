package selection

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/plugin"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// layoutMark separates a selector from a layout. No spec can hold it.
const layoutMark = "\t"

// InPlugin returns the selector for PLUGIN/SKILL or PLUGIN/* in the tree that a marketplace refers to.
func InPlugin(selector string, layout plugin.Layout) string {
	encoded, _ := json.Marshal(layout) // it has only strings and booleans
	return selector + layoutMark + string(encoded)
}

// splitSelector undoes [InPlugin]. The layout is nil for any other selector.
func splitSelector(selector string) (skills.Spec, *plugin.Layout) {
	skill, encoded, _ := strings.Cut(selector, layoutMark)
	var layout *plugin.Layout
	if json.Unmarshal([]byte(encoded), &layout) != nil {
		layout = nil
	}
	return skills.Spec{Skill: skill}, layout
}

// orListedPlugin returns what the root's marketplace has for a spec whose path has no skill.
func (t *Tree) orListedPlugin(ctx context.Context, spec skills.Spec, byPath *match) *match {
	name, _ := spec.Plugin()
	if name == "" {
		return byPath
	}
	manifests := &plugin.Reader{Tree: t.reader.Tree}
	market := manifests.Marketplace(".")
	entry, listed := market.Find(name)
	switch {
	case manifests.Pending():
		return &match{pending: true}
	case !listed:
		byPath.addToError(whyUnlisted(name, market, manifests.Failures))
		return byPath
	case entry.Err != nil:
		problem := skills.ProblemOf(entry.Err, skills.CodePluginSkipped, skills.SeverityError)
		problem.Message = fmt.Sprintf("the plugin %q is not fetched: %s", name, problem.Message)
		return noMatch(problem, false)
	case entry.IsHere():
		return t.matchInPlugin(ctx, spec, entry.Layout)
	}
	return &match{Match: source.Match{Referral: &source.Referral{Source: entry.Source, Layout: entry.Layout}}}
}

// MatchBeyond is [Tree.Match] for one selector whose path is known to have no
// skill, unless that is a directory of skills. It spares a search of the whole tree.
func (t *Tree) MatchBeyond(ctx context.Context, spec skills.Spec, whyNot skills.Problem) source.Match {
	t.begin()
	if spec.IsAll() {
		return t.match(ctx, spec.Skill).Match
	}
	return t.orListedPlugin(ctx, spec, noMatch(whyNot, false)).Match
}

func whyUnlisted(name string, market plugin.Marketplace, failures []plugin.Failure) string {
	switch {
	case failures != nil:
		return fmt.Sprintf("%s cannot be read: %v", failures[0].Path, failures[0].Err)
	case market.Entries == nil:
		return ""
	}
	names := market.Names(func(plugin.Entry) bool { return true })
	hint := text.DidYouMean(text.NearNames(name, slices.Values(names)))
	return fmt.Sprintf("its marketplace lists no plugin %q%s", name, hint)
}

// matchInPlugin guesses that a manifest which is not fetched yet names no further places.
func (t *Tree) matchInPlugin(ctx context.Context, spec skills.Spec, layout plugin.Layout) *match {
	name, skill := spec.Plugin()
	manifests := &plugin.Reader{Tree: t.reader.Tree}
	found := *t.discover(layout.Root)
	found.mains = manifests.Skills(layout, found.mains)
	found.pending = t.checkpoint(true) || found.pending

	var m *match
	spec.Skill = skill
	if spec.IsAll() {
		m = t.matchAll(spec, &found)
	} else {
		m = t.matchName(ctx, spec, &found)
	}
	if failure := m.failure(); failure != nil && failure.Code == skills.CodeSkillNotFound {
		failure.Message = strings.Replace(failure.Message, subjectOf(t.Noun), fmt.Sprintf("the plugin %q has", name), 1)
		if _, _, err := t.reader.Resolve(".", layout.Root); err != nil {
			failure.Message += fmt.Sprintf(", since its directory %.200q is not there", layout.Root)
		}
	}
	for _, failure := range manifests.Failures {
		m.Problems = append(m.Problems,
			warning(skills.CodeInvalidSkill, failure.Path, "the plugin manifest cannot be read: %v", failure.Err))
	}
	return m
}

// PluginsLeftOut returns the warning that * does not follow a marketplace elsewhere, if it is due.
// A marketplace that is not fetched yet gives none.
func PluginsLeftOut(manifests *plugin.Reader) []skills.Problem {
	const most = 3
	market := manifests.Marketplace(".")
	names := market.Names(func(entry plugin.Entry) bool { return entry.Source != plugin.Source{} })
	unusable := market.Names(func(entry plugin.Entry) bool { return entry.Err != nil })
	list := func(names []string) string {
		shown := fmt.Sprintf("%.64q", names[:min(len(names), most)])
		shown = strings.ReplaceAll(shown[1:len(shown)-1], `" "`, `", "`)
		if len(names) > most {
			shown += fmt.Sprintf(" and %d more", len(names)-most)
		}
		return shown
	}
	var notes []string
	if names != nil {
		notes = append(notes, fmt.Sprintf("* leaves out the marketplace's plugins that lie elsewhere: %s; "+
			"to get one, end the spec with PLUGIN/*, as in :%.64s/*", list(names), names[0]))
	}
	if unusable != nil {
		notes = append(notes, fmt.Sprintf("the marketplace has plugins that cannot be fetched: %s; "+
			"a spec that ends with PLUGIN/* says why", list(unusable)))
	}
	var problems []skills.Problem
	for _, note := range notes {
		problems = append(problems, warning(skills.CodePluginSkipped, market.Entries[0].File, "%s", note))
	}
	return problems
}
