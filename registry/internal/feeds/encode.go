package feeds

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"strconv"
	"strings"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// Answer is a page on its way to a client.
type Answer struct {
	// Page holds all but the skills.
	Page   *feed.Page
	skills *body // nil if there are none
}

// JSON returns the whole page and its length. It can be read until Close.
func (a *Answer) JSON() (io.Reader, int64, error) {
	if a.skills == nil {
		data, err := json.Marshal(a.Page)
		return bytes.NewReader(append(data, '\n')), int64(len(data)) + 1, err
	}
	head, err := openObject(struct {
		*feed.Page
		Skills omitted `json:"skills,omitempty"`
	}{Page: a.Page}, `"skills":`)
	const tail = "}\n"
	list := io.NewSectionReader(a.skills.data, 0, a.skills.data.Size())
	whole := io.MultiReader(bytes.NewReader(head), list, strings.NewReader(tail))
	return whole, int64(len(head)+len(tail)) + list.Size(), err
}

// Close frees what the answer holds.
func (a *Answer) Close() {
	if a.skills != nil {
		a.skills.close()
	}
}

// omitted hides the field of the same name in an embedded struct.
type omitted *struct{}

// openObject encodes a struct up to its closing brace, and begins one more field.
func openObject(value any, next string) ([]byte, error) {
	data, err := json.Marshal(value)
	return append(bytes.TrimSuffix(data, []byte("}")), ","+next...), err
}

// isSupporting is false for the two files that travel as fields of their skill, and for one outside it.
func isSupporting(path string) bool {
	return path != skills.MainFile && path != skills.FlowFile && !skillfs.IsOutside(path)
}

// encodeUsual reads the files of many small skills in one query.
func encodeUsual(tx *store.Tx, list []feed.Skill) ([]byte, error) {
	ids := make([]string, len(list))
	for i, s := range list {
		ids[i] = s.ID
	}
	files, err := tx.Files(ids)
	if err != nil {
		return nil, err
	}
	for i := range list {
		s := &list[i]
		for _, f := range files[s.ID] {
			switch {
			case f.Path == skills.MainFile:
				s.Content = string(f.Data)
			case isSupporting(f.Path):
				s.Files = append(s.Files, f)
			case skillfs.IsOutside(f.Path) && s.Outside != nil:
				s.Outside.Files = append(s.Outside.Files, f)
			}
		}
	}
	return json.Marshal(list)
}

// encodeLarge writes a page's only skill, and holds one part of one file at a time.
// A write to w that fails is reported by its Flush.
func encodeLarge(w *bufio.Writer, tx *store.Tx, s feed.Skill) error {
	revision, err := strconv.ParseInt(s.Version, 10, 64)
	if err != nil {
		return err
	}
	files, text, err := tx.FilesAndText(s.ID, revision)
	if err != nil {
		return err
	}
	outside := s.Outside
	s.Content, s.Outside = text, nil
	_ = w.WriteByte('[')
	if err := encodeWithFiles(w, tx, s, files, isSupporting); err != nil {
		return err
	}
	if outside != nil {
		_, _ = w.WriteString(`,"outside":`)
		withoutFiles := struct {
			*feed.Outside
			Files omitted `json:"files,omitempty"`
		}{Outside: outside}
		if err := encodeWithFiles(w, tx, withoutFiles, files, skillfs.IsOutside); err != nil {
			return err
		}
		_ = w.WriteByte('}')
	}
	_, err = w.WriteString("}]")
	return err
}

// encodeWithFiles writes a struct with the field "files", and leaves it open.
func encodeWithFiles(w *bufio.Writer, tx *store.Tx, value any, files []store.File, keep func(path string) bool) error {
	head, err := openObject(value, `"files":[`)
	if err != nil {
		return err
	}
	_, _ = w.Write(head)
	separator := ""
	for _, f := range files {
		if !keep(f.Path) {
			continue
		}
		_, _ = w.WriteString(separator)
		separator = ","
		if err := encodeFile(w, tx, f); err != nil {
			return err
		}
	}
	return w.WriteByte(']')
}

func encodeFile(w *bufio.Writer, tx *store.Tx, f store.File) error {
	head, err := openObject(struct {
		feed.File
		Data omitted `json:"data,omitempty"`
	}{File: feed.File{Path: f.Path, Executable: f.Executable, Owners: f.Owners}}, `"data":"`)
	if err != nil {
		return err
	}
	_, _ = w.Write(head)
	encoder := base64.NewEncoder(base64.StdEncoding, w)
	for n := range f.Parts() {
		part, err := tx.FilePart(f, n)
		if err != nil {
			return err
		}
		_, _ = encoder.Write(part)
	}
	_ = encoder.Close()
	_, err = w.WriteString(`"}`)
	return err
}
