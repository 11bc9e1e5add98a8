package globalskills

import (
	"errors"
	"path"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/skills"
)

// MaxReferencedFiles bounds the files outside a skill's directory that are fetched because its text names them.
const MaxReferencedFiles = 500

// gatherReferences lists the files outside a skill that its Markdown names, such as ../../shared/rules.md.
func gatherReferences(tree *gitwire.Tree, skill *bundle) *bundle {
	all := &bundle{tree: tree}
	dir, seen := path.Dir(skill.files[0].path), map[string]bool{}
	for _, file := range skill.files {
		for _, target := range references(file) {
			if seen[target] || gitsyntax.Within(target, dir) || gitsyntax.Within(dir, target) {
				continue
			}
			seen[target] = true
			one := &bundle{tree: tree, limit: MaxReferencedFiles - len(all.files), size: all.size}
			one.addReference(file.path, target)
			if one.need(); one.tooLarge() {
				all.problems = append(all.problems, warning(skills.CodeTooLarge, file.path,
					"%s, which the text names, is left out: a skill may name %d files and %d MiB outside its directory",
					target, MaxReferencedFiles, skills.MaxSkillSize>>20))
				continue
			}
			all.files, all.problems = append(all.files, one.files...), append(all.problems, one.problems...)
			all.size, all.pending = one.size, all.pending || one.pending
		}
	}
	return all
}

func references(file placed) []string {
	if !strings.EqualFold(path.Ext(file.path), ".md") || file.entry.Size() > skills.MaxDocumentSize {
		return nil
	}
	data, _ := file.entry.Bytes() // a file that is not there yet names nothing yet
	text, _ := skills.DecodeText(data)
	return skills.References(file.path, text)
}

// addReference adds what a file means by target, if that exists. Where the
// file was reached through a link, its author counted ".." from its real place.
func (b *bundle) addReference(file, target string) {
	relative, _ := filepath.Rel(path.Dir(file), target)
	_, realFile, _ := b.tree.Resolve(file)
	for _, from := range []string{path.Dir(realFile), path.Dir(file), ""} {
		meant := target
		if from != "" {
			meant = from + "/" + filepath.ToSlash(relative)
		}
		entry, source, err := b.tree.Resolve(meant)
		if err == nil {
			b.add(target, source, entry)
		}
		if b.pending = b.pending || errors.Is(err, gitwire.ErrNotFetched); err == nil || b.pending {
			return
		}
	}
}
