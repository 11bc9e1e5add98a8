package harness

import (
	"io/fs"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// This file says how much of a local skill's own directory an agent is given.

// linkDigest, followed by the skill's directory, is the digest of a skill that is handed over as a link.
const linkDigest = "link:"

func (s *preparedSkill) isLink() bool { return strings.HasPrefix(s.digest, linkDigest) }

// isLocal reports whether the skill is handed over from a directory in which people edit it.
func (s *preparedSkill) isLocal() bool {
	local := []skills.SourceKind{skills.SourceEnvironment, skills.SourceWorkDir, skills.SourceDir, skills.SourceHome}
	return s.format.published && s.skill.Dir != "" && slices.Contains(local, s.skill.Source)
}

// usesLiveFiles reports whether what the skill names outside its directory is
// the project's live code, of which a copy would mislead.
func (s *preparedSkill) usesLiveFiles() bool {
	isProjects := s.skill.Source == skills.SourceEnvironment || s.skill.Source == skills.SourceWorkDir
	return s.format.published && isProjects && s.skill.Spec == "" && s.skill.Dir != ""
}

// canLink reports whether a link to the skill's directory gives what a copy would, and no more.
func (s *preparedSkill) canLink() bool {
	if !s.format.mayLink || !s.isLocal() || runtime.GOOS == "windows" {
		return false
	}
	needsRewriting := s.skill.ModelHidden || s.mainAt(s.skill.Dir) != s.raw
	hasOutside := len(s.listing.Outside) > 0
	if needsRewriting || hasOutside && !s.usesLiveFiles() {
		return false
	}
	if within := s.format.readsWithin; within != "" && (len(s.files) > 1 || hasOutside) {
		if !skillfs.Within(filepath.ToSlash(s.skill.Dir), filepath.ToSlash(within)) {
			return false
		}
	}
	return s.listsWholeDir() && !slices.ContainsFunc(s.files, s.namesUnlisted)
}

// listsWholeDir reports whether the skill's directory holds the listed files, and nothing else.
func (s *preparedSkill) listsWholeDir() bool {
	dirs := map[string]bool{}
	for _, file := range s.listing.Files {
		if "/"+file.Real != s.skill.Dir+"/"+file.Path {
			return false // a link, which might be changed to lead anywhere
		}
		for dir := path.Dir(file.Path); dir != "." && !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	// A secret or a hidden skill is looked at, but not listed.
	return len(s.listing.LeftOut) == 0 && s.listing.Entries == len(s.listing.Files)+len(dirs)
}

// namesUnlisted reports whether, through a link, a "../" path in the file would lead to something that is withheld.
func (s *preparedSkill) namesUnlisted(file skillfs.File) bool {
	if !skillfs.IsMarkdown(file.Path) {
		return false
	}
	content := s.raw
	if file.Path != skills.MainFile {
		var err error
		if content, err = textOf(file); err != nil {
			return true
		}
	}
	return slices.ContainsFunc(skillfs.References(file.Real, content), func(target string) bool {
		isListed := slices.ContainsFunc(s.listing.Outside, func(f skillfs.File) bool { return f.Real == target })
		return !isListed && !skillfs.Within("/"+target, s.skill.Dir) && skillfs.Exists("/"+target)
	})
}

// neededToRun returns what no listing has, but a local skill cannot run without:
// its installed dependencies and, if it is the user's own, the ignored files that it names.
func (s *preparedSkill) neededToRun() (names []string) {
	if !s.isLocal() {
		return nil
	}
	for _, name := range s.listing.LeftOut {
		onDisk := filepath.Join(s.skill.Dir, name)
		isUsersOwn := s.skill.Source == skills.SourceHome && !skillfs.IsDebris(path.Base(name))
		if skillfs.IsDependencies(onDisk) || isUsersOwn && s.mentions(path.Base(name)) && isPlain(onDisk) {
			names = append(names, name)
		}
	}
	return names
}

// mentions reports whether one of the skill's files, other than an ignore file, has this file name.
// JavaScript leaves out the extension, as in require("./config").
func (s *preparedSkill) mentions(name string) bool {
	stem := "/" + strings.TrimSuffix(name, path.Ext(name))
	forms := []string{name, stem + `"`, stem + `'`}
	return slices.ContainsFunc(s.files, func(file skillfs.File) bool {
		if strings.HasSuffix(file.Path, "ignore") {
			return false
		}
		content, _ := textOf(file) // what cannot be read names nothing
		return slices.ContainsFunc(forms, func(form string) bool { return strings.Contains(content, form) })
	})
}

// isPlain reports whether a file or directory holds no secret, skill or link.
func isPlain(onDisk string) bool {
	return nil == filepath.WalkDir(onDisk, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		if !entry.Type().IsRegular() || skillfs.IsMain(entry.Name()) || skillfs.LooksSecret(name) {
			return fs.ErrPermission
		}
		return nil
	})
}
