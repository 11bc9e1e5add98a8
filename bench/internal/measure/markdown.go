package measure

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Markdown renders the section.
func (s *Section) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "\n## %s\n\n%s\n", s.Name, s.Method)
	for _, table := range s.Tables {
		fmt.Fprintf(&b, "\n### %s\n", table.Title)
		writeGrid(&b, table.results())
		if len(table.Goals) > 0 {
			writeGrid(&b, table.targets())
		}
	}
	return b.String()
}

func (t *Table) results() [][]string {
	grid := [][]string{{"Contender", "Median", "Middle 80%", "Runs", "Ratio", "Requests", "Round trips", "Moved", "Peak memory"}}
	for _, row := range t.Rows {
		cells := make([]string, len(grid[0]))
		switch {
		case row.Skipped != "":
			copy(cells, []string{row.Name, "not run: " + row.Skipped})
		case row.Failure != "":
			copy(cells, []string{row.Name, "**failed**"})
		default:
			cells = row.cells(t.Rows[0])
		}
		grid = append(grid, cells)
	}
	return grid
}

func (r *Row) cells(first *Row) []string {
	tail := r.Runs / 10
	return []string{
		r.Name, duration(r.Time),
		when(r.Runs > 1, duration(r.Times[tail])+" to "+duration(r.Times[r.Runs-1-tail])),
		strconv.Itoa(r.Runs),
		when(first.Measured(), times(ratio(r, first))),
		when(r.Requests > 0, strconv.Itoa(r.Requests)),
		when(r.RoundTrips > 0, strconv.Itoa(r.RoundTrips)),
		when(r.Bytes > 0, Bytes(r.Bytes)),
		when(r.Peak > 0, Bytes(r.Peak)),
	}
}

func (t *Table) targets() [][]string {
	grid := [][]string{{"Target", "Measured", "Result"}}
	for _, goal := range t.Goals {
		verdict := string(goal.Verdict)
		if goal.Verdict == Missed {
			verdict = "**" + verdict + "**"
		}
		grid = append(grid, []string{goal.Row + ": " + goal.Target, goal.Measured, verdict})
	}
	return grid
}

// writeGrid leaves out the columns that have only a heading.
func writeGrid(b *strings.Builder, grid [][]string) {
	var columns []int
	for column := range grid[0] {
		for _, cells := range grid[1:] {
			if cells[column] != "" {
				columns = append(columns, column)
				break
			}
		}
	}
	for i, cells := range grid {
		b.WriteString("\n|")
		for _, column := range columns {
			b.WriteString(" " + cells[column] + " |")
		}
		if i == 0 {
			b.WriteString("\n|---|" + strings.Repeat("--:|", len(columns)-1))
		}
	}
	b.WriteString("\n")
}

func when(known bool, text string) string {
	if !known {
		return ""
	}
	return text
}

// digits keeps three significant digits, and all before the point.
func digits(x float64) string {
	if x >= 999.5 {
		return strconv.FormatFloat(x, 'f', 0, 64)
	}
	return strconv.FormatFloat(x, 'g', 3, 64)
}

func times(ratio float64) string { return digits(ratio) + "x" }

func duration(d time.Duration) string {
	if d >= time.Second {
		return digits(d.Seconds()) + " s"
	}
	return digits(d.Seconds()*1000) + " ms"
}

// Bytes renders a size in decimal units.
func Bytes(n int64) string {
	value, prefix := humanize.ComputeSI(float64(n))
	return digits(value) + " " + prefix + "B"
}
