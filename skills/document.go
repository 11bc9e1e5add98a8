package skills

import "github.com/skilldriver/skilldriver/internal/document"

// Document is a parsed SKILL.md: its Name, Description, Tags and Version, the
// Body after the frontmatter, and the Raw bytes of the file. Faults lists what
// had to be repaired to load it. Its method Frontmatter gives every field as JSON.
type Document = document.Document

// Parse reads a SKILL.md as its author meant it, repairing what strict parsers
// refuse. dirName is the name of the skill's directory, which stands in for a
// missing name. The error is an [*Error].
func Parse(data []byte, dirName string) (*Document, error) {
	return document.Parse(string(data), dirName)
}

// Compose returns a SKILL.md with this name, description and tags. text is its
// Markdown, with or without frontmatter. Other fields of that frontmatter are
// kept, and text that already agrees is returned unchanged.
func Compose(name, description string, tags []string, text string) string {
	return document.Compose(name, description, tags, text)
}

// Fault is a flaw in a SKILL.md that did not stop it from loading: its Kind,
// its Line, and a Message that says how to mend it.
type Fault = document.Fault
