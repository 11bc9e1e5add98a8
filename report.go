package skilldriver

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/natefinch/atomic"

	"github.com/skilldriver/skilldriver/internal/terminal"
)

func writeReport(file string, report Report, write func(file, content string) error) error {
	content, err := terminal.JSON(report, "")
	if err == nil {
		err = write(file, content+"\n")
	}
	if err != nil {
		return fmt.Errorf("the report cannot be written: %w", err)
	}
	return nil
}

// overwrite writes in place, because the file may be a pipe or /dev/stderr.
func overwrite(file, content string) error { return os.WriteFile(file, []byte(content), 0o644) }

// replace writes in one step, so that a reader never sees half a report. A pipe
// or the process's own output has had its report, and gets no second one.
func replace(file, content string) error {
	info, err := os.Stat(file)
	if err != nil {
		return overwrite(file, content)
	}
	if !info.Mode().IsRegular() || isFile(os.Stdout, info) || isFile(os.Stderr, info) {
		return nil
	}
	target, err := filepath.EvalSymlinks(file)
	if err == nil && atomic.WriteFile(target, strings.NewReader(content)) == nil {
		return nil
	}
	return overwrite(file, content) // a file that is mounted into a container cannot be replaced
}

func isFile(open *os.File, info os.FileInfo) bool {
	own, err := open.Stat()
	return err == nil && os.SameFile(own, info)
}

// knownProblems are those that OnProblems has been told and that still stand.
// They are kept without their messages, in which an age may change.
type knownProblems map[Problem]bool

// tell gives OnProblems those of the standing problems that are new.
func (a *Agent) tell(known *knownProblems, standing []Problem) {
	a.telling.Lock()
	defer a.telling.Unlock()
	var added []Problem
	now := knownProblems{}
	for _, problem := range standing {
		key := problem
		if key.Spec+key.Repo+key.Path+key.Subscription != "" {
			key.Message = ""
		}
		if !(*known)[key] {
			added = append(added, problem)
		}
		now[key] = true
	}
	*known = now
	if len(added) > 0 && a.cfg.OnProblems != nil {
		a.cfg.OnProblems(added)
	}
}
