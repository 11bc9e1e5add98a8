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
	// Skill is a name, a path from the repo's root, "*" for all, or "DIR/*" for all
	// under a directory. A path that ends in SKILL.md may have a [Spec.Fallback],
	// and others may name a [Spec.Plugin].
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
	switch {
	case s.IsAll():
		same.Skill = s.Skill
	case s.IsPath():
		same.Skill = s.Dir() + "/"
	}
	return same
}

// IsAll reports whether the spec names every skill of a repo, a directory or a plugin.
func (s Spec) IsAll() bool { return s.Skill == "*" || strings.HasSuffix(s.Skill, "/*") }

// Plugin splits a Skill of the form PLUGIN/NAME or PLUGIN/*, and otherwise returns "".
// Such a spec means the plugin of the repo's marketplace if the path has no skill.
func (s Spec) Plugin() (plugin, skill string) {
	plugin, skill, _ = strings.Cut(s.Skill, "/")
	if skill == "" || strings.Contains(skill, "/") || strings.EqualFold(skill, MainFile) || s.Fallback() != "" {
		return "", ""
	}
	return plugin, skill
}

// MayName reports whether the spec could mean this skill, whatever a marketplace says of its plugins.
func (s Spec) MayName(skill *Skill) bool {
	list := []*Skill{skill}
	if s.IsAll() || s.indexIn(list) == 0 {
		return true
	}
	_, name := s.Plugin()
	return name != "" && Spec{Skill: name}.indexIn(list) == 0
}

// Fallback returns NAME if Skill is PATH/SKILL.md#NAME, and else "". Such a spec
// means that path, or the skill of that name if the path has none.
func (s Spec) Fallback() string {
	_, name := s.cutFallback()
	return name
}

func (s Spec) cutFallback() (skill, name string) {
	before, name, found := strings.Cut(s.Skill, MainFile+"#")
	if !found || strings.Contains(name, "/") {
		return s.Skill, ""
	}
	return before + MainFile, name
}

// IsPath reports whether Skill is a path, not a name.
func (s Spec) IsPath() bool {
	skill, _ := s.cutFallback()
	return strings.Contains(skill, "/") && !s.IsAll() || skill == "." || strings.EqualFold(skill, MainFile)
}

// Dir returns the directory that a path or "DIR/*" names. That of "*" is ".".
func (s Spec) Dir() string {
	skill, _ := s.cutFallback()
	if s.IsAll() || skillfs.IsMain(skill) {
		return path.Dir(skill)
	}
	return path.Clean(skill)
}

const (
	headsPrefix = "refs/heads/"
	tagsPrefix  = "refs/tags/"
)

// WithRefs splits WebPath at the longest of these branch and tag names that it
// starts with, or else after its first segment, which may be a commit.
func (s Spec) WithRefs(refs []string) Spec {
	if s.WebPath == "" {
		return s
	}
	page := withoutRefsPrefix(s.WebPath)
	name, _, _ := strings.Cut(page, "/")
	for _, ref := range refs {
		ref = withoutRefsPrefix(ref)
		if len(ref) > len(name) && skillfs.Within(page, ref) {
			name = ref
		}
	}
	s.Ref = strings.TrimSuffix(s.WebPath, page) + name
	s.Skill, s.WebPath = skillAt(page[len(name):]), ""
	return s
}

func withoutRefsPrefix(ref string) string {
	return strings.TrimPrefix(strings.TrimPrefix(ref, headsPrefix), tagsPrefix)
}

// Select returns the skills of one repo that the spec names. They must be in
// order of precedence. A path matches exactly. A name matches the first skill
// of that name or, if there is none, the first in a directory of that name.
// "*" and "DIR/*" match all but the internal ones. Select reads no marketplace.
func (s Spec) Select(list []*Skill) []*Skill {
	if s.IsAll() {
		dir := s.Dir()
		isLeftOut := func(skill *Skill) bool { return skill.Internal || !skillfs.Within(skill.Path, dir) }
		return slices.DeleteFunc(slices.Clone(list), isLeftOut)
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
		at := slices.IndexFunc(list, func(skill *Skill) bool { return path.Dir(skill.Path) == dir })
		if at >= 0 || s.Fallback() == "" {
			return at
		}
		s.Skill = s.Fallback()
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
