package skills

import (
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// Spec names skills: [[OWNER/]REPO[@REF]:]SKILL, where a clone URL may stand
// in for OWNER/REPO.
type Spec struct {
	// Owner may have several segments. It is empty when URL is set.
	Owner string
	Repo  string
	// URL is a clone URL or the path of a local repo.
	URL string
	// Ref is a branch, tag or commit. Empty means the remote's HEAD.
	Ref string
	// Skill is a name, a path from the repo's root, or "*" for all.
	Skill string
	// WebPath is the "REF/PATH" of a pasted web URL. Only the remote's refs
	// can tell where the ref ends: see [Spec.WithRefs]. Until then Ref is
	// empty and Skill is a guess.
	WebPath string
}

// Remote returns the repo to fetch, as "owner/repo" or a URL, or "" if the
// spec only refers to what is on disk.
func (s Spec) Remote() string {
	if s.Owner != "" {
		return s.Owner + "/" + s.Repo
	}
	return s.URL
}

// String returns the spec as one would write it, without any credentials.
func (s Spec) String() string {
	repo := s.Remote()
	if repo == "" {
		repo = s.Repo
	}
	switch {
	case repo == "":
		return s.Skill
	case s.WebPath != "":
		return gitsyntax.Redact(repo) + "/tree/" + s.WebPath
	case s.Ref != "":
		return gitsyntax.Redact(repo) + "@" + s.Ref + ":" + s.Skill
	}
	return gitsyntax.Redact(repo) + ":" + s.Skill
}

// IsAll reports whether the spec names every skill.
func (s Spec) IsAll() bool { return s.Skill == "*" }

// IsPath reports whether Skill is a path, not a name.
func (s Spec) IsPath() bool {
	return strings.Contains(s.Skill, "/") || s.Skill == "." || strings.EqualFold(s.Skill, MainFile)
}

// Dir returns the directory that a path spec names.
func (s Spec) Dir() string {
	if strings.EqualFold(path.Base(s.Skill), MainFile) {
		return path.Dir(s.Skill)
	}
	return path.Clean(s.Skill)
}

// WithRefs splits WebPath at the longest of these branch and tag names that it
// starts with, or else after its first segment, which may be a commit.
func (s Spec) WithRefs(refs []string) Spec {
	if s.WebPath == "" {
		return s
	}
	s.Ref, _, _ = strings.Cut(s.WebPath, "/")
	for _, ref := range refs {
		ref = strings.TrimPrefix(strings.TrimPrefix(ref, "refs/heads/"), "refs/tags/")
		if len(ref) > len(s.Ref) && gitsyntax.Within(s.WebPath, ref) {
			s.Ref = ref
		}
	}
	s.Skill = "*"
	if rest := strings.Trim(s.WebPath[len(s.Ref):], "/"); rest != "" {
		s.Skill = rest
		if !s.IsPath() {
			s.Skill += "/" + MainFile
		}
	}
	s.WebPath = ""
	return s
}

// Select returns the skills of one repo that the spec names. They must be in
// order of precedence. A path matches exactly. A name matches the first skill
// of that name or, if there is none, the first in a directory of that name.
func (s Spec) Select(list []*Skill) []*Skill {
	if s.IsAll() {
		return list
	}
	name, dir := FoldName(s.Skill), s.Dir()
	var at int
	if s.IsPath() {
		at = slices.IndexFunc(list, func(skill *Skill) bool { return path.Dir(skill.Path) == dir })
	} else if at = slices.IndexFunc(list, func(skill *Skill) bool { return FoldName(skill.Name) == name }); at < 0 {
		at = slices.IndexFunc(list, func(skill *Skill) bool { return FoldName(dirName(skill.Path)) == name })
	}
	if at < 0 {
		return nil
	}
	return list[at : at+1 : at+1]
}

// InRepo reports whether the spec may refer to the repo of this name: it names
// no repo, or it names the last segment.
func (s Spec) InRepo(name string) bool {
	return s.Repo == "" || strings.EqualFold(s.Repo, path.Base(name))
}

// dirName returns the name of the directory that holds a file.
func dirName(file string) string { return path.Base(path.Dir(file)) }
