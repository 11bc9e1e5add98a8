package harness

import (
	"slices"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/skills"
)

func listWithout(t *testing.T, source skills.Source, exclude ...string) []skills.Skill {
	rules, err := skills.PatternRules(nil, exclude)
	must(t, err)
	manager := skills.NewManager(source)
	manager.SetRules(rules...)
	return slices.Collect(manager.View(t.Context(), skills.Filter{}).All())
}

func wantNoSecret(t *testing.T, dir string) {
	t.Helper()
	for name, text := range snapshot(t, dir) {
		if strings.Contains(text, "hush") {
			t.Errorf("%s was copied", name)
		}
	}
}

func TestAHiddenSkillIsNotCopiedWithAnother(t *testing.T) {
	for name, content := range map[string]files{
		"inside it":          {"s/ops/p/SKILL.md": ok("prod", "hush"), "s/ops/p/go.sh": "hush"},
		"named by ../":       {"s/ops/more.md": "../p/go.sh", "s/p/SKILL.md": ok("prod", "hush"), "s/p/go.sh": "hush"},
		"in a named folder":  {"s/ops/more.md": "../../lib/", "lib/p/SKILL.md": ok("prod", "hush"), "lib/p/go.sh": "hush"},
		"behind a link":      {"s/ops/go.sh": "-> ../p/go.sh", "s/p/SKILL.md": ok("prod"), "s/p/go.sh": "hush"},
		"around it":          {"s/ops/more.md": "../go.sh", "s/SKILL.md": ok("prod"), "s/go.sh": "hush"},
		"what only it names": {"s/ops/p/SKILL.md": ok("prod", "../../../keys.md"), "keys.md": "hush"},
	} {
		t.Run(name, func(t *testing.T) {
			content["s/ops/SKILL.md"], content["shared.md"] = ok("ops", "../../shared.md"), "shared"
			set, dir := scanOf(t, write(t, t.TempDir(), content), skills.SourceDir), t.TempDir()
			onlyOps := func(list []skills.Skill) []skills.Skill {
				return slices.DeleteFunc(list, func(s skills.Skill) bool { return s.Name != "ops" })
			}
			p := publish(t, "claude", dir, onlyOps(listWithout(t, set, "absent")))
			copied := false
			for _, text := range snapshot(t, dir) {
				copied = copied || text == "hush"
			}
			if !copied {
				t.Fatal("the file is not copied even while its skill is visible")
			}

			wantProblems(t, p.Update(t.Context(), listWithout(t, set, "prod")))
			wantFile(t, dir, ".claude/skills/ops/../../shared.md", "shared")
			wantNoSecret(t, dir)
		})
	}
}

func TestIgnoredFilesInANamedDirectoryAreNotCopied(t *testing.T) {
	source := repo(t, files{
		".gitignore": "secrets.yaml\n", "s/ops/SKILL.md": ok("ops", "See ../../config/."),
		"config/app.yaml": "app", "config/secrets.yaml": "hush",
	})
	dir := t.TempDir()
	publish(t, "claude", dir, listOf(t, scanOf(t, source, skills.SourceDir)))
	wantFile(t, dir, ".claude/skills/ops/../../config/app.yaml", "app")
	wantNoSecret(t, dir)
}

func TestEachNewViewOfAGatedManagerCostsNoCopy(t *testing.T) {
	set := scanOf(t, write(t, t.TempDir(), kit()), skills.SourceGlobal)
	p := publish(t, "claude", t.TempDir(), listWithout(t, set, "absent"))
	if !p.holds(listWithout(t, set, "absent")) {
		t.Error("the same skills would be read again")
	}
}

func TestARivalInTheHarnessesOwnDirectories(t *testing.T) {
	pinned := files{"SKILL.md": ok("oak"), "go.sh": "pinned\n"}
	other := files{"SKILL.md": ok("oak", "other")}
	crlf := files{"SKILL.md": strings.ReplaceAll(ok("oak"), "\n", "\r\n"), "go.sh": "pinned\r\n"}
	for name, test := range map[string]struct {
		harness, at string
		content     files
		problem     string
	}{
		"in its place":               {"claude", "work/.claude/skills/oak", other, "did not put there"},
		"with only another script":   {"claude", "work/.claude/skills/oak", files{"SKILL.md": ok("oak"), "go.sh": "x"}, "different skill"},
		"under another name":         {"claude", "work/.claude/skills/tree", other, "different skill"},
		"in another directory":       {"opencode", "work/.agents/skills/deep/oak", other, "different skill"},
		"at home":                    {"claude", "home/.claude/skills/oak", other, "different skill"},
		"at home, where it loses":    {"gemini", "home/.gemini/skills/oak", other, ""},
		"deeper than the agent sees": {"claude", "work/.claude/skills/deep/oak", other, ""},
		"that is the same skill":     {"claude", "work/.claude/skills/oak", crlf, ""},
	} {
		for _, priority := range []skills.Priority{skills.PriorityNamed, skills.PriorityRequired} {
			t.Run(name, func(t *testing.T) {
				root := write(t, t.TempDir(), files{"work/README": ""})
				t.Setenv("HOME", root+"/home")
				write(t, root+"/"+test.at, test.content)
				list := fetched(t, pinned)
				list[0].Priority = priority
				var problems []string
				if test.problem != "" {
					problems = append(problems, test.problem)
				}
				err := publish(t, test.harness, root+"/work", list, problems...).Err()
				if wantErr := priority == skills.PriorityRequired && test.problem != ""; (err != nil) != wantErr {
					t.Errorf("with priority %d, Err is %v", priority, err)
				}
			})
		}
	}
}

func TestAVariantDoesNotStandInForARequiredSkill(t *testing.T) {
	dir := write(t, t.TempDir(), files{
		".agents/skills/oak/SKILL.md": ok("oak"), ".claude/skills/oak/SKILL.md": ok("oak", "variant"),
	})
	list := listOf(t, scanOf(t, dir, skills.SourceWorkDir))
	for i := range list {
		if list[i].ShadowedBy == "" {
			list[i].Priority = skills.PriorityRequired
		}
	}
	if publish(t, "claude", dir, list, "did not put there").Err() == nil {
		t.Error("the start would go on")
	}
}
