package render

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/yamlnode"
	"github.com/skilldriver/skilldriver/skills"
)

// MaxArgumentsSize bounds the bytes that arguments add to a skill's text, however often it repeats them.
const MaxArgumentsSize = 4 << 20

// Arguments is what a skill is invoked with.
type Arguments struct {
	// Text fills $ARGUMENTS.
	Text string
	// Words fill $ARGUMENTS[N], $N and named arguments.
	Words []string
}

// Words returns arguments that are already split, as those of a command are.
func Words(words ...string) *Arguments {
	return &Arguments{Text: strings.Join(words, " "), Words: words}
}

// Libraries for this would take # for a comment, or stop at ; and &.
var (
	shellWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:` + quotedPart + `|\S)+`) })
	quoted    = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(quotedPart) })
)

const quotedPart = `"(?:\\.|[^"\\])*"|'[^']*'|\\[ "']`

// Split returns arguments as a person typed them. Quotes and backslashes keep words together, as in a shell.
func Split(text string) *Arguments {
	words := shellWord().FindAllString(text, -1)
	for i, word := range words {
		words[i] = quoted().ReplaceAllStringFunc(word, func(part string) string {
			switch part[0] {
			case '\\':
				return part[1:]
			case '"':
				part = strings.ReplaceAll(part, `\"`, `"`)
			}
			return part[1 : len(part)-1]
		})
	}
	return &Arguments{Text: text, Words: words}
}

const allArguments = "ARGUMENTS"

// variable has the backslashes before a dollar sign, the name or number after it, and an index.
var variable = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(\\*)\$(\w+(?:-\w+)*)(?:\[(\d+)\])?`)
})

// signature is what a skill's frontmatter says of its arguments.
type signature struct {
	names []string
	// declared lets $1 mean an argument. Elsewhere it is a price, or belongs to awk or a shell.
	declared bool
}

func signatureOf(doc *skills.Document) signature {
	fields := document.Fields(doc)
	list := fields.Value("arguments")
	s := signature{declared: list != nil || fields.Value("argument-hint") != nil}
	if list != nil {
		s.names = strings.Fields(strings.ReplaceAll(yamlnode.Text(list), ",", " "))
		for _, item := range list.Content {
			s.names = append(s.names, yamlnode.Text(item)+yamlnode.FieldsOf(item).Text("name"))
		}
	}
	return s
}

// fill puts the arguments into a skill's text as Claude Code does, and appends
// them if it has no place for them. What they hold is never taken for a variable.
func (a *Arguments) fill(text string, s signature) (string, error) {
	var out strings.Builder
	copied, received := 0, false
	takesArguments := s.declared || strings.Contains(text, "$"+allArguments)
	for at := 0; takesArguments; {
		match := variable().FindStringSubmatchIndex(text[at:])
		if match == nil {
			break
		}
		dollar, name := at+match[3], text[at+match[4]:at+match[5]]
		isEscaped := match[3]-match[2] == 1
		index := ""
		if match[6] >= 0 {
			index = text[at+match[6] : at+match[7]]
		}
		at += match[1]
		switch value, size := a.valueOf(name, index, s); {
		case size == 0:
		case isEscaped:
			out.WriteString(text[copied : dollar-1])
			copied = dollar
		case value != nil:
			out.WriteString(text[copied:dollar] + *value)
			copied, received = dollar+len("$")+size, true
		}
		if out.Len() > len(text)+MaxArgumentsSize {
			return "", skills.Errorf(skills.CodeInvalidParameter,
				"the arguments, as often as the skill repeats them, come to more than %d MiB; shorten them",
				MaxArgumentsSize>>20)
		}
	}
	out.WriteString(text[copied:])
	if !received && a.Text != "" {
		out.WriteString("\n\n" + allArguments + ": " + a.Text)
	}
	return out.String(), nil
}

// valueOf returns the length of the variable that name starts with, or 0 if it
// is no argument. The value is nil if the variable stays as it is written.
func (a *Arguments) valueOf(name, index string, s signature) (value *string, size int) {
	first, _, _ := strings.Cut(name, "-")
	if !slices.Contains(s.names, name) && first != name {
		name, index = first, ""
	}
	_, notNumber := strconv.ParseUint(name, 10, 32)
	switch position := slices.Index(s.names, name); {
	case name == allArguments && index != "":
		return a.word(index), len(name + "[" + index + "]")
	case name == allArguments:
		return &a.Text, len(name)
	case notNumber == nil && s.declared:
		return a.word(name), len(name)
	case notNumber == nil:
		return nil, len(name)
	case position < 0 || index != "":
		return nil, 0
	case position < len(a.Words):
		return &a.Words[position], len(name)
	}
	return new(""), len(name)
}

func (a *Arguments) word(index string) *string {
	if i, err := strconv.Atoi(index); err == nil && i < len(a.Words) {
		return &a.Words[i]
	}
	return nil
}
