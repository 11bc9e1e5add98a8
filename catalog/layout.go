package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// layout is where a skill lay in its repo, and which of its files belong to other skills.
type layout struct {
	dir    string
	owners map[string][]feed.Owner
}

func layoutOf(from *feed.Skill) layout {
	l := layout{dir: "."}
	if from.Outside != nil {
		l.dir = from.Outside.Dir
	}
	for _, file := range allFiles(from) {
		if len(file.Owners) == 0 {
			continue
		}
		if l.owners == nil {
			l.owners = map[string][]feed.Owner{}
		}
		l.owners[file.Path] = file.Owners
	}
	return l
}

// allFiles returns a skill's supporting files, and then those outside it.
func allFiles(from *feed.Skill) []feed.File {
	if from.Outside == nil {
		return from.Files
	}
	return slices.Concat(from.Files, from.Outside.Files)
}

// insertLayout returns how many bytes it stored.
func (t *tx) insertLayout(body int64, l layout) int {
	if l.dir == "." && l.owners == nil {
		return 0
	}
	owners, err := json.Marshal(l.owners)
	t.fail(err)
	t.exec(`INSERT INTO layouts VALUES (?, ?, ?)`, body, l.dir, owners)
	return len(l.dir) + len(owners)
}

func (t *tx) layout(body int64) layout {
	l := layout{dir: "."}
	var owners []byte
	if t.get([]any{&l.dir, &owners}, `SELECT dir, owners FROM layouts WHERE body = ?`, body) {
		t.fail(json.Unmarshal(owners, &l.owners))
	}
	return l
}

// Kept implements [skillfs.Keeper].
func (s *content) Kept(ctx context.Context) (*skills.Listing, error) {
	var files []skills.File
	var l layout
	var listed visibleBody
	err := s.read(ctx, func(t *tx, body visibleBody) {
		files, l, listed = s.storedFiles(t, body.id), t.layout(body.id), body
	})
	if err != nil {
		return nil, err
	}
	listing := &skills.Listing{Dir: l.dir}
	for _, stored := range files {
		file := skillfs.File{
			Path: stored.Path, Size: stored.Size, Executable: stored.Executable, ModTime: stored.ModTime,
			Opener: func() (io.ReadCloser, error) { return listed.open(ctx, stored.Path) },
		}
		for _, owner := range l.owners[file.Path] {
			file.Owners = append(file.Owners, skillfs.Owner{Name: owner.Name, Description: owner.Description})
		}
		if skillfs.IsOutside(file.Path) {
			listing.Outside = append(listing.Outside, file)
		} else {
			listing.Files = append(listing.Files, file)
		}
	}
	return listing, nil
}

// visibleBody is a body, and a plan under which it was visible.
type visibleBody struct {
	content *content
	id      int64
	plan    *plan
}

const selectFile = `SELECT data FROM files WHERE body = ? AND path = ?`

// open spares a transaction for each file of a copy: while the plan stays the same, so does the body.
func (b visibleBody) open(ctx context.Context, path string) (io.ReadCloser, error) {
	c := b.content.c
	var data []byte
	if c.selectFile.QueryRowContext(context.WithoutCancel(ctx), b.id, path).Scan(&data) == nil {
		if now, err := c.readPlan(ctx, nil); err == nil && now.equal(b.plan) {
			return io.NopCloser(bytes.NewReader(data)), nil
		}
	}
	return b.content.openStored(ctx, path)
}

// storedFiles lists a body's own files and those outside it, by path.
func (s *content) storedFiles(t *tx, body int64) []skills.File {
	file := skills.File{Path: skills.MainFile, Size: int64(len(t.mainFile(body))), ModTime: s.skill.UpdatedAt}
	files := []skills.File{file}
	t.each([]any{&file.Path, &file.Size, &file.Executable}, func() { files = append(files, file) },
		`SELECT path, length(data), executable FROM files WHERE body = ?`, body)
	slices.SortFunc(files, func(a, b skills.File) int { return strings.Compare(a.Path, b.Path) })
	return files
}
