package render_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/render"
	"github.com/skilldriver/skilldriver/skills"
)

func TestArguments(t *testing.T) {
	const hint, named = "argument-hint: '[a] [b]'", "arguments: [from, to, to-do]"
	for _, c := range []struct{ field, body, typed, want string }{
		{"", "Move $ARGUMENTS[0] to $ARGUMENTS[1]", "pots shed", "Move pots to shed"},
		{"", "Say $ARGUMENTS.", `"a b"  c`, `Say "a b"  c.`},
		{"", "$ARGUMENTS[0]|$ARGUMENTS[1]|$ARGUMENTS[2]", `"a \"b" #1;x c\ d`, `a "b|#1;x|c d`},
		{"", "$ARGUMENTS[0] $ARGUMENTS[1]", `don't C:\dir`, `don't C:\dir`},
		{"", "$ARGUMENTS[0] $ARGUMENTS[5]", "a", "a $ARGUMENTS[5]"},
		{"", "Say $ARGUMENTS.", "", "Say ."},
		{"", `\$ARGUMENTS is $ARGUMENTS, \\$ARGUMENTS, \$HOME`, "a", `$ARGUMENTS is a, \\a, \$HOME`},
		{"", `Write \$ARGUMENTS.`, "a", "Write $ARGUMENTS.\n\nARGUMENTS: a"},
		{"", "$0.40 for awk '{print $2}'", "a b c", "$0.40 for awk '{print $2}'\n\nARGUMENTS: a b c"},
		{"", "$0.40 for $ARGUMENTS", "a", "$0.40 for a"},
		{"", "$ARGUMENTS[0] $ARGUMENTS[1]", "$ARGUMENTS[1] ${CLAUDE_SKILL_DIR}", "$ARGUMENTS[1] ${CLAUDE_SKILL_DIR}"},
		{hint, `$1 before $0, $2, $1st, \$1.00`, "a b", "b before a, $2, $1st, $1.00"},
		{named, `$from-$to, $to-do, $tool, \$from`, "a b c", "a-b, c, $tool, $from"},
		{"arguments: from to", "$from to $to.", "a", "a to ."},
	} {
		r := start(t, repo{"a/SKILL.md": skill("a", c.body, c.field)}.fetched(t))
		text, _ := r.load("a", render.Request{Arguments: render.Split(c.typed)})
		equal(t, c.body, bodyOf(text), c.want)
		text, _ = r.load("a", render.Request{})
		equal(t, "without arguments", bodyOf(text), c.body)
	}
}

