package catalog

import (
	"bytes"
	"context"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// content reads a skill from the file. Every read checks visibility in the same
// transaction, so a Skill that a caller kept gives nothing after a revocation.
type content struct {
	openings *blockOpenings
	skill    *skills.Skill
	body     int64
	// position is the skill's place in the block of openings.
	position int
}

// read calls do with the id of the skill's body. That is the body which was
// listed while an active subscription has it, and else the skill's newest.
func (s *content) read(ctx context.Context, do func(t *tx, body int64)) error {
	c := s.openings.c
	return c.read(ctx, func(t *tx) {
		p, err := c.readPlan(ctx, t)
		if err != nil {
			t.fail(err)
			return
		}
		id := strings.TrimPrefix(s.skill.ID, idPrefix)
		var best int64
		for _, ref := range p.copies {
			var body int64
			t.get([]any{&body}, `SELECT body FROM skills WHERE generation = ? AND id = ?`, ref.generation, id)
			if body == s.body {
				best = body
				break
			}
			best = max(best, body)
		}
		if best == 0 {
			t.fail(skills.Errorf(skills.CodeSkillNotFound, "there is no skill %q", s.skill.ID))
			return
		}
		do(t, best)
	})
}

// mainFile composes SKILL.md, whose header always agrees with the listing.
func (t *tx) mainFile(body int64) string {
	var packed, text string
	t.get([]any{&packed, &text}, `SELECT entry, content FROM bodies WHERE id = ?`, body)
	var skill skills.Skill
	var u unpacker
	u.summary(packed, &skill)
	t.fail(u.err)
	return skills.Compose(skill.Name, skill.Description, skill.Tags, text)
}

func (s *content) Document(ctx context.Context) (*skills.Document, error) {
	var text string
	if err := s.read(ctx, func(t *tx, body int64) { text = t.mainFile(body) }); err != nil {
		return nil, err
	}
	return skills.Parse([]byte(text), s.skill.Name)
}

func (s *content) Files(ctx context.Context) (files []skills.File, err error) {
	err = s.read(ctx, func(t *tx, body int64) { files = s.storedFiles(t, body) })
	return slices.DeleteFunc(files, func(file skills.File) bool { return skillfs.IsOutside(file.Path) }), err
}

func (s *content) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	if skillfs.IsOutside(path) {
		return nil, s.errNoFile(path)
	}
	return s.openStored(ctx, path)
}

func (s *content) errNoFile(path string) error {
	return skills.Errorf(skills.CodeFileNotFound, "the skill %q has no file %q", s.skill.ID, path)
}

// openStored also opens the files outside the skill.
func (s *content) openStored(ctx context.Context, path string) (io.ReadCloser, error) {
	var data []byte
	err := s.read(ctx, func(t *tx, body int64) {
		if path == skills.MainFile {
			data = []byte(t.mainFile(body))
		} else if !t.get([]any{&data}, selectFile, body, path) {
			t.fail(s.errNoFile(path))
		}
	})
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

func (s *content) SearchText(ctx context.Context) string {
	return s.opening(ctx, searchedBytes(s.openings.c.loaded.Load().distinct))
}

// searchedBytes returns how many bytes of each body are searched among count skills.
func searchedBytes(count int) int {
	switch {
	case count > maxBodiesRead:
		return openingSize
	case count > maxFullySearched:
		return searchedSize / count
	}
	return math.MaxInt
}

// opening returns the first size bytes of the body.
func (s *content) opening(ctx context.Context, size int) string {
	if size == openingSize {
		if openings := s.openings.read(ctx); s.position < len(openings) {
			return openings[s.position]
		}
	}
	text := s.listedText(ctx)
	if doc, err := skills.Parse([]byte(text), s.skill.Name); err == nil {
		text = doc.Body
	}
	if len(text) <= size {
		return text
	}
	return openingOf(text, size)
}

const selectText = `SELECT generation, content FROM bodies WHERE id = ?`

// listedText returns the text that was listed, or nothing if that is replaced,
// hidden or unreadable: the skill is then still found by its name and
// description. It runs for every skill, so it spares a transaction.
func (s *content) listedText(ctx context.Context) (text string) {
	c := s.openings.c
	var generation int64
	row := c.selectText.QueryRowContext(context.WithoutCancel(ctx), s.body)
	if err := row.Scan(&generation, &text); err != nil {
		return ""
	}
	if p, err := c.readPlan(ctx, nil); err != nil || !p.serves(generation) {
		return ""
	}
	return text
}

// blockOpenings reads the openings of the block from which a skill was first loaded.
type blockOpenings struct {
	c  *Catalog
	id int64

	mu sync.Mutex
	// cached is needed only while the search index is built.
	cached weak.Pointer[[]string]
}

// read returns nothing once the block is replaced or not visible.
func (b *blockOpenings) read(ctx context.Context) []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if kept := b.cached.Value(); kept != nil {
		return *kept
	}
	var u unpacker
	_ = b.c.read(ctx, func(t *tx) { // the caller then reads the skill by itself
		var generation int64
		t.get([]any{&generation, &u.rest}, `SELECT generation, CAST(openings AS TEXT) FROM blocks WHERE id = ?`, b.id)
		p, err := b.c.readPlan(ctx, t)
		if err != nil || !p.serves(generation) {
			u.rest = ""
		}
	})
	openings := make([]string, 0, blockSize)
	for u.rest != "" {
		openings = append(openings, u.text())
	}
	b.cached = weak.Make(&openings)
	return openings
}
