package skills

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/internal/validate"
)

// existsFor returns a test for the paths that a skill names. It looks on disk, and through
// the whole repo, since what is being validated may be only one skill of it.
func (v *validator) existsFor(skill *Skill, files []skillfs.File) validate.Exists {
	fromRoot := skillfs.WithSkillsDir(path.Dir(skill.Path), skill.Dir)
	if top := v.workTree(skill.Dir); top != "" {
		fromRoot, _ = filepath.Rel(top, skill.Dir) // both are absolute
	}
	has := func(entry string) bool { return v.exists(filepath.Join(skill.Dir, entry)) }
	return func(anchor skillfs.Anchor, name string) bool {
		// Most paths fail at their first segment, and skills share the directories above them.
		first, _, _ := strings.Cut(path.Clean(name), "/")
		isThere := func(root string) bool {
			return v.exists(filepath.Join(skill.Dir, root, first)) && v.exists(filepath.Join(skill.Dir, root, name))
		}
		return slices.ContainsFunc(anchor.Roots(filepath.ToSlash(fromRoot), has), isThere) ||
			slices.ContainsFunc(files, func(file skillfs.File) bool { return skillfs.SamePath(file.Path, name) })
	}
}

func (v *validator) exists(name string) bool {
	if found, known := v.onDisk.Load(name); known {
		return found.(bool)
	}
	_, err := os.Stat(name)
	v.onDisk.Store(name, err == nil)
	return err == nil
}

// checkNamedFiles warns of the files that a skill's Markdown file names and that are not there.
func checkNamedFiles(skill *Skill, name, raw string, exists validate.Exists) []Problem {
	// A skill inside this one is checked by itself.
	if !skillfs.IsMarkdown(name) || name != MainFile && skillfs.IsMain(name) {
		return nil
	}
	decoded, _ := text.Decode(raw[:min(len(raw), MaxDocumentSize)]) // checkFile reports an error
	return validate.Named(shownPath(skill, name), name, decoded, exists)
}

// shownPath returns the path of one of a skill's files from the directory that was scanned.
func shownPath(skill *Skill, name string) string {
	if name == MainFile {
		return skill.Path
	}
	return path.Join(path.Dir(skill.Path), name)
}
