// Package gitconfig reads git's configuration as git does. It runs no program:
// asking git would cost every start a process, and is unsafe in a repository
// that came from someone else.
package gitconfig

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
)

// A Setting is one variable. In its key the section and the name are in lower
// case, and the subsection is as written.
type Setting struct{ Key, Value string }

// Settings is a configuration, weakest setting first.
type Settings []Setting

// Lookup returns the value that wins for a key.
func (s Settings) Lookup(key string) (value string, found bool) {
	for _, setting := range slices.Backward(s) {
		if setting.Key == key {
			return setting.Value, true
		}
	}
	return "", false
}

// Get returns the value that wins for a key, or "".
func (s Settings) Get(key string) string {
	value, _ := s.Lookup(key)
	return value
}

// Bool returns the truth of a key's value, or otherwise if the key is not set.
func (s Settings) Bool(key string, otherwise bool) bool {
	if value, found := s.Lookup(key); found {
		return IsTrue(value)
	}
	return otherwise
}

// IsTrue reads one of git's booleans.
func IsTrue(value string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(value))
}

// Subsection returns SUB if the key is section.SUB.name, and "" if it is section.name.
func (s Setting) Subsection(section, name string) (sub string, matches bool) {
	rest, inSection := strings.CutPrefix(s.Key, section+".")
	if rest == name {
		return "", inSection
	}
	sub, hasName := strings.CutSuffix(rest, "."+name)
	return sub, inSection && hasName
}

// RewriteURL applies the longest url.BASE.insteadOf that matches.
func (s Settings) RewriteURL(url string) string {
	rewritten, longest := url, -1
	for _, setting := range s {
		base, isRule := setting.Subsection("url", "insteadof")
		rest, matches := strings.CutPrefix(url, setting.Value)
		if isRule && matches && len(setting.Value) > longest {
			rewritten, longest = base+rest, len(setting.Value)
		}
	}
	return rewritten
}

// ExcludesFile returns the path of the user's ignore rules in a work tree, or "" if there is none.
func (s Settings) ExcludesFile(env Env, workTree string) string {
	file, isSet := s.Lookup("core.excludesfile")
	if !isSet {
		return env.xdgFile("ignore")
	}
	file = env.ExpandHome(file)
	if file == "" {
		return ""
	}
	return pathFrom(workTree, file)
}

// GitDirs returns a work tree's git directory, which has HEAD and the index, and
// the directory that it shares with linked work trees. It follows a .git file.
func GitDirs(workTree string) (gitDir, commonDir string) {
	gitDir = filepath.Join(workTree, ".git")
	if target, isLink := strings.CutPrefix(ReadFile(gitDir), "gitdir:"); isLink {
		gitDir = pathFrom(workTree, strings.TrimSpace(target))
	}
	common := strings.TrimSpace(ReadFile(filepath.Join(gitDir, "commondir")))
	return gitDir, pathFrom(gitDir, cmp.Or(common, "."))
}

func pathFrom(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}
