package skills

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
		"agent", "argument-hint", "arguments", "background", "context", "disable-model-invocation", "disallowed-tools", "effort", "hooks",
		"model", "paths", "shell", "tags", "triggers", "user-invocable", "version", "when_to_use",
	}
)

// checkDocument checks a SKILL.md. dirNames are the names of its directory.
func (c *fileCheck) checkDocument(doc *Document, dirNames ...string) {
	c.checkForm(doc)
	for _, f := range doc.Faults {
		severity := SeverityError
		if f.Kind == FaultComment && !strings.HasPrefix(doc.Description, "#") {
			severity = SeverityWarning // What is left is still a valid description.
		}
		c.report(severity, f.Line, "%s", f.Message)
	}
	if _, err := doc.Frontmatter(); err != nil {
		c.fail(doc.header.line, "%s; simplify the frontmatter", ProblemOf(err, CodeTooLarge, SeverityError).Message)
	}
	fields, _ := doc.header.fields()
	c.checkFields(fields, dirNames)
}

func (c *fileCheck) checkFields(fields fieldList, dirNames []string) {
	var read, unknown fieldList
	for _, f := range fields {
		if f.value.Kind == yaml.AliasNode {
			f.value = f.value.Alias
		}
		switch {
		case slices.Contains(specFields, f.key):
			c.checkField(f, dirNames)
		case slices.Contains(harnessFields, f.key):
			read = append(read, f)
		case !c.checkSpelling(f, fields):
			unknown = append(unknown, f)
		}
	}
	c.warnOfFields(read, "outside the specification, so read by only some harnesses: %s; make sure that the skill works without, too")
	c.warnOfFields(unknown, "outside the specification, so some validators refuse the file: %s; move such fields under `metadata`")
}

// checkForm checks what does not depend on the frontmatter.
func (c *fileCheck) checkForm(doc *Document) {
	if base := path.Base(c.path); base != MainFile {
		c.warn(1, "harnesses that mind letter case do not find %s; rename it to %s", base, MainFile)
	}
	switch {
	case strings.HasPrefix(doc.Raw, "\xFF\xFE"), strings.HasPrefix(doc.Raw, "\xFE\xFF"):
		c.fail(1, "the file is UTF-16, in which strict parsers find no frontmatter; save it as UTF-8")
	case strings.HasPrefix(doc.Raw, "\uFEFF"):
		c.warn(1, "a byte-order mark stands before the frontmatter, so some parsers find none; save the file as UTF-8 without one")
	}
	body := strings.TrimRightFunc(doc.Body, unicode.IsSpace)
	if lines := doc.BodyLine + strings.Count(body, "\n"); lines > advisedLines && body != "" {
		c.warn(advisedLines+1, "the file has %d lines, and the specification advises under %d; move detail into files beside it", lines, advisedLines)
	} else if body == "" {
		c.warn(doc.header.line, "no instructions follow the frontmatter; write them below its closing `---`")
	}
}

// checkField checks one of the specFields. A missing name or description is a fault already.
func (c *fileCheck) checkField(f field, dirNames []string) {
	switch f.key {
	case "name":
		if name := c.checkText(f, specNameLength); name != "" {
			c.checkName(f.line, norm.NFKC.String(name), dirNames)
		}
	case "description":
		c.checkText(f, specDescriptionLength)
	case "compatibility":
		if c.checkText(f, specCompatibilityLength) == "" && f.value.Kind == yaml.ScalarNode {
			c.fail(f.line, "`compatibility` is empty; say what the skill needs, or remove the field")
		}
	case "license":
		c.checkText(f, MaxHeaderSize)
	case "metadata":
		c.checkMetadata(f)
	case "allowed-tools":
		if f.value.Kind == yaml.SequenceNode {
			c.warn(f.line, "`allowed-tools` is a list, which only some harnesses read; write one line with spaces between the tools")
		} else {
			c.checkText(f, MaxHeaderSize)
		}
	}
}

// checkText checks that a field is text of at most so many characters, and returns the text.
func (c *fileCheck) checkText(f field, most int) string {
	text := textOf(f.value)
	switch length := utf8.RuneCountInString(text); {
	case f.value.Kind != yaml.ScalarNode:
		c.fail(f.line, "`%s` must be text, not a list or mapping; write it as one quoted value", f.key)
	case length > most:
		c.fail(f.line, "`%s` has %d characters, and the specification allows %d; shorten it by %d", f.key, length, most, length-most)
	case text != "" && f.value.ShortTag() != "!!str":
		c.warn(f.line, "YAML does not read `%s: %s` as text; put the value in quotes", f.key, text)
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
		c.fail(line, "the name %q must match its directory, %q; write `name: %s`, or rename the directory", name, dir, dir)
	case valid == name:
		c.fail(line, "the name %q must match its directory, %q; rename the directory to %s", name, dir, name)
	default:
		fix := "write `name: " + dir + "`, like its directory"
		if validName(dir) != dir {
			fix = "give the skill and its directory such a name, for example " + cmp.Or(valid, "my-skill")
		}
		c.fail(line, "the name %q may hold only lowercase letters, digits, and single hyphens between them; %s", name, fix)
	}
}

// validName returns the nearest name that the specification allows: the name itself if it does.
// Letters may be of any script, as in the specification's reference validator.
func validName(name string) string {
	return strings.Join(strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r)
	}), "-")
}

func (c *fileCheck) checkMetadata(f field) {
	if f.value.Kind != yaml.MappingNode && f.value.ShortTag() != "!!null" {
		c.fail(f.line, "`metadata` must be a mapping; write indented `key: value` lines below it")
	}
	notText := slices.DeleteFunc(fieldsOf(f.value), func(entry field) bool { return entry.value.ShortTag() == "!!str" })
	if len(notText) > 0 {
		c.warn(f.line, "the specification has only text in `metadata`; write each of these as one quoted value: %s", notText.quotedKeys())
	}
}

// checkSpelling reports whether the key of f is a slip for a known one that fields lack.
func (c *fileCheck) checkSpelling(f field, fields fieldList) bool {
	typed := strings.ToLower(f.key)
	for _, known := range slices.Concat(specFields, harnessFields) {
		// One letter turns a short key into another word.
		if len(typed) > 2*len(known) || levenshtein.ComputeDistance(typed, known) > len(known)/7 ||
			slices.ContainsFunc(fields, func(other field) bool { return other.key == known }) {
			continue
		}
		severity := SeverityWarning
		if known == "name" || known == "description" {
			severity = SeverityError
		}
		c.report(severity, f.line, "`%s` is not a field of the specification; did you mean `%s`?", f.key, known)
		return true
	}
	return false
}

// warnOfFields gives one warning for all of fields, at the first.
func (c *fileCheck) warnOfFields(fields fieldList, format string) {
	if len(fields) > 0 {
		c.warn(fields[0].line, format, fields.quotedKeys())
	}
}

func (fields fieldList) quotedKeys() string {
	keys := make([]string, len(fields))
	for i, f := range fields {
		keys[i] = "`" + f.key + "`"
	}
	return strings.Join(keys, ", ")
}
