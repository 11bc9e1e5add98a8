package globalskills

import (
	"context"
	"errors"

	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/skills"
)

// A header is what a SKILL.md turned out to be: a skill with a name, or none, perhaps for a reason.
type header struct {
	Name     string           `json:"name,omitempty"`
	Problems []skills.Problem `json:"problems,omitempty"`
}

// learn reads the headers of these files, and reports whether it could read them all.
func (c *chooser) learn(ctx context.Context, files []string) bool {
	var unread []string
	complete := true
	for _, file := range files {
		if _, known := c.headers[file]; known {
			continue
		}
		entry, _, err := c.tree.Resolve(file)
		if err == nil && !entry.IsDir() {
			err = entry.Need()
		}
		if errors.Is(err, gitwire.ErrNotFetched) {
			complete = false
		} else if problem, ok := asPointer(file, entry); ok {
			c.headers[file] = header{Problems: []skills.Problem{problem}}
		} else {
			unread = append(unread, file)
		}
	}
	if c.settle(); unread != nil {
		c.read(ctx, unread)
	}
	return complete
}

func (c *chooser) read(ctx context.Context, files []string) {
	origin := skills.Origin{Source: skills.SourceGlobal, Repo: c.repo}
	set := skills.Scan(ctx, skills.ScanConfig{FS: c.tree, Only: files, Origin: origin})
	// The scan also looks at a skill's other files, which do not affect its name.
	c.tree.Take()
	if ctx.Err() != nil {
		return
	}
	for _, file := range files {
		c.headers[file] = header{}
	}
	for _, skill := range set.All() {
		c.headers[skill.Path] = header{Name: skill.Name}
	}
	for _, problem := range set.Problems() {
		if h, ok := c.headers[problem.Path]; ok && h.Name == "" {
			c.headers[problem.Path] = header{Problems: append(h.Problems, problem)}
		}
	}
}
