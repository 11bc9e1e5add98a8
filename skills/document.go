package skills

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// Document is a parsed SKILL.md.
type Document struct {
	Name        string
	Description string
	Tags        []string
	Version     string
	ModelHidden bool
	// Body is the text after the frontmatter, and BodyLine its first line.
	Body     string
	BodyLine int
	// Raw holds the file's bytes, unchanged.
	Raw string
	// Faults lists what had to be repaired or guessed to load the file.
	Faults []Fault

	header header
}

// FaultKind classifies a [Fault].
type FaultKind string

// The faults that [Parse] gets past.
const (
	FaultEncoding      FaultKind = "encoding"
	FaultNoHeader      FaultKind = "no_header"
	FaultFence         FaultKind = "fence"
	FaultUnclosed      FaultKind = "unclosed"
	FaultYAML          FaultKind = "yaml"
	FaultComment       FaultKind = "comment"
	FaultNoName        FaultKind = "no_name"
	FaultNoDescription FaultKind = "no_description"
)

// Fault is a flaw in a SKILL.md that did not stop it from loading. The message
// says how to mend it.
type Fault struct {
	Kind    FaultKind
	Line    int
	Message string
}

// Parse reads a SKILL.md as its author meant it, repairing what strict parsers
// refuse and recording each repair as a [Fault]. dirName is the name of the
// skill's directory, which stands in for a missing name. The error is an
// [*Error].
func Parse(data []byte, dirName string) (*Document, error) { return parse(string(data), dirName) }

func parse(raw, dirName string) (*Document, error) {
	if len(raw) > MaxDocumentSize {
		return nil, errDocumentSize()
	}
	doc := &Document{Raw: raw}
	text, err := doc.decode()
	if err != nil {
		return nil, err
	}
	if err := doc.split(text); err != nil {
		return nil, err
	}
	fields, faults := doc.header.fields()
	doc.Faults = append(doc.Faults, faults...)
	doc.take(fields)
	doc.fillGaps(dirName)
	if utf8.RuneCountInString(doc.Name) > MaxNameLength {
		return nil, Errorf(CodeTooLarge, "the name is longer than %d characters; shorten it", MaxNameLength)
	}
	return doc, nil
}

func errDocumentSize() error {
	return Errorf(CodeTooLarge, "the file is larger than %d MiB; move detail into files beside it", MaxDocumentSize>>20)
}

func (d *Document) fault(kind FaultKind, line int, format string, args ...any) {
	d.Faults = append(d.Faults, Fault{Kind: kind, Line: line, Message: fmt.Sprintf(format, args...)})
}

// HasFault reports whether the document has a fault of one of these kinds.
func (d *Document) HasFault(kinds ...FaultKind) bool {
	return slices.ContainsFunc(d.Faults, func(f Fault) bool { return slices.Contains(kinds, f.Kind) })
}

func (d *Document) decode() (string, error) {
	text, err := decodeText(d.Raw)
	switch {
	case err != nil:
		return "", Errorf(CodeInvalidSkill, "the file is not text: %w", err)
	case strings.HasPrefix(fence, strings.TrimSpace(text)):
		return "", Errorf(CodeInvalidSkill, "the file is empty")
	case strings.Contains(text[:min(len(text), 256)], "\x00"):
		return "", Errorf(CodeInvalidSkill, "the file holds NUL bytes, so it is binary or UTF-16 without a byte-order mark; save it as UTF-8")
	case len(text) < gitsyntax.MaxPointerSize && gitsyntax.IsLFSPointer([]byte(text)):
		return "", Errorf(CodeLFSPointer, "the file is a Git LFS pointer; commit SKILL.md as a plain file")
	case utf8.ValidString(text):
		return text, nil
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	d.fault(FaultEncoding, lineAt(text, strings.Index(text, "\uFFFD")), "the text is not UTF-8, so some characters were replaced; save the file as UTF-8")
	return text, nil
}

// take copies the fields that skilldriver acts on.
func (d *Document) take(fields fieldList) {
	metadata := fieldsOf(fields.value("metadata"))
	d.Name = strings.Join(strings.Fields(fields.text("name")), " ")
	d.Description = fields.text("description")
	if d.Version = fields.text("version"); d.Version == "" {
		d.Version = metadata.text("version")
	}
	if d.Tags = wordsOf(fields.value("tags")); d.Tags == nil {
		d.Tags = wordsOf(metadata.value("tags"))
	}
	hidden := strings.ToLower(fields.text("disable-model-invocation"))
	d.ModelHidden = slices.Contains([]string{"true", "yes", "on", "1"}, hidden)
}

// wordsOf reads a list, written as a sequence or with commas.
func wordsOf(node *yaml.Node) []string {
	if node == nil || node.Kind == yaml.MappingNode {
		return nil
	}
	var words []string
	for _, item := range append([]*yaml.Node{node}, node.Content...) {
		for word := range strings.SplitSeq(textOf(item), ",") {
			if word = strings.TrimSpace(word); word != "" {
				words = append(words, word)
			}
		}
	}
	return words
}

func (d *Document) fillGaps(dirName string) {
	headless := d.HasFault(FaultNoHeader)
	if d.Name == "" {
		d.Name = dirName
		if !headless {
			d.fault(FaultNoName, 1, "the frontmatter has no name, so the directory's is used; add `name: %s`", dirName)
		}
	}
	if d.Description == "" {
		d.Description = firstParagraph(d.Body)
		if !headless {
			d.fault(FaultNoDescription, 1, "the frontmatter has no description, so the first paragraph is used; add `description:` with what the skill does and when to use it")
		}
	}
}

// firstParagraph returns the first prose of a Markdown text or, failing that,
// its first heading.
func firstParagraph(body string) string {
	const most = 1024 // characters: what the specification allows a description
	var heading string
	var words []string
	var inCode, inComment bool
	for line := range strings.Lines(body) {
		line = strings.TrimSpace(line)
		prose := false
		switch {
		case strings.HasPrefix(line, "```"):
			inCode = !inCode
		case inCode:
		case inComment || strings.HasPrefix(line, "<!--"):
			inComment = !strings.Contains(line, "-->")
		case strings.HasPrefix(line, "#"):
			if heading == "" {
				heading = strings.Trim(line, "# ")
			}
		default:
			prose = strings.Trim(line, "-=*_ ") != ""
		}
		if prose {
			words = append(words, strings.TrimLeft(line, "> "))
		} else if len(words) > 0 {
			break
		}
	}
	if len(words) > 0 {
		heading = strings.Join(words, " ")
	}
	return Shorten(heading, most)
}
