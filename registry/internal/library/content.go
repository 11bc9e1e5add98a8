package library

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/document"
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
	Name, Description string
	Tags              []string
}

// Content is a checked set of a skill's files.
type Content struct {
	// Document is the SKILL.md as it came.
	Document          *skills.Document
	main              feed.File
	others            []feed.File
	steps, parameters json.RawMessage
}

// NewContent checks the files of a skill, one of which must be SKILL.md.
func NewContent(files []feed.File) (*Content, error) {
	if err := checkFiles(files); err != nil {
		return nil, err
	}
	c := &Content{}
	for _, f := range files {
		var err error
		switch f.Path {
		case skills.MainFile:
			c.main = f
			c.Document, err = skills.Parse(f.Data, "")
		case skills.FlowFile:
			err = c.readFlow(f.Data)
			fallthrough
		default:
			c.others = append(c.others, f)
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

func (c *Content) readFlow(data []byte) error {
	flow, err := skills.ParseFlow(data)
	if err != nil {
		return err
	}
	if c.steps, err = json.Marshal(flow.Steps); err != nil {
		return err
	}
	if c.parameters, err = json.Marshal(flow.Parameters); err != nil {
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
func (c *Content) apply(s *store.Skill, h Header) ([]feed.File, error) {
	decoded, err := text.Decode(string(c.main.Data))
	if err != nil {
		return nil, err
	}
	main := c.main
	if main.Data, err = compose(s, h, strings.ToValidUTF8(decoded, "\uFFFD")); err != nil {
		return nil, err
	}
	files := append([]feed.File{main}, c.others...)
	s.Steps, s.Parameters, s.Size = c.steps, c.parameters, totalSize(files)
	return files, CheckSize(len(files), s.Size)
}

// compose starts a new revision of s and returns its SKILL.md. The header of s is read back from
// that text, so the two cannot disagree.
func compose(s *store.Skill, h Header, body string) ([]byte, error) {
	name := strings.Join(strings.Fields(h.Name), " ")
	data := []byte(skills.Compose(name, strings.TrimSpace(h.Description), h.Tags, body))
	doc, err := skills.Parse(data, "")
	switch {
	case err != nil:
		return nil, err
	case doc.Name == "" || strings.ContainsFunc(doc.Name, unicode.IsControl):
		return nil, skills.Errorf(skills.CodeInvalidParameter, "the name must not be blank or hold control characters")
	case !store.IsText(doc.Description):
		return nil, skills.Errorf(skills.CodeInvalidParameter, "the description must be text without NUL characters")
	case utf8.RuneCountInString(doc.Description) > maxDescriptionLength:
		return nil, skills.Errorf(skills.CodeTooLarge,
			"the description is longer than %d characters; move detail into the content", maxDescriptionLength)
	}
	s.Name, s.Description, s.Tags = doc.Name, doc.Description, doc.Tags
	s.Revision, s.UpdatedAt, s.Digest = s.Revision+1, store.Now(), ""
	return data, nil
}

func totalSize(files []feed.File) (size int64) {
	for _, f := range files {
		size += int64(len(f.Data))
	}
	return size
}

// checkFiles makes sure that the files can be written to any subscriber's disk.
func checkFiles(files []feed.File) error {
	if err := CheckSize(len(files), totalSize(files)); err != nil {
		return err
	}
	paths := make([]string, len(files))
	for i, f := range files {
		paths[i] = f.Path
	}
	if err := skillfs.CheckPaths(paths); err != nil {
		return skills.Errorf(skills.CodeInvalidSkill, "%w; rename or remove it", err)
	}
	return nil
}

// CheckSize refuses a skill with more files or bytes than a feed carries.
func CheckSize(files int, bytes int64) error {
	if files > feed.MaxSkillFiles {
		return skills.Errorf(skills.CodeTooLarge,
			"the skill has more than %d files; leave out what the agent does not need", feed.MaxSkillFiles)
	}
	if bytes > feed.MaxSkillBytes {
		return skills.Errorf(skills.CodeTooLarge,
			"the skill's files hold more than %d MiB; leave out what the agent does not need", feed.MaxSkillBytes>>20)
	}
	return nil
}
