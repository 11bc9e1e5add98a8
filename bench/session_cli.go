package main

import "slices"

// cliSession starts a process for its one question.
type cliSession struct {
	lab   *lab
	start start
	used  usage
}

func openCLI(l *lab, s start) (session, error) { return &cliSession{lab: l, start: s}, nil }

func (c *cliSession) ask(q question) (a answer, err error) {
	command := map[string][]string{listTool: {"list"}, searchTool: {"search", q.args.Query}, getTool: {"show", q.args.SkillID}}[q.tool]
	var out string
	if out, c.used, err = c.lab.exec(c.lab.dir, c.lab.skilldriver(command, []string{"--json"}, c.start.flags())...); err != nil {
		return a, err
	}
	a.sent, a.received = c.used.start, c.used.end
	err = a.decode(out)
	return a, err
}

func (c *cliSession) close() (usage, error) { return c.used, nil }

// skilldriver returns a command line of the binary.
func (l *lab) skilldriver(args ...[]string) []string {
	return append([]string{l.program("skilldriver")}, slices.Concat(args...)...)
}
