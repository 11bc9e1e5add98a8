package skills

import (
	"path"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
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
	// Prefix is set for a kind of source whose specs have a form of their own.
	// It is all that is written before Skill, in one spelling and without
	// secrets. Such a spec has a URL too.
	Prefix string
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
	case s.Prefix != "":
		return s.Prefix + s.Skill
	case repo == "":
		return s.Skill
	case s.WebPath != "":
		return gitsyntax.Redact(repo) + "/tree/" + s.WebPath
	case s.Ref != "":
		return gitsyntax.Redact(repo) + "@" + s.Ref + ":" + s.Skill
	}
	return gitsyntax.Redact(repo) + ":" + s.Skill
}

// Canonical returns a value that is equal for all spellings of a spec with a remote.
func (s Spec) Canonical() Spec {
	same := Spec{Prefix: s.Prefix, Ref: s.Ref, WebPath: s.WebPath, Skill: text.FoldName(s.Skill)}
	if s.Prefix == "" {
		same.URL = strings.ToLower(strings.TrimSuffix(gitsyntax.Redact(s.Remote()), ".git"))
	}
	if s.IsPath() {
		same.Skill = s.Dir() + "/"
	}
	return same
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
		if len(ref) > len(s.Ref) && skillfs.Within(s.WebPath, ref) {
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
// "*" matches all but the internal ones.
func (s Spec) Select(list []*Skill) []*Skill {
	if s.IsAll() {
		return slices.DeleteFunc(slices.Clone(list), func(skill *Skill) bool { return skill.Internal })
	}
	at := s.indexIn(list)
	if at < 0 {
		return nil
	}
	return list[at : at+1 : at+1]
}

func (s Spec) indexIn(list []*Skill) int {
	if s.IsPath() {
		dir := s.Dir()
		return slices.IndexFunc(list, func(skill *Skill) bool { return path.Dir(skill.Path) == dir })
	}
	name := text.FoldName(s.Skill)
	if at := slices.IndexFunc(list, func(skill *Skill) bool { return text.FoldName(skill.Name) == name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(list, func(skill *Skill) bool { return text.FoldName(dirName(skill.Path)) == name })
}

// InRepo reports whether the spec may refer to the repo of this name: it names
// no repo, or it names the last segment.
func (s Spec) InRepo(name string) bool {
	return s.Repo == "" || strings.EqualFold(s.Repo, path.Base(name))
}

// dirName returns the name of the directory that holds a file.
func dirName(file string) string { return path.Base(path.Dir(file)) }
