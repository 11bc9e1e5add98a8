package skills

import (
	"fmt"
	"io/fs"
	"slices"
)

func (l *loaded) add(name string, err error) {
	p := ProblemOf(reason(err), CodeInvalidSkill, SeverityWarning)
	p.Path = name
	l.problems = append(l.problems, p)
}

// addFaults reports the faults after which the skill may not be what its
// author meant. Validation reports the others.
func (l *loaded) addFaults(main string) {
	for _, f := range l.content.doc.Faults {
		if f.Kind != FaultYAML && f.Kind != FaultComment && f.Kind != FaultFence {
			l.add(main, &Error{Code: CodeInvalidSkill, Line: f.Line, Message: f.Message})
		}
	}
}

// inspect checks the skill's other files, where the listings show a reason to.
func (l *loaded) inspect(w *walk) {
	var quick census
	if quick.count(w.listings, l.content.dir, 0); quick.doubtful() {
		found, err := l.content.survey(w.ctx)
		if CodeOf(err) == CodeTooLarge {
			l.content = nil
			l.add(MainFile, err)
			return
		}
		l.problems = append(l.problems, found.problems...)
	}
	if listing := w.list(l.content.dir); listing.flow {
		if l.linkedFlow = slices.Contains(listing.links, FlowFile); l.linkedFlow {
			_, _, _ = w.trace(l.content.dir, FlowFile, l.dependOn) // the survey has reported a bad link
		}
		flow, err := LoadFlow(w.ctx, l.content)
		if err != nil {
			l.add(FlowFile, err)
			l.problems[len(l.problems)-1].Message += fmt.Sprintf(" (the skill is served as %s)", KindKnowledge)
			return
		}
		l.isFlow, l.tools = true, flow.Tools()
	}
}

// census is a quick count of a skill's other files, ignored ones included.
type census struct {
	files int
	size  int64
	links bool
}

// doubtful reports whether the skill needs a closer look.
func (c *census) doubtful() bool {
	return c.links || c.files >= MaxSkillFiles || c.size > MaxSkillSize-MaxDocumentSize
}

func (c *census) count(ls *listings, dir string, depth int) {
	l := ls.list(dir)
	c.files += len(l.files) + len(l.dirs)
	c.links = c.links || len(l.links) > 0 || depth > MaxDepth
	for _, name := range l.files {
		if c.doubtful() {
			return
		}
		if info, err := fs.Lstat(ls.fsys, join(dir, name)); err == nil {
			c.size += info.Size()
		}
	}
	for _, name := range l.dirs {
		if below := join(dir, name); !c.doubtful() && !ls.skip[below] {
			c.count(ls, below, depth+1)
		}
	}
}
