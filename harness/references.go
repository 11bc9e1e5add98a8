package harness

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/skills"
)

// A sourceTree is the collection around a skill, whose files the skill may
// name. The zero value has none.
type sourceTree struct {
	root    string // on disk, free of links
	dir     string // the skill's, from root, with slashes
	fetched bool
}

// sourceOf gives a tree only to the skills of collections. What a project's own
// skill names is the project's live code, of which a copy would mislead, and
// what lies around a skill in the home directory is private.
func sourceOf(skill skills.Skill) sourceTree {
	fetched := skill.Source == skills.SourceGlobal
	if skill.Dir == "" || !fetched && skill.Source != skills.SourceDir && skill.Spec == "" {
		return sourceTree{}
	}
	named := path.Dir(skill.Path)
	if root, ok := strings.CutSuffix(skill.Dir, filepath.FromSlash("/"+named)); ok {
		return sourceTree{root: root, dir: named, fetched: fetched}
	}
	// Path leads through a link, so the root is the directory from which it leads here.
	for root := skill.Dir; named != "." && root != filepath.Dir(root); root = filepath.Dir(root) {
		if target, _ := filepath.EvalSymlinks(filepath.Join(root, named)); target == skill.Dir {
			dir, _ := below(root, skill.Dir)
			return sourceTree{root: root, dir: dir, fetched: fetched}
		}
	}
	return sourceTree{}
}

func isOutside(name string) bool { return strings.HasPrefix(name, "../") }

// named returns the paths outside the skill that its Markdown names.
func (b *bundle) named(ctx context.Context, body string) []string {
	if b.source.root == "" {
		return nil
	}
	targets := skills.References(path.Join(b.source.dir, skills.MainFile), body)
	for _, f := range b.files {
		if f.Path == skills.MainFile || !strings.EqualFold(path.Ext(f.Path), ".md") || f.Size > skills.MaxDocumentSize {
			continue
		}
		if file, err := b.Open(ctx, f.Path); err == nil {
			data, _ := io.ReadAll(file) // copying the file reports any error
			_ = file.Close()
			text, _ := skills.DecodeText(data)
			targets = append(targets, skills.References(path.Join(b.source.dir, f.Path), text)...)
		}
	}
	return slices.DeleteFunc(targets, func(target string) bool {
		return gitsyntax.Within(target, b.source.dir) || gitsyntax.Within(b.source.dir, target)
	})
}

// list returns the files at and below the targets, by their paths from the
// skill's directory.
func (t sourceTree) list(targets []string) ([]skills.File, error) {
	var files []skills.File
	var size int64
	seen := map[string]bool{}
	for _, target := range targets {
		err := fs.WalkDir(os.DirFS(t.root), target, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return nil // text often names files that do not exist
			case entry.IsDir() && (seen[name] || t.private(name)):
				return fs.SkipDir
			case seen[name]:
				return nil
			}
			seen[name] = true
			if file, ok := t.describe(name); ok {
				files, size = append(files, file), size+file.Size
			}
			if len(seen) > skills.MaxSkillFiles || size > skills.MaxSkillSize {
				return fmt.Errorf("the files that it names outside its directory were left out: with %s they are more than %d or larger than %d MiB",
					target, skills.MaxSkillFiles, skills.MaxSkillSize>>20)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// describe accepts a regular file that, with links followed, may be copied.
func (t sourceTree) describe(name string) (skills.File, bool) {
	target, err := filepath.EvalSymlinks(filepath.Join(t.root, name))
	inside, ok := below(t.root, target)
	if err != nil || !ok || t.private(inside) || !writable(name) {
		return skills.File{}, false
	}
	info, statErr := os.Stat(target)
	fromSkill, relErr := filepath.Rel(t.dir, name)
	if statErr != nil || relErr != nil || !info.Mode().IsRegular() {
		return skills.File{}, false
	}
	return skills.File{Path: filepath.ToSlash(fromSkill), Size: info.Size(), Executable: info.Mode()&0o100 != 0}, true
}

// private reports whether name is a dot file, such as .env, in a directory of
// the user's. The directories that hold the skill itself do not count.
func (t sourceTree) private(name string) bool {
	return !t.fetched && slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return strings.HasPrefix(part, ".") && !slices.Contains(strings.Split(t.dir, "/"), part)
	})
}

// below returns the path of name from dir, with slashes, if it lies there.
func below(dir, name string) (string, bool) {
	rel, err := filepath.Rel(dir, name)
	return filepath.ToSlash(rel), err == nil && filepath.IsLocal(rel)
}

// needsTree reports whether the skill names files that will not be there if it
// is only put beside the others, which byName gives by directory name.
func (b *bundle) needsTree(byName map[string]*bundle) bool {
	return slices.ContainsFunc(b.files, func(f skills.File) bool {
		rest, outside := strings.CutPrefix(f.Path, "../")
		if !outside {
			return false
		}
		name, _, _ := strings.Cut(rest, "/")
		sibling := byName[name]
		return sibling == nil || sibling.skill.Dir != filepath.Join(filepath.Dir(b.skill.Dir), name)
	})
}
