package mcpserver

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

type readArgs struct {
	SkillID string `json:"skill_id"`
	Path    string `json:"path"`
	Offset  *count `json:"offset"`
}

func (s *service) readSkillFile(ctx context.Context, args readArgs) (*mcp.CallToolResult, error) {
	if args.Path == "" {
		return nil, skills.Errorf(skills.CodeMissingParameter,
			"path is required: one of the files that %s lists", toolGet)
	}
	// Once a person has invoked a skill that the model is not offered, the model
	// needs its files. It never gets the instructions this way.
	views := []viewFunc{s.modelView, s.personView}
	name := path.Clean(filepath.ToSlash(args.Path))
	if skillfs.IsMain(name) {
		views = views[:1]
	}
	skill, err := s.find(ctx, args.SkillID, views...)
	if err != nil {
		return nil, err
	}
	file, err := s.findFile(ctx, skill, name)
	if err != nil {
		return nil, err
	}
	data, err := readAll(ctx, file)
	if err != nil {
		return nil, err
	}
	offset := int(*cmp.Or(args.Offset, new(count)))
	if offset == 0 {
		s.emit(ctx, fileEvent(toolRead, &skill, file.Path))
	}
	if decoded, ok := asText(data); ok {
		return textResult(decoded, offset, toolRead)
	}
	if image, ok := asImage(data); ok && offset <= len(data) {
		return image, nil
	}
	if len(data) > maxBlobSize && args.Offset == nil {
		// A model can do nothing with a piece of a PDF. Without a directory, pieces are all that there is.
		if dir, err := s.renderer.Dir(ctx, skill, s.renderRequest(ctx)); err == nil {
			return pathResult(filepath.Join(dir, file.Path), len(data)), nil
		}
	}
	return blobResult(data, offset, fileURI(rootURI(skill), file.Path))
}

// findFile returns the file that a model means by name: one of the skill's own, or one that it names outside.
func (s *service) findFile(ctx context.Context, skill skills.Skill, name string) (skillfs.File, error) {
	if filepath.IsAbs(name) {
		dir, _ := s.renderer.Dir(ctx, skill, s.renderRequest(ctx)) // without one, no absolute path is the skill's
		if relative, err := filepath.Rel(dir, name); err == nil {
			name = filepath.ToSlash(relative)
		}
	}
	if file, found := quickFind(ctx, skill, name); found {
		return file, nil
	}
	listing, err := skills.ListFiles(ctx, skill.Content)
	if err != nil {
		return skillfs.File{}, err
	}
	if file, found := listing.Lookup(name); found {
		return file, nil
	}
	if sibling, found := s.siblingIn(ctx, name); found && sibling.ID != skill.ID {
		return skillfs.File{}, errNoFile(skill, name, "; "+sibling.ID+" is a skill of its own: load it with "+toolGet)
	}
	var names []string
	for _, file := range slices.Concat(listing.Files, listing.Outside) {
		names = append(names, file.Path)
	}
	return skillfs.File{}, errNoFile(skill, name, nearFiles(name, names))
}

// siblingIn returns the skill that a path such as ../lint/run.sh leads into, if the model may load it.
func (s *service) siblingIn(ctx context.Context, name string) (sibling skills.Skill, found bool) {
	beside, isOutside := strings.CutPrefix(name, "../")
	if !isOutside || skillfs.IsOutside(beside) {
		return sibling, false
	}
	dir, _, _ := strings.Cut(beside, "/")
	sibling, err := s.modelView(ctx).Get(dir)
	return sibling, err == nil
}

// quickFind finds one of a skill's own files, if it can do so without listing them all.
func quickFind(ctx context.Context, skill skills.Skill, name string) (skillfs.File, bool) {
	if name == skills.MainFile {
		return ownFile(ctx, skill, name), true
	}
	lister, isScanned := skill.Content.(skillfs.Lister)
	if !isScanned || skillfs.IsOutside(name) {
		return skillfs.File{}, false
	}
	file, err := lister.Find(ctx, name)
	return file, err == nil
}

func ownFile(ctx context.Context, skill skills.Skill, name string) skillfs.File {
	return skillfs.File{Path: name, Opener: func() (io.ReadCloser, error) { return skill.Content.Open(ctx, name) }}
}

// ownFiles returns a skill's own files. Opening those of a scanned skill takes no further walk.
func ownFiles(ctx context.Context, skill skills.Skill) (files []skillfs.File, err error) {
	if lister, isScanned := skill.Content.(skillfs.Lister); isScanned {
		listing, err := lister.List(ctx, skillfs.Options{})
		if err != nil {
			return nil, err
		}
		return listing.Files, nil
	}
	listed, err := skill.Content.Files(ctx)
	for _, f := range listed {
		file := ownFile(ctx, skill, f.Path)
		file.Size = f.Size
		files = append(files, file)
	}
	return files, err
}

// readOwn reads one of the files in the skill's directory.
func readOwn(ctx context.Context, skill skills.Skill, name string) ([]byte, error) {
	if file, found := quickFind(ctx, skill, name); found {
		return readAll(ctx, file)
	}
	files, err := ownFiles(ctx, skill)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, file := range files {
		if skillfs.SamePath(file.Path, name) {
			return readAll(ctx, file)
		}
		names = append(names, file.Path)
	}
	return nil, errNoFile(skill, name, nearFiles(name, names))
}

// nearFiles is the hint for a name that is not among a skill's files.
func nearFiles(name string, names []string) string {
	hint := text.DidYouMean(text.NearNames(name, slices.Values(names)))
	if hint == "" && !filepath.IsLocal(name) {
		return "; outside the skill's directory, only the files that it names can be read"
	}
	return hint
}

func errNoFile(skill skills.Skill, name, hint string) error {
	return skills.Errorf(skills.CodeFileNotFound,
		"the skill %s has no file %q%s", skill.ID, skills.Shorten(name, 300), hint)
}

func readAll(ctx context.Context, file skillfs.File) ([]byte, error) {
	if file.Size > largeSize {
		if err := awaitTurn(ctx); err != nil {
			return nil, err
		}
	}
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data, err := io.ReadAll(io.LimitReader(content, largeSize+1))
	if err == nil && len(data) > largeSize {
		data, err = readRest(ctx, data, content, file.Size)
	}
	if len(data) > skills.MaxSkillSize {
		return nil, skills.Errorf(skills.CodeTooLarge, "%q is larger than %d MiB", file.Path, skills.MaxSkillSize>>20)
	}
	return data, err
}

// readRest reads on in a file that is large, even if its size was not known.
func readRest(ctx context.Context, start []byte, content io.Reader, size int64) ([]byte, error) {
	if err := awaitTurn(ctx); err != nil {
		return nil, err
	}
	data := bytes.NewBuffer(start)
	data.Grow(int(min(size, skills.MaxSkillSize)))
	_, err := data.ReadFrom(io.LimitReader(content, int64(skills.MaxSkillSize+1-len(start))))
	return data.Bytes(), err
}
