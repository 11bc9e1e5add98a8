package gitconfig

import (
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// maxPatternBytes bounds the work of matching one condition.
const maxPatternBytes = 4096

// A repository is what the conditions of includeIf ask about.
type repository struct {
	gitDir, commonDir string
	remoteURLs        []string
	needsRemoteURLs   bool // a condition has asked for them
}

// meets evaluates the condition of an includeIf that stands in file.
func (r *repository) meets(condition string, env Env, file string) bool {
	kind, pattern, _ := strings.Cut(condition, ":")
	if len(pattern) > maxPatternBytes {
		return false
	}
	switch kind {
	case "gitdir":
		return r.liesIn(gitDirPatterns(pattern, env, file), func(s string) string { return s })
	case "gitdir/i":
		return r.liesIn(gitDirPatterns(pattern, env, file), strings.ToLower)
	case "onbranch":
		head := strings.TrimSpace(ReadFile(filepath.Join(r.gitDir, "HEAD")))
		branch, onBranch := strings.CutPrefix(head, "ref: refs/heads/")
		return onBranch && matchGlob(withAllBelow(pattern), branch)
	case "hasconfig":
		pattern, isKnown := strings.CutPrefix(pattern, "remote.*.url:")
		r.needsRemoteURLs = true
		return isKnown && slices.ContainsFunc(r.remoteURLs, func(url string) bool { return matchGlob(pattern, url) })
	}
	return false
}

// liesIn tries the git directory both as it was named and without links.
func (r *repository) liesIn(patterns []string, fold func(string) string) bool {
	for _, dir := range []string{realPath(r.gitDir), filepath.ToSlash(r.gitDir)} {
		for _, pattern := range patterns {
			if matchGlob(fold(withAllBelow(pattern)), fold(dir)) {
				return true
			}
		}
	}
	return false
}

// gitDirPatterns makes a pattern absolute. The home directory may be a link, which gives two.
func gitDirPatterns(pattern string, env Env, file string) []string {
	switch {
	case strings.HasPrefix(pattern, "~/"):
		return []string{path.Clean(realPath(env.Home())) + pattern[1:], filepath.ToSlash(env.ExpandHome(pattern))}
	case strings.HasPrefix(pattern, "~"):
		return []string{env.ExpandHome(pattern)}
	case strings.HasPrefix(pattern, "./"):
		return []string{literal(path.Dir(realPath(file))) + pattern[1:]}
	case filepath.IsAbs(pattern):
		return []string{pattern}
	}
	return []string{"**/" + pattern}
}

func realPath(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		name = resolved
	}
	return filepath.ToSlash(name)
}

// literal returns the pattern that matches only dir.
func literal(dir string) string {
	dir = strings.TrimSuffix(filepath.ToSlash(dir), "/")
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`).Replace(dir)
}

func withAllBelow(pattern string) string {
	if strings.HasSuffix(pattern, "/") {
		return pattern + "**"
	}
	return pattern
}

// matchGlob is [path.Match] with git's "**", which stands for any number of
// segments, and for at least one at the end.
func matchGlob(pattern, name string) bool {
	if strings.HasSuffix(pattern, "/**") {
		pattern += "/*"
	}
	segments := strings.Split(name, "/")
	// reached[n] says that the pattern so far matches the first n segments.
	reached := make([]bool, len(segments)+1)
	reached[0] = true
	for part := range strings.SplitSeq(strings.ReplaceAll(pattern, "[!", "[^"), "/") {
		next := make([]bool, len(reached))
		next[0] = reached[0] && part == "**"
		for n, segment := range segments {
			if part == "**" {
				next[n+1] = next[n] || reached[n+1]
			} else if reached[n] {
				next[n+1], _ = path.Match(part, segment) // a malformed pattern matches nothing
			}
		}
		reached = next
	}
	return reached[len(segments)]
}
