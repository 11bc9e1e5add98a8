package validate

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/yamlnode"
)

// The limits of the Agent Skills specification, in characters, and the length that it advises.
const (
	specNameLength          = 64
	specDescriptionLength   = 1024
	specCompatibilityLength = 500
	advisedLines            = 500
)

var (
	specFields = []string{"name", "description", "license", "compatibility", "metadata", "allowed-tools"}
	// harnessFields are outside the specification, but some harness or skilldriver acts on them.
	harnessFields = []string{
		"agent", "argument-hint", "arguments", "background", "context", "disable-model-invocation",
		"disallowed-tools", "effort", "hooks", "model", "paths", "shell", "tags", "triggers", "user-invocable",
		"version", "when_to_use",
	}
)

// checkDocument checks a SKILL.md. dirNames are the names of its directory.
func (c *fileCheck) checkDocument(doc *document.Document, dirNames ...string) {
	c.checkForm(doc)
	for _, f := range doc.Faults {
		severity := problem.SeverityError
		if f.Kind == document.FaultComment && !strings.HasPrefix(doc.Description, "#") {
			severity = problem.SeverityWarning // What is left is still a valid description.
		}
		c.report(severity, f.Line, "%s", f.Message)
	}
	fields := document.Fields(doc)
	if _, err := yamlnode.JSON(fields.Mapping()); err != nil {
		cause := problem.Of(err, problem.TooLarge, problem.SeverityError).Message
		c.fail(document.HeaderLine(doc), "%s; simplify the frontmatter", cause)
	}
	c.checkFields(fields, dirNames)
}

func (c *fileCheck) checkFields(fields yamlnode.Fields, dirNames []string) {
	var read, unknown yamlnode.Fields
	for _, f := range fields {
		if f.Value.Kind == yaml.AliasNode {
			f.Value = f.Value.Alias
		}
		switch {
		case slices.Contains(specFields, f.Key):
			c.checkField(f, dirNames)
		case slices.Contains(harnessFields, f.Key):
			read = append(read, f)
		case !c.checkSpelling(f, fields):
			unknown = append(unknown, f)
		}
	}
	c.warnOfFields(read, "outside the specification, so read by only some harnesses: %s; "+
		"make sure that the skill works without, too")
	c.warnOfFields(unknown, "outside the specification, so some validators refuse the file: %s; "+
		"move such fields under `metadata`")
}

// checkForm checks what does not depend on the frontmatter.
func (c *fileCheck) checkForm(doc *document.Document) {
	if base := path.Base(c.path); base != document.FileName {
		c.warn(1, "harnesses that mind letter case do not find %s; rename it to %s", base, document.FileName)
	}
	switch {
	case strings.HasPrefix(doc.Raw, "\xFF\xFE"), strings.HasPrefix(doc.Raw, "\xFE\xFF"):
		c.fail(1, "the file is UTF-16, in which strict parsers find no frontmatter; save it as UTF-8")
	case strings.HasPrefix(doc.Raw, "\uFEFF"):
		c.warn(1, "a byte-order mark stands before the frontmatter, so some parsers find none; "+
			"save the file as UTF-8 without one")
	}
	body := strings.TrimRightFunc(doc.Body, unicode.IsSpace)
	if lines := doc.BodyLine + strings.Count(body, "\n"); lines > advisedLines && body != "" {
		c.warn(advisedLines+1, "the file has %d lines, and the specification advises under %d; "+
			"move detail into files beside it", lines, advisedLines)
	} else if body == "" {
		c.warn(document.HeaderLine(doc), "no instructions follow the frontmatter; write them below its closing `---`")
	}
}

// checkField checks one of the specFields. A missing name or description is a fault already.
func (c *fileCheck) checkField(f yamlnode.Field, dirNames []string) {
	switch f.Key {
	case "name":
		if name := c.checkText(f, specNameLength); name != "" {
			c.checkName(f.Line, norm.NFKC.String(name), dirNames)
		}
	case "description":
		c.checkText(f, specDescriptionLength)
	case "compatibility":
		if c.checkText(f, specCompatibilityLength) == "" && f.Value.Kind == yaml.ScalarNode {
			c.fail(f.Line, "`compatibility` is empty; say what the skill needs, or remove the field")
		}
	case "license":
		c.checkText(f, document.MaxHeaderSize)
	case "metadata":
		c.checkMetadata(f)
	case "allowed-tools":
		if f.Value.Kind == yaml.SequenceNode {
			c.warn(f.Line, "`allowed-tools` is a list, which only some harnesses read; "+
				"write one line with spaces between the tools")
		} else {
			c.checkText(f, document.MaxHeaderSize)
		}
	}
}

