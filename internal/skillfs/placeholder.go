package skillfs

import (
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Anchor is the directory that a path in a skill's text starts from.
type Anchor int

// The anchors.
const (
	// SkillDir is the skill's own directory.
	SkillDir Anchor = iota + 1
	// Nearby is the skill's directory or else one above it. Authors who follow no agent's convention mean either.
	Nearby
	// PluginRoot is the root of the plugin that the skill belongs to.
	PluginRoot
	// ProjectDir is where the agent works.
	ProjectDir
)

// Roots returns the directories that the anchor may mean for a skill in dir,
// likeliest first. dir counts from the tree's root, and the results from dir.
//
// No manifest is read, because a fetched or published skill has none. A path
// means the first of these directories in which it exists. has tells whether the
// skill's directory has an entry of some name: a skill with a manifest is its own plugin.
func (a Anchor) Roots(dir string, has func(name string) bool) []string {
	if a == PluginRoot && has(PluginManifestDir) {
		a = SkillDir
	}
	var above []string
	foundSkills := false
	for up := ".."; dir != "."; dir, up = parentOf(dir), up+"/.." {
		// A plugin keeps its skills in skills/.
		if a == PluginRoot && !foundSkills && len(above) > 0 && path.Base(dir) == "skills" {
			above, foundSkills = slices.Insert(above, 0, up), true
		} else {
			above = append(above, up)
		}
	}
	switch a {
	case SkillDir:
		return []string{"."}
	case Nearby:
		return slices.Insert(above, 0, ".")
	case PluginRoot:
		return append(above, ".")
	}
	return nil
}

// WithSkillsDir returns dir, the directory of a skill from the root of a scan, for [Anchor.Roots].
// A scan may start at a plugin's skills/, or below it. The skill's OS path then still shows the plugin.
func WithSkillsDir(dir, onDisk string) string {
	if !strings.Contains(dir, "/") && filepath.Base(filepath.Dir(onDisk)) == "skills" {
		return "skills/" + filepath.Base(onDisk)
	}
	return dir
}

// Placeholder is a variable in a skill's text that stands for a directory, as in ${CLAUDE_SKILL_DIR}/run.sh.
type Placeholder struct {
	// Name is the variable without its brackets.
	Name   string
	Anchor Anchor
	// Defined is true if some agent defines the variable. The others are authors' habits.
	Defined bool
	// Start and End are its offsets in the text.
	Start, End int
	// Path is what follows it, cleaned, or "." if nothing does.
	Path string
}

// anchorOf returns 0 for a name that is no placeholder.
func anchorOf(name string) (anchor Anchor, defined bool) {
	switch name {
	case "CLAUDE_SKILL_DIR", "baseDir":
		return SkillDir, true
	case "CLAUDE_PLUGIN_ROOT", "CURSOR_PLUGIN_ROOT", "PLUGIN_ROOT", "extensionPath":
		return PluginRoot, true
	case "CLAUDE_PROJECT_DIR":
		return ProjectDir, true
	}
	subject, place, _ := strings.Cut(strings.ReplaceAll(name, "-", "_"), "_")
	isDirectory := slices.ContainsFunc([]string{"dir", "directory", "root", "path"}, func(word string) bool {
		return strings.EqualFold(place, word)
	})
	switch {
	case isDirectory && strings.EqualFold(subject, "skill"):
		return Nearby, false
	case isDirectory && strings.EqualFold(subject, "plugin"):
		return PluginRoot, false
	}
	return 0, false
}

// Placeholders yields the placeholders of a text, in order. They are written
// $NAME, ${NAME}, ${NAME:-default}, {NAME}, {{NAME}} or <NAME>.
func Placeholders(text string) iter.Seq[Placeholder] {
	return func(yield func(Placeholder) bool) {
		if !MayHavePlaceholder(text) {
			return
		}
		for at := 0; at < len(text); at++ {
			if c := text[at]; c != '$' && c != '{' && c != '<' {
				continue
			}
			name, size := variableAt(text[at:])
			if size == 0 {
				continue
			}
			p := Placeholder{Name: name, Start: at, End: at + size, Path: "."}
			at = p.End - 1
			p.Anchor, p.Defined = anchorOf(name)
			// ${baseDir} is a variable of some program in the text.
			if p.Anchor == 0 || name == "baseDir" && text[p.Start] == '$' {
				continue
			}
			if rest := strings.TrimPrefix(text[p.End:], `"`); strings.HasPrefix(rest, "/") {
				p.Path = path.Clean("." + pathAt(rest))
			}
			if !yield(p) {
				return
			}
		}
	}
}

// MayHavePlaceholder spares most texts the search. Each name that [anchorOf] knows holds one of these.
func MayHavePlaceholder(text string) bool {
	subjects := []string{"CLAUDE", "KILL", "kill", "UGIN", "ugin"}
	return hasBefore(text, '_', subjects...) || hasBefore(text, '-', subjects...) ||
		hasBefore(text, 'D', "base") || hasBefore(text, 'P', "xtension")
}

// hasBefore reports whether one of the words is followed by mark. Finding a byte is far quicker than finding a word.
func hasBefore(text string, mark byte, words ...string) bool {
	for {
		at := strings.IndexByte(text, mark)
		if at < 0 {
			return false
		}
		for _, word := range words {
			if at > 0 && text[at-1] == word[len(word)-1] && strings.HasSuffix(text[:at], word) {
				return true
			}
		}
		text = text[at+1:]
	}
}

// variableAt returns the name and the length of the variable that text starts with, or 0.
func variableAt(text string) (name string, size int) {
	const longest = 80
	text = text[:min(len(text), longest)]
	for _, brackets := range [...][2]string{{"${", "}"}, {"$", ""}, {"{{", "}}"}, {"{", "}"}, {"<", ">"}} {
		inside, opens := strings.CutPrefix(text, brackets[0])
		if !opens {
			continue
		}
		rest := strings.TrimLeftFunc(inside, func(r rune) bool {
			return r == '_' || r == '-' && brackets[1] != "" || r < utf8.RuneSelf && isAlphanumeric(r)
		})
		name = inside[:len(inside)-len(rest)]
		if end := strings.IndexAny(rest, "{}\n"); brackets[0] == "${" && strings.HasPrefix(rest, ":-") && end >= 0 {
			rest = rest[end:]
		}
		if rest, closes := strings.CutPrefix(rest, brackets[1]); closes && name != "" {
			return name, len(text) - len(rest)
		}
		break
	}
	return "", 0
}

// UsesPluginRoot reports whether a text has a placeholder whose meaning depends on where the skill lies in its repo.
func UsesPluginRoot(text string) bool {
	for p := range Placeholders(text) {
		if p.Anchor == PluginRoot || p.Anchor == Nearby {
			return true
		}
	}
	return false
}

func isAlphanumeric(r rune) bool {
	if r < utf8.RuneSelf { // the tables are slow, and most text is ASCII
		return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9'
	}
	return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)
}

