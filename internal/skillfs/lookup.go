package skillfs

import (
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// Lookup returns the file that a path means, as the skill's text may write it:
// from the skill's directory, from one above it, or from a placeholder.
func (l *Listing) Lookup(written string) (File, bool) {
	anchor, name := Nearby, written
	for p := range Placeholders(written) {
		if p.Start == 0 {
			anchor, name = p.Anchor, "."+written[p.End:]
		}
	}
	roots := anchor.Roots(l.Dir, func(entry string) bool {
		return slices.ContainsFunc(l.Files, func(file File) bool { return Within(file.Path, entry) })
	})
	if IsOutside(name) {
		roots = []string{"."}
	}
	files := slices.Concat(l.Files, l.Outside)
	for _, root := range roots {
		wanted := Relative(path.Join(l.Dir, root, name), l.Dir)
		at := slices.IndexFunc(files, func(file File) bool { return SamePath(file.Path, wanted) })
		if at >= 0 && !strings.HasPrefix(name, "/") {
			return files[at], true
		}
	}
	return File{}, false
}

// SamePath reports whether two paths look the same. macOS stores accents decomposed, and a model writes them composed.
func SamePath(a, b string) bool { return a == b || norm.NFC.String(a) == norm.NFC.String(b) }
