// Package validate holds one file of a skill to the Agent Skills specification
// (https://agentskills.io/specification), and finds the invisible characters
// with which it could hide instructions from a reviewer.
package validate

import (
	"fmt"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/text"
)

// Document checks the SKILL.md at path. dirNames are the names of its
// directory: through a link it has two, and the skill may be named like either.
func Document(path string, doc *document.Document, dirNames ...string) []problem.Problem {
	c := &fileCheck{path: path}
	c.checkDocument(doc, dirNames...)
	return c.problems
}

// File looks for invisible characters in the file at path, unless it is binary.
func File(path, raw string) ([]problem.Problem, error) {
	content, err := text.Decode(raw)
	if err != nil {
		return nil, err
	}
	c := &fileCheck{path: path}
	if text.IsText(content) || c.isInstructions() {
		c.checkHidden(content)
	}
	return c.problems, nil
}

// A fileCheck gathers the problems of one file.
type fileCheck struct {
	path     string
	problems []problem.Problem
}

func (c *fileCheck) report(severity problem.Severity, line int, format string, args ...any) {
	c.problems = append(c.problems, problem.Problem{
		Code: problem.InvalidSkill, Severity: severity, Path: c.path, Line: line,
		Message: fmt.Sprintf(format, args...),
	})
}

func (c *fileCheck) fail(line int, format string, args ...any) {
	c.report(problem.SeverityError, line, format, args...)
}

func (c *fileCheck) warn(line int, format string, args ...any) {
	c.report(problem.SeverityWarning, line, format, args...)
}
