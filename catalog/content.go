package catalog

import (
	"bytes"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/rank"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// content reads a skill from the file. Every read checks visibility in the same
// transaction, so a Skill that a caller kept gives nothing after a revocation.
type content struct {
	c     *Catalog
	skill *skills.Skill
	body  int64
}

// read calls do with the skill's body. That is the body which was
// listed while an active subscription has it, and else the skill's newest.
func (s *content) read(ctx context.Context, do func(*tx, visibleBody)) error {
	c := s.c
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
		do(t, visibleBody{content: s, id: best, plan: p})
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
	if err := s.read(ctx, func(t *tx, body visibleBody) { text = t.mainFile(body.id) }); err != nil {
		return nil, err
	}
	return skills.Parse([]byte(text), s.skill.Name)
}

func (s *content) Files(ctx context.Context) (files []skills.File, err error) {
	err = s.read(ctx, func(t *tx, body visibleBody) { files = s.storedFiles(t, body.id) })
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
	err := s.read(ctx, func(t *tx, body visibleBody) {
		if path == skills.MainFile {
			data = []byte(t.mainFile(body.id))
		} else if !t.get([]any{&data}, selectFile, body.id, path) {
			t.fail(s.errNoFile(path))
		}
	})
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(data)), nil
}

func (s *content) SearchText(ctx context.Context) string {
	return s.WithText(ctx, labelsOf(s.skill)).Body
}

// WithText implements [rank.Keeper].
func (s *content) WithText(ctx context.Context, labels rank.Doc) rank.Doc {
	return withText(labels, s.listedText(ctx))
}

// Locate implements [rank.Keeper]. A program may have given the content to a skill with other labels.
func (s *content) Locate(labels rank.Doc) rank.Place {
	own := s.skill
	if labels.Name != own.Name || labels.Description != own.Description || !slices.Equal(labels.Tags, own.Tags) {
		return rank.Place{}
	}
	return s.c.index.locate(s.body)
}

func labelsOf(s *skills.Skill) rank.Doc {
	return rank.Doc{Name: s.Name, Description: s.Description, Tags: s.Tags}
}

// withText adds to a skill's labels what is searched of its stored text. A change
// to the result for the same text needs a new version of rank's stored format.
func withText(labels rank.Doc, text string) rank.Doc {
	labels.WhenToUse, labels.Body = document.SearchedText(text)
	return labels
}

const selectText = `SELECT generation, content FROM bodies WHERE id = ?`

// listedText returns the text that was listed, or nothing if that is replaced,
// hidden or unreadable: the skill is then still found by its name and
// description. It may run for every skill, so it spares a transaction.
func (s *content) listedText(ctx context.Context) (text string) {
	c := s.c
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
