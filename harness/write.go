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

	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// put writes a skill whose name none of our copies has. If it needs a tree but
// no link can be made, it is written without one, and omitted says why.
func (d targetDir) put(ctx context.Context, s *preparedSkill, tree bool, linkErr error) (omitted, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if d.has(s.name) && !d.reusable(s.name) {
		if d.holdsSame(ctx, s) {
			return nil, nil
		}
		return nil, d.refusal(s, errTaken)
	}
	if tree {
		if linkErr == nil {
			linkErr = d.putTree(ctx, s)
		}
		if linkErr == nil {
			return nil, nil
		}
		omitted = fmt.Errorf("the files that it names outside its directory were left out: %w", linkErr)
	}
	own := slices.DeleteFunc(slices.Clone(s.files), func(f skills.File) bool { return isOutside(f.Path) })
	return omitted, d.write(ctx, s, own, s.name, ".")
}

func (d targetDir) putTree(ctx context.Context, s *preparedSkill) error {
	if err := d.root.Symlink(filepath.Join(treePrefix+s.name, s.sourceDir), s.name); err != nil {
		return err
	}
	err := d.write(ctx, s, s.files, treePrefix+s.name, s.sourceDir)
	if err != nil {
		_ = d.root.Remove(s.name)
	}
	return err
}

// reusable reports whether dir is what an earlier withdrawal had to leave.
func (d targetDir) reusable(dir string) bool {
	info, err := d.root.Lstat(dir)
	if err != nil || !info.IsDir() || d.has(path.Join(dir, skills.MainFile)) {
		return false
	}
	return !d.published || d.ownsIgnore(dir)
}

// holdsSame reports whether the skill's SKILL.md is already there, in someone
// else's copy. Line endings do not count.
func (d targetDir) holdsSame(ctx context.Context, s *preparedSkill) bool {
	there := filepath.Join(d.root.Name(), s.name, skills.MainFile)
	if info, err := os.Stat(there); err != nil || !info.Mode().IsRegular() {
		return false
	}
	theirs, readErr := text.ReadFile(there, skills.MaxDocumentSize)
	doc, err := s.Document(ctx)
	if err != nil || readErr != nil {
		return false
	}
	ours, err := text.Decode(doc.Raw)
	return err == nil && ours == theirs
}

// write makes the copy dir, with the skill in its subdirectory sub.
func (d targetDir) write(ctx context.Context, s *preparedSkill, files []skills.File, dir, sub string) error {
	if d.published && sub == "." {
		files = slices.DeleteFunc(slices.Clone(files), func(f skills.File) bool { return f.Path == ignoreName })
	} else if d.published {
		// A scan follows the link, past the marker at the top of the tree.
		files = append([]skills.File{{Path: skills.PublishedMarker}}, files...)
	}
	m := manifest{Version: formatVersion, Name: s.name, Digest: s.digest, dir: dir}
	for _, f := range files {
		m.Files = append(m.Files, path.Join(sub, f.Path))
	}
	scratch := scratchName()
	err := d.stage(ctx, s, files, m, scratch)
	err = cmp.Or(s.recheck(ctx), err)
	switch {
	case err != nil:
	case d.has(dir):
		err = d.merge(m, scratch)
	default:
		if err = d.root.Rename(scratch, dir); err == nil {
			return nil
		}
	}
	return errors.Join(err, d.root.RemoveAll(scratch))
}

// stage writes a whole copy into the new directory scratch.
func (d targetDir) stage(ctx context.Context, s *preparedSkill, files []skills.File, m manifest, scratch string) error {
	if err := d.root.Mkdir(scratch, 0o755); err != nil {
		return err
	}
	root, err := d.root.OpenRoot(scratch)
	if err != nil {
		return err
	}
	defer root.Close()
	data, _ := json.Marshal(m) // only strings and numbers
	err = root.WriteFile(d.manifestName(), data, 0o644)
	if err == nil && d.published {
		err = root.WriteFile(ignoreName, []byte(ignoreAll), 0o644)
	}
	made := "."
	for i := 0; i < len(files) && err == nil; i++ {
		if dir := path.Dir(m.Files[i]); dir != made {
			made, err = dir, root.MkdirAll(dir, 0o755)
		}
		if err == nil {
			err = copyFile(ctx, s, files[i], root, m.Files[i])
		}
	}
	return err
}

func copyFile(ctx context.Context, s *preparedSkill, file skills.File, root *os.Root, name string) error {
	from, err := s.Open(ctx, file.Path)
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
func (d targetDir) merge(m manifest, scratch string) error {
	names := []string{d.manifestName()}
	if d.published {
		names = []string{ignoreName, d.manifestName()}
	}
	var last []string
	for _, name := range m.Files {
		if d.has(path.Join(m.dir, name)) {
			return fmt.Errorf("%s %w", filepath.Join(d.root.Name(), m.dir, name), errTaken)
		}
		if path.Base(name) == skills.MainFile {
			last = append(last, name)
		} else {
			names = append(names, name)
		}
	}
	for _, name := range append(names, last...) {
		if err := d.makeDirs(m.dir, path.Dir(name)); err != nil {
			return err
		}
		if err := d.root.Rename(path.Join(scratch, name), path.Join(m.dir, name)); err != nil {
			return err
		}
	}
	return nil
}

// makeDirs makes sub in dir, and fails if a link would take it out of dir.
func (d targetDir) makeDirs(dir, sub string) error {
	root, err := d.root.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return root.MkdirAll(sub, 0o755)
}
