package gitconfig

import (
	"fmt"
	"strings"
)

// A parser reads the syntax of git-config(1). go-git's parser is not used
// because it refuses, or panics on, files that git accepts.
type parser struct {
	rest    string
	section string
}

// Parse returns the settings before the first fault. Its error gives only the
// line's number, since the line's text can be a secret.
func Parse(text string) (Settings, error) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n")
	p := parser{rest: text}
	var settings Settings
	for {
		p.rest = strings.TrimLeft(p.rest, " \t\r\n")
		start := len(text) - len(p.rest)
		valid := true
		switch {
		case p.rest == "":
			return settings, nil
		case p.rest[0] == '#' || p.rest[0] == ';':
			p.skipLine()
		case p.take("["):
			valid = p.header()
		default:
			var setting Setting
			setting, valid = p.variable()
			if valid {
				settings = append(settings, setting)
			}
		}
		if !valid {
			return settings, fmt.Errorf("line %d is not valid", 1+strings.Count(text[:start], "\n"))
		}
	}
}

func (p *parser) skipLine() { _, p.rest, _ = strings.Cut(p.rest, "\n") }

func (p *parser) take(prefix string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, prefix)
	return ok
}

// next reads a byte; the end of the text reads as a line break.
func (p *parser) next() byte {
	if p.rest == "" {
		return '\n'
	}
	c := p.rest[0]
	p.rest = p.rest[1:]
	return c
}

// word reads a name, in lower case, and the blanks after it.
func (p *parser) word(marks string) string {
	rest := strings.TrimLeft(p.rest, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"+marks)
	word := p.rest[:len(p.rest)-len(rest)]
	p.rest = strings.TrimLeft(rest, " \t")
	return strings.ToLower(word)
}

func (p *parser) header() bool {
	p.section = p.word("-.") + "."
	if !p.take(`"`) {
		return p.take("]")
	}
	var sub []byte
	for !p.take(`"`) {
		p.take(`\`)
		c := p.next()
		if c == '\n' {
			return false
		}
		sub = append(sub, c)
	}
	p.section += string(sub) + "."
	return p.take("]")
}

func (p *parser) variable() (Setting, bool) {
	name := p.word("-")
	if name == "" || !p.take("=") {
		return Setting{p.section + name, "true"}, name != "" && p.next() == '\n'
	}
	value, ok := p.value()
	return Setting{p.section + name, value}, ok
}

func (p *parser) value() (string, bool) {
	var value []byte
	quoted, end := false, 0 // blanks after end are dropped
	for {
		switch c := p.next(); {
		case c == '\n':
			return string(value[:end]), !quoted
		case !quoted && (c == '#' || c == ';'):
			p.skipLine()
			return string(value[:end]), true
		case !quoted && (c == ' ' || c == '\t' || c == '\r'):
			if end > 0 {
				value = append(value, ' ')
			}
			continue
		case c == '"':
			quoted = !quoted
		case c == '\\':
			escape := strings.IndexByte("\n\\\"ntb", p.next())
			if escape < 0 {
				return "", false
			}
			if escape > 0 {
				value = append(value, "\\\"\n\t\b"[escape-1])
			}
		default:
			value = append(value, c)
		}
		end = len(value)
	}
}

// Text writes the settings as a configuration file.
func (s Settings) Text() string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	var text strings.Builder
	previous := ""
	for _, setting := range s {
		dot := strings.LastIndex(setting.Key, ".")
		header := setting.Key[:dot]
		if section, sub, hasSub := strings.Cut(header, "."); hasSub {
			header = section + ` "` + escape(sub) + `"`
		}
		if header != previous {
			fmt.Fprintf(&text, "[%s]\n", header)
		}
		fmt.Fprintf(&text, "\t%s = \"%s\"\n", setting.Key[dot+1:], escape(setting.Value))
		previous = header
	}
	return text.String()
}
