package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
)

var (
	errLinkLoop   = errors.New("is part of a loop of links")
	errLinkLeaves = errors.New("leads outside the repo or directory that was scanned")
	errLinkToGit  = errors.New("leads into .git")
)

// maxLinkHops is the bound that Linux uses.
const maxLinkHops = 40

// resolve follows name from the real directory dir, and returns the real path
// and the type of what it reaches.
func (t tree) resolve(dir, name string) (string, fs.FileMode, error) {
	return t.trace(dir, name, func(string) {})
}

// trace is resolve that calls decisive with each directory in which a change
// could make name lead elsewhere: those that hold a link on the way, and the one
// that holds or lacks the target.
func (t tree) trace(dir, name string, decisive func(dir string)) (string, fs.FileMode, error) {
	todo, mode, hops := strings.Split(name, "/"), fs.ModeDir, 0
	for len(todo) > 0 {
		segment := todo[0]
		todo = todo[1:]
		switch {
		case segment == "" || segment == ".":
			continue
		case segment == ".." && dir == ".":
			return "", 0, errLinkLeaves
		case segment == "..":
			dir, mode = path.Dir(dir), fs.ModeDir
			continue
		case strings.EqualFold(segment, ".git"):
			return "", 0, errLinkToGit
		}
		next := join(dir, segment)
		info, err := fs.Lstat(t.fsys, next)
		if err != nil {
			decisive(dir)
			return "", 0, err
		}
		if mode = info.Mode().Type(); mode != fs.ModeSymlink {
			dir = next
			continue
		}
		decisive(dir)
		if hops++; hops > maxLinkHops {
			return "", 0, errLinkLoop
		}
		target, err := fs.ReadLink(t.fsys, next)
		if err != nil {
			return "", 0, err
		}
		if path.IsAbs(target) || filepath.IsAbs(target) {
			if !t.onDisk() || !strings.HasPrefix(target, t.volume) {
				return "", 0, errLinkLeaves
			}
			dir, target = ".", target[len(t.volume):]
		}
		todo, mode = append(strings.Split(filepath.ToSlash(target), "/"), todo...), fs.ModeDir
	}
	decisive(path.Dir(dir))
	return dir, mode, nil
}

func linkProblem(link string, err error) Problem {
	why := reason(err).Error()
	if errors.Is(err, fs.ErrNotExist) {
		why = "leads to nothing"
	} else if _, ok := errors.AsType[*fs.PathError](err); ok {
		why = "cannot be followed: " + why
	}
	return Problem{Code: CodeBadLink, Severity: SeverityWarning, Path: link, Message: fmt.Sprintf("the link %s %s, so it is left out", link, why)}
}
