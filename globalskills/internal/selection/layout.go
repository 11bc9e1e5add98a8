package selection

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// Limits on all that is selected from one source.
const (
	MaxFiles = 200_000
	MaxBytes = 1 << 30
)

// A layout holds the files of several skills that are stored side by side, by the path of SKILL.md.
type layout map[string]skillFiles

type skillFiles struct {
	// files is nil if the skill cannot be served.
	files    []source.File
	problems []skills.Problem
	pending  bool
}

// filesUnlike returns the files, or nil if they are those of other.
func (s skillFiles) filesUnlike(other skillFiles) []source.File {
	if slices.EqualFunc(s.files, other.files, func(a, b source.File) bool { return a.Path == b.Path }) {
		return nil
	}
	return s.files
}

// layOut lists the skills, and gives each file a place that no other has.
func (t *Tree) layOut(ctx context.Context, mains []string, options skillfs.Options) (layout, error) {
	skillsByMain, outside := layout{}, map[string][]skillfs.File{}
	places := &places{taken: map[string]bool{}, skillDirs: map[string]bool{}, checkPaths: !options.LockV1}
	type outcome struct {
		listing *skillfs.Listing
		err     error
	}
	list := func(i int) outcome {
		listing, err := t.list(ctx, mains[i], options)
		return outcome{listing, err}
	}
	for i, listed := range parallel.InOrder(len(mains), list) {
		main, listing, err := mains[i], listed.listing, listed.err
		switch {
		case ctx.Err() != nil:
			return nil, context.Cause(ctx)
		case errors.Is(err, skillfs.ErrNotFetched):
			skillsByMain[main] = skillFiles{pending: true}
		case err != nil:
			skillsByMain[main] = skillFiles{problems: []skills.Problem{problemAt(main, err)}}
			if skills.CodeOf(err) == skills.CodeTooLarge {
				places.entries += skillfs.MaxFiles // it took that much work to find out
			}
		default:
			skillsByMain[main], outside[main] = places.addSkill(main, listing), listing.Outside
		}
		if err := places.checkLimits(); err != nil {
			return nil, err
		}
	}
	// Every skill's own files get their places before any file that a skill only names.
	for _, main := range mains {
		if skill := skillsByMain[main]; skill.files != nil {
			skill.files = append(skill.files, places.addOutside(main, outside[main])...)
			skillsByMain[main] = skill
		}
	}
	if err := places.checkLimits(); err != nil {
		return nil, err
	}
	return skillsByMain, nil
}

func (t *Tree) list(ctx context.Context, main string, options skillfs.Options) (*skillfs.Listing, error) {
	folder, err := t.reader.Locate(main)
	if err != nil {
		return nil, err
	}
	return t.reader.List(ctx, folder, options)
}

// places keeps account of the paths that the selected skills use.
type places struct {
	paths      skillfs.PathSet
	checkPaths bool
	taken      map[string]bool
	skillDirs  map[string]bool
	entries    int
	size       int64
}

func (p *places) checkLimits() error {
	if max(p.entries, len(p.taken)) > MaxFiles || p.size > MaxBytes {
		return ErrTooLarge()
	}
	return nil
}

func (p *places) addSkill(main string, listing *skillfs.Listing) skillFiles {
	dir := path.Dir(main)
	p.entries += listing.Entries + len(listing.Outside)
	skill := skillFiles{pending: listing.Pending}
	for _, problem := range listing.Problems {
		problem.Path = path.Join(dir, problem.Path)
		skill.problems = append(skill.problems, problem)
	}
	// SKILL.md goes first and keeps its spelling.
	at := slices.IndexFunc(listing.Files, func(file skillfs.File) bool { return file.Path == skills.MainFile })
	mainFile := listing.Files[at]
	mainFile.Path = path.Base(main)
	for i, file := range slices.Concat([]skillfs.File{mainFile}, listing.Files[:at], listing.Files[at+1:]) {
		name := path.Join(dir, file.Path)
		err := p.take(name, file)
		if err == nil {
			skill.files = append(skill.files, deliver(name, file))
			continue
		}
		skill.problems = append(skill.problems, problemAt(name, fmt.Errorf("the file is left out: %w", err)))
		if i == 0 {
			return skill
		}
	}
	p.skillDirs[dir] = true
	return skill
}

// addOutside places the files that a skill names. It adds nothing to another selected skill.
func (p *places) addOutside(main string, named []skillfs.File) (files []source.File) {
	for _, file := range named {
		name := path.Join(path.Dir(main), file.Path)
		if p.taken[name] || !p.inSkill(name) && p.take(name, file) == nil {
			files = append(files, deliver(name, file))
		}
	}
	return files
}

func (p *places) inSkill(name string) bool {
	for name != "." {
		name = path.Dir(name)
		if p.skillDirs[name] {
			return true
		}
	}
	return false
}

func (p *places) take(name string, file skillfs.File) error {
	if p.taken[name] {
		return nil
	}
	if err := skillfs.CheckPath(name); err != nil && p.checkPaths {
		return err
	}
	if err := p.paths.Add(name); err != nil {
		return err
	}
	p.taken[name] = true
	p.size += file.Size
	return nil
}

func deliver(name string, file skillfs.File) source.File {
	return source.File{Path: name, Executable: file.Executable, Owners: file.Owners, Open: file.Open}
}
