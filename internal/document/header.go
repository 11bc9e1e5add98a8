package document

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/adrg/frontmatter"
	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/internal/yamlnode"
)

// header is the text between the fences, and the line on which it starts.
type header struct {
	text string
	line int
}

// Fields returns the fields of a document's frontmatter, as repaired.
func Fields(d *Document) yamlnode.Fields {
	fields, _ := d.header.fields()
	return fields
}

// HeaderLine returns the line on which a document's frontmatter starts.
func HeaderLine(d *Document) int { return d.header.line }

// headerEnd closes the header for the frontmatter package, which would take an
// indented `---` inside a block scalar for the end. YAML cannot hold a NUL.
const headerEnd = "\x00"

// decodeHeader reads a header strictly. Lines count from its start.
func decodeHeader(text string) (yamlnode.Fields, error) {
	var root yaml.Node
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	framed := strings.NewReader(fence + "\n" + text + headerEnd)
	format := frontmatter.NewFormat(fence, headerEnd, yaml.Unmarshal)
	if _, err := frontmatter.MustParse(framed, &root, format); err != nil {
		return nil, err
	}
	if len(root.Content) == 0 {
		return nil, nil
	}
	if root.Content[0].Kind != yaml.MappingNode {
		return nil, errors.New("it is not a list of `key: value` lines")
	}
	return yamlnode.FieldsOf(root.Content[0]), nil
}

// fields reads the header as its author meant it. Lines count from the start
// of the file.
func (h header) fields() (yamlnode.Fields, []Fault) {
	fields, err := decodeHeader(h.text)
	var faults []Fault
	if err != nil {
		fields, faults = repairHeader(h.text)
	}
	seen := make(map[string]bool, len(fields))
	for i := range fields {
		f := &fields[i]
		if seen[f.Key] {
			faults = append(faults, yamlFault(f.Line, "`%s` is set twice, and the last value is used; remove one", f.Key))
		}
		seen[f.Key] = true
		if f.Key == "description" || f.Key == "name" {
			faults = append(faults, h.restoreText(f)...)
		}
		f.Line += h.line - 1
	}
	for i := range faults {
		faults[i].Line += h.line - 1
	}
	return fields, faults
}

func yamlFault(line int, format string, args ...any) Fault {
	return Fault{Kind: FaultYAML, Line: line, Message: fmt.Sprintf(format, args...)}
}

// restoreText gives a name or description back the text that valid YAML reads
// as something else: a comment, a list or a mapping.
func (h header) restoreText(f *yamlnode.Field) []Fault {
	scalar := f.Value.Kind == yaml.ScalarNode
	mayBeCut := scalar && f.Value.Style == 0 && f.Key == "description" && strings.Contains(h.text, " #")
	if f.Value.Kind == yaml.AliasNode || scalar && !mayBeCut {
		return nil
	}
	rawFields := splitFields(h.text)
	at := slices.IndexFunc(rawFields, func(e rawField) bool { return e.line == f.Line })
	if at < 0 {
		return nil
	}
	whole := rawFields[at].literal()
	fault := yamlFault(f.Line, "YAML reads `%s` as a list or mapping, not as text; put the value in quotes", f.Key)
	if scalar {
		if whole == f.Value.Value || !strings.Contains(" "+whole, " #") {
			return nil
		}
		fault = Fault{FaultComment, f.Line,
			"strict parsers cut the description at ` #`, which starts a YAML comment; put the value in quotes"}
	}
	f.Value = yamlnode.Quoted(whole)
	return []Fault{fault}
}
