// Package measure times contenders side by side, holds the results against
// targets, and writes them as Markdown.
package measure

import (
	"cmp"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// Sample is one run of a contender. A count that does not apply is zero.
type Sample struct {
	Time       time.Duration `json:"nanoseconds"`
	Requests   int           `json:"requests,omitempty"`
	RoundTrips int           `json:"round_trips,omitempty"`
	Bytes      int64         `json:"bytes,omitempty"`
	Peak       int64         `json:"peak_memory_bytes,omitempty"`
}

// Timed runs work in this process.
func Timed(work func() error) (Sample, error) {
	start := time.Now()
	err := work()
	return Sample{Time: time.Since(start)}, err
}

// InParallel times n calls of work, side by side.
func InParallel(n int, work func(i int) error) (Sample, error) {
	return Timed(func() error {
		var group errgroup.Group
		for i := range n {
			group.Go(func() error { return work(i) })
		}
		return group.Wait()
	})
}

// Run does a contender's work once, and fails if the answer is wrong.
type Run func(round int) (Sample, error)

// Row is a contender and, after [Section.Race], its result: the median time,
// and the highest of each count.
type Row struct {
	Name string `json:"name"`
	Run  Run    `json:"-"`
	// Minor gives a contender a tenth of the patience.
	Minor bool `json:"-"`
	// Skipped says why the contender does not run.
	Skipped string `json:"skipped,omitempty"`

	Sample
	Times   []time.Duration `json:"-"` // sorted
	Runs    int             `json:"runs"`
	Failure string          `json:"failure,omitempty"`

	spent time.Duration
}

// Measured reports whether the row has a result.
func (r *Row) Measured() bool { return r.Runs > 0 && r.Failure == "" }

func (r *Row) add(s Sample) {
	r.Times, r.Runs, r.spent = append(r.Times, s.Time), r.Runs+1, r.spent+s.Time
	r.Requests, r.RoundTrips = max(r.Requests, s.Requests), max(r.RoundTrips, s.RoundTrips)
	r.Bytes, r.Peak = max(r.Bytes, s.Bytes), max(r.Peak, s.Peak)
}

// Table is one race and the targets that it decides.
type Table struct {
	Title string `json:"title"`
	Rows  []*Row `json:"rows"`
	Goals []Goal `json:"targets,omitempty"`
}

// Section is the result of one group of races.
type Section struct {
	Name   string   `json:"name"`
	Method string   `json:"method"`
	Tables []*Table `json:"tables"`
	// Failure says why the group ended early.
	Failure string `json:"failure,omitempty"`
	// Patience is the measured time after which a contender runs no more rounds.
	Patience time.Duration `json:"-"`
}

func (s *Section) patience(row *Row) time.Duration {
	if row.Minor {
		return s.Patience / 10
	}
	return s.Patience
}

// Race runs the rows in turn, for so many rounds. Each round begins one row
// later, so that none always follows the same rival. A row that fails stops,
// and the others go on.
func (s *Section) Race(title string, rounds int, rows ...*Row) *Table {
	for round := range rounds {
		for i := range rows {
			row := rows[(i+round)%len(rows)]
			if cmp.Or(row.Skipped, row.Failure) != "" || round > 0 && row.spent >= s.patience(row) {
				continue
			}
			sample, err := row.Run(round)
			if err != nil {
				row.Failure = err.Error()
				continue
			}
			row.add(sample)
		}
	}
	for _, row := range rows {
		slices.Sort(row.Times)
		if n := row.Runs; n > 0 {
			row.Time = (row.Times[(n-1)/2] + row.Times[n/2]) / 2
		}
	}
	table := &Table{Title: title, Rows: rows}
	s.Tables = append(s.Tables, table)
	return table
}

// Failures lists what went wrong. A missed target is not among it.
func (s *Section) Failures() (failures []string) {
	for _, table := range s.Tables {
		for _, row := range table.Rows {
			if row.Failure != "" {
				failures = append(failures, table.Title+": "+row.Name+": "+row.Failure)
			}
		}
	}
	if s.Failure != "" {
		failures = append(failures, s.Name+": "+s.Failure)
	}
	return failures
}
