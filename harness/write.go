package harness

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/internal/filewrite"
	"github.com/skilldriver/skilldriver/internal/skillcopy"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// put writes a skill whose name none of our copies has. If it needs a tree but
// no link can be made, it is written without one, and omitted says why.
func (d targetDir) put(ctx context.Context, s *preparedSkill, tree bool, linkErrs linkErrors) (omitted, err error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if s.isLink() {
		if linkErrs.toSource != nil || d.putLink(s) != nil {
			s.err = errNoLink
		}
		return nil, s.err
	}
	if d.has(s.name) && !d.reusable(s.name) {
		if d.holdsSame(s) {
			return nil, nil
		}
		return nil, d.refusal(s, errTaken)
	}
	if tree {
		linkErr := linkErrs.toTree
		if linkErr == nil {
			linkErr = d.putTree(ctx, s)
		}
		if linkErr == nil {
			return nil, nil
		}
		omitted = fmt.Errorf("the files that it names outside its directory were left out: %w", linkErr)
	}
	own := slices.DeleteFunc(slices.Clone(s.files), func(f skillfs.File) bool { return skillfs.IsOutside(f.Path) })
	return omitted, d.write(ctx, s, own, s.name, ".")
}

func (d targetDir) putLink(s *preparedSkill) error {
	relative, err := filepath.Rel(d.root.Name(), s.skill.Dir)
	if err != nil {
		return err
	}
	return d.root.Symlink(sourceLinkPrefix+relative, s.name)
}

func (d targetDir) putTree(ctx context.Context, s *preparedSkill) error {
	if err := d.root.Symlink(filepath.Join(treePrefix+s.name, s.listing.Dir), s.name); err != nil {
		return err
	}
	err := d.write(ctx, s, s.files, treePrefix+s.name, s.listing.Dir)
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
func (d targetDir) holdsSame(s *preparedSkill) bool {
	there := filepath.Join(d.root.Name(), s.name, skills.MainFile)
	if info, err := os.Stat(there); err != nil || !info.Mode().IsRegular() {
		return false
	}
	theirs, readErr := text.ReadFile(there, skills.MaxDocumentSize)
	ours, err := text.Decode(s.raw)
	return readErr == nil && err == nil && ours == theirs
}

// write makes the copy dir, with the skill in its subdirectory sub.
func (d targetDir) write(ctx context.Context, s *preparedSkill, files []skillfs.File, dir, sub string) error {
	files = withText(files, skills.MainFile, s.mainAt(filepath.Join(d.root.Name(), dir, sub)))
	if d.published && sub == "." {
		files = slices.DeleteFunc(files, func(f skillfs.File) bool { return f.Path == ignoreName })
	} else if d.published {
		// A scan follows the link, past the marker at the top of the tree.
		files = withText(files, skills.PublishedMarker, "")
	}
	if d.forRipgrep {
		files = withText(files, ripgrepIgnoreName, ripgrepShowAll)
	}
	m := manifest{Version: formatVersion, Name: s.name, Digest: s.digest, Sub: sub, dir: dir}
	scratch := scratchName()
	err := d.stage(ctx, s, files, &m, scratch)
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

// stage writes a whole copy into the new directory scratch, and completes its manifest.
func (d targetDir) stage(
	ctx context.Context, s *preparedSkill, files []skillfs.File, m *manifest, scratch string,
) error {
	if err := d.root.Mkdir(scratch, 0o755); err != nil {
		return err
	}
	root, err := d.root.OpenRoot(scratch)
	if err != nil {
		return err
	}
	defer root.Close()
	if m.Sums, err = skillcopy.Write(ctx, root, m.Sub, files); err != nil {
		return err
	}
	m.Files = slices.Sorted(maps.Keys(m.Sums))
	for _, name := range s.borrowed {
		link := path.Join(m.Sub, name)
		// Without links, the skill's own error will say what it lacks.
		if root.MkdirAll(path.Dir(link), 0o755) == nil && root.Symlink(filepath.Join(s.skill.Dir, name), link) == nil {
			m.Links = append(m.Links, link)
		}
	}
	if d.published {
		if err := filewrite.CreateIn(root, ignoreName, 0o644, filewrite.Bytes([]byte(ignoreAll))); err != nil {
			return err
		}
	}
	data, _ := json.Marshal(m) // only strings and numbers
	return filewrite.CreateIn(root, d.manifestName(), 0o644, filewrite.Bytes(data))
}

// merge moves a staged copy in among the files that others left in its place:
// the manifest first, and SKILL.md last.
func (d targetDir) merge(m manifest, scratch string) error {
	names := []string{d.manifestName()}
	if d.published {
		names = []string{ignoreName, d.manifestName()}
	}
	var last []string
	for _, name := range slices.Concat(m.Files, m.Links) {
		obstacle := d.obstacle(m, name)
		if obstacle != "" && d.keeper.dir == "" {
			continue // it counts as an edit from now on
		}
		if obstacle != "" {
			if err := d.moveAside(m, obstacle); err != nil {
				return err
			}
		}
		if path.Base(name) == skills.MainFile {
			last = append(last, name)
		} else {
			names = append(names, name)
		}
	}
	for _, name := range append(names, last...) {
		if err := d.root.MkdirAll(path.Join(m.dir, path.Dir(name)), 0o755); err != nil {
			return err
		}
		if err := d.root.Rename(path.Join(scratch, name), path.Join(m.dir, name)); err != nil {
			return err
		}
	}
	return nil
}
