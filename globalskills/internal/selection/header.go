package selection

import (
	"errors"
	"slices"

	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// A Header is what a SKILL.md turned out to be: a skill with a name, or else none, perhaps for a reason.
type Header struct {
	Name     string           `json:"name,omitempty"`
	Problems []skills.Problem `json:"problems,omitempty"`
}

// readHeaders adds these files to t.Headers, and reports whether it could read them all.
// The text of a skill that is not selected is not kept.
func (t *Tree) readHeaders(mains []string) (complete bool) {
	unread := slices.DeleteFunc(slices.Clone(mains), func(main string) bool {
		_, known := t.Headers[main]
		return known
	})
	t.checkpoint(true)
	defer t.checkpoint(false)
	headers, errs := make([]scan.Header, len(unread)), make([]error, len(unread))
	parallel.Each(len(unread), func(i int) { headers[i], errs[i] = scan.ReadHeader(t.FS, unread[i], t.Name) })
	complete = true
	for i, main := range unread {
		switch err := errs[i]; {
		case errors.Is(err, skillfs.ErrNotFetched):
			complete = false
		case err != nil:
			t.Headers[main] = Header{Problems: []skills.Problem{problemAt(main, err)}}
		default:
			t.Headers[main] = Header{Name: headers[i].Name}
		}
	}
	return complete
}

func problemAt(file string, err error) skills.Problem {
	problem := skills.ProblemOf(err, skills.CodeInvalidSkill, skills.SeverityWarning)
	problem.Path = file
	return problem
}
