package text

import (
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Slip reports whether one slip parts two texts: a character that is missing, added or replaced, or two
// neighbours that are swapped. It also returns the parts of a and b that differ. It does not allocate.
func Slip(a, b string) (inA, inB string, isSlip bool) {
	inA, inB = trimShared(a, b)
	if len(inA) > 2*utf8.UTFMax || len(inB) > 2*utf8.UTFMax || inA == inB {
		return inA, inB, false
	}
	_, firstA := utf8.DecodeRuneInString(inA)
	_, firstB := utf8.DecodeRuneInString(inB)
	isSingle := firstA == len(inA) && firstB == len(inB)
	isSwap := inA[:firstA] == inB[firstB:] && inA[firstA:] == inB[:firstB]
	return inA, inB, isSingle || isSwap
}

// Distance returns the number of edits that part two texts. A [Slip] is one, even if it is a swap.
func Distance(a, b string) int {
	inA, inB, isSlip := Slip(a, b)
	if isSlip {
		return 1
	}
	return levenshtein.ComputeDistance(inA, inB)
}

// trimShared removes the characters with which both texts start, and then those with which both end.
func trimShared(a, b string) (inA, inB string) {
	start := 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	for start > 0 && start < len(a) && !utf8.RuneStart(a[start]) {
		start--
	}
	a, b = a[start:], b[start:]
	end := 0
	for end < min(len(a), len(b)) && a[len(a)-1-end] == b[len(b)-1-end] {
		end++
	}
	for end > 0 && !utf8.RuneStart(a[len(a)-end]) {
		end--
	}
	return a[:len(a)-end], b[:len(b)-end]
}
