//go:build linux

package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/flow"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// capped lets each process have 768 MiB of memory and 20 seconds of CPU time.
// Past either it crashes, which fails the test.
func capped(t *testing.T) *world {
	w := newWorld(t)
	w.caps = fmt.Sprintf("ulimit -c 0 && ulimit -d %d && ulimit -t 20", 768<<10)
	return w
}

// lists checks the names that list gives, and what its problems say.
func (m machine) lists(flags, names string, texts ...string) {
	m.t.Helper()
	var list listing
	must(m.t, json.Unmarshal(m.run("list --json"+flags), &list))
	var got []string
	for _, skill := range list.Skills {
		got = append(got, skill.Name)
	}
	if slices.Sort(got); strings.Join(got, " ") != names {
		m.t.Errorf("list%.100s gives %.300q, want %.300q; problems: %.2000s", flags, strings.Join(got, " "), names, list.Problems)
	}
	mentions(m.t, string(list.Problems), texts...)
}

// sparse makes a file of zeros that takes no room.
func (m machine) sparse(path string, size int64) {
	m.write(gittest.Files{path: ""})
	must(m.t, os.Truncate(filepath.Join(m.work, path), size))
}

const huge = 64 << 30

func plain(name string) string { return gittest.Skill(name, "A skill.") }

// padded is text followed by lines of letters, size bytes in all.
func padded(text string, size int) string {
	return (text + strings.Repeat("some words\n", size/11+1))[:size]
}

func withHeader(name, fields string) string {
	return "---\nname: " + name + "\ndescription: A skill.\n" + fields + "\n---\nBody.\n"
}

