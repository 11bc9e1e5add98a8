package web

import (
	"bufio"
	"cmp"
	"html/template"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/filediff"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/tempfile"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/registry/internal/web/markdown"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	// maxShownBytes is as much of a file as a page shows. Any SKILL.md fits.
	maxShownBytes = document.MaxSize
	// maxLines bounds the lines that a file has numbers for, and those of all patches on one page.
	maxLines = 50_000
)

// fileRequest selects a file. The zero value is the latest SKILL.md, rendered.
type fileRequest struct {
	version  int64
	path     string
	asSource bool
}

func (v *visit) fileRequest() fileRequest {
	return fileRequest{v.number("version"), v.Query("path"), v.Query("source") != ""}
}

// fileView is one file of one revision, beside the revision's other files.
type fileView struct {
	skillID  string
	Revision *store.Revision
	Files    []store.File
	File     store.File

	// A text is either Lines, or Rendered below its frontmatter, Header.
	Lines    []string
	Header   string
	Rendered template.HTML
	// IsCut is set if only the beginning is shown.
	IsMarkdown, IsImage, IsBinary, IsCut bool

	Flow *flowView
}

// find looks up the file, and reads none of it.
func (r fileRequest) find(tx *store.Tx, s *store.Skill) (f *fileView, err error) {
	f = &fileView{skillID: s.ID}
	if f.Revision, err = revisionWithFiles(tx, s, r.version); err != nil {
		return nil, err
	}
	if f.Files, err = tx.FileList(s.ID, f.Revision.Version); err != nil {
		return nil, err
	}
	file := store.FindFile(f.Files, cmp.Or(r.path, skills.MainFile))
	if file == nil {
		return nil, skills.Errorf(skills.CodeNotFound, "version %d of the skill has no such file", f.Revision.Version)
	}
	f.File = *file
	return f, nil
}

func readFile(v *visit, tx *store.Tx, s *store.Skill) (*fileView, error) {
	return newFileView(tx, s, v.fileRequest())
}

func newFileView(tx *store.Tx, s *store.Skill, r fileRequest) (*fileView, error) {
	f, err := r.find(tx, s)
	if err != nil {
		return nil, err
	}
	beginning := f.File
	beginning.Size = min(f.File.Size, maxShownBytes)
	data, err := tx.ReadFile(beginning)
	if err != nil {
		return nil, err
	}
	f.IsCut = beginning.Size < f.File.Size
	f.show(data, r.asSource)

	flowFile := store.FindFile(f.Files, skills.FlowFile)
	if flowFile != nil && (f.File.Path == skills.MainFile || f.File.Path == skills.FlowFile) {
		f.Flow, err = readFlow(tx, *flowFile)
	}
	return f, err
}

// imageType returns the media type of a picture that can hold no script, or "".
func imageType(data []byte) string {
	found := http.DetectContentType(data)
	if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, found) {
		return found
	}
	return ""
}

func (f *fileView) show(data []byte, asSource bool) {
	source, err := text.Decode(string(data))
	f.IsMarkdown = skillfs.IsMarkdown(f.File.Path)
	if err != nil || filediff.IsBinary(f.File.Path, source) {
		f.IsBinary, f.IsImage, f.IsCut = true, imageType(data) != "", false
		return
	}
	source = strings.ToValidUTF8(source, "\uFFFD")
	if f.IsMarkdown && !asSource {
		body := document.BodyOf(source)
		header, isSplit := strings.CutSuffix(source, body)
		rendered, isRendered := markdown.Render(body, f.href)
		if isSplit && isRendered && rendered != "" {
			f.Header, f.Rendered = strings.TrimSpace(header), rendered
			return
		}
		f.IsMarkdown = false
	}
	f.Lines = strings.SplitAfterN(source, "\n", maxLines)
	f.Lines = slices.DeleteFunc(f.Lines, func(line string) bool { return line == "" })
}

// Address returns that of a file of the same revision. page is "" or "/download".
func (f *fileView) Address(page, file string) string {
	query := url.Values{"version": {strconv.FormatInt(f.Revision.Version, 10)}, "path": {file}}
	return "/skills/" + url.PathEscape(f.skillID) + page + "?" + query.Encode()
}

// href returns where a link in the file leads: to a web page, to a file of the skill, or nowhere.
func (f *fileView) href(target string) string {
	link, err := url.Parse(target)
	switch {
	case err != nil:
		return ""
	case link.Host != "" && (link.Scheme == "https" || link.Scheme == "http"):
		return link.String()
	case link.Host != "" || link.Path == "":
		return ""
	}
	for _, file := range []string{path.Join(path.Dir(f.File.Path), link.Path), path.Clean(link.Path)} {
		if store.FindFile(f.Files, file) != nil {
			return f.Address("", file)
		}
	}
	return ""
}

// download sends a file from a copy on disk, so that a slow browser holds neither memory nor a connection
// to the database.
func (s *Site) download(v *visit) error {
	var name, mediaType string
	var copied *tempfile.Copy
	err := s.read(v, func(tx *store.Tx, reviewer library.Human) error {
		skill, err := reviewer.Past(v.r.PathValue("id"))
		if err != nil {
			return err
		}
		f, err := v.fileRequest().find(tx, skill)
		if err != nil {
			return err
		}
		name = path.Base(f.File.Path)
		copied, err = tempfile.Fill(func(w *bufio.Writer) error {
			for n := range f.File.Parts() {
				part, err := tx.FilePart(f.File, n)
				if err != nil {
					return err
				}
				if n == 0 {
					mediaType = imageType(part)
				}
				_, _ = w.Write(part) // Fill reports a failure
			}
			return nil
		})
		return err
	})
	if err != nil {
		return err
	}
	defer copied.Close()
	v.w.Header().Set("Content-Type", cmp.Or(mediaType, "application/octet-stream"))
	v.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": name}))
	http.ServeContent(v.w, v.r, "", time.Time{}, copied)
	return nil
}
