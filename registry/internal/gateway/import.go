package gateway

import (
	"context"
	"io"
	"slices"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/tempfile"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/registry/internal/importer"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// concurrentUnpacks bounds the archives whose lists of files are in memory at once. The files stay
// on disk, so a slow upload holds up no other.
const concurrentUnpacks = 2

// Upload is a received file. Whoever gets one closes it.
type Upload struct {
	file    *tempfile.File
	content *io.SectionReader
	name    string
}

// Receive copies a file of at most client.MaxImportBytes to a temporary one.
func Receive(body io.Reader, name string) (*Upload, error) {
	file, err := tempfile.New()
	if err != nil {
		return nil, err
	}
	content, err := file.Append(io.LimitReader(body, client.MaxImportBytes+1))
	if content != nil && content.Size() > client.MaxImportBytes {
		err = ErrImportTooLarge()
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return &Upload{file: file, content: content, name: name}, nil
}

// ErrImportTooLarge refuses a file above client.MaxImportBytes.
func ErrImportTooLarge() error {
	return skills.Errorf(skills.CodeTooLarge, "an import may have at most %d MiB", client.MaxImportBytes>>20)
}

// Close discards the file. It accepts a nil Upload.
func (u *Upload) Close() {
	if u != nil {
		u.file.Close()
	}
}

// ImportURL downloads a file and imports it. It asks nobody for a skill that cannot be changed.
func (g *Gateway) ImportURL(ctx context.Context, c *store.Caller, r client.ImportRequest) (*client.Skill, error) {
	if _, err := g.editable(ctx, c, r.SkillID); err != nil {
		return nil, err
	}
	upload, err := download(ctx, g.web, r.URL)
	if err != nil {
		return nil, err
	}
	defer upload.Close()
	return g.Import(ctx, c, r.SkillID, upload)
}

// Import replaces a skill's files with those of an archive, or only its SKILL.md, in one transaction.
func (g *Gateway) Import(ctx context.Context, c *store.Caller, skillID string, u *Upload) (*client.Skill, error) {
	target, err := g.editable(ctx, c, skillID)
	if err != nil {
		return nil, err
	}
	if err := g.unpacking.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer g.unpacking.Release(1)
	found, err := importer.Read(ctx, u.content, u.file, u.name, target.Slug, target.Name)
	if err != nil {
		return nil, err
	}
	return g.store(ctx, c, skillID, found)
}

// ImportText replaces a skill's SKILL.md with the request's Content.
func (g *Gateway) ImportText(ctx context.Context, c *store.Caller, r client.ImportRequest) (*client.Skill, error) {
	return g.store(ctx, c, r.SkillID, importer.Text(r.Content))
}

func (g *Gateway) store(
	ctx context.Context, c *store.Caller, skillID string, found *importer.Skill,
) (*client.Skill, error) {
	content, err := library.NewContent(found.Files, "")
	if err != nil {
		return nil, err
	}
	if content.Document.HasFault(document.FaultEncoding) {
		return nil, skills.Errorf(skills.CodeInvalidSkill,
			"%s is not UTF-8, so characters would be lost; save it as UTF-8", skills.MainFile)
	}
	skill, err := mutate(ctx, g, c, func(_ *store.Tx, owner library.Human) (*client.Skill, error) {
		if found.OnlyText {
			return owner.ReplaceText(skillID, content)
		}
		return owner.Replace(skillID, content)
	})
	if err != nil {
		return nil, err
	}
	skill.Warnings = slices.Concat(skill.Warnings, content.Warnings(), found.Warnings)
	return skill, nil
}

func (g *Gateway) editable(ctx context.Context, c *store.Caller, skillID string) (skill *store.Skill, err error) {
	err = g.db.Query(ctx, c.Workspace.ID, func(tx *store.Tx) error {
		skill, err = library.As(tx, c.Agent.OwnerID).Editable(skillID)
		return err
	})
	return skill, err
}
