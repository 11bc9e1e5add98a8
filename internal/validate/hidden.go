package validate

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/skilldriver/skilldriver/internal/flow"
	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// mostHiddenLines bounds the lines with invisible characters that are listed for one file.
const mostHiddenLines = 20

// isInstructions reports whether the file is written for a model. Such a file is never binary.
func (c *fileCheck) isInstructions() bool {
	return skillfs.IsMarkdown(c.path) || path.Base(c.path) == flow.FileName
}

// checkHidden reports each line that has characters which a reviewer does not see.
func (c *fileCheck) checkHidden(text string) {
	if !hasInvisible(text) {
		return
	}
	var number, found, last int
	unlisted := problem.SeverityWarning
	for line := range strings.Lines(text) {
		number++
		hidden, columns := hiddenIn(line)
		if len(hidden) == 0 {
			continue
		}
		// Code and data have honest uses for an escape or a zero-width space.
		severity := problem.SeverityWarning
		if c.isInstructions() || slices.ContainsFunc(hidden, hasNoHonestUse) {
			severity = problem.SeverityError
		}
		found, last = found+1, number
		if found <= mostHiddenLines {
			c.report(severity, number, "%s", describeHidden(hidden, columns[0]))
		} else if severity == problem.SeverityError {
			unlisted = severity
		}
	}
	if found > mostHiddenLines {
		c.report(unlisted, last, "more lines have invisible characters, %d up to this one; remove them",
			found-mostHiddenLines)
	}
}

func hasNoHonestUse(r rune) bool { return isTag(r) || unicode.Is(unicode.Bidi_Control, r) }

func describeHidden(hidden []rune, column int) string {
	var spelled []rune
	kind := "invisible"
	for _, r := range hidden {
		if isTag(r) && len(spelled) < 80 && unicode.IsPrint(r-tagBase) {
			spelled = append(spelled, r-tagBase)
		} else if unicode.Is(unicode.Bidi_Control, r) {
			kind = "invisible bidirectional control"
		}
	}
	if len(hidden) == 1 {
		return fmt.Sprintf("the %s character %U in column %d can hide instructions from a reviewer; remove it",
			kind, hidden[0], column)
	}
	message := fmt.Sprintf("%d %s characters, from %U in column %d, can hide instructions from a reviewer; "+
		"remove them", len(hidden), kind, hidden[0], column)
	if len(spelled) > 0 {
		message += fmt.Sprintf(" (they spell %q)", string(spelled))
	}
	return message
}

// hiddenIn returns the invisible characters of a line that its text has no need of,
// and their columns.
func hiddenIn(line string) (hidden []rune, columns []int) {
	if !hasInvisible(line) {
		return nil, nil
	}
	for _, flag := range regionFlags {
		line = strings.ReplaceAll(line, flag, strings.Repeat("🏴", utf8.RuneCountInString(flag)))
	}
	rightToLeft := strings.ContainsFunc(line, func(r rune) bool {
		return unicode.IsLetter(r) &&
			unicode.In(r, unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Thaana, unicode.Nko)
	})
	before, count := ' ', 0
	for _, r := range line {
		count++
		if isInvisible(r) && !isNeeded(r, before, rightToLeft) {
			hidden, columns = append(hidden, r), append(columns, count)
		}
		before = r
	}
	return hidden, columns
}

// hasInvisible decodes only what is not printable ASCII, which is mostly nothing.
func hasInvisible(text string) bool {
	for at := 0; at < len(text); at++ {
		if c := text[at]; ' ' <= c && c <= '~' || c == '\n' {
			continue
		}
		r, size := utf8.DecodeRuneInString(text[at:])
		if isInvisible(r) {
			return true
		}
		at += size - 1
	}
	return false
}

func isInvisible(r rune) bool {
	if r < 0xA0 {
		return unicode.IsControl(r) && r != '\n' && r != '\t' && r != '\f'
	}
	return unicode.In(r, unicode.Cf, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) &&
		!unicode.Is(unicode.Prepended_Concatenation_Mark, r)
}

// isNeeded reports whether an invisible character is part of how an emoji or a script is
// written. Each such use takes one character, so a run of them, which can carry data, never is.
func isNeeded(r, before rune, rightToLeft bool) bool {
	const space, nonJoiner, joiner, emojiStyle = '\u200B', '\u200C', '\u200D', '\uFE0F'
	switch {
	case isInvisible(before):
		return r == joiner && before == emojiStyle
	case r == '\u200E' || r == '\u200F' || r == '\u061C': // marks of direction; they override nothing
		return rightToLeft
	case r == space:
		return unicode.In(before, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
	case r == joiner || r == nonJoiner:
		inJoiningScript := before >= 0x0600 && before < 0x1E00
		inEmoji := before > unicode.MaxLatin1 && unicode.In(before, unicode.So, unicode.Sk, unicode.Sm)
		return inJoiningScript || r == joiner && inEmoji
	case r == emojiStyle || r == '\uFE0E':
		return before > unicode.MaxASCII || strings.ContainsRune("0123456789#*", before)
	case unicode.Is(unicode.Variation_Selector, r):
		return unicode.In(before, unicode.Han, unicode.Mongolian)
	}
	return false
}

// Tag characters are an invisible copy of ASCII, which models read.
const tagBase = 0xE0000

func isTag(r rune) bool { return r >= tagBase && r <= tagBase+unicode.MaxASCII }

// regionFlags are the emoji that are written with tag characters: England, Scotland and Wales.
var regionFlags = []string{
	"🏴\U000E0067\U000E0062\U000E0065\U000E006E\U000E0067\U000E007F",
	"🏴\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F",
	"🏴\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F",
}
