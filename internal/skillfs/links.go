package skillfs

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/internal/problem"
)

// Why a link is not followed. Each completes the sentence "the link ...".
var (
	ErrLinkLoop    = errors.New("is part of a loop of links")
	ErrLinkLeaves  = errors.New("leads outside the repo or directory that was scanned")
	ErrInSubmodule = errors.New("leads into the submodule")

	errLinkToGit      = errors.New("leads into .git")
	errLinkToIgnored  = errors.New("leads to a file that git ignores")
	errLinkToExcluded = errors.New("leads to installed dependencies, or to another place that is never served")
)

// The bounds that Linux has.
const (
	maxLinkHops  = 40
	maxLinkBytes = 4096
)

// Resolve follows name from the real directory dir, with ".." counted as on
// disk. It returns the real path and the type of what it reaches.
func (t *Tree) Resolve(dir, name string) (string, fs.FileMode, error) {
	return t.Trace(dir, name, func(string) {})
}

// Trace is [Tree.Resolve] that calls dependsOn with each directory in which a
// change could make name lead elsewhere: those that hold a link on the way, and
// the one that holds or lacks the target.
func (t *Tree) Trace(dir, name string, dependsOn func(dir string)) (string, fs.FileMode, error) {
	mode := fs.ModeDir
	for hops := 0; name != ""; {
		var segment string
		segment, name, _ = strings.Cut(name, "/")
		switch {
		case segment == "" || segment == ".":
			continue
		case segment == ".." && dir == ".":
			return "", 0, ErrLinkLeaves
		case segment == "..":
			dir, mode = parentOf(dir), fs.ModeDir
			continue
		case strings.EqualFold(segment, ".git"):
			return "", 0, errLinkToGit
		}
		next := Join(dir, segment)
		info, err := fs.Lstat(t.FS, next)
		if err != nil {
			dependsOn(dir)
			if info, _ := fs.Lstat(t.FS, dir); isSubmodule(info) {
				err = fmt.Errorf("%w %s", ErrInSubmodule, dir)
			}
			return "", 0, err
		}
		mode = t.typeOf(next, info.Mode())
		if mode != fs.ModeSymlink {
			dir = next
			continue
		}
		dependsOn(dir)
		if hops++; hops > maxLinkHops {
			return "", 0, ErrLinkLoop
		}
		target, err := t.readLink(next, info)
		if err != nil {
			return "", 0, err
		}
		if path.IsAbs(target) || filepath.IsAbs(target) {
			if !t.OnDisk() || !strings.HasPrefix(target, t.volume) {
				return "", 0, ErrLinkLeaves
			}
			dir, target = ".", target[len(t.volume):]
		}
		name, mode = filepath.ToSlash(target)+"/"+name, fs.ModeDir
	}
	dependsOn(parentOf(dir))
	return dir, mode, nil
}

// TraceToSkills is [Tree.Trace] for the way to a skill or to a directory of skills,
// which may leave the root only with FollowOutside.
func (t *Tree) TraceToSkills(dir, name string, dependsOn func(dir string)) (string, fs.FileMode, error) {
	realPath, mode, err := t.Trace(dir, name, dependsOn)
	if err == nil && !t.FollowOutside && !Within(realPath, t.Root) {
		return "", 0, ErrLinkLeaves
	}
	return realPath, mode, err
}

func (t *Tree) readLink(realPath string, info fs.FileInfo) (string, error) {
	if info.Mode().IsRegular() {
		target, _, err := t.Read(realPath)
		return target, err
	}
	return fs.ReadLink(t.FS, realPath)
}

func isSubmodule(info fs.FileInfo) bool {
	entry, inGit := info.(gitEntry)
	return inGit && entry.IsSubmodule()
}

// typeOf returns the type of a file. A text link counts as a link: it is the
// regular file, holding only the target, that git writes under core.symlinks=false.
func (t *Tree) typeOf(realPath string, mode fs.FileMode) fs.FileMode {
	if !t.hasTextLinks.Load() {
		return mode.Type()
	}
	if _, suspect := t.textLinks.Load(realPath); !suspect || !mode.IsRegular() {
		return mode.Type()
	}
	if text, _, _ := t.Read(realPath); isLinkText(text) {
		return fs.ModeSymlink
	}
	return mode.Type()
}

func isLinkText(text string) bool {
	return text != "" && len(text) <= maxLinkBytes && !strings.ContainsAny(text, "\r\n\x00")
}

// AddTextLink takes the file at a real path for a link, as long as it holds only a path.
func (t *Tree) AddTextLink(realPath string) {
	t.textLinks.Store(realPath, true)
	t.hasTextLinks.Store(true)
}

// learnTextLinks asks git for the text links of the checkout that holds the root.
func (t *Tree) learnTextLinks() {
	git, ok := t.git.(interface {
		TextLinks(workTree string) []string
	})
	if !ok {
		return
	}
	if top := NewReader(t).workTreeOf(t.Root); top != "" {
		for _, name := range git.TextLinks(t.ToOS(top)) {
			t.AddTextLink(Join(top, name))
		}
	}
}

// IsLinkToMarkdown reports whether the text of a SKILL.md is only the path of a
// Markdown file. A copy of a checkout has such text links, and no index that tells of them.
func IsLinkToMarkdown(text string) bool {
	return isLinkText(text) && !strings.Contains(text, " ") && IsMarkdown(text)
}

// LinkProblem describes a link that could not be followed.
func LinkProblem(link string, err error) problem.Problem {
	code, why := problem.BadLink, Cause(err).Error()
	_, isFileError := errors.AsType[*fs.PathError](err)
	switch {
	case errors.Is(err, ErrInSubmodule):
		code = problem.Submodule
	case errors.Is(err, fs.ErrNotExist):
		why = "leads to nothing"
	case isFileError:
		why = "cannot be followed: " + why
	}
	return Warning(code, link, "the link %s %s, so it is left out", link, why)
}

// LinkError is [LinkProblem] as an error. It wraps [ErrNotFetched] if err does.
func LinkError(link string, err error) error {
	if errors.Is(err, ErrNotFetched) {
		return err
	}
	p := LinkProblem(link, err)
	return &problem.Error{Code: p.Code, Message: p.Message}
}

// Warning describes a fault of the file at this path.
func Warning(code problem.Code, name, format string, args ...any) problem.Problem {
	message := fmt.Sprintf(format, args...)
	return problem.Problem{Code: code, Severity: problem.SeverityWarning, Path: name, Message: message}
}
