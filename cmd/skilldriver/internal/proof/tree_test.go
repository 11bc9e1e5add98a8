//go:build unix

package proof

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"pgregory.net/rapid"
)

// names are few, so that most skills have namesakes.
var names = []string{"deploy", "prod", "lint"}

// innerName is that of a skill inside another.
const innerName = "inner"

// The places in which a tree can have skills, in order of precedence.
const (
	agentsPlace     = ".agents/skills"
	claudePlace     = ".claude/skills"
	topPlace        = "skills"
	subProjectPlace = "pkg/.agents/skills"
	ignoredPlace    = "scratch/.agents/skills"
	docsPlace       = "docs/ja"
	fixturePlace    = "tests/fixtures/app/.agents/skills"
)

var places = []string{agentsPlace, claudePlace, topPlace, subProjectPlace, ignoredPlace, docsPlace, fixturePlace}

// A tree is a drawn git work tree. The text of each file is its label and path,
// so a file that an agent gets tells where it came from.
type tree struct {
	label  string
	skills []*drawnSkill
	files  []treeFile
}

type treeFile struct {
	path, text string
	link       string // the target, for a link
	executable bool
	untracked  bool
}

type drawnSkill struct {
	// mark is the skill's description. No other skill has it.
	mark             string
	name, place, dir string
	internal         bool
	// own is what an agent should get in the skill's directory, and named what it
	// should get outside it. Both are by the path from that directory.
	own, named map[string]servedFile
}

type servedFile struct {
	text       string
	executable bool
	// inSkill is the name of another skill in which the file lies, if any.
	inSkill string
	// byLink is true if a link leads to it from the skill's directory to elsewhere in the tree.
	byLink bool
	// outOfReach is true if the skill names the file in vain: git ignores it, or it is in another download.
	outOfReach bool
}

func drawTree(t *rapid.T, label string) *tree {
	tr := &tree{label: label}
	tr.files = []treeFile{{path: ".gitignore", text: "/scratch/\nsecrets.yaml\n"}}
	tr.add(treeFile{path: "shared/rules.md"})
	tr.add(treeFile{path: "shared/secrets.yaml", untracked: true})
	tr.add(treeFile{path: "shared/.env", untracked: true})
	tr.add(treeFile{path: "references/done.md"})
	tr.add(treeFile{path: "references/unnamed.md"})
	tr.add(treeFile{path: pluginScriptPath, executable: true})
	dirs := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom(places).Draw(t, "place") + "/" + rapid.SampledFrom(names).Draw(t, "name")
	})
	all := rapid.SliceOfNDistinct(dirs, 1, 5, rapid.ID).Draw(t, label)
	if !slices.ContainsFunc(all, func(dir string) bool { return slices.Index(places, path.Dir(dir)) <= 2 }) {
		all = append(all, topPlace+"/lint") // a source without skills is an error of its own
	}
	for _, dir := range all {
		tr.drawSkill(t, dir, all)
	}
	return tr
}

// add puts a file in the tree, and returns it as an agent would get it.
func (tr *tree) add(file treeFile) servedFile {
	if file.text == "" {
		file.text = tr.textOf(file.path)
	}
	file.untracked = file.untracked || strings.HasPrefix(file.path, ignoredPlace)
	tr.files = append(tr.files, file)
	return servedFile{text: file.text, executable: file.executable}
}

// textOf has no slashes, so that a file's text names no file.
func (tr *tree) textOf(path string) string {
	return tr.label + " " + strings.ReplaceAll(path, "/", " ") + "\n"
}

// pluginScriptPath is where a tree has a script for all its skills.
const pluginScriptPath = "bin/tool.sh"

func (tr *tree) newSkill(place, dir string) *drawnSkill {
	s := &drawnSkill{
		mark: tr.label + " " + dir, name: path.Base(dir), place: place, dir: dir,
		own: map[string]servedFile{}, named: map[string]servedFile{},
	}
	s.own["run.sh"] = tr.add(treeFile{path: dir + "/run.sh", executable: true})
	tr.skills = append(tr.skills, s)
	return s
}

func (tr *tree) finish(s *drawnSkill, body string) {
	text := fmt.Sprintf("---\nname: %s\ndescription: %s\n", s.name, s.mark)
	if s.internal {
		text += "metadata:\n  internal: true\n"
	}
	s.own["SKILL.md"] = tr.add(treeFile{path: s.dir + "/SKILL.md", text: text + "---\n\nDo it.\n" + body})
}

