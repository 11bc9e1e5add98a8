package skillfs

import (
	"slices"
	"strings"
	"sync"

	"github.com/git-pkgs/gitignore"

	"github.com/skilldriver/skilldriver/internal/text"
)

// rule is one line of an ignore file.
type rule struct {
	negates bool
	matcher func() *gitignore.Matcher
}

// matches tests this path alone, and not the directories above it.
func (r *rule) matches(name string, isDir bool) bool {
	if isDir {
		name += "/"
	}
	return r.matcher().MatchDetail(name).Matched
}

// ruleList is the rules of one ignore file. To try each rule on each path would
// take quadratic time. So each rule is filed under a piece of text that a path
// must hold to match it, and a path meets only the rules filed under its own pieces.
type ruleList struct {
	rules []rule
	// byPiece holds positions in rules. Those under "" meet every path.
	byPiece map[string][]int
	// hasPieceOf is true at each length that some piece has.
	hasPieceOf [maxPieceBytes + 1]bool
}

const maxPieceBytes = 5

// parseRules returns nil if there are none.
func parseRules(raw string) *ruleList {
	decoded, _ := text.Decode(raw) // what could be decoded still applies
	list := &ruleList{byPiece: map[string][]int{}}
	for line := range strings.SplitSeq(decoded, "\n") {
		if strings.TrimSpace(line) != "" && line[0] != '#' {
			list.add(line)
		}
	}
	if list.rules == nil {
		return nil
	}
	return list
}

func (l *ruleList) add(line string) {
	pattern, negates := strings.CutPrefix(line, "!")
	piece := l.rarestPiece(pattern)
	l.byPiece[piece] = append(l.byPiece[piece], len(l.rules))
	l.hasPieceOf[len(piece)] = true
	l.rules = append(l.rules, rule{negates: negates, matcher: sync.OnceValue(func() *gitignore.Matcher {
		// The library applies a negated rule to the path alone, and any other to its directories too.
		matcher := gitignore.New("")
		matcher.AddPatterns([]byte("!"+pattern), "")
		return matcher
	})})
}

// rarestPiece returns the piece of a pattern's literal text that has the fewest rules so far.
func (l *ruleList) rarestPiece(pattern string) string {
	if open := strings.IndexByte(pattern, '['); open >= 0 {
		end := max(open, strings.LastIndexByte(pattern, ']'))
		pattern = pattern[:open] + "*" + pattern[end+1:]
	}
	best := ""
	isSpecial := func(r rune) bool { return strings.ContainsRune(`*?\/ `, r) }
	for literal := range strings.FieldsFuncSeq(pattern, isSpecial) {
		size := min(len(literal), maxPieceBytes)
		for at := 0; at+size <= len(literal); at++ {
			piece := literal[at : at+size]
			gain := len(l.byPiece[best]) - len(l.byPiece[piece])
			if best == "" || gain > 0 || gain == 0 && len(piece) > len(best) {
				best = piece
			}
		}
	}
	return best
}

// candidates returns the positions, in order, of the rules that may match a path.
func (l *ruleList) candidates(name string) []int {
	found := slices.Clone(l.byPiece[""])
	for size := 1; size <= maxPieceBytes; size++ {
		for at := 0; l.hasPieceOf[size] && at+size <= len(name); at++ {
			found = append(found, l.byPiece[name[at:at+size]]...)
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}
