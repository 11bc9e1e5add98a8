package scan

import (
	"path"
	"strings"

	"github.com/skilldriver/skilldriver/internal/document"
)

// changes is a set of real paths that have changed.
type changes struct {
	all bool
	// gitRules is true if what git tracks or ignores may have changed.
	gitRules bool
	paths    map[string]bool
	parents  map[string]bool
	// above holds every directory with a change below it, other than one to
	// its own SKILL.md.
	above map[string]bool
}

func (c *changes) add(name string) {
	if c.paths == nil {
		c.paths, c.parents, c.above = map[string]bool{}, map[string]bool{}, map[string]bool{}
	}
	c.paths[name], c.parents[path.Dir(name)] = true, true
	if path.Base(name) == document.FileName {
		name = path.Dir(name)
	}
	for name != "." && name != "/" {
		name = path.Dir(name)
		c.above[name] = true
	}
}

// covers reports whether name, or a directory above it, has changed.
func (c *changes) covers(name string) bool {
	if c.all || c.paths["."] {
		return true
	}
	// A rescan asks this of every directory, and path.Dir would clean each step.
	for end := len(name); end > 0; end = strings.LastIndexByte(name[:end], '/') {
		if c.paths[name[:end]] {
			return true
		}
	}
	return false
}
