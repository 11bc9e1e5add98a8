package skills_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/skills"
)

func setOf(prefix string, files map[string]string) *skills.Set {
	fsys := fstest.MapFS{}
	for name, text := range files {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return skills.Scan(context.Background(), skills.ScanConfig{FS: fsys, Origin: skills.Origin{Source: skills.SourceGlobal, Repo: prefix}})
}

func TestCopiesAreListedOnce(t *testing.T) {
	text := skillText("audit", "d")
	v := viewOf(t,
		setOf("acme/a", map[string]string{"x/SKILL.md": text, "x/f": "1"}),
		setOf("acme/b", map[string]string{"y/SKILL.md": text, "y/f": "1"}),
		setOf("acme/c", map[string]string{"x/SKILL.md": text, "x/f": "2"}))
	if ids(v) != "acme/a:audit acme/c:audit" || get(t, v, "audit").Repo != "acme/a" || get(t, v, "acme/b:audit").Repo != "acme/a" {
		t.Errorf("got %s", ids(v))
	}
	if why := v.Why("audit"); len(why.AlsoAt) != 1 || why.AlsoAt[0].Repo != "acme/b" || len(why.Shadows) != 1 || why.Shadows[0].ID != "acme/c:audit" {
		t.Errorf("got %+v", why)
	}
}

func TestHiddenIsLikeMissing(t *testing.T) {
	copied := skillText("copied", "Billing, in both")
	public := setOf("b", map[string]string{"x/SKILL.md": skillText("audit", "Public billing"), "z/SKILL.md": copied})
	private := setOf("a", map[string]string{"x/SKILL.md": skillText("audit", "Private billing"), "y/SKILL.md": skillText("payroll", "Private"), "z/SKILL.md": copied})
	answers := func(v *skills.View) string {
		hits, total := v.Search(t.Context(), "billing", 10)
		_, byID := v.Get("a:payroll")
		_, copyByID := v.Get("a:copied")
		_, nearly := v.Get("payrol")
		found, _ := json.Marshal([][]skills.Skill{slices.Collect(v.All()), hits, {get(t, v, "audit"), get(t, v, "copied")}})
		return fmt.Sprint(string(found), v.Len(), total, byID, nearly, copyByID)
	}
	filtered := skills.NewManager(private, public).View(t.Context(), skills.Filter{Visible: func(s *skills.Skill) bool { return s.Repo == "b" }})
	if got, want := answers(filtered), answers(viewOf(t, public)); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	reversed := skills.NewManager(public, private).View(t.Context(), skills.Filter{Visible: func(s *skills.Skill) bool { return s.Repo == "b" }})
	if got, want := answers(reversed), answers(viewOf(t, public)); got != want {
		t.Errorf("with the hidden source last, got %s\nwant %s", got, want)
	}
	if why := filtered.Why("payroll"); why.Found || !strings.Contains(why.Reasons[0], "filtered out") {
		t.Errorf("got %+v", why)
	}
}

func TestFilterForTheModel(t *testing.T) {
	m := skills.NewManager(setOf("a", map[string]string{
		"x/SKILL.md": skillText("manual", "d\ndisable-model-invocation: true"),
		"y/SKILL.md": skillText("flow", "d"), "y/SKILL.flow.yaml": "steps: [{tool_name: tap, args: {}}]",
	}))
	for want, filter := range map[string]skills.Filter{
		"a:flow a:manual": {}, "a:flow": {ForModel: true}, "a:manual": {HasTool: func(string) bool { return false }},
	} {
		if v := m.View(t.Context(), filter); ids(v) != want || v.Len() != len(strings.Fields(want)) {
			t.Errorf("got %s, want %s", ids(v), want)
		}
	}
}

func TestWhyMissing(t *testing.T) {
	v := viewOf(t, setOf("acme/kit", map[string]string{"broken/SKILL.md": "\n---\nname: broken\n", "x/SKILL.md": skillText("deploy", "d")}))
	if why := v.Why("broken"); why.Found || len(why.Problems) != 1 || why.Problems[0].Line != 2 {
		t.Errorf("got %+v", why)
	}
	if why := v.Why("deplyo"); len(why.Problems) != 0 || !slices.Equal(why.Near, []string{"deploy"}) {
		t.Errorf("got %+v", why)
	}
}

type liveSource struct {
	skills.Signal
	set atomic.Pointer[skills.Set]
}

func (s *liveSource) Skills(context.Context) (*skills.Set, error) {
	if set := s.set.Load(); set != nil {
		return set, nil
	}
	return nil, errors.New("the database is gone")
}

func TestSourcesAreAskedOnEveryQuery(t *testing.T) {
	live := &liveSource{}
	live.set.Store(setOf("live", map[string]string{"x/SKILL.md": skillText("x", "d")}))
	m := skills.NewManager(live, setOf("fixed", map[string]string{"y/SKILL.md": skillText("y", "d")}))
	notified := 0
	defer m.Subscribe(func() { notified++ })()
	before := m.View(t.Context(), skills.Filter{})
	live.set.Store(nil)
	live.Notify()
	after := m.View(t.Context(), skills.Filter{})
	if wantProblems(t, after, "the database is gone"); ids(before) != "live:x fixed:y" || ids(after) != "fixed:y" || notified != 1 {
		t.Errorf("got %s, then %s, with %d notices", ids(before), ids(after), notified)
	}
}

func TestViewsAreWholeDuringChanges(t *testing.T) {
	pair := func(word string) *skills.Set {
		return setOf("r", map[string]string{"a/SKILL.md": skillText("a", word), "b/SKILL.md": skillText("b", word)})
	}
	m := skills.NewManager(pair("start"))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i := range 50 {
				m.SetSources(pair(fmt.Sprint("word", i)))
				v := m.View(t.Context(), skills.Filter{})
				a, _ := v.Get("a")
				if hits, _ := v.Search(t.Context(), a.Description, 5); len(hits) != 2 || hits[0].Description != hits[1].Description {
					t.Errorf("got %v", hits)
				}
			}
		})
	}
	group.Wait()
}

