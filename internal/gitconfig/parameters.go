package gitconfig

import (
	"errors"
	"strings"
)

// readParameters reads what `git -c` passes on: words in the shell's quotes, each
// 'KEY'='VALUE', or 'KEY=VALUE' as before git 2.31. A key without a value is true.
func (l *loader) readParameters() {
	rest := strings.TrimSpace(l.env.Get("GIT_CONFIG_PARAMETERS"))
	for rest != "" {
		key, after, valid := cutQuoted(rest)
		value, hasValue := "", false
		switch {
		case strings.HasPrefix(after, "='"):
			value, after, hasValue = cutQuoted(after[1:])
			valid = hasValue
		case strings.HasPrefix(after, "="):
			after = after[1:]
		default:
			key, value, hasValue = strings.Cut(key, "=")
		}
		key, isKey := canonicalKey(strings.TrimSpace(key))
		if !valid || !isKey {
			l.fail(errors.New("GIT_CONFIG_PARAMETERS is not a list of 'KEY=VALUE', each in single quotes"))
			return
		}
		if !hasValue {
			value = "true"
		}
		l.add(Setting{key, value}, "", 0)
		rest = strings.TrimSpace(after)
	}
}

// cutQuoted reads one word in single quotes, in which git writes a quote or an
// exclamation mark by closing the quotes, escaping it, and opening them again.
func cutQuoted(text string) (word, rest string, valid bool) {
	var unquoted strings.Builder
	for {
		inner, isOpen := strings.CutPrefix(text, "'")
		part, after, isClosed := strings.Cut(inner, "'")
		if !isOpen || !isClosed {
			return "", "", false
		}
		unquoted.WriteString(part)
		if !strings.HasPrefix(after, `\''`) && !strings.HasPrefix(after, `\!'`) {
			return unquoted.String(), after, true
		}
		unquoted.WriteByte(after[1])
		text = after[2:]
	}
}

// canonicalKey puts the section and the name in lower case.
func canonicalKey(key string) (_ string, isKey bool) {
	first, last := strings.Index(key, "."), strings.LastIndex(key, ".")
	if first < 0 {
		return "", false
	}
	return strings.ToLower(key[:first]) + key[first:last] + strings.ToLower(key[last:]), true
}
