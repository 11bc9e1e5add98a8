package validate

import (
	"fmt"
	"strings"
	"unicode"
)

// mostCodes is how many characters of one run are named.
const mostCodes = 8

// Reveal replaces each run of the invisible characters that a check would report. mark gets words
// for the run: its code points, and what its tag characters spell.
func Reveal(text string, mark func(words string) string) string {
	if !hasInvisible(text) {
		return text
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		_, columns := hiddenIn(line)
		runes := []rune(line)
		written := 0
		for len(columns) > 0 {
			start, length := columns[0]-1, 1
			for length < len(columns) && columns[length] == columns[0]+length {
				length++
			}
			out.WriteString(string(runes[written:start]) + mark(describeRun(runes[start:start+length])))
			written, columns = start+length, columns[length:]
		}
		out.WriteString(string(runes[written:]))
	}
	return out.String()
}

func describeRun(run []rune) string {
	var words []string
	var spelled []rune
	others := 0
	for _, r := range run {
		switch {
		case isTag(r) && unicode.IsPrint(r-tagBase):
			spelled = append(spelled, r-tagBase)
		case len(words) < mostCodes:
			words = append(words, fmt.Sprintf("%U", r))
		default:
			others++
		}
	}
	if others > 0 {
		words = append(words, fmt.Sprintf("and %d more", others))
	}
	if len(spelled) > 0 {
		words = append(words, "hidden text: "+string(spelled))
	}
	return strings.Join(words, " ")
}
