// Package document parses SKILL.md files as their authors meant them.
package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/internal/yamlnode"
)

// FileName is the file that makes a directory a skill.
const FileName = "SKILL.md"

// Limits on one file. Each lies well above the largest public skills.
const (
	// MaxSize bounds the file, in bytes.
	MaxSize = 2 << 20
	// MaxHeaderSize bounds the frontmatter, in bytes.
	MaxHeaderSize = 64 << 10
	// MaxNameLength bounds a name, in characters.
	MaxNameLength = 256
)

// Document is a parsed SKILL.md.
type Document struct {
	Name        string
	Description string
	// WhenToUse holds when_to_use and triggers, with a line for each text or item.
	WhenToUse string
	Tags      []string
	Version   string
	// ModelHidden is true for disable-model-invocation.
	ModelHidden bool
	// PersonHidden is true for user-invocable: false.
	PersonHidden bool
	// Internal is true for metadata.internal, by which a repo keeps a skill to itself.
	Internal bool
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
// skill's directory, which stands in for a missing name.
func Parse(raw, dirName string) (*Document, error) {
	if len(raw) > MaxSize {
		return nil, ErrTooLarge()
	}
	doc := &Document{Raw: raw}
	source, err := doc.decode()
	if err != nil {
		return nil, err
	}
	if err := doc.split(source); err != nil {
		return nil, err
	}
	fields, faults := doc.header.fields()
	doc.Faults = append(doc.Faults, faults...)
	doc.take(fields)
	doc.fillGaps(dirName)
	if utf8.RuneCountInString(doc.Name) > MaxNameLength {
		return nil, problem.Errorf(problem.TooLarge,
			"the name is longer than %d characters; shorten it", MaxNameLength)
	}
	return doc, nil
}

// BodyOf returns the text after the frontmatter, or "" if the file cannot be
// parsed. It is much faster than [Parse].
func BodyOf(raw string) string { return undecoded(raw).Body }

// SearchedText returns the WhenToUse and the Body that [Parse] gives, or nothing if the
// file cannot be parsed. It reads the frontmatter only if that mentions one of the keys.
func SearchedText(raw string) (when, body string) {
	doc := undecoded(raw)
	header := strings.ToLower(doc.header.text)
	isMentioned := func(key string) bool { return strings.Contains(header, strings.ToLower(key)) }
	if slices.ContainsFunc(whenToUseKeys, isMentioned) {
		doc.take(Fields(doc))
	}
	return doc.WhenToUse, doc.Body
}

// undecoded returns a document that is split, and whose frontmatter is still text.
func undecoded(raw string) *Document {
	doc := &Document{Raw: raw}
	if source, err := doc.decode(); err == nil {
		_ = doc.split(source)
	}
	return doc
}

// Summary returns a copy without the text, which shares no memory with it.
func Summary(d *Document) *Document {
	return &Document{
		Name: strings.Clone(d.Name), Description: strings.Clone(d.Description), Version: strings.Clone(d.Version),
		WhenToUse: strings.Clone(d.WhenToUse),
		Tags:      d.Tags, ModelHidden: d.ModelHidden, PersonHidden: d.PersonHidden, Internal: d.Internal, Faults: d.Faults,
	}
}

// Restore undoes [Summary], given the same bytes again. It is much faster than [Parse].
func Restore(summary *Document, raw string) (*Document, error) {
	doc := *summary
	doc.Raw, doc.Faults = raw, nil
	source, err := doc.decode()
	if err == nil {
		err = doc.split(source)
	}
	doc.Faults = summary.Faults
	return &doc, err
}

// ErrTooLarge is the error for a file past [MaxSize].
func ErrTooLarge() error {
	return problem.Errorf(problem.TooLarge,
		"the file is larger than %d MiB; move detail into files beside it", MaxSize>>20)
}

func (d *Document) fault(kind FaultKind, line int, format string, args ...any) {
	d.Faults = append(d.Faults, Fault{Kind: kind, Line: line, Message: fmt.Sprintf(format, args...)})
}

// HasFault reports whether the document has a fault of one of these kinds.
func (d *Document) HasFault(kinds ...FaultKind) bool {
	return slices.ContainsFunc(d.Faults, func(f Fault) bool { return slices.Contains(kinds, f.Kind) })
}

func (d *Document) decode() (string, error) {
	source, err := text.Decode(d.Raw)
	switch {
	case err != nil:
		return "", problem.Errorf(problem.InvalidSkill, "the file is not text: %w", err)
	case strings.HasPrefix(fence, strings.TrimSpace(source)):
		return "", problem.Errorf(problem.InvalidSkill, "the file is empty")
	case strings.Contains(source[:min(len(source), 256)], "\x00"):
		return "", problem.Errorf(problem.InvalidSkill,
			"the file holds NUL bytes, so it is binary or UTF-16 without a byte-order mark; save it as UTF-8")
	case len(source) < gitsyntax.MaxPointerSize && gitsyntax.IsLFSPointer([]byte(source)):
		return "", problem.Errorf(problem.LFSPointer, "the file is a Git LFS pointer; commit SKILL.md as a plain file")
	case utf8.ValidString(source):
		return source, nil
	}
	source = strings.ToValidUTF8(source, "\uFFFD")
	d.fault(FaultEncoding, text.LineAt(source, strings.Index(source, "\uFFFD")),
		"the text is not UTF-8, so some characters were replaced; save the file as UTF-8")
	return source, nil
}

// take copies the fields that skilldriver acts on.
func (d *Document) take(fields yamlnode.Fields) {
	metadata := yamlnode.FieldsOf(fields.Value("metadata"))
	d.Name = strings.Join(strings.Fields(fields.Text("name")), " ")
	d.Description = fields.Text("description")
	d.WhenToUse = whenToUse(fields, metadata)
	d.Version = cmp.Or(fields.Text("version"), metadata.Text("version"))
	if d.Tags = wordsOf(fields.Value("tags")); d.Tags == nil {
		d.Tags = wordsOf(metadata.Value("tags"))
	}
	d.ModelHidden = isTrue(fields.Text("disable-model-invocation"))
	d.PersonHidden = isFalse(fields.Text("user-invocable"))
	d.Internal = isTrue(metadata.Text("internal"))
}

var whenToUseKeys = []string{"when_to_use", "when-to-use", "whenToUse", "triggers", "trigger"}

// whenToUse joins the fields in which authors say when a skill applies. Each is a text or a list.
func whenToUse(mappings ...yamlnode.Fields) string {
	var lines []string
	for _, fields := range mappings {
		for _, key := range whenToUseKeys {
			if value := fields.Text(key); value != "" {
				lines = append(lines, value)
			} else {
				lines = append(lines, wordsOf(fields.Value(key))...)
			}
		}
	}
	return strings.Join(lines, "\n")
}

func isTrue(value string) bool {
	return slices.Contains([]string{"true", "yes", "on", "1"}, strings.ToLower(value))
}

// wordsOf reads a list, written as a sequence or with commas.
func wordsOf(node *yaml.Node) []string {
	if node == nil || node.Kind == yaml.MappingNode {
		return nil
	}
	var words []string
	for _, item := range append([]*yaml.Node{node}, node.Content...) {
		for word := range strings.SplitSeq(yamlnode.Text(item), ",") {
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
			d.fault(FaultNoName, 1,
				"the frontmatter has no name, so the directory's is used; add `name: %s`", dirName)
		}
	}
	if d.Description == "" {
		d.Description = firstParagraph(d.Body)
		if !headless {
			d.fault(FaultNoDescription, 1, "the frontmatter has no description, so the first paragraph is used; "+
				"add `description:` with what the skill does and when to use it")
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
	return text.Shorten(heading, most)
}
