//go:build unix

package launch

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

var bad = []Skill{{Name: `b"ad`, File: "/s/b\"ad\x7f/SKILL.md"}}

func TestSwitchesJoinThoseOfTheCommand(t *testing.T) {
	const ours = `{path="/s/b\"ad\u007f/SKILL.md",enabled=false}`
	for line, want := range map[string]string{
		`claude --settings {"model":"m"} go`: `claude --settings={"model":"m","skillOverrides":{"b\"ad":"off"}} go`,
		`codex exec -- -cskills=1`:           `codex -c skills.config=[` + ours + `] exec -- -cskills=1`,
		`codex e -cskills.config=[{name="a",enabled=true}] go`: `codex e -cskills.config=[{name="a",enabled=true}] ` +
			`-c skills.config=[{name="a",enabled=true},` + ours + `] go`,
	} {
		words := strings.Fields(line)
		got, _, err := plan(t, Request{Harness: words[0], Off: bad}).Command(words)
		if err != nil || strings.Join(got, " ") != want {
			t.Errorf("%s became %s: %v", line, got, err)
		}
	}
}

func TestSwitchesThatCannotBePassedAreAnError(t *testing.T) {
	for _, test := range []struct {
		line, want string
		off        []Skill
	}{
		{"claude --settings missing.json", "missing.json", bad},
		{"claude --settings={", "not a JSON object", bad},
		{"codex -c skills.config=[", "-c skills.config", bad},
		{"codex", "5000 hidden skills", slices.Repeat(bad, 5000)},
	} {
		words := strings.Fields(test.line)
		_, _, err := plan(t, Request{Harness: words[0], WorkDir: t.TempDir(), Off: test.off}).Command(words)
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s gives the error %v", test.line, err)
		}
	}
}

func TestOpencodesRulesKeepTheirOrder(t *testing.T) {
	t.Setenv("OPENCODE_PERMISSION", `{"skill":"ask","*":"allow"}`)
	want := `OPENCODE_PERMISSION={"skill":"ask","*":"allow","skill *":{"b\"ad":"deny"}}`
	if env := plan(t, Request{Harness: "opencode", Off: bad}).Env; !slices.Equal(env, []string{want}) {
		t.Errorf("the variables are %s", env)
	}
}

func TestGeminiKeepsTheUsersDisabledSkills(t *testing.T) {
	home := t.TempDir()
	t.Setenv("GEMINI_CLI_HOME", home)
	gittest.WriteFile(t, home, ".gemini/settings.json", `{"skills": {"disabled": ["mine"]}}`)
	p := plan(t, Request{Harness: "gemini", Off: bad})
	got, _ := os.ReadFile(p.TempDir + "/home/.gemini/settings.json")
	if string(got) != `{"skills":{"disabled":["mine","b\"ad"]}}` {
		t.Errorf("the settings are %s", got)
	}
}