func TestPlaceholders(t *testing.T) {
	const unchanged = ""
	for _, c := range [][2]string{
		{"${CLAUDE_SKILL_DIR}/go.sh > ${CLAUDE_SKILL_DIR}/out.txt", "SKILL/go.sh > SKILL/out.txt"},
		{`"$CLAUDE_PLUGIN_ROOT"/scripts/rake.sh`, `"PLUGIN"/scripts/rake.sh`},
		{"Run ${CLAUDE_PLUGIN_ROOT:-.}/scripts/rake.sh.", "Run PLUGIN/scripts/rake.sh."},
		{"${CLAUDE_PLUGIN_ROOT}/skills/rake/go.sh", "PLUGIN/skills/rake/go.sh"},
		{"cd ${CLAUDE_SKILL_DIR} && npm install", "cd SKILL && npm install"},
		{"cd $SKILL_DIR && ./go.sh", "cd SKILL && ./go.sh"},
		{"{baseDir}/go.sh <skill-directory>/go.sh $SKILL_ROOT/go.sh", "SKILL/go.sh SKILL/go.sh SKILL/go.sh"},
		{"{skill_path}/scripts/rake.sh", "PLUGIN/scripts/rake.sh"},
		{"Replace `${SKILL_DIR}` in ${SKILL_DIR}/go.sh", "Replace `${SKILL_DIR}` in SKILL/go.sh"},
		{"~/.claude/skills/rake/go.sh $CODEX_HOME/skills/rake/go.sh", "SKILL/go.sh SKILL/go.sh"},
		{"${CLAUDE_PROJECT_DIR}/Makefile", "WORK/Makefile"},
		{"Write ${CLAUDE_PLUGIN_ROOT} in hooks, as in ${CLAUDE_PLUGIN_ROOT}/hooks/check.sh", unchanged},
		{"`${CLAUDE_SKILL_DIR}` is the folder, so `${CLAUDE_SKILL_DIR}/helper.py` works", unchanged},
		{"${CLAUDE_PLUGIN_ROOT}/scripts/ ${CLAUDE_PLUGIN_ROOT}/a.sh ${CLAUDE_PLUGIN_ROOT}/b.sh", unchanged},
		{"ls <skill-directory>; cd <SKILL_DIR>; `${baseDir}/go.sh`; ~/.claude/skills/other/go.sh", unchanged},
		{"SKILL_DIR=$(pwd); cd $SKILL_DIR", unchanged},
	} {
		files := repo{
			"plugins/garden/skills/rake/SKILL.md": skill("rake", c[0]), "plugins/garden/skills/rake/go.sh": "#!own",
			"plugins/garden/scripts/rake.sh": "#!plugin", "scripts/rake.sh": "#!decoy",
		}
		for _, set := range []*skills.Set{files.fetched(t), files.local(t)} {
			r := start(t, set)
			check(t, os.WriteFile(filepath.Join(r.workDir, "Makefile"), nil, 0o644))
			text, dir := r.load("rake", render.Request{})
			plugin := filepath.Join(dir, "../..")
			want := c[0]
			if c[1] != unchanged {
				want = strings.NewReplacer("SKILL_", "SKILL_", "SKILL", filepath.ToSlash(dir),
					"PLUGIN", filepath.ToSlash(plugin), "WORK", filepath.ToSlash(r.workDir)).Replace(c[1])
			}
			equal(t, c[0], bodyOf(text), want)
			if strings.Contains(c[1], "PLUGIN/scripts") {
				equal(t, "the plugin's script", read(plugin, "scripts/rake.sh"), "#!plugin")
			}
		}
	}
}

func TestAVariableThatStaysIsExplained(t *testing.T) {
	r := start(t, repo{"a/SKILL.md": skill("a", "Save it as ${CLAUDE_SKILL_DIR}/out.txt")}.fetched(t))
	text, dir := r.load("a", render.Request{})
	equal(t, text, strings.Contains(text, "CLAUDE_SKILL_DIR means "+dir+"\n"), true)
}

func TestBodyMakesACopyOnlyForAPath(t *testing.T) {
	set := repo{"a/SKILL.md": skill("a", "Plain."), "b/SKILL.md": skill("b", "{baseDir}/x"), "b/x": "x"}.fetched(t)
	r := start(t, set)
	body, err := r.Body(t.Context(), *set.All()[0])
	check(t, err)
	equal(t, "the body", body, "Plain.")
	equal(t, "temporary directories", countEntries(r.temp), 0)
	body, err = r.Body(t.Context(), *set.All()[1])
	check(t, err)
	equal(t, body, read(body), "x")
}

func TestASkillLoadsWithoutATemporaryDirectory(t *testing.T) {
	r := start(t, repo{"a/SKILL.md": skill("a", "Do it."), "a/x": "x"}.fetched(t))
	check(t, os.Remove(r.temp))
	text, dir := r.load("a", render.Request{})
	equal(t, "the directory", dir, "")
	equal(t, "the body", bodyOf(text), "Do it.")
	equal(t, text, strings.Contains(text, "cannot be put on disk"), true)
}

func TestALocalSkillListsNoFileOfAHiddenOne(t *testing.T) {
	r := start(t, kit().local(t))
	for _, visible := range []func(*skills.Skill) bool{nil, notB, func(*skills.Skill) bool { return true }, notB} {
		text, _ := r.load("a", render.Request{Visible: visible})
		equal(t, text, strings.Contains(text, "- ../b/run.sh"), visible == nil || visible(&skills.Skill{Name: "b"}))
	}
}