func isPathRune(r rune) bool {
	return isAlphanumeric(r) || r == '/' || r == '.' || r == '_' || r == '-' || r == '+' || r == '@'
}

// pathAt returns the path that text starts with, less a full stop that ends the sentence.
func pathAt(text string) string {
	text = text[:min(len(text), MaxPathBytes)]
	name := text[:len(text)-len(strings.TrimLeftFunc(text, isPathRune))]
	if strings.HasSuffix(name, "/..") {
		return name
	}
	return strings.TrimRight(name, ".")
}

// BarePaths yields, with its offset, each path in a text that starts from no
// placeholder and may be a file of the skill, such as references/done.md. Most
// other paths, such as src/main.go, mean a file of the user's project.
func BarePaths(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		for end := 0; ; {
			slash := strings.IndexByte(text[end:], '/')
			if slash < 0 {
				return
			}
			start := end + len(strings.TrimRightFunc(text[end:end+slash], isPathRune))
			end = len(text) - len(strings.TrimLeftFunc(text[end+slash:], isPathRune))
			name := strings.TrimPrefix(pathAt(text[start:end]), "./")
			followsVariable := start > 0 && strings.IndexByte(`$\}`, text[start-1]) >= 0
			if !followsVariable && mayBeSkillFile(name) && !yield(start, name) {
				return
			}
		}
	}
}

func mayBeSkillFile(name string) bool {
	first, rest, _ := strings.Cut(name, "/")
	if first == "" || rest == "" || first[0] == '.' || path.Clean(name) != name {
		return false
	}
	return isResourceDir(first) || IsMarkdown(name) && !IsMain(name)
}

// isResourceDir reports whether a directory of this name is one in which skills customarily keep their files.
func isResourceDir(name string) bool {
	switch name {
	case "references", "reference", "scripts", "assets", "templates", "resources", "examples", "shared":
		return true
	}
	return false
}