func (tr *tree) drawSkill(t *rapid.T, dir string, all []string) {
	s := tr.newSkill(path.Dir(dir), dir)
	has := func(what string) bool { return rapid.IntRange(0, 2).Draw(t, dir+" has "+what) == 2 }
	toRoot := strings.Repeat("../", strings.Count(dir, "/")+1)
	var body string

	if has("ignore rules") {
		s.own[".gitignore"] = tr.add(treeFile{path: dir + "/.gitignore", text: "*.log\n!keep.log\n"})
		s.own["keep.log"] = tr.add(treeFile{path: dir + "/keep.log"})
		tr.add(treeFile{path: dir + "/notes/local.log", untracked: true})
	}
	if has("secrets") {
		s.own[".env.example"] = tr.add(treeFile{path: dir + "/.env.example"})
		tr.add(treeFile{path: dir + "/.env", untracked: true})
		key := "-----BEGIN OPENSSH PRIVATE KEY-----\n" + tr.textOf(dir)
		tr.add(treeFile{path: dir + "/keys/id_rsa", text: key, untracked: true})
	}
	if has("dependencies") {
		tr.add(treeFile{path: dir + "/.venv/pyvenv.cfg", untracked: true})
		tr.add(treeFile{path: dir + "/node_modules/pad/index.js"})
	}
	if has("links") {
		tr.add(treeFile{path: dir + "/again.sh", link: "run.sh"})
		s.own["again.sh"] = s.own["run.sh"]
		tr.add(treeFile{path: dir + "/rules.md", link: toRoot + "shared/rules.md"})
		s.own["rules.md"] = servedFile{text: tr.textOf("shared/rules.md"), byLink: true}
		tr.add(treeFile{path: dir + "/to-ignored", link: toRoot + "shared/secrets.yaml"})
		tr.add(treeFile{path: dir + "/to-secret", link: toRoot + "shared/.env"})
		tr.add(treeFile{path: dir + "/to-outside", link: toRoot + "../" + outsideFile})
		tr.add(treeFile{path: dir + "/loop", link: "."})
	}
	if has("an inner skill") {
		inner := tr.newSkill(s.place, dir+"/"+innerName)
		tr.finish(inner, "")
		for name, file := range inner.own {
			file.inSkill = innerName
			s.own[innerName+"/"+name] = file
		}
	}
	if has("a shared directory") {
		body += "See " + toRoot + "shared/ for the rules.\n"
		s.named[toRoot+"shared/rules.md"] = servedFile{text: tr.textOf("shared/rules.md")}
	}
	if has("a reference at the root") {
		body += "Check references/done.md last.\n"
		s.named[toRoot+"references/done.md"] = servedFile{text: tr.textOf("references/done.md")}
	}
	if has("a plugin's script") {
		body += "Call ${CLAUDE_PLUGIN_ROOT}/" + pluginScriptPath + "\n"
		s.named[toRoot+pluginScriptPath] = servedFile{text: tr.textOf(pluginScriptPath), executable: true}
	}
	for _, other := range all {
		if name := path.Base(other); other != dir && path.Dir(other) == s.place && has("a use for "+name) {
			body += "Run ../" + name + "/run.sh first.\n"
			s.named["../"+name+"/run.sh"] = servedFile{
				text: tr.textOf(other + "/run.sh"), executable: true, inSkill: name, outOfReach: s.place == ignoredPlace,
			}
		}
	}
	s.internal = s.place == docsPlace && has("metadata.internal")
	tr.finish(s, body)
}

// outsideFile lies beside every tree.
const outsideFile = "outside.txt"

// write makes dir the work tree, with one commit.
func (tr *tree) write(m *machine, dir string) {
	must(m.t, os.WriteFile(filepath.Join(dir, "..", outsideFile), []byte("outside\n"), 0o644))
	tracked := []string{"add", "--force", "--"}
	for _, file := range tr.files {
		name := filepath.Join(dir, file.path)
		must(m.t, os.MkdirAll(filepath.Dir(name), 0o755))
		if file.link != "" {
			must(m.t, os.Symlink(file.link, name))
		} else {
			must(m.t, os.WriteFile(name, []byte(file.text), file.mode()))
		}
		if !file.untracked {
			tracked = append(tracked, file.path)
		}
	}
	m.git(dir, "init", "--quiet", "--template=", "--initial-branch=main")
	m.git(dir, tracked...)
	m.git(dir, "commit", "--quiet", "--message=Skills")
}

func (f treeFile) mode() os.FileMode {
	if f.executable {
		return 0o755
	}
	return 0o644
}
