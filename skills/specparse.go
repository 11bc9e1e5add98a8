package skills

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/weburl"
)

const maxSpecLength = 2048

// ParseSpec reads a spec, or a web URL of a skill's page. When it fails, the
// [*Error] gives the spec that was probably meant.
func ParseSpec(raw string) (Spec, error) {
	raw = strings.TrimSpace(raw)
	if len(raw) > maxSpecLength {
		return Spec{}, Errorf(CodeInvalidSpec, "a spec may not be longer than %d bytes", maxSpecLength)
	}
	spec, err := splitSpec(raw)
	if err == nil {
		err = spec.check()
	}
	if err != nil {
		return Spec{}, Errorf(CodeInvalidSpec, "%q is not a skill spec: %w", gitsyntax.RedactSpec(raw), err)
	}
	return spec, nil
}

func splitSpec(raw string) (Spec, error) {
	if strings.ContainsFunc(raw, unicode.IsControl) {
		return Spec{}, errors.New("it holds a control character")
	}
	if weburl.KindOf(raw) != weburl.Other {
		return siteSpec(raw)
	}
	location := raw[:locationEnd(raw)]
	if !strings.HasPrefix(gitsyntax.Redact(raw), gitsyntax.Redact(location)) {
		return Spec{}, errors.New("its password holds a slash; write that as %2F, or better, pass a token")
	}
	if spec, ok := webSpec(location, raw[len(location):]); ok {
		return spec, nil
	}
	repo, skill, qualified := strings.Cut(raw[len(location):], ":")
	repo, ref, hasRef := strings.Cut(repo, "@")
	repo = strings.TrimRight(repo, "/")
	switch whole := gitsyntax.Redact(location + repo); {
	case !qualified && hasRef && (location != "" || strings.Contains(repo, "/")):
		return Spec{}, fmt.Errorf("write %[1]s:%[2]s for the skill %[2]s, or %[1]s@%[2]s:SKILL for a skill at that ref",
			whole, ref)
	case !qualified && location != "":
		if end := strings.IndexAny(whole, "?#"); end >= 0 && strings.HasPrefix(whole, "http") {
			whole = whole[:end]
		}
		return Spec{}, fmt.Errorf("it names no skill; write %[1]s:SKILL, or %[1]s:* for all", whole)
	case !qualified:
		return Spec{Skill: cleanSkill(raw)}, nil
	case hasRef && ref == "":
		return Spec{}, errors.New("no ref follows the @")
	case repo == "":
		return Spec{}, errors.New("it names no repo before the colon; the form is OWNER/REPO:SKILL")
	}
	if name, late, ok := strings.Cut(skill, "@"); ok && !hasRef && name != "" && !strings.Contains(name, "/") {
		return Spec{}, fmt.Errorf("the ref goes before the colon; write %s@%s:%s",
			gitsyntax.Redact(location+repo), late, name)
	}
	spec := Spec{Ref: ref, Skill: cleanSkill(skill), Repo: repoName(filepath.ToSlash(repo))}
	if location != "" {
		spec.URL = location + repo
	} else if slash := strings.LastIndex(repo, "/"); slash >= 0 {
		spec.Owner = repo[:slash]
	} else if strings.HasSuffix(raw[:len(repo)+1], "/") {
		return Spec{}, errors.New("no repo follows the owner; the form is OWNER/REPO:SKILL")
	}
	return spec, nil
}

func repoName(repo string) string { return strings.TrimSuffix(path.Base(repo), ".git") }

// locationEnd returns the length of the part of a clone URL in which ":" and
// "@" are not the spec's own: scheme and host, user@host:, or a local root.
func locationEnd(raw string) int {
	if scheme, rest, ok := strings.Cut(raw, "://"); ok && !strings.ContainsAny(scheme, "/:@") {
		host, _, _ := strings.Cut(rest, "/")
		return min(len(scheme)+len("://")+len(host)+1, len(raw))
	}
	first, rest, colon := strings.Cut(raw, ":")
	if volume := filepath.VolumeName(raw); volume != "" {
		return len(volume)
	}
	for _, root := range []string{"/", "./", "../"} {
		if colon && strings.HasPrefix(raw, root) {
			return len(root)
		}
	}
	// "app@v1:deploy" has one colon; "git@host:acme/kit:deploy" has two.
	isUserAtHost := colon && strings.Contains(first, "@") && !strings.Contains(first, "/")
	if isUserAtHost && (strings.Contains(rest, ":") || strings.HasPrefix(first, "git@")) {
		return len(first) + 1
	}
	return 0
}

// cleanSkill drops the slashes and dots that people add around a path.
func cleanSkill(skill string) string {
	skill = strings.ReplaceAll(strings.TrimSpace(skill), `\`, "/")
	if skill == "" {
		return ""
	}
	rooted := strings.HasPrefix(skill, "./") || strings.HasPrefix(skill, "/")
	skill = path.Clean(strings.TrimLeft(skill, "/"))
	if spec := (Spec{Skill: skill}); rooted && !spec.IsPath() && !spec.IsAll() && skill != ".." {
		return skill + "/" + MainFile
	}
	return skill
}

// WithSkill returns the spec with a name, a path or a * as a person wrote it. The error says what is wrong with that.
func (s Spec) WithSkill(text string) (Spec, error) {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return Spec{}, errors.New("it holds a control character")
	}
	s.Skill = cleanSkill(text)
	return s, s.checkSkill()
}

func (s Spec) checkSkill() error {
	switch {
	case s.Skill == "":
		return errors.New("it names no skill; end it with a name, a path, or * for all")
	case !fs.ValidPath(s.Skill) || skillfs.InGitDir(s.Skill) || strings.ContainsFunc(s.WebPath, unicode.IsControl):
		return errors.New("the skill's path must lie inside the repo")
	case s.Skill != strings.TrimSpace(s.Skill):
		return errors.New("a name or path cannot begin or end with a space")
	case strings.Contains(s.Dir()+s.Fallback(), "*"):
		return errors.New("* stands for all skills and cannot be part of a name or path; write * or DIR/*")
	}
	return nil
}

func (s Spec) check() error {
	if err := s.checkSkill(); err != nil {
		return err
	}
	switch ref := s.WithRefs(nil).Ref; {
	case ref != "" && gitsyntax.CheckRef(ref) != nil:
		return gitsyntax.CheckRef(ref)
	case strings.HasPrefix(s.URL, "-"):
		return errors.New("a URL cannot start with -")
	case s.URL != "" || s.Repo == "" && s.Owner == "":
		return nil
	}
	marks := "-_.~"
	if path.Base(s.Owner) == "_git" {
		marks += " ()" // Azure DevOps allows these in the name of a project
	}
	for segment := range strings.SplitSeq(strings.TrimPrefix(s.Owner+"/"+s.Repo, "/"), "/") {
		if !validSegment(segment, marks) {
			return fmt.Errorf("%q cannot be part of OWNER/REPO", segment)
		}
	}
	return nil
}

func validSegment(segment, marks string) bool {
	return strings.Trim(segment, ".") != "" && segment[0] != '-' && !strings.ContainsFunc(segment, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(marks, r)
	})
}
