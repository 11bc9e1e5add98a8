package importer

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/archive"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const maxWarnings = 20

func readSkill(ctx context.Context, files *archive.FS, prefer []string) (*Skill, error) {
	reader := skillfs.NewReader(skillfs.NewTree(files))
	folder, err := chooseFolder(reader, prefer)
	if err != nil {
		return nil, err
	}
	listing, err := reader.List(ctx, folder, skillfs.Options{})
	if err != nil {
		return nil, err
	}
	if err := files.CheckNames(listing.Files); err != nil {
		return nil, err
	}
	skill := &Skill{}
	for _, p := range listing.Problems {
		hasBadPath := p.Code == skills.CodeInvalidSkill || p.Code == skills.CodeTooLarge
		if hasBadPath {
			return nil, skills.Errorf(skills.CodeInvalidSkill,
				"nothing was imported, because a file would be lost: %s", p.Message)
		}
		skill.warn(p.Message)
	}
	skill.warnOfUnlisted(files, folder.Dir, ".", mentionedPaths(listing))
	return skill, skill.readFiles(listing.Files)
}

// chooseFolder picks the one skill to import.
func chooseFolder(reader *skillfs.Reader, prefer []string) (*skillfs.Folder, error) {
	found := outermostSkills(reader, ".", func(main string) bool { return main == skills.MainFile })
	if len(found) == 0 {
		found = outermostSkills(reader, ".", func(main string) bool { return main != "" })
	}
	if len(found) == 0 {
		return nil, invalid("the archive holds no %s; pack the folder that has one", skills.MainFile)
	}
	found = withoutLinksToOthers(found)
	named := slices.DeleteFunc(slices.Clone(found), func(f *skillfs.Folder) bool {
		folder := skills.FoldName(path.Base(path.Dir(f.Path)))
		return !slices.ContainsFunc(prefer, func(name string) bool { return skills.FoldName(name) == folder })
	})
	if len(named) > 0 {
		found = named
	}
	if len(found) > 1 {
		return nil, invalid("the archive holds %d skills, such as %.200q and %.200q; "+
			"pack only one, or import into a skill whose slug is the name of one folder",
			len(found), path.Dir(found[0].Path), path.Dir(found[1].Path))
	}
	return found[0], nil
}

// outermostSkills returns the skills at or below dir that lie in no other skill.
// accepts is given SKILL.md as a directory spells it.
func outermostSkills(reader *skillfs.Reader, dir string, accepts func(main string) bool) (found []*skillfs.Folder) {
	content := reader.Dir(dir)
	if accepts(content.Main.Name) {
		if folder, err := reader.Locate(skillfs.Join(dir, content.Main.Name)); err == nil {
			return []*skillfs.Folder{folder}
		}
	}
	for _, child := range content.Entries {
		if child.Type.IsDir() && !skillfs.IsDebris(child.Name) {
			found = append(found, outermostSkills(reader, skillfs.Join(dir, child.Name), accepts)...)
		}
	}
	return found
}

// withoutLinksToOthers drops each skill whose SKILL.md is a link to that of another.
func withoutLinksToOthers(folders []*skillfs.Folder) []*skillfs.Folder {
	paths := make(map[string]bool, len(folders))
	for _, f := range folders {
		paths[f.Path] = true
	}
	return slices.DeleteFunc(folders, func(f *skillfs.Folder) bool { return f.Main != f.Path && paths[f.Main] })
}

func (s *Skill) readFiles(files []skillfs.File) error {
	var size int64
	for _, file := range files {
		size += file.Size
	}
	if err := feed.CheckSize(len(files), size); err != nil {
		return err
	}
	for _, file := range files {
		// This reads to the end, which is where a zip's checksum is verified.
		hashed, err := store.NewFile(file.Path, file.Executable, file.Open)
		switch {
		case err == nil:
			s.Files = append(s.Files, hashed)
		case skills.CodeOf(err) != skills.CodeLFSPointer:
			return invalid("the archive is damaged at %.200q (%v); pack the skill's folder again", file.Path, err)
		case file.Path == skills.MainFile:
			return err
		default:
			s.warn(fmt.Sprintf("%q is left out: it is a Git LFS pointer, not the file", file.Path))
		}
	}
	return nil
}

// mentionedPaths returns the paths of a listing's files and problems, with the directories above them.
func mentionedPaths(listing *skillfs.Listing) map[string]bool {
	mentioned := map[string]bool{}
	add := func(name string) {
		for ; name != "." && !mentioned[name]; name = path.Dir(name) {
			mentioned[name] = true
		}
	}
	for _, file := range listing.Files {
		add(file.Path)
		if file.Path == skills.MainFile {
			add(path.Base(file.Real)) // it may be spelled otherwise
		}
	}
	for _, p := range listing.Problems {
		add(p.Path)
	}
	return mentioned
}

// warnOfUnlisted names what the listing passed over in silence. Someone packed it, and may expect it.
func (s *Skill) warnOfUnlisted(files *archive.FS, root, dir string, mentioned map[string]bool) {
	children, _ := files.ReadDir(path.Join(root, dir))
	for _, child := range children {
		name := skillfs.Join(dir, child.Name())
		switch {
		case mentioned[name]:
			s.warnOfUnlisted(files, root, name, mentioned)
		case holdsContent(files, path.Join(root, dir), child):
			s.warn(fmt.Sprintf("%.200q is left out: "+
				"it is a special file or installed dependencies, or a .gitignore in the archive names it", name))
		}
	}
}

// holdsContent is false for debris, and for a directory that holds nothing else.
func holdsContent(files *archive.FS, dir string, entry fs.DirEntry) bool {
	if skillfs.IsDebris(entry.Name()) {
		return false
	}
	name := skillfs.Join(dir, entry.Name())
	children, _ := files.ReadDir(name)
	return !entry.IsDir() ||
		slices.ContainsFunc(children, func(child fs.DirEntry) bool { return holdsContent(files, name, child) })
}

func (s *Skill) warn(message string) {
	switch cmp.Compare(len(s.Warnings), maxWarnings) {
	case -1:
		s.Warnings = append(s.Warnings, message)
	case 0:
		s.Warnings = append(s.Warnings, "more files were left out")
	}
}
