package render

import (
	"context"
	"errors"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/skilldriver/skilldriver/internal/skillcopy"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/tempdir"
	"github.com/skilldriver/skilldriver/skills"
)

// needsCopy reports whether a skill has no directory in which an agent may work. That of a fetched one is shared.
func needsCopy(skill skills.Skill) bool {
	return skill.Dir == "" || skill.Source == skills.SourceGlobal
}

type copyKey struct{ caller, id string }

// A skillCopy is one skill on disk. Callers from whom different files are withheld never share one.
type skillCopy struct {
	// top holds the skill's directory, and the files outside that. label names the skill in paths.
	top, label string
	// current returns the skill as the caller who loaded it last may have it now.
	current func() (skills.Skill, error)

	content skills.Content
	listing *skills.Listing
	sums    skillcopy.Sums
}

// subdir returns the skill's directory within top.
func (c *skillCopy) subdir(listing *skills.Listing) string {
	if listing.Dir == "." {
		return c.label
	}
	return listing.Dir
}

func (c *skillCopy) layout() layout {
	return layout{listing: c.listing, dir: filepath.Join(c.top, c.subdir(c.listing))}
}

// exists is false once the agent, or a cleaner of temporary files, has removed the copy.
func (c *skillCopy) exists() bool { return lookOnDisk(c.layout().dir, skills.MainFile) == regular }

// ownersIn returns the names of the other skills that have files in a listing.
func ownersIn(listing *skills.Listing) map[string]bool {
	names := map[string]bool{}
	for _, file := range slices.Concat(listing.Files, listing.Outside) {
		for _, owner := range file.Owners {
			names[owner.Name] = true
		}
	}
	return names
}

// copyOf returns the caller's copy of a skill, and makes or updates it first if need be.
func (r *Renderer) copyOf(ctx context.Context, skill skills.Skill, request Request) (layout, error) {
	key, lasting := copyKey{request.Caller, skill.ID}, context.WithoutCancel(ctx)
	current := func() (skills.Skill, error) {
		return r.cfg.Skills.View(lasting, skills.Filter{Visible: request.Visible}).Get(key.id)
	}
	if at, upToDate := r.reuse(key, skill.Content, current); upToDate {
		return at, nil
	}
	listing, err := skills.ListFiles(ctx, skill.Content) // this may be a download, so it holds no lock
	if err != nil {
		return layout{}, err
	}
	// The skill may have been withdrawn since the caller found it.
	defer r.pruneSoon()
	r.mu.Lock()
	defer r.mu.Unlock()
	c, err := r.placeFor(key, skill.Name, listing)
	if err != nil {
		return layout{listing: listing}, err
	}
	c.current, c.content = current, skill.Content
	if err = r.write(ctx, c, listing); err == nil {
		err = r.recordOf(c).save(c.top)
	}
	if err != nil {
		return layout{listing: listing}, errors.Join(err, r.remove(key, c))
	}
	return c.layout(), nil
}

func (r *Renderer) reuse(key copyKey, content skills.Content, current func() (skills.Skill, error)) (layout, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.copies[key] {
		if skills.SameContent(c.content, content) && c.exists() {
			c.current = current
			return c.layout(), true
		}
	}
	return layout{}, false
}

// placeFor returns the copy that a listing belongs in, which may be a new one. It needs r.mu.
func (r *Renderer) placeFor(key copyKey, name string, listing *skills.Listing) (c *skillCopy, err error) {
	owners := ownersIn(listing)
	for _, c := range r.copies[key] {
		if maps.Equal(ownersIn(c.listing), owners) {
			return c, nil
		}
	}
	parent, err := r.copiesDir()
	if err != nil {
		return nil, err
	}
	r.made++
	c = &skillCopy{top: filepath.Join(parent, strconv.Itoa(r.made)), label: "skill", listing: listing}
	name = skills.FoldName(name)
	if skillfs.CheckPath(name) == nil && len(name) < 200 {
		c.label = name
	}
	r.copies[key] = append(r.copies[key], c)
	return c, nil
}

// copiesDir returns the directory that holds the copies. It needs r.mu.
func (r *Renderer) copiesDir() (dir string, err error) {
	if r.closed {
		return "", errors.New("the run has ended")
	}
	if r.temp == nil || !skillfs.Exists(r.temp.Path()) {
		_ = r.temp.Close() // a cleaner has removed the files
		if r.temp, err = tempdir.Make(); err != nil {
			return "", err
		}
	}
	return r.temp.Path(), nil
}

// write brings a copy up to date. It leaves what the agent has added, and what has not changed at the source.
func (r *Renderer) write(ctx context.Context, c *skillCopy, listing *skills.Listing) error {
	if err := os.MkdirAll(c.top, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(c.top)
	if err != nil {
		return err
	}
	defer root.Close()
	dir, files := c.subdir(listing), slices.Concat(listing.Files, listing.Outside)
	if c.sums == nil {
		c.sums, err = skillcopy.Write(ctx, root, dir, files)
		return err
	}
	outdated, unchanged := maps.Clone(c.sums), skillcopy.Sums{}
	files = slices.DeleteFunc(files, func(file skillfs.File) bool {
		name := path.Join(dir, file.Path)
		info, err := root.Lstat(name)
		needsMode := err == nil && file.Executable && !skillfs.IsExecutable(info.Mode())
		if err != nil || needsMode || !hasSum(file, c.sums[name]) {
			outdated[name] = c.sums[name] // a file that the agent has put there has no sum, and so counts as edited
			return false
		}
		unchanged[name] = c.sums[name]
		delete(outdated, name)
		return true
	})
	if err := r.keep(r.recordOf(c), root, outdated.Edited(root)); err != nil {
		return err
	}
	c.listing, c.sums = listing, unchanged
	for name := range outdated {
		_ = root.RemoveAll(name) // what stays in the way fails the write
	}
	written, err := skillcopy.Write(ctx, root, dir, files)
	maps.Copy(c.sums, written)
	return err
}

func hasSum(file skillfs.File, sum string) bool {
	content, err := file.Open()
	if err != nil {
		return false
	}
	defer content.Close()
	now, err := skillcopy.Sum(content)
	return err == nil && now == sum
}

// remove needs r.mu. If the edits cannot be kept, the copy stays on disk, and Close tries again.
func (r *Renderer) remove(key copyKey, c *skillCopy) error {
	r.copies[key] = slices.DeleteFunc(r.copies[key], func(other *skillCopy) bool { return other == c })
	if len(r.copies[key]) == 0 {
		delete(r.copies, key)
	}
	return r.withdraw(c.top, r.recordOf(c))
}
