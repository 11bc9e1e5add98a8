package harness

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/proc"
	"github.com/skilldriver/skilldriver/internal/skillcopy"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Published files stay out of git status through .gitignore files that ignore
// themselves too. Unlike .git/info/exclude, those outrank the project's own
// patterns, and they go when the files go.
//
// Agents hide from their model what git ignores, so each pattern is taken back in
// a way that only they read. Gemini CLI trims a line's leading space, which to git
// is part of a name. ripgrep, which opencode uses, prefers an ignore file of its own.
const (
	ignoreName   = ".gitignore"
	ignoreHeader = "# Written by skilldriver.\n"
	showToGemini = " !"
	ignoreAll    = ignoreHeader + "*\n" + showToGemini + "*\n"

	ripgrepIgnoreName = ".rgignore"
	ripgrepShowAll    = "!*\n.gitignore\n.rgignore\n" + skillfs.PrivatePrefix + "*\n"
)

func (d targetDir) ownsIgnore(dir string) bool {
	data, _ := skillcopy.ReadFile(d.root, path.Join(dir, ignoreName))
	return strings.HasPrefix(string(data), ignoreHeader)
}

// writeIgnore makes git ignore just these entries of dir.
func (d targetDir) writeIgnore(dir string, names []string) error {
	text := ignoreHeader + "/" + ignoreName + "\n" + ignorePatterns("", names)
	return d.writeWhole(path.Join(dir, ignoreName), []byte(text))
}

// ignorePatterns returns the lines that match just these entries of dir, which is "" or starts with a slash.
func ignorePatterns(dir string, names []string) string {
	literal := strings.NewReplacer(`\`, `\\`, `[`, `\[`, `*`, `\*`, `?`, `\?`, " ", `\ `, "\n", "?")
	var text strings.Builder
	for _, name := range names {
		fmt.Fprintf(&text, "%[1]s\n%[2]s%[1]s\n", literal.Replace(dir+"/"+name), showToGemini)
	}
	return text.String()
}

// linkErrors tells why a kind of link may not be made, if git would list it.
type linkErrors struct {
	// toSource is for a link to a local skill, for which a copy does as well. toTree is for one into a tree.
	toSource, toTree error
}

var errProjectsIgnore = errors.New("the directory's " + ignoreName + " is the project's")

// ignoreLinks makes git ignore these links, and no others. needed are those for which no copy would do.
func (d targetDir) ignoreLinks(ctx context.Context, needed, optional []string) linkErrors {
	if !d.published {
		return linkErrors{}
	}
	if d.has(ignoreName) && !d.ownsIgnore(".") {
		return linkErrors{toSource: errProjectsIgnore, toTree: d.excludeLinks(ctx, needed)}
	}
	_ = d.excludeLinks(ctx, nil) // a block is left only if the project has removed its file
	var err error
	if names := slices.Concat(needed, optional); len(names) > 0 {
		err = d.writeIgnore(".", names)
	} else if d.has(ignoreName) {
		err = d.root.Remove(ignoreName)
	}
	return linkErrors{toSource: err, toTree: err}
}

// git returns a command that runs in the directory.
func (d targetDir) git(ctx context.Context, args ...string) *exec.Cmd {
	// The agent may have configured a command as the file system monitor.
	cmd := proc.Command(context.WithoutCancel(ctx), "git", append([]string{"-c", "core.fsmonitor="}, args...)...)
	cmd.Dir = d.root.Name()
	return cmd
}

// tracked returns the files on the directory that git tracks, and their directories.
func (d targetDir) tracked(ctx context.Context) map[string]bool {
	if !d.published || skillfs.WorkTree(d.root.Name()) == "" {
		return nil
	}
	out, _ := d.git(ctx, "ls-files", "-z").Output() // without git, nothing has come to be tracked
	names := map[string]bool{}
	for name := range strings.SplitSeq(string(out), "\x00") {
		for ; name != "" && name != "."; name = path.Dir(name) {
			names[name] = true
		}
	}
	return names
}
