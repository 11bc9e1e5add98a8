package skillfs

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/skilldriver/skilldriver/internal/document"
)

// Limits on the path of a skill's file.
const (
	// MaxPathBytes leaves room for the directory of a cache or a copy within the 1,024 bytes that macOS allows.
	MaxPathBytes = 768
	// MaxDepth bounds how deeply directories nest.
	MaxDepth = 64

	maxNameBytes = 255
)

// CheckPath accepts a path that can be written below any directory, and that
// neither leaves it, nor makes it a git repo, nor passes for our own bookkeeping.
func CheckPath(name string) error {
	var fault string
	switch {
	case len(name) > MaxPathBytes:
		fault = fmt.Sprintf("is longer than %d bytes", MaxPathBytes)
	case strings.Count(name, "/") >= MaxDepth:
		fault = fmt.Sprintf("has more than %d levels", MaxDepth)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		fault = "is not plain text"
	case !fs.ValidPath(name) || name == "." || strings.Contains(name, `\`):
		fault = "must be relative, with forward slashes and without . or .."
	case !isStorable(name):
		fault = "is one that this system cannot store"
	default:
		return checkSegments(name)
	}
	return fmt.Errorf("the path %.200q %s", name, fault)
}

func isStorable(name string) bool {
	_, err := filepath.Localize(name)
	return err == nil
}

func checkSegments(name string) error {
	for segment := range strings.SplitSeq(name, "/") {
		if len(segment) > maxNameBytes {
			return fmt.Errorf("the path %.200q has a name of more than %d bytes", name, maxNameBytes)
		}
		if !SafeName(segment) || isPrivate(segment) {
			return fmt.Errorf("the path %.200q has the reserved name %q", name, segment)
		}
	}
	return nil
}

// SafeName reports whether a name means one ordinary file, in its own directory, on every platform.
func SafeName(name string) bool {
	hasSeparator := strings.IndexByte(name, '/') >= 0 || strings.IndexByte(name, '\\') >= 0
	if name == "" || len(name) > maxNameBytes || hasSeparator || !utf8.ValidString(name) {
		return false
	}
	if first := name[0]; first > ':' && first < utf8.RuneSelf && first != 'g' && first != 'G' {
		return true // most names start with a letter that rules out all that follows
	}
	// macOS ignores some invisible characters. Windows ignores trailing dots and
	// spaces and a ":stream" suffix, and knows .git as git~1 too.
	plain := strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name)
	plain, _, _ = strings.Cut(plain, ":")
	plain = strings.TrimRight(plain, ". ")
	return plain != "" && !strings.EqualFold(plain, ".git") && !strings.EqualFold(plain, "git~1")
}

// CheckPaths accepts the paths of files that can all be written below one directory.
func CheckPaths(names []string) error {
	var set PathSet
	for _, name := range names {
		if err := CheckPath(name); err != nil {
			return err
		}
		if err := set.Add(name); err != nil {
			return err
		}
	}
	return nil
}

// FoldPath makes the paths equal that some file system takes for one.
func FoldPath(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// ErrRepeated is in the error for a path that a [PathSet] has already, spelled the same.
var ErrRepeated = errors.New("is there twice")

// PathSet holds the paths of files that can exist side by side on every file system. The zero value is empty.
type PathSet struct {
	taken map[string]takenPath // by folded path
}

// takenPath is a file of a [PathSet], or a directory on the way to that file.
type takenPath struct {
	file  string
	isDir bool
}

// Add takes the path of a file, unless it collides with an earlier one.
func (s *PathSet) Add(name string) error {
	const fileAndDirectory = "%.200q is both a file and a directory of %.200q, if letter case is ignored"
	folded := FoldPath(name)
	switch other, taken := s.taken[folded]; {
	case other.isDir:
		return fmt.Errorf(fileAndDirectory, name, other.file)
	case taken && other.file == name:
		return fmt.Errorf("the file %.200q %w", name, ErrRepeated)
	case taken:
		return fmt.Errorf("%.200q and %.200q differ only in letter case or Unicode form", other.file, name)
	}
	var newDirs []string
	for dir := parentOf(folded); dir != "." && !s.taken[dir].isDir; dir = parentOf(dir) {
		if other, taken := s.taken[dir]; taken {
			return fmt.Errorf(fileAndDirectory, other.file, name)
		}
		newDirs = append(newDirs, dir)
	}
	if s.taken == nil {
		s.taken = map[string]takenPath{}
	}
	for _, dir := range newDirs {
		s.taken[dir] = takenPath{file: name, isDir: true}
	}
	s.taken[folded] = takenPath{file: name}
	return nil
}

// IsMain reports whether a path is that of a SKILL.md, in any letter case.
func IsMain(name string) bool { return strings.EqualFold(path.Base(name), document.FileName) }

// IsMarkdown reports whether a path is that of a Markdown file.
func IsMarkdown(name string) bool { return strings.EqualFold(path.Ext(name), ".md") }

// Within reports whether the clean path name is dir or lies below it.
func Within(name, dir string) bool {
	rest, ok := strings.CutPrefix(name, dir)
	return dir == "." || ok && (rest == "" || rest[0] == '/')
}

// Join is path.Join for a clean directory and a clean path below it.
func Join(dir, name string) string {
	if dir == "." {
		return name
	}
	return dir + "/" + name
}

// Relative returns the clean path name as seen from the clean path dir.
func Relative(name, dir string) string {
	switch {
	case dir == name:
		return "."
	case dir == ".":
		return name
	case Within(name, dir):
		return name[len(dir)+1:]
	}
	return "../" + Relative(name, parentOf(dir))
}

// parentOf is path.Dir for a clean path, which it does not clean again.
func parentOf(name string) string {
	if slash := strings.LastIndexByte(name, '/'); slash >= 0 {
		return name[:slash]
	}
	return "."
}
