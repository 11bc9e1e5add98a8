package text

import (
	"testing"

	"github.com/agnivade/levenshtein"
	"pgregory.net/rapid"
)

func TestSlipIsOneEditOrOneSwap(t *testing.T) {
	// The accented letters share a first byte, and é and ũ a last one.
	word := rapid.StringOfN(rapid.SampledFrom([]rune("abéèũ")), 0, 4, -1)
	rapid.Check(t, func(t *rapid.T) {
		around := word.Draw(t, "around")
		a, b := around+word.Draw(t, "a")+around, around+word.Draw(t, "b")+around
		want := levenshtein.ComputeDistance(a, b)
		for i := 1; i < len([]rune(a)); i++ {
			swapped := []rune(a)
			swapped[i-1], swapped[i] = swapped[i], swapped[i-1]
			if a != b && string(swapped) == b {
				want = 1
			}
		}
		if _, _, isSlip := Slip(a, b); isSlip != (want == 1) {
			t.Errorf("Slip(%q, %q) is %t at a distance of %d", a, b, isSlip, want)
		}
		if got := Distance(a, b); got != want {
			t.Errorf("Distance(%q, %q) = %d, want %d", a, b, got, want)
		}
	})
}

func TestASwapIsOneEdit(t *testing.T) {
	for typed, meant := range map[string]string{"semgerp": "semgrep", "ab": "ba", "очтёт": "отчёт", "aab": "aba"} {
		if got := Distance(typed, meant); got != 1 {
			t.Errorf("Distance(%q, %q) = %d", typed, meant, got)
		}
	}
}
