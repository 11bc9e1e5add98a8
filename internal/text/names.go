package text

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// FoldName returns the form in which names are compared: composed Unicode in
// lower case, with a hyphen for each space, slash or control character.
func FoldName(name string) string {
	if isFolded(name) {
		return name
	}
	return strings.Map(func(r rune) rune {
		if r == '/' || unicode.IsSpace(r) || unicode.IsControl(r) {
			return '-'
		}
		return unicode.ToLower(r)
	}, norm.NFC.String(name))
}

// foldedBytes is a table because a start folds every name, and comparisons would be mispredicted.
var foldedBytes = func() (table [256]bool) {
	for _, c := range []byte("abcdefghijklmnopqrstuvwxyz0123456789-") {
		table[c] = true
	}
	return table
}()

// isFolded is a quick test for the usual name, which folding leaves as it is.
func isFolded(name string) bool {
	for _, c := range []byte(name) {
		if !foldedBytes[c] {
			return false
		}
	}
	return true
}

const (
	maxSuggestions = 3
	// MaxTypedBytes is the size of the longest name that a skill can have.
	MaxTypedBytes = 1024
)

// NearNames returns up to three of the names that look like a mistyped or
// shortened name, nearest first.
func NearNames(typed string, names iter.Seq[string]) []string {
	typed = FoldName(typed)
	if typed == "" || len(typed) > MaxTypedBytes {
		return nil
	}
	type suggestion struct {
		name     string
		distance int
	}
	var best []suggestion
	for name := range names {
		distance, isNear := nearness(typed, FoldName(name))
		if !isNear || slices.Contains(best, suggestion{name, distance}) {
			continue
		}
		best = append(best, suggestion{name, distance})
		slices.SortFunc(best, func(a, b suggestion) int {
			return cmp.Or(a.distance-b.distance, strings.Compare(a.name, b.name))
		})
		best = best[:min(len(best), maxSuggestions)]
	}
	var found []string
	for _, s := range best {
		found = append(found, s.name)
	}
	return found
}

// nearness compares two folded names. They are near if few edits separate them,
// or if one is a part of the other.
func nearness(typed, name string) (distance int, isNear bool) {
	maxEdits := min(max(2, len(typed)/3), 4, len(typed)-1)
	distance = max(len(name)-len(typed), len(typed)-len(name))
	if distance <= maxEdits {
		distance = Distance(typed, name)
	}
	isPart := strings.Contains(name, typed) || strings.Contains(typed, name)
	return distance, distance <= maxEdits || isPart && min(len(typed), len(name)) >= 3
}

// DidYouMean words near names as the end of a message, or returns "".
func DidYouMean(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "; did you mean " + strings.Join(names, ", ") + "?"
}
