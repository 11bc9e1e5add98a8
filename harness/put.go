package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/skills"
)

// put writes a bundle whose name none of our copies has. If it needs a tree but
// no link can be made, it is written without one, and lack says why.
func (s shelf) put(ctx context.Context, b *bundle, tree bool, linkErr error) (lack, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s.has(b.name) && !s.reusable(b.name) {
		if s.holdsSame(ctx, b) {
			return nil, nil
		}
		return nil, s.refusal(b, errTaken)
	}
	if tree {
		if linkErr == nil {
			linkErr = s.putTree(ctx, b)
		}
		if linkErr == nil {
			return nil, nil
		}
		lack = fmt.Errorf("the files that it names outside its directory were left out: %w", linkErr)
	}
	own := slices.DeleteFunc(slices.Clone(b.files), func(f skills.File) bool { return isOutside(f.Path) })
	return lack, s.write(ctx, b, own, b.name, ".")
}

func (s shelf) putTree(ctx context.Context, b *bundle) error {
	if err := s.root.Symlink(filepath.Join(treePrefix+b.name, b.source.dir), b.name); err != nil {
		return err
	}
	err := s.write(ctx, b, b.files, treePrefix+b.name, b.source.dir)
	if err != nil {
		_ = s.root.Remove(b.name)
	}
	return err
}

// reusable reports whether dir is what an earlier withdrawal had to leave.
func (s shelf) reusable(dir string) bool {
	info, err := s.root.Lstat(dir)
	return err == nil && info.IsDir() && !s.has(path.Join(dir, skills.MainFile)) && (!s.published || s.ownsIgnore(dir))
}

// holdsSame reports whether the skill is already there, as someone else's copy.
func (s shelf) holdsSame(ctx context.Context, b *bundle) bool {
	there := filepath.Join(s.root.Name(), b.name, skills.MainFile)
	doc, docErr := b.Document(ctx)
	info, err := os.Stat(there)
	if docErr != nil || err != nil || !info.Mode().IsRegular() || info.Size() != int64(len(doc.Raw)) {
		return false
	}
	data, err := os.ReadFile(there)
	return err == nil && string(data) == doc.Raw
}

// write makes the copy dir, with the skill in its subdirectory sub.
func (s shelf) write(ctx context.Context, b *bundle, files []skills.File, dir, sub string) error {
	if s.published && sub == "." {
		files = slices.DeleteFunc(slices.Clone(files), func(f skills.File) bool { return f.Path == ignoreName })
	} else if s.published {
		// A scan follows the link, past the marker at the top of the tree.
		files = append([]skills.File{{Path: skills.PublishedMarker}}, files...)
	}
	m := manifest{Version: formatVersion, Name: b.name, Digest: b.digest, dir: dir}
	for _, f := range files {
		m.Files = append(m.Files, path.Join(sub, f.Path))
	}
	scratch := scratchName()
	err := s.stage(ctx, b, files, m, scratch)
	switch err = cmp.Or(b.recheck(ctx), err); {
	case err != nil:
	case s.has(dir):
		err = s.merge(m, scratch)
	default:
		if err = s.root.Rename(scratch, dir); err == nil {
			return nil
		}
	}
	return errors.Join(err, s.root.RemoveAll(scratch))
}

// stage writes a whole copy into the new directory scratch.
func (s shelf) stage(ctx context.Context, b *bundle, files []skills.File, m manifest, scratch string) error {
	if err := s.root.Mkdir(scratch, 0o755); err != nil {
		return err
	}
	root, err := s.root.OpenRoot(scratch)
	if err != nil {
		return err
	}
	defer root.Close()
	data, _ := json.Marshal(m) // only strings and numbers
	err = root.WriteFile(s.manifestName(), data, 0o644)
	if err == nil && s.published {
		err = root.WriteFile(ignoreName, []byte(ignoreAll), 0o644)
	}
	made := "."
	for i := 0; i < len(files) && err == nil; i++ {
		if dir := path.Dir(m.Files[i]); dir != made {
			made, err = dir, root.MkdirAll(dir, 0o755)
		}
		if err == nil {
			err = copyFile(ctx, b, files[i], root, m.Files[i])
		}
	}
	return err
}

func copyFile(ctx context.Context, b *bundle, file skills.File, root *os.Root, name string) error {
	from, err := b.Open(ctx, file.Path)
	if err != nil {
		return err
	}
	defer from.Close()
	mode := fs.FileMode(0o644)
	if file.Executable {
		mode = 0o755
	}
	to, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}

// merge moves a staged copy in among the files that others left in its place:
// the manifest first, and SKILL.md last.
func (s shelf) merge(m manifest, scratch string) error {
	names := []string{s.manifestName()}
	if s.published {
		names = []string{ignoreName, s.manifestName()}
	}
	var last []string
	for _, name := range m.Files {
		if s.has(path.Join(m.dir, name)) {
			return fmt.Errorf("%s %w", filepath.Join(s.root.Name(), m.dir, name), errTaken)
		}
		if path.Base(name) == skills.MainFile {
			last = append(last, name)
		} else {
			names = append(names, name)
		}
	}
	for _, name := range append(names, last...) {
		if err := s.makeDirs(m.dir, path.Dir(name)); err != nil {
			return err
		}
		if err := s.root.Rename(path.Join(scratch, name), path.Join(m.dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// makeDirs makes sub in dir, and fails if a link would take it out of dir.
func (s shelf) makeDirs(dir, sub string) error {
	root, err := s.root.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.MkdirAll(sub, 0o755)
}