// aliasBomb is YAML whose last list, written out, has 9^20 items.
func aliasBomb() string {
	text := "a0: &a0 [x]\n"
	for i := 1; i <= 20; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

// One set of skills, at and just past each limit, meets the same verdicts in a
// directory, in a repo and in a registry.
func TestSkillLimits(t *testing.T) {
	w := capped(t)
	longest := strings.Repeat("n", skills.MaxNameLength)
	files := gittest.Files{
		"at-size/SKILL.md":     padded(plain("at-size"), skills.MaxDocumentSize),
		"past-size/SKILL.md":   padded(plain("past-size"), skills.MaxDocumentSize+1),
		"at-header/SKILL.md":   withHeader("at-header", "x: "+strings.Repeat("x", skills.MaxHeaderSize-100)),
		"past-header/SKILL.md": withHeader("past-header", "x: "+strings.Repeat("x", skills.MaxHeaderSize)),
		"at-name/SKILL.md":     plain(longest),
		"past-name/SKILL.md":   plain(longest + "n"),
	}
	want, refused := "at-header at-size "+longest, []string{"past-size", "past-header", "past-name"}
	w.write(files)
	w.lists(" --dir .", want, refused...)
	w.refuses("validate .", refused...)
	w.refuses("registry publish team . --entitle everyone --db "+newRegistryDB(w), refused...)
	w.git.Push("acme/kit", gittest.Commit{Files: files})
	w.inNewWorkDir().lists(" --skill acme/kit:*", want, refused...)
}

func newRegistryDB(w *world) string {
	db := filepath.Join(w.home, "registry.db")
	w.run("registry init --db " + db)
	return db
}

func TestHugeFiles(t *testing.T) {
	w := capped(t)
	w.write(gittest.Files{"good/SKILL.md": plain("good"), "heavy/SKILL.md": plain("heavy"), "flow/SKILL.md": plain("flow")})
	for _, path := range []string{"document/SKILL.md", "heavy/data", "flow/SKILL.flow.yaml", ".gitignore", ".claude-plugin/plugin.json", "huge"} {
		w.sparse(path, huge)
	}
	w.lists(" --dir .", "good", "document", "heavy", "flow")
	w.refuses("validate .", "document", "heavy", "flow")
	w.refuses("list --config huge", "huge", "MiB")
	w.refuses("list --skill acme/kit:x --lock huge", "huge", "MiB")
	w.refuses("lock --skills-from huge", "huge", "MiB")
}

// These are within the limits on size, and made to be slow or to expand.
func TestCostlyDocuments(t *testing.T) {
	w := capped(t)
	const header, body = skills.MaxHeaderSize - 100, skills.MaxDocumentSize - 100
	fill := func(unit string, size int) string { return strings.Repeat(unit, size/len(unit)) }
	files := gittest.Files{"good/SKILL.md": plain("good")}
	for name, text := range map[string]string{
		"aliases":    withHeader("aliases", aliasBomb()+"tags: *a20"),
		"brackets":   withHeader("brackets", "x: "+fill("[", header)),
		"bad-lines":  withHeader("bad-lines", fill("k: a: 'b\n", header)),
		"same-keys":  withHeader("same-keys", fill("k: v\n", header)),
		"fences":     fill("---\n", body),
		"references": plain("references") + fill("[a](../../x) ", body),
		"dots":       plain("dots") + fill("../", body),
		"one-word":   plain("one-word") + fill("aB", body),
		"invisible":  plain("invisible") + fill("\u202e\u0301\n", body),
	} {
		files[name+"/SKILL.md"] = text
	}
	for name, text := range map[string]string{
		"flow-aliases":  aliasBomb() + "steps: [{tool_name: t, args: {x: *a20}}]",
		"flow-brackets": "steps: " + fill("[", flow.MaxSize-100),
		"flow-braces":   `steps: [{tool_name: t, args: {x: "` + fill("{{", flow.MaxSize-100) + `"}}]`,
	} {
		files[name+"/SKILL.md"], files[name+"/SKILL.flow.yaml"] = plain(name), text
	}
	w.write(files)
	w.git.Push("acme/kit", gittest.Commit{Files: files})
	mentions(t, string(w.run("search good --dir .")), "good")
	w.refuses("validate .", "flow-aliases", "flow-brackets")
	if *full {
		for path := range files {
			w.try("show --json --dir . " + filepath.Dir(path))
		}
		w.inNewWorkDir().run("run --harness claude --skill acme/kit:* -- test -f .claude/skills/good/SKILL.md")
	}
}

func TestSettingLimits(t *testing.T) {
	w := capped(t)
	w.write(gittest.Files{
		"at.yaml": "no-home: true\n#" + strings.Repeat("x", 1<<20-15), "past.yaml": "no-home: true\n#" + strings.Repeat("x", 1<<20-14),
		"bomb.yaml": "skill:\n" + regexp.MustCompile(`(?m)^a\d+:`).ReplaceAllString(aliasBomb(), "-"),
	})
	w.lists(" --config at.yaml", "")
	w.refuses("list --config past.yaml", "1 MiB")
	w.refuses("list --config bomb.yaml", "skill")
	w.lists(" --skill "+strings.Repeat("s", 2049), "", "invalid_spec", "2048")
}

func TestCopyLimits(t *testing.T) {
	w := capped(t)
	longest := strings.Repeat("n", 200)
	w.write(gittest.Files{"kit/at/SKILL.md": plain(longest), "kit/past/SKILL.md": plain(longest + "n")})
	const run = "run --harness claude --dir kit -- "
	names := strings.Fields(string(w.run(run + "ls .claude/skills")))
	if len(names) != 2 || !slices.Contains(names, longest) || slices.Contains(names, longest+"n") {
		t.Errorf("the copies are named %q", names)
	}
	if *full {
		w.write(gittest.Files{"kit/x/SKILL.md": plain("x") + "Read ../shared/."}.Fill("kit/shared", 501, 1))
		_, output := w.try(run + "ls .claude/skills/x")
		mentions(t, output, "SKILL.md", "publish_failed", "may name 500 files")
	}
}

func TestTooManyDirectories(t *testing.T) {
	onlyInFull(t)
	w := capped(t)
	d := mountDisk(t)
	d.remount(0, fmt.Sprint("nr_inodes=", 2*skills.MaxDirectories))
	w.work = d.dir
	w.write(gittest.Files{"a/SKILL.md": plain("a")})
	for i := range skills.MaxDirectories {
		must(t, os.MkdirAll(filepath.Join(w.work, fmt.Sprintf("d%d/%d", i/1000, i)), 0o755))
	}
	w.lists(" --dir .", "a", "too_large", "500000 directories")
}
