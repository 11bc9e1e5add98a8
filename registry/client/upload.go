package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"syscall"

	"github.com/skilldriver/skilldriver/skills"
)

// MaxImportBytes bounds the file or download of an import.
const MaxImportBytes = 64 << 20

func (c *Client) importFile(ctx context.Context, r ImportRequest) (*Skill, error) {
	file, size, err := openInside(c.workDir, r.File)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	req, err := postForm("/import", formField{"skillId", r.SkillID}, formField{"file", filepath.Base(r.File)},
		io.NewSectionReader(file, 0, size))
	if err != nil {
		return nil, err
	}
	return command[Skill](ctx, c, req)
}

type formField struct{ name, value string }

// postForm sends a text and a file, whose value is its name. The form is written around the content,
// so that the content streams and the length is known.
func postForm(path string, text, file formField, content *io.SectionReader) (request, error) {
	var frame bytes.Buffer
	form := multipart.NewWriter(&frame)
	if err := form.WriteField(text.name, text.value); err != nil {
		return request{}, err
	}
	if _, err := form.CreateFormFile(file.name, file.value); err != nil {
		return request{}, err
	}
	head := frame.Len()
	if err := form.Close(); err != nil {
		return request{}, err
	}
	before, after := bytes.NewReader(frame.Bytes()[:head]), bytes.NewReader(frame.Bytes()[head:])
	return request{
		method: http.MethodPost, path: path, timeout: importTimeout,
		body: io.MultiReader(before, content, after), contentType: form.FormDataContentType(),
		length: int64(frame.Len()) + content.Size(),
	}, nil
}

func openInside(workDir, name string) (*os.File, int64, error) {
	rel, err := relativeTo(workDir, name)
	if err != nil {
		return nil, 0, err
	}
	root, err := os.OpenRoot(workDir)
	if err != nil {
		return nil, 0, unreadable(name, err)
	}
	defer root.Close()
	checked, err := checkFile(root, rel)
	if err != nil {
		return nil, 0, err
	}
	// O_NONBLOCK keeps a pipe that is put in the file's place from blocking the open.
	file, err := root.OpenFile(rel, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, unreadable(name, err)
	}
	if opened, err := file.Stat(); err != nil || !os.SameFile(checked, opened) {
		file.Close()
		return nil, 0, skills.Errorf(skills.CodeInvalidParameter,
			"%q was replaced while it was being opened; try again", name)
	}
	return file, checked.Size(), nil
}

// relativeTo takes a relative name, or an absolute one under either spelling of a working
// directory that is itself reached through a link.
func relativeTo(workDir, name string) (string, error) {
	if filepath.IsLocal(name) {
		return filepath.Clean(name), nil
	}
	given, err := filepath.Abs(workDir)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(given)
	if err != nil {
		return "", unreadable(name, err)
	}
	for _, dir := range []string{given, resolved} {
		if rel, err := filepath.Rel(dir, name); err == nil && filepath.IsLocal(rel) {
			return rel, nil
		}
	}
	return "", skills.Errorf(skills.CodeInvalidParameter,
		"%q is outside the working directory %s; copy it there first", name, given)
}

func checkFile(root *os.Root, rel string) (fs.FileInfo, error) {
	for part := rel; part != "."; part = filepath.Dir(part) {
		if info, err := root.Lstat(part); err == nil && info.Mode()&fs.ModeSymlink != 0 {
			return nil, skills.Errorf(skills.CodeInvalidParameter, "%q is a symbolic link; name the file itself", part)
		}
	}
	info, err := root.Lstat(rel)
	switch {
	case err != nil:
		return nil, unreadable(rel, err)
	case !info.Mode().IsRegular():
		return nil, skills.Errorf(skills.CodeInvalidParameter,
			"%q is not a regular file; import a SKILL.md, or a zip or tar.gz of the skill's folder", rel)
	case info.Size() > MaxImportBytes:
		return nil, skills.Errorf(skills.CodeTooLarge,
			"%q has %d bytes, and an import may have %d MiB", rel, info.Size(), MaxImportBytes>>20)
	}
	return info, nil
}

func unreadable(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return skills.Errorf(skills.CodeFileNotFound, "there is no file %q in the working directory", name)
	}
	return skills.Errorf(skills.CodeInvalidParameter, "cannot read %q: %v", name, err)
}
