package websource

import (
	"errors"
	"net/url"
	"path"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// locator returns what a lock keeps of an entry: TYPE URL DIGEST, and then any files.
// An index cannot be asked for an old version.
func (e entry) locator() string {
	words := []string{e.Type, e.URL, e.Digest}
	for _, name := range e.Files {
		words = append(words, escapePath(name))
	}
	return strings.Join(words, " ")
}

func escapePath(name string) string { return (&url.URL{Path: name}).EscapedPath() }

// parseLocator returns the entry of the skill whose SKILL.md a lock has at main. People edit
// locks, so it is checked as one of an index is.
func parseLocator(main, locator string) (entry, error) {
	e, words := entry{Name: path.Dir(main)}, strings.Fields(locator)
	var err error
	isArtifact := len(words) == 3 && (words[0] == typeDocument || words[0] == typeArchive)
	isFiles := len(words) > 3 && words[0] == typeFiles
	switch {
	case !isArtifact && !isFiles:
		err = errors.New("it is not TYPE URL DIGEST")
	case !isName(e.Name):
		err = errors.New("the path is not NAME/" + skills.MainFile)
	default:
		e.Type, e.Digest = words[0], words[2]
		for _, word := range words[3:] {
			name, _ := url.PathUnescape(word) // an empty one is refused
			e.Files = append(e.Files, name)
		}
		err = e.complete(nil, words[1])
	}
	if err != nil {
		return entry{}, skills.Errorf(skills.CodeLockMismatch,
			"the lock's locator for %.300q is not valid: %s; run `skilldriver lock --update`",
			main, skills.ProblemOf(err, "", "").Message)
	}
	return e, nil
}
