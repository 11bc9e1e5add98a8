package skills_test

import (
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/skills"
)

func TestPatterns(t *testing.T) {
	sources := []skills.Source{
		skillsNamed("acme/kit", "a-pdf", "b"), skillsNamed("acme-evil/kit", "c"),
		skillsNamed("acme/team/kit", "d"), skillsNamed("host:8080/acme/kit", "e"), skillsNamed("home", "f-pdf"),
	}
	for name, test := range map[string]struct {
		include [][]string
		exclude []string
		want    string
	}{
		"none":                          {[][]string{nil}, nil, "a-pdf b c d e f-pdf"},
		"an owner is not a prefix":      {[][]string{{"acme/*"}}, nil, "a-pdf b d"},
		"a hyphen is not a slash":       {[][]string{{"acme-kit:*", "acme/evil/*"}}, nil, ""},
		"a repo, in any case":           {[][]string{{" ACME/Kit "}}, nil, "a-pdf b"},
		"a repo on a host with a port":  {[][]string{{"host:8080/acme/kit"}}, nil, "e"},
		"an id":                         {[][]string{{"home:*", "*:b"}}, nil, "b f-pdf"},
		"a name does not match a repo":  {[][]string{{"acme*"}}, nil, ""},
		"each include list must be met": {[][]string{{"*-pdf", "c"}, {"acme/*"}}, nil, "a-pdf"},
		"excludes add up, and win":      {[][]string{{"acme/*"}}, []string{"b", "acme/team/*"}, "a-pdf"},
	} {
		rules, err := skills.PatternRules(test.include, test.exclude)
		equal(t, name, err, nil)
		var names []string
		for skill := range gatedView(t, rules, sources...).All() {
			names = append(names, skill.Name)
		}
		equal(t, name, strings.Join(names, " "), test.want)
	}
}

func TestTheReasonNamesThePattern(t *testing.T) {
	rules, _ := skills.PatternRules([][]string{{"p*", "q"}}, []string{"x", "pro?"})
	view := gatedView(t, rules, skillsNamed("r", "prod", "test"))
	equal(t, "excluded", view.Why("prod").Reasons[0], `it is filtered out by the exclude pattern "pro?"`)
	equal(t, "not included", view.Why("test").Reasons[0], "it is filtered out, because it matches no include pattern of: p*, q")
}

func TestABadPatternIsRefused(t *testing.T) {
	if _, err := skills.PatternRules([][]string{{"a"}, {"[a"}}, nil); err == nil || !strings.Contains(err.Error(), `"[a"`) {
		t.Errorf("got %v", err)
	}
}

func TestExcludingOneCopy(t *testing.T) {
	files := map[string]string{"x/SKILL.md": skillText("deploy", "d")}
	sources := []skills.Source{setOf("acme/kit", files), setOf("home", files)}
	for pattern, want := range map[string]string{
		"acme/kit:deploy": "", "home:dep*": "", // the skill is meant
		"acme/kit": "home:deploy", "home:*": "acme/kit:deploy", // the source is meant
	} {
		equal(t, pattern, ids(gatedView(t, excluding(t, pattern), sources...)), want)
	}
}
