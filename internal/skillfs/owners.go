package skillfs

import (
	"errors"
	"path"
	"slices"

	"github.com/skilldriver/skilldriver/internal/document"
)

// Owner is another skill in which a file lies. No source need have loaded it.
// A skill around the one that is listed does not own what lies in that one's directory.
type Owner struct {
	// Path is that of its SKILL.md from the root, in its real directory.
	Path        string `json:"path"`
	Name        string `json:"name"`
	Description string `json:"description,omitempty"`
	// Dir is its directory on disk, or "".
	Dir string `json:"-"`
}

// ownerOfDir is the skill that a directory is. It has no Path if there is none.
type ownerOfDir struct {
	Owner
	// main is the real path of its SKILL.md.
	main    string
	pending bool
}

// withOwnerOf returns owners and, if a real directory is another skill, that skill.
func (w *walker) withOwnerOf(dir string, owners []Owner) []Owner {
	if !w.options.Owners || w.Owners != nil || dir == w.folder.Dir {
		return owners
	}
	found := w.owners.get(dir, func() ownerOfDir { return w.readOwner(dir) })
	w.pending = w.pending || found.pending
	if found.Path == "" || found.main == w.folder.Main || slices.Contains(owners, found.Owner) {
		return owners
	}
	return append(slices.Clip(owners), found.Owner)
}

// withOwnersAbove returns owners and the other skills that hold a real path.
func (w *walker) withOwnersAbove(realPath string, owners []Owner) []Owner {
	for realPath != w.Root && realPath != w.folder.Dir && realPath != "." {
		realPath = parentOf(realPath)
		owners = w.withOwnerOf(realPath, owners)
	}
	return owners
}

// ownersOfFile returns the owners that the walk found, or else those that the tree has on record.
func (w *walker) ownersOfFile(file place) []Owner {
	if !w.options.Owners || w.Owners == nil {
		return file.owners
	}
	var owners []Owner
	for _, owner := range w.Owners[Relative(file.realPath, w.Root)] {
		dir := path.Join(w.Root, path.Dir(owner.Path))
		isThisOrAround := Within(w.folder.Dir, dir) && Within(file.realPath, w.folder.Dir)
		if !isThisOrAround {
			owner.Dir = w.ToOS(dir)
			owners = append(owners, owner)
		}
	}
	return owners
}

// withOwners returns the owners of both lists, each once.
func withOwners(owners, more []Owner) []Owner {
	for _, owner := range more {
		if !slices.Contains(owners, owner) {
			owners = append(slices.Clip(owners), owner)
		}
	}
	return owners
}

func (w *walker) withholds(owners []Owner) bool {
	return w.options.Withhold != nil && slices.ContainsFunc(owners, w.options.Withhold)
}

func (r *Reader) readOwner(dir string) ownerOfDir {
	name := r.mainIn(dir)
	if name == "" {
		return ownerOfDir{}
	}
	raw, err := r.ReadLinked(dir, name)
	owner, isSkill := OwnerOf(Join(dir, name), raw)
	found := ownerOfDir{main: r.resolve(dir, name).realPath, pending: errors.Is(err, ErrNotFetched)}
	if isSkill {
		found.Owner = owner
		found.Path, found.Dir = Relative(Join(dir, name), r.Root), r.ToOS(dir)
	}
	return found
}

// OwnerOf returns the skill whose SKILL.md has this path and content. One that
// is half written still owns its files, under the name of its directory. A
// skill.md without frontmatter is a page of documentation, and no skill.
func OwnerOf(main, raw string) (owner Owner, isSkill bool) {
	owner = Owner{Path: main, Name: path.Base(path.Dir(main))}
	doc, err := document.Parse(raw, owner.Name)
	if err == nil {
		owner.Name, owner.Description = doc.Name, doc.Description
	}
	return owner, path.Base(main) == document.FileName || err == nil && !doc.HasFault(document.FaultNoHeader)
}

// mainIn returns the name of the SKILL.md in a real directory, or "". It does
// not list a directory that was not listed yet, as that may be large.
func (r *Reader) mainIn(dir string) string {
	if _, listed := r.dirs.peek(dir); listed || !r.OnDisk() {
		return r.Dir(dir).Main.Name
	}
	for _, name := range []string{document.FileName, "skill.md", "Skill.md", "SKILL.MD", "Skill.MD", "skill.MD"} {
		if entry, ok := r.lookup(dir, name); ok && !entry.Type.IsDir() {
			return name
		}
	}
	return ""
}
