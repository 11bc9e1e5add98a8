package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
)

const handoverMethod = `The skills of the group local, handed to an agent that only looks for one of them, and taken back. Then each gets a
supporting file. Claude Code does not read those through a link that leaves the project, so from --dir it gets copies.`

func raceHandover(l *lab) error {
	p, err := l.newProject(4000)
	if err != nil {
		return err
	}
	defer os.RemoveAll(p.workDir)
	source, elsewhere := filepath.Join(p.workDir, providerDir), l.newPath()
	if err := os.Mkdir(elsewhere, 0o755); err != nil {
		return err
	}
	look := "ls .claude/skills/" + editedName + "/"
	run := func(name string, from start) *measure.Row {
		args := append(l.skilldriver([]string{"run", "--harness", "claude"}, from.flags()), "--", "sh", "-c", look)
		return l.prints(name, "SKILL.md", elsewhere, args...)
	}
	own := func() *measure.Row { return run("`skilldriver run`, the project's skills", p.start) }
	fromDir := func() *measure.Row {
		return run("`skilldriver run --dir`", start{workDir: elsewhere, dirs: []string{source}})
	}
	copyAndRemove := func() *measure.Row {
		return l.prints("`cp -r` and `rm -r`", "SKILL.md", elsewhere, "sh", "-c",
			fmt.Sprintf(`mkdir .claude && cp -r "$0" .claude/skills && %s && rm -r .claude`, look), source)
	}

	rows := []*measure.Row{own(), fromDir(), copyAndRemove()}
	table := l.Race("A hand-over and its withdrawal ("+p.about+")", l.runs, rows...)
	table.Within(rows[0], rows[2], 1)
	table.Within(rows[1], rows[2], 1)

	dirs, err := filepath.Glob(filepath.Join(source, "*"))
	for i := 0; i < len(dirs) && err == nil; i++ {
		err = corpus.WriteFile(filepath.Join(dirs[i], "references", "more.md"), "Some detail.\n")
	}
	if err != nil {
		return err
	}
	rows = []*measure.Row{own(), fromDir(), copyAndRemove()}
	table = l.Race("The same with a supporting file in each skill", l.runs, rows...)
	table.Within(rows[0], rows[2], 1)
	table.Within(rows[1], rows[2], 1)
	return nil
}
