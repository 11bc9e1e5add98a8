package skillfs

import (
	"errors"
	"io/fs"
	"path"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/problem"
)

// Folder is where one skill's files are.
type Folder struct {
	Tree *Tree
	// Path is that of SKILL.md from the root, through any links.
	Path string
	// Dir and Main are the real paths of the skill's directory and of its SKILL.md.
	Dir, Main string
	// seesRoot is true if the skill's links and references may lead anywhere within the root.
	seesRoot bool
}

// Locate returns the folder of the skill whose SKILL.md is at this path from the root.
func (r *Reader) Locate(main string) (*Folder, error) {
	dir, _, err := r.TraceToSkills(r.Root, path.Dir(main), func(string) {})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, LinkError(main, err)
	}
	if err != nil || r.Dir(dir).Main.Name == "" {
		return nil, problem.Errorf(problem.InvalidSkill, "the skill cannot be read: there is no such file")
	}
	return r.LocateIn(dir, main, func(string) {})
}

// LocateIn is [Reader.Locate] for a SKILL.md whose real directory is known. It calls dependsOn as [Tree.Trace] does.
func (r *Reader) LocateIn(dir, main string, dependsOn func(dir string)) (*Folder, error) {
	listed := r.Dir(dir)
	f := &Folder{Tree: r.Tree, Path: main, Dir: dir, Main: Join(dir, listed.Main.Name)}
	f.seesRoot = !r.Private && Within(dir, r.Root)
	if r.typeOf(f.Main, listed.Main.Type).IsRegular() {
		return f, nil
	}
	realPath, mode, err := r.Trace(dir, listed.Main.Name, dependsOn)
	if err == nil {
		err = r.checkMainLink(f, realPath, mode)
	}
	if err != nil {
		return nil, LinkError(main, err)
	}
	if !mode.IsRegular() {
		return nil, problem.Errorf(problem.InvalidSkill, "%w", errNotRegular)
	}
	f.Main = realPath
	// A lone link to another skill's SKILL.md stands for that whole skill.
	if len(listed.Entries) == 1 && path.Base(realPath) == document.FileName {
		f.Dir = parentOf(realPath)
	}
	return f, nil
}

func (r *Reader) checkMainLink(f *Folder, realPath string, mode fs.FileMode) error {
	switch {
	case mode.IsDir():
		return errors.New("leads to a directory")
	case r.FollowOutside && IsMarkdown(realPath):
		return nil
	case !f.reaches(realPath):
		return ErrLinkLeaves
	case path.Base(realPath) == document.FileName || !mode.IsRegular():
		return nil
	}
	w := newWalker(r, f, Options{})
	if err := w.checkTarget(realPath, mode); err != nil || !w.isSecret(realPath, realPath) {
		return err
	}
	return errors.New("leads to a secret that git does not track")
}

// reaches reports whether a link or a reference of the skill may lead to this real path.
func (f *Folder) reaches(realPath string) bool {
	return Within(realPath, f.Dir) || f.seesRoot && Within(realPath, f.Tree.Root)
}

// ReadMain reads SKILL.md long after the folder was located.
func (f *Folder) ReadMain() (string, error) {
	raw, _, err := readAll(f.Tree.openConfined(parentOf(f.Main), f.Main))
	return raw, err
}

// base returns the directory, from the root, from which the skill's ".." is
// counted. On disk that is the real one, as for any program. Another tree has
// no links once it is written out, so there it is where the skill was found.
func (f *Folder) base() string {
	if f.Tree.OnDisk() && Within(f.Dir, f.Tree.Root) {
		return Relative(f.Dir, f.Tree.Root)
	}
	return path.Dir(f.Path)
}
