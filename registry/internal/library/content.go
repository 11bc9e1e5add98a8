package library

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/flow"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	maxDescriptionLength = 16_000
	maxFaultsShown       = 10
)

// Header is what a skill is listed by. The SKILL.md that is stored always says the same.
type Header struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Tags        []string `json:"tags,omitempty"`
}

// Content is a checked set of a skill's files. Only SKILL.md is held in memory.
type Content struct {
	// Document is the SKILL.md as it came.
	Document          *skills.Document
	text, dir         string
	files             []store.File
	steps, parameters json.RawMessage
}

// NewContent checks the files of a skill, one of which must be SKILL.md. dir is as in [store.Skill].
func NewContent(files []store.File, dir string) (*Content, error) {
	if err := checkFiles(files, dir); err != nil {
		return nil, err
	}
	c := &Content{files: slices.Clone(files), dir: dir}
	store.SortFiles(c.files)
	for _, f := range c.files {
		var err error
		switch f.Path {
		case skills.MainFile:
			err = parseFile(f, c.readDocument)
		case skills.FlowFile:
			err = parseFile(f, c.readFlow)
		}
		if err != nil {
			problem := skills.ProblemOf(err, skills.CodeInvalidSkill, skills.SeverityError)
			return nil, skills.Errorf(problem.Code, "%s: %s", f.Path, problem.Message)
		}
	}
	if c.Document == nil {
		return nil, skills.Errorf(skills.CodeInvalidSkill, "there is no %s", skills.MainFile)
	}
	return c, nil
}

// parseFile reads no more than parse needs to refuse a file that is too large.
func parseFile(f store.File, parse func([]byte) error) error {
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	data := make([]byte, min(f.Size, max(skills.MaxDocumentSize, flow.MaxSize)+1))
	if _, err := io.ReadFull(content, data); err != nil {
		return err
	}
	return parse(data)
}

func (c *Content) readDocument(data []byte) (err error) {
	if c.Document, err = skills.Parse(data, ""); err != nil {
		return err
	}
	c.text, err = text.Decode(c.Document.Raw)
	if c.Document.HasFault(document.FaultEncoding) {
		c.text = strings.ToValidUTF8(c.text, "\uFFFD")
	}
	return err
}

func (c *Content) readFlow(data []byte) error {
	parsed, err := skills.ParseFlow(data)
	if err != nil {
		return err
	}
	if c.steps, err = json.Marshal(parsed.Steps); err != nil {
		return err
	}
	if c.parameters, err = json.Marshal(parsed.Parameters); err != nil {
		return err
	}
	// A subscriber gets the flow as JSON, which can be larger than its YAML.
	_, err = skills.ParseFlow(fmt.Appendf(nil, `{"parameters":%s,"steps":%s}`, c.parameters, c.steps))
	return err
}

// header returns what the SKILL.md declares, and fallback's values for what it does not.
func (c *Content) header(fallback Header) Header {
	doc := c.Document
	h := Header{Name: cmp.Or(doc.Name, fallback.Name), Description: doc.Description, Tags: doc.Tags}
	if doc.HasFault(document.FaultNoHeader, document.FaultNoDescription) {
		h.Description = fallback.Description
	}
	if len(h.Tags) == 0 {
		h.Tags = fallback.Tags
	}
	return h
}

// Warnings tells an importer what in the SKILL.md was missing or had to be repaired.
func (c *Content) Warnings() (list []string) {
	for _, f := range c.Document.Faults[:min(len(c.Document.Faults), maxFaultsShown)] {
		switch f.Kind {
		case document.FaultNoHeader:
			f.Message = "there is no frontmatter, so the skill keeps its name and description"
		case document.FaultNoName:
			f.Message = "the frontmatter has no name, so the skill keeps its own"
		case document.FaultNoDescription:
			f.Message = "the frontmatter has no description, so the skill keeps its own"
		}
		list = append(list, fmt.Sprintf("%s:%d: %s", skills.MainFile, f.Line, f.Message))
	}
	return list
}

// apply gives s this content under the header h, and returns the files to store.
func (c *Content) apply(s *store.Skill, h Header) ([]store.File, error) {
	s.Steps, s.Parameters, s.Dir = c.steps, c.parameters, c.dir
	if c.declares(h) {
		return slices.Clone(c.files), takeHeader(s, c.Document)
	}
	return compose(s, h, c.text, c.files)
}

// declares reports whether the SKILL.md has no fault and says exactly h, so that it can be stored as it came.
func (c *Content) declares(h Header) bool {
	doc := c.Document
	isSound := len(doc.Faults) == 0 && doc.Raw == c.text
	return isSound && doc.Name == h.Name && doc.Description == h.Description && slices.Equal(doc.Tags, h.Tags)
}

// compose returns files with a SKILL.md of this header and body. The header of s is read back from
// that text, so the two cannot disagree.
func compose(s *store.Skill, h Header, body string, files []store.File) ([]store.File, error) {
	name := strings.Join(strings.Fields(h.Name), " ")
	composed := skills.Compose(name, strings.TrimSpace(h.Description), h.Tags, body)
	doc, err := document.Parse(composed, "")
	if err != nil {
		return nil, err
	}
	if err := takeHeader(s, doc); err != nil {
		return nil, err
	}
	files = slices.Clone(files)
	main, written := store.FindFile(files, skills.MainFile), store.TextFile(skills.MainFile, composed)
	main.Size, main.Hash, main.Open = written.Size, written.Hash, written.Open
	return files, feed.CheckSize(len(files), store.TotalSize(files))
}

// takeHeader gives s the header of the SKILL.md that will be stored.
func takeHeader(s *store.Skill, doc *skills.Document) error {
	switch {
	case doc.Name == "" || strings.ContainsFunc(doc.Name, unicode.IsControl):
		return skills.Errorf(skills.CodeInvalidParameter, "the name must not be blank or hold control characters")
	case !store.IsText(doc.Description):
		return skills.Errorf(skills.CodeInvalidParameter, "the description must be text without NUL characters")
	case utf8.RuneCountInString(doc.Description) > maxDescriptionLength:
		return skills.Errorf(skills.CodeTooLarge,
			"the description is longer than %d characters; move detail into the content", maxDescriptionLength)
	}
	s.Name, s.Description, s.Tags = doc.Name, doc.Description, doc.Tags
	return nil
}

// checkFiles makes sure that the files can be written to any subscriber's disk.
func checkFiles(files []store.File, dir string) error {
	if err := feed.CheckSize(len(files), store.TotalSize(files)); err != nil {
		return err
	}
	var own, outside []string
	for _, f := range files {
		if dir != "" && skillfs.IsOutside(f.Path) {
			outside = append(outside, f.Path)
		} else {
			own = append(own, f.Path)
		}
	}
	err := skillfs.CheckPaths(own)
	if err == nil && dir != "" {
		err = skillfs.CheckOutside(dir, own, outside)
	}
	if err != nil {
		return skills.Errorf(skills.CodeInvalidSkill, "%w; rename or remove it", err)
	}
	return nil
}
