package render

import (
	"cmp"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// FillPaths replaces the path placeholders in a skill's text, such as
// ${CLAUDE_SKILL_DIR}, for a copy of the listed files in which the skill's
// directory is dir. It keeps every line in its place.
//
// A placeholder stays where the skill only writes about it. That shows by the
// paths after it, which then lead to none of the skill's files.
func FillPaths(text string, listing *skills.Listing, dir string) string {
	filled, _ := layout{listing: listing, dir: dir}.fill(text)
	return filled
}

// A layout is where a skill's files are on disk.
type layout struct {
	listing *skills.Listing
	dir     string
	// inPlace is true if dir is no copy, so that it also has what no listing shows, such as dependencies.
	inPlace    bool
	projectDir string
}

// found is what a path after a placeholder leads to.
type found struct {
	// root is the directory that the placeholder means, or "" if there is nothing.
	root   string
	isFile bool
}

// roots returns what an anchor may mean, relative to the skill's directory.
func (l layout) roots(anchor skillfs.Anchor) []string {
	dir := l.listing.Dir
	if l.inPlace {
		dir = skillfs.WithSkillsDir(dir, l.dir)
	}
	return anchor.Roots(dir, func(entry string) bool { return l.look(entry) != missing })
}

func (l layout) find(anchor skillfs.Anchor, name string) found {
	if anchor == skillfs.ProjectDir {
		if kind := lookOnDisk(l.projectDir, name); l.projectDir != "" && kind != missing {
			return found{l.projectDir, kind == regular}
		}
	}
	for _, root := range l.roots(anchor) {
		if kind := l.look(path.Join(root, name)); kind != missing {
			return found{filepath.Join(l.dir, root), kind == regular}
		}
	}
	return found{}
}

type fileKind int

const (
	missing fileKind = iota
	regular
	directory
)

// look takes a path from the skill's directory.
func (l layout) look(name string) fileKind {
	if l.inPlace {
		return lookOnDisk(l.dir, name)
	}
	name = skillfs.Relative(path.Join(l.listing.Dir, name), l.listing.Dir)
	if strings.Trim(name, "./") == "" {
		return directory
	}
	files := l.listing.Files
	if skillfs.IsOutside(name) {
		files = l.listing.Outside
	}
	byPath := func(file skillfs.File, name string) int { return strings.Compare(file.Path, name) }
	if _, listed := slices.BinarySearchFunc(files, name, byPath); listed {
		return regular
	}
	next, _ := slices.BinarySearchFunc(files, name+"/", byPath)
	if next < len(files) && skillfs.Within(files[next].Path, name) {
		return directory
	}
	return missing
}

func lookOnDisk(dir, name string) fileKind {
	info, err := os.Stat(filepath.Join(dir, name))
	switch {
	case err != nil:
		return missing
	case info.IsDir():
		return directory
	}
	return regular
}

// usage is the evidence on whether a text uses a variable, or only writes about it.
type usage struct {
	// paths has each path that follows the variable. "." stands for a command on the directory itself.
	paths           map[string]found
	present, absent int
	// root is what the variable meant first.
	root string
	// known is true if the variable can only mean one of the skill's places.
	known bool
}

func (u *usage) isUsed() bool { return u.present > 0 && u.present >= u.absent }

func (l layout) usagesIn(text string, placeholders []skillfs.Placeholder) map[string]*usage {
	usages := map[string]*usage{}
	for _, p := range placeholders {
		u := usages[p.Name]
		if u == nil {
			isInherited := text[p.Start] == '$' && !strings.Contains(text, p.Name+"=")
			u = &usage{paths: map[string]found{}, known: p.Defined || isInherited}
			usages[p.Name] = u
		}
		_, seen := u.paths[p.Path]
		isEvidence := p.Path != "." || u.known && endsInCommand(text[:p.Start])
		if seen || !isEvidence {
			continue
		}
		to := l.find(p.Anchor, p.Path)
		u.paths[p.Path] = to
		if to.root == "" {
			u.absent++
			continue
		}
		u.present++
		if p.Path != "." {
			u.root = cmp.Or(u.root, to.root)
		}
	}
	return usages
}

// endsInCommand reports whether the text ends where a command takes a directory.
func endsInCommand(text string) bool {
	text = strings.TrimRight(text[max(0, len(text)-32):], `"' `)
	word := text[strings.LastIndexAny(text, " \t\n`(;&")+1:]
	commands := []string{"cd", "pushd", "ls", "find", "-C", "--prefix", "--cwd", "--directory", "--project"}
	return slices.Contains(commands, word) || strings.HasSuffix(word, "=")
}

// fill also tells what each variable means that an agent defines and that stays in the text.
func (l layout) fill(text string) (filled string, unfilled map[string]string) {
	text = l.fillInstalledPaths(text)
	placeholders := slices.Collect(skillfs.Placeholders(text))
	if len(placeholders) == 0 {
		return text, nil
	}
	usages := l.usagesIn(text, placeholders)
	unfilled = map[string]string{}
	var out strings.Builder
	copied := 0
	for _, p := range placeholders {
		u := usages[p.Name]
		to := u.paths[p.Path]
		standsAlone := strings.HasSuffix(text[:p.Start], "`") && strings.HasPrefix(text[p.End:], "`")
		var root string
		switch {
		case p.Path != "." && (to.isFile || to.root != "" && u.isUsed()):
			root = to.root
		case u.isUsed() && u.known && (p.Defined || !standsAlone):
			root = cmp.Or(u.root, u.paths["."].root)
		case p.Anchor == skillfs.SkillDir:
			unfilled[p.Name] = l.dir
		case p.Anchor == skillfs.ProjectDir && l.projectDir != "":
			unfilled[p.Name] = l.projectDir
		}
		if root != "" {
			out.WriteString(text[copied:p.Start] + filepath.ToSlash(root))
			copied = p.End
		}
	}
	return out.String() + text[copied:], unfilled
}

// installedPath matches where people install a skill by hand, such as ~/.claude/skills/NAME/.
var installedPath = sync.OnceValue(func() *regexp.Regexp {
	const agentHome = `(?:(?:~|\$HOME|\$\{HOME\})/\.\w+|\$CODEX_HOME|\$\{CODEX_HOME(?::-[^{}\n]*)?\})`
	return regexp.MustCompile(agentHome + `/skills/([\w.-]+)/([\w./-]*\w)`)
})

// fillInstalledPaths mends the paths by which a skill names its own files as if it were installed there.
func (l layout) fillInstalledPaths(text string) string {
	name := filepath.Base(l.dir)
	if !strings.Contains(text, "/skills/"+name+"/") {
		return text
	}
	return installedPath().ReplaceAllStringFunc(text, func(written string) string {
		match := installedPath().FindStringSubmatch(written)
		if match[1] != name || match[2] == skills.MainFile || l.look(match[2]) != regular {
			return written
		}
		return filepath.ToSlash(l.dir) + "/" + match[2]
	})
}
