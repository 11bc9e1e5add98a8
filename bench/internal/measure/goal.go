package measure

import (
	"fmt"
	"strconv"
	"time"
)

// Verdict says how a target came out.
type Verdict string

// The verdicts.
const (
	Met    Verdict = "met"
	Missed Verdict = "missed"
	NotRun Verdict = "not run"
)

// Goal is a target and how near one row came.
type Goal struct {
	Row      string  `json:"row"`
	Target   string  `json:"target"`
	Measured string  `json:"measured,omitempty"`
	Verdict  Verdict `json:"verdict"`
}

// judge adds a goal of rows[0], which is decided only if all rows have results.
func (t *Table) judge(target, measured string, met bool, rows ...*Row) {
	goal := Goal{Row: rows[0].Name, Target: target, Measured: measured, Verdict: Missed}
	if met {
		goal.Verdict = Met
	}
	for _, row := range rows {
		if !row.Measured() {
			goal.Measured, goal.Verdict = "", NotRun
		}
	}
	t.Goals = append(t.Goals, goal)
}

func ratio(a, b *Row) float64 { return float64(a.Time) / float64(b.Time) }

// Faster wants row to be at least factor times as fast as rival.
func (t *Table) Faster(row, rival *Row, factor float64) {
	r := ratio(rival, row)
	t.judge(fmt.Sprintf("%gx faster than %s", factor, rival.Name), times(r), r >= factor, row, rival)
}

// Within wants row to take at most factor times as long as rival.
func (t *Table) Within(row, rival *Row, factor float64) {
	r := ratio(row, rival)
	t.judge(fmt.Sprintf("at most %gx the time of %s", factor, rival.Name), times(r), r <= factor, row, rival)
}

// Takes wants row's median to be at most limit.
func (t *Table) Takes(row *Row, limit time.Duration) {
	t.judge("at most "+duration(limit), duration(row.Time), row.Time <= limit, row)
}

// Rate wants row, which handles count things in a run, to handle least a second.
func (t *Table) Rate(row *Row, count, least int, things string) {
	rate := float64(count) / row.Time.Seconds()
	t.judge(fmt.Sprintf("%d %s a second", least, things), fmt.Sprintf("%.0f", rate), rate >= float64(least), row)
}

// Size wants a figure of row, in bytes, to be under limit.
func (t *Table) Size(row *Row, what string, bytes, limit int64) {
	t.judge("under "+Bytes(limit)+" "+what, Bytes(bytes), bytes < limit, row)
}

// Memory wants row's peak memory to be under limit.
func (t *Table) Memory(row *Row, limit int64) { t.Size(row, "of memory", row.Peak, limit) }

// Count wants a figure of row to be at most limit.
func (t *Table) Count(row *Row, things string, count, limit int) {
	t.judge(fmt.Sprintf("%s: at most %d", things, limit), strconv.Itoa(count), count <= limit, row)
}

// NoError wants row not to fail.
func (t *Table) NoError(row *Row) {
	goal := Goal{Row: row.Name, Target: "no error", Measured: "none", Verdict: Met}
	if !row.Measured() {
		goal.Measured, goal.Verdict = "an error", Missed
	}
	t.Goals = append(t.Goals, goal)
}