// The model: a skill is its name and its text; each distinct pair is listed
// once, and a name means its first pair.
func TestMergeAndPagingAgainstAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var sources []skills.Source
		distinct, winners := map[string]bool{}, map[string]string{}
		for range rapid.IntRange(0, 4).Draw(t, "sources") {
			files := map[string]string{}
			for i := range rapid.IntRange(0, 6).Draw(t, "skills") {
				name, text := rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name"), rapid.SampledFrom([]string{"p", "q", "r"}).Draw(t, "text")
				files[fmt.Sprintf("d%d/SKILL.md", i)] = skillText(name, text)
				if distinct[name+text] = true; winners[name] == "" {
					winners[name] = text
				}
			}
			sources = append(sources, setOf(rapid.SampledFrom([]string{"x", "y"}).Draw(t, "prefix"), files))
		}
		v := skills.NewManager(sources...).View(context.Background(), skills.Filter{})
		var cursor skills.Key
		for n := range len(distinct) {
			rest := slices.Collect(v.After(cursor))
			if len(rest) != v.Len()-n || len(rest) == 0 {
				t.Fatalf("%d skills after %d of %d", len(rest), n, v.Len())
			}
			s := rest[0]
			byID, _ := v.Get(s.ID)
			byName, _ := v.Get(s.Name)
			if !distinct[s.Name+s.Description] || byID.Description != s.Description || byName.Description != winners[s.Name] || (s.ShadowedBy == "") != (s.ID == byName.ID) {
				t.Fatalf("%+v is wrong in %s", s, ids(v))
			}
			delete(distinct, s.Name+s.Description)
			cursor = s.Key()
		}
		if rest := slices.Collect(v.After(cursor)); len(rest) > 0 {
			t.Fatalf("%v are too many", rest)
		}
	})
}
