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
func (w *walker) withOwnersAbove(real string, owners []Owner) []Owner {
	for real != w.Root && real != w.folder.Dir && real != "." {
		real = parentOf(real)
		owners = w.withOwnerOf(real, owners)
	}
	return owners
}

// ownersOfFile returns the owners that the walk found, or else those that the tree has on record.
func (w *walker) ownersOfFile(file place) []Owner {
	if !w.options.Owners || w.Owners == nil {
		return file.owners
	}
	var owners []Owner
	for _, owner := range w.Owners[Relative(file.real, w.Root)] {
		dir := path.Join(w.Root, path.Dir(owner.Path))
		isThisOrAround := Within(w.folder.Dir, dir) && Within(file.real, w.folder.Dir)
		if !isThisOrAround {
			owner.Dir = w.ToOS(dir)
			owners = append(owners, owner)
		}
	}
	return owners
}

func (r *Reader) readOwner(dir string) ownerOfDir {
	name := r.mainIn(dir)
	if name == "" {
		return ownerOfDir{}
	}
	found := ownerOfDir{Owner: Owner{Path: Relative(Join(dir, name), r.Root), Name: path.Base(dir), Dir: r.ToOS(dir)}}
	found.main = r.resolve(dir, name).real
	raw, err := r.ReadLinked(dir, name)
	if errors.Is(err, ErrNotFetched) {
		found.pending = true
		return found
	}
	// A SKILL.md that is half written still owns its files. A skill.md may be a page of documentation.
	doc, err := document.Parse(raw, found.Name)
	if name != document.FileName && (err != nil || doc.HasFault(document.FaultNoHeader)) {
		return ownerOfDir{}
	}
	if err == nil {
		found.Name, found.Description = doc.Name, doc.Description
	}
	return found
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
