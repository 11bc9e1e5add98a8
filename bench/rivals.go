package main

import (
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/bench/internal/measure"
)

// commands is a contender that runs commands in a new directory, after which
// each of files must be there.
func (l *lab) commands(name string, files []string, commands ...[]string) *measure.Row {
	return &measure.Row{Name: name, Run: l.inNewDir(func(dir string) (total measure.Sample, err error) {
		for _, args := range commands {
			_, used, err := l.exec(dir, args...)
			if err != nil {
				return total, err
			}
			total.Time, total.Peak = total.Time+used.sample().Time, max(total.Peak, used.peak)
		}
		return total, exist(dir, files...)
	})}
}

func exist(dir string, files ...string) error {
	for _, file := range files {
		if _, err := os.Stat(filepath.Join(dir, file)); err != nil {
			return err
		}
	}
	return nil
}

// clone is the alternative that environments and global skills share.
func (h *gitHost) clone(r repo) *measure.Row {
	return h.lab.commands("`git clone --filter=tree:0`", []string{r.skillDir + "/SKILL.md", r.last},
		[]string{"git", "clone", "-q", "--filter=tree:0", h.CloneURL(r.name), "."})
}

// npmRow marks a row of npm skills as not run if the program is missing.
func (l *lab) npmRow(row *measure.Row) *measure.Row {
	if l.npm == "" {
		row.Skipped = "see -npm-skills"
	}
	return row
}