// checkText checks that a field is text of at most so many characters, and returns the text.
func (c *fileCheck) checkText(f yamlnode.Field, most int) string {
	text := yamlnode.Text(f.Value)
	switch length := utf8.RuneCountInString(text); {
	case f.Value.Kind != yaml.ScalarNode:
		c.fail(f.Line, "`%s` must be text, not a list or mapping; write it as one quoted value", f.Key)
	case length > most:
		c.fail(f.Line, "`%s` has %d characters, and the specification allows %d; shorten it by %d",
			f.Key, length, most, length-most)
	case text != "" && f.Value.ShortTag() != "!!str":
		c.warn(f.Line, "YAML does not read `%s: %s` as text; put the value in quotes", f.Key, text)
	}
	return text
}

func (c *fileCheck) checkName(line int, name string, dirNames []string) {
	for i, dir := range dirNames {
		dirNames[i] = norm.NFKC.String(dir)
	}
	valid, matches := validName(name), slices.Contains(dirNames, name)
	switch dir := dirNames[0]; {
	case valid == name && matches:
	case valid == name && validName(dir) == dir:
		c.fail(line, "the name %q must match its directory, %q; write `name: %s`, or rename the directory",
			name, dir, dir)
	case valid == name:
		c.fail(line, "the name %q must match its directory, %q; rename the directory to %s", name, dir, name)
	default:
		fix := "write `name: " + dir + "`, like its directory"
		if validName(dir) != dir {
			fix = "give the skill and its directory such a name, for example " + cmp.Or(valid, "my-skill")
		}
		c.fail(line, "the name %q may hold only lowercase letters, digits, and single hyphens between them; %s",
			name, fix)
	}
}

// validName returns the nearest name that the specification allows: the name itself if it does.
// Letters may be of any script, as in the specification's reference validator.
func validName(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
	}), "-")
}

func (c *fileCheck) checkMetadata(f yamlnode.Field) {
	if f.Value.Kind != yaml.MappingNode && f.Value.ShortTag() != "!!null" {
		c.fail(f.Line, "`metadata` must be a mapping; write indented `key: value` lines below it")
	}
	isText := func(entry yamlnode.Field) bool { return entry.Value.ShortTag() == "!!str" }
	notText := slices.DeleteFunc(yamlnode.FieldsOf(f.Value), isText)
	if len(notText) > 0 {
		c.warn(f.Line, "the specification has only text in `metadata`; "+
			"write each of these as one quoted value: %s", quotedKeys(notText))
	}
}

// checkSpelling reports whether the key of f is a slip for a known one that fields lack.
func (c *fileCheck) checkSpelling(f yamlnode.Field, fields yamlnode.Fields) bool {
	typed := strings.ToLower(f.Key)
	for _, known := range slices.Concat(specFields, harnessFields) {
		// One letter turns a short key into another word.
		isSlip := len(typed) <= 2*len(known) && levenshtein.ComputeDistance(typed, known) <= len(known)/7
		if !isSlip || slices.ContainsFunc(fields, func(other yamlnode.Field) bool { return other.Key == known }) {
			continue
		}
		severity := problem.SeverityWarning
		if known == "name" || known == "description" {
			severity = problem.SeverityError
		}
		c.report(severity, f.Line, "`%s` is not a field of the specification; did you mean `%s`?", f.Key, known)
		return true
	}
	return false
}

// warnOfFields gives one warning for all of fields, at the first.
func (c *fileCheck) warnOfFields(fields yamlnode.Fields, format string) {
	if len(fields) > 0 {
		c.warn(fields[0].Line, format, quotedKeys(fields))
	}
}

func quotedKeys(fields yamlnode.Fields) string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = "`" + f.Key + "`"
	}
	return strings.Join(keys, ", ")
}
