package globalskills

import (
	"errors"
	"path"
	"path/filepath"
	"slices"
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
			if one.hadMedia {
				all.problems = append(all.problems, warning(skills.CodeTooLarge, file.path,
					"of the directory %s, which the text names, what may be large media or data is left out; name each such file that the skill needs", target))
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
			b.dropMedia(target)
		}
		if b.pending = b.pending || errors.Is(err, gitwire.ErrNotFetched); err == nil || b.pending {
			return
		}
	}
}

// textExtensions are those of prose, code and settings.
const textExtensions = " .md .mdx .markdown .txt .rst .adoc .tex .html .css .scss .svg .xml .xsd .json .jsonc .yaml .yml .toml .ini .cfg .conf" +
	" .tmpl .tpl .template .j2 .jinja .hbs .example .sh .bash .zsh .ps1 .bat .cmd .py .js .mjs .cjs .jsx .ts .mts .tsx .vue .svelte .go .mod" +
	" .rb .rs .java .kt .swift .c .h .cc .cpp .hpp .cs .php .pl .lua .r .sql .graphql .proto .tf .hcl .mk "

// dropMedia keeps, of a directory that the text names, only what passes for text.
// Git does not tell a file's size before sending it, and a sentence that mentions
// ../../assets/ must not cost the download of every film in there.
func (b *bundle) dropMedia(target string) {
	if b.tooLarge() {
		return
	}
	count := len(b.files)
	b.files = slices.DeleteFunc(b.files, func(file placed) bool { return file.path != target && !passesForText(file) })
	b.hadMedia = len(b.files) < count
}

func passesForText(file placed) bool {
	name := strings.ToLower(path.Base(file.path))
	if extension := path.Ext(name); extension != "" && extension != name {
		return strings.Contains(textExtensions, " "+extension+" ")
	}
	return file.entry.Mode()&0o100 != 0 || name[0] == '.' || slices.Contains([]string{"makefile", "dockerfile", "license", "readme"}, name)
}
