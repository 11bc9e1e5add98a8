package skills

import (
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

var upwardPath = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\.\./)+[\pL\pN_.%+@~/-]+`)
})

// References returns the paths outside a skill's directory that its text
// names, such as ../../shared/rules.md. skillPath is the path of the file that
// holds text; it and the results are relative to the root of the repo. The
// results are sorted, and need not exist. None is above the skill or in .git.
func References(skillPath, text string) []string {
	dir := path.Dir(skillPath)
	var found []string
	for {
		at := strings.Index(text, "../")
		if at < 0 {
			break
		}
		match := upwardPath().FindString(text[at:])
		text = text[at+max(len(match), len("../")):]
		if plain, err := url.PathUnescape(match); err == nil {
			match = plain
		}
		// A full stop ends the sentence, unless it is part of "..".
		if !strings.HasSuffix(match, "/..") {
			match = strings.TrimRight(match, ".")
		}
		target := path.Join(dir, match)
		if fs.ValidPath(target) && !gitsyntax.Within(target, dir) && !gitsyntax.Within(dir, target) && !inGitDir(target) {
			found = append(found, target)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func inGitDir(name string) bool {
	for segment := range strings.SplitSeq(name, "/") {
		if strings.EqualFold(segment, ".git") {
			return true
		}
	}
	return false
}
