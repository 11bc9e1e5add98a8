package measure

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func TestRace(t *testing.T) {
	var order string
	row := func(name string, milliseconds ...time.Duration) *Row {
		return &Row{Name: name, Run: func(round int) (Sample, error) {
			if order += name; round >= len(milliseconds) {
				return Sample{}, errors.New("wrong answer")
			}
			return Sample{Time: milliseconds[round] * time.Millisecond, Requests: 3 - round}, nil
		}}
	}
	a, b, slow, wrong := row("a", 10, 90, 20), row("b", 50, 50, 50), row("s", 600, 500, 1), row("w", 1)
	s := &Section{Name: "Group", Method: "Method.", Patience: time.Second}
	table := s.Race("Title", 3, a, b, slow, wrong, &Row{Name: "n", Skipped: "missing"})
	table.Faster(a, b, 2)
	table.Within(b, a, 2)
	table.Faster(wrong, a, 2)
	table.NoError(wrong)

	if want := "absw" + "bswa" + "ab"; order != want {
		t.Errorf("the order was %s, want %s", order, want)
	}
	if got := strings.Join(s.Failures(), "\n"); got != "Title: w: wrong answer" {
		t.Errorf("the failures are %q", got)
	}
	const want = `
## Group

Method.

### Title

| Contender | Median | Middle 80% | Runs | Ratio | Requests |
|---|--:|--:|--:|--:|--:|
| a | 20 ms | 10 ms to 90 ms | 3 | 1x | 3 |
| b | 50 ms | 50 ms to 50 ms | 3 | 2.5x | 3 |
| s | 550 ms | 500 ms to 600 ms | 2 | 27.5x | 3 |
| w | **failed** |  |  |  |  |
| n | not run: missing |  |  |  |  |

| Target | Measured | Result |
|---|--:|--:|
| a: 2x faster than b | 2.5x | met |
| b: at most 2x the time of a | 2.5x | **missed** |
| w: 2x faster than a |  | not run |
| w: no error | an error | **missed** |
`
	if got := s.Markdown(); got != want {
		t.Errorf("got%s\nwant%s", got, want)
	}
}
