package skills_test

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/skills"
)

// bodyOnly is a skill that has no file but its SKILL.md.
func bodyOnly(body string) skills.Content {
	return setOf("any", map[string]string{"x/SKILL.md": skillText("x", "Any.") + body}).All()[0].Content
}

// drawSkill draws from so few names, ids and texts that namesakes, twins and clashes of ids are common.
func drawSkill(t *rapid.T, contents []skills.Content) *skills.Skill {
	pick := func(label string, values ...string) string { return rapid.SampledFrom(values).Draw(t, label) }
	name := pick("name", "a", "A", "b", "c", "d", "e", "f g", "h")
	skill := &skills.Skill{
		ID:   pick("prefix", "one:", "two:") + pick("id", skills.FoldName(name), skills.FoldName(name), name+"-7", "b"),
		Name: name, Description: pick("description", "Plain.", "Secret."),
		Priority:    skills.Priority(rapid.IntRange(0, 2).Draw(t, "priority")),
		ModelHidden: rapid.IntRange(0, 5).Draw(t, "hidden") == 5,
		Content:     rapid.SampledFrom(contents).Draw(t, "content"),
	}
	skill.Path = pick("path", "", name+"/SKILL.md", "x/y/SKILL.md")
	return skill
}

func editList(t *rapid.T, list []*skills.Skill, contents []skills.Content) []*skills.Skill {
	list = slices.Clone(list)
	for range rapid.IntRange(0, 3).Draw(t, "edits") {
		skill := drawSkill(t, contents)
		edit := rapid.SampledFrom([]string{"add", "add", "add", "move", "remove"}).Draw(t, "edit")
		if edit != "add" && len(list) > 0 {
			at := rapid.IntRange(0, len(list)-1).Draw(t, "from")
			skill = list[at]
			list = slices.Delete(list, at, at+1)
		}
		if edit != "remove" {
			list = slices.Insert(list, rapid.IntRange(0, len(list)).Draw(t, "to"), skill)
		}
	}
	return list
}

// answersOf returns what a view says of all its skills.
func answersOf(view *skills.View, lists [][]*skills.Skill) []string {
	describe := func(s skills.Skill) string {
		return fmt.Sprint(s.ID, s.Name, s.Description, s.Priority, s.Origin, s.ShadowedBy, view.AlsoAt(&s))
	}
	answers := []string{fmt.Sprint(view.Len(), view.Problems(), idsOf(view.Selected()), idsOf(view.ByPrecedence()))}
	for skill := range view.All() {
		got, err := view.Get(skill.ID)
		answers = append(answers, describe(skill), describe(got), fmt.Sprint(err))
	}
	for _, skill := range slices.Concat(lists...) {
		got, err := view.Get(skill.ID)
		answers = append(answers, describe(got), fmt.Sprint(err))
	}
	return answers
}

func TestUpdatedListingEqualsOneMadeAnew(t *testing.T) {
	contents := []skills.Content{bodyOnly("One."), bodyOnly("Two.")}
	hideSecrets := func(_ context.Context, s *skills.Skill) string {
		if s.Description == "Secret." && strings.HasPrefix(s.ID, "one:") {
			return "it is secret"
		}
		return ""
	}
	rules := append(excluding(t, "two:a"), skills.Rule{Fixed: true, Hides: hideSecrets})
	rapid.Check(t, func(r *rapid.T) {
		lists, sources := make([][]*skills.Skill, 3), slices.Repeat([]skills.Source{skills.NewSet(nil, nil)}, 3)
		var updated skills.Manager
		for range 25 {
			at := rapid.IntRange(0, len(lists)-1).Draw(r, "source")
			lists[at] = editList(r, lists[at], contents)
			sources[at] = skills.NewSet(lists[at], nil)
			var anew skills.Manager
			config := skills.ManagerConfig{Sources: sources, Rules: rules}
			updated.Configure(config)
			anew.Configure(config)
			filter := skills.Filter{ForModel: rapid.Bool().Draw(r, "for a model")}
			view := updated.View(t.Context(), filter)
			if rapid.Bool().Draw(r, "unused") {
				continue
			}
			want := answersOf(anew.View(t.Context(), filter), lists)
			if got := answersOf(view, lists); !slices.Equal(got, want) {
				r.Fatalf("got %q\nwant %q", got, want)
			}
		}
	})
}

// manySkills returns skills whose ids, as in a catalog, do not end in their names.
func manySkills(count int) []*skills.Skill {
	list, content := make([]*skills.Skill, count), bodyOnly("Text.")
	for i := range list {
		list[i] = &skills.Skill{ID: fmt.Sprint("catalog:", i), Name: fmt.Sprintf("skill-%06d", i), Content: content}
	}
	return list
}

func withEdit(list []*skills.Skill, at int) []*skills.Skill {
	edited := *list[at]
	list = slices.Clone(list)
	list[at] = &edited
	return list
}

func TestFixedRuleIsAskedOnlyAboutWhatChanged(t *testing.T) {
	var asked atomic.Int64
	list := manySkills(100)
	manager := skills.NewManager(skills.NewSet(list, nil))
	manager.SetRules(skills.Rule{Fixed: true, Hides: func(context.Context, *skills.Skill) string {
		asked.Add(1)
		return ""
	}})
	equal(t, "skills", manager.View(t.Context(), skills.Filter{}).Len(), 100)
	manager.SetSources(skills.NewSet(withEdit(withEdit(list, 3), 90), nil))
	equal(t, "skills", manager.View(t.Context(), skills.Filter{}).Len(), 100)
	equal(t, "questions", asked.Load(), 102)
}

// outage is content that cannot be listed while down is set.
type outage struct {
	skills.Content
	down bool
}

func (o *outage) Files(ctx context.Context) ([]skills.File, error) {
	if o.down {
		return nil, io.ErrUnexpectedEOF
	}
	return o.Content.Files(ctx)
}

func TestBlockedSkillThatCouldNotBeReadIsJudgedAgainAfterAChange(t *testing.T) {
	content := &outage{Content: bodyOnly("Blocked.")}
	digest, err := skills.Digest(t.Context(), content)
	equal(t, "error", err, nil)
	rules, err := skills.BlockRules([]skills.Block{{Pattern: digest}})
	equal(t, "error", err, nil)
	list := manySkills(2)
	list[0].Content, content.down = content, true
	manager := skills.NewManager(skills.NewSet(list, nil))
	manager.SetRules(rules...)
	equal(t, "skills during the outage", manager.View(t.Context(), skills.Filter{}).Len(), 2)

	content.down = false
	manager.SetSources(skills.NewSet(withEdit(list, 1), nil))
	equal(t, "skills after it", manager.View(t.Context(), skills.Filter{}).Len(), 1)
}

// BenchmarkUpdate follows the change of one skill among 100,000 through to a count and a look-up.
func BenchmarkUpdate(b *testing.B) {
	list := manySkills(100_000)
	manager := skills.NewManager(skills.NewSet(list, nil))
	manager.SetRules(skills.Rule{Fixed: true, Hides: func(context.Context, *skills.Skill) string { return "" }})
	b.ReportAllocs()
	for b.Loop() {
		list = withEdit(list, 500)
		manager.SetSources(skills.NewSet(list, nil))
		view := manager.View(b.Context(), skills.Filter{})
		if _, err := view.Get("catalog:500"); err != nil || view.Len() != len(list) {
			b.Fatal(err, view.Len())
		}
	}
}
