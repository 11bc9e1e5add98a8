package skills

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/internal/validate"
)

// checkNamedFiles warns of the files that a skill's Markdown names and that are not there. It looks
// on disk, and through the whole repo, since what is being validated may be only one skill of it.
func checkNamedFiles(ctx context.Context, skill *Skill, files []File) (problems []Problem) {
	fromRoot := path.Dir(skill.Path)
	if top := skillfs.WorkTree(skill.Dir); top != "" {
		fromRoot, _ = filepath.Rel(top, skill.Dir) // both are absolute
	} else if !strings.Contains(fromRoot, "/") && filepath.Base(filepath.Dir(skill.Dir)) == "skills" {
		fromRoot = "skills/" + filepath.Base(skill.Dir)
	}
	exists := func(anchor skillfs.Anchor, name string) bool {
		isThere := func(root string) bool {
			_, err := os.Stat(filepath.Join(skill.Dir, root, name))
			return err == nil
		}
		return slices.ContainsFunc(anchor.Roots(filepath.ToSlash(fromRoot)), isThere) ||
			slices.ContainsFunc(files, func(file File) bool { return skillfs.SamePath(file.Path, name) })
	}
	for _, file := range files {
		// A skill inside this one is checked by itself.
		if !strings.EqualFold(path.Ext(file.Path), ".md") || file.Path != MainFile && isMainFile(file.Path) {
			continue
		}
		if content, err := skill.Content.Open(ctx, file.Path); err == nil { // checkFile reports an error
			data, _ := io.ReadAll(io.LimitReader(content, MaxDocumentSize))
			content.Close()
			decoded, _ := text.Decode(string(data))
			problems = append(problems, validate.Named(shownPath(skill, file.Path), file.Path, decoded, exists)...)
		}
	}
	return problems
}

// shownPath returns the path of one of a skill's files from the directory that was scanned.
func shownPath(skill *Skill, name string) string {
	if name == MainFile {
		return skill.Path
	}
	return path.Join(path.Dir(skill.Path), name)
}
