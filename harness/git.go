package harness

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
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
	literal := strings.NewReplacer(`\`, `\\`, `[`, `\[`, `*`, `\*`, `?`, `\?`, " ", `\ `, "\n", "?")
	var text strings.Builder
	text.WriteString(ignoreHeader + "/" + ignoreName + "\n")
	for _, name := range names {
		fmt.Fprintf(&text, "/%[1]s\n%[2]s/%[1]s\n", literal.Replace(name), showToGemini)
	}
	return d.writeWhole(path.Join(dir, ignoreName), []byte(text.String()))
}

// ignoreLinks makes git ignore these links, and no others.
func (d targetDir) ignoreLinks(names []string) error {
	if !d.published {
		return nil
	}
	if d.has(ignoreName) && !d.ownsIgnore(".") {
		return fmt.Errorf("that takes a link, which git would list because %s is not skilldriver's; "+
			"move its patterns up a directory", filepath.Join(d.root.Name(), ignoreName))
	}
	switch {
	case len(names) > 0:
		return d.writeIgnore(".", names)
	case d.has(ignoreName):
		return d.root.Remove(ignoreName)
	}
	return nil
}

// tracked returns the files on the directory that git tracks, and their directories.
func (d targetDir) tracked(ctx context.Context) map[string]bool {
	if !d.published || skillfs.WorkTree(d.root.Name()) == "" {
		return nil
	}
	// The agent may have configured a command as the file system monitor.
	cmd := proc.Command(context.WithoutCancel(ctx), "git", "-c", "core.fsmonitor=", "ls-files", "-z")
	cmd.Dir = d.root.Name()
	out, _ := cmd.Output() // without git, nothing has come to be tracked
	names := map[string]bool{}
	for name := range strings.SplitSeq(string(out), "\x00") {
		for ; name != "" && name != "."; name = path.Dir(name) {
			names[name] = true
		}
	}
	return names
}
