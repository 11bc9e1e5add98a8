package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/skilldriver/skilldriver/internal/terminal"
	"github.com/skilldriver/skilldriver/skills"
)

// print writes a command's result to standard output: value as JSON with
// --json, and otherwise whatever text writes.
func (a *app) print(value any, text func(w io.Writer)) error {
	if a.json {
		encoded, err := terminal.JSON(value, "")
		if err == nil {
			_, err = fmt.Fprintln(a.stdout, encoded)
		}
		return err
	}
	var out strings.Builder
	text(&out)
	_, err := io.WriteString(a.stdout, terminal.Escape(out.String()))
	return err
}

// table is print for a result whose text is rows of cells.
func (a *app) table(value any, heading []string, rows [][]string) error {
	return a.print(value, func(w io.Writer) { writeTable(w, append([][]string{heading}, rows...)) })
}

func writeTable(w io.Writer, rows [][]string) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i, cell := range row {
			row[i] = oneLine(cell)
		}
		fmt.Fprintln(columns, strings.TrimRight(strings.Join(row, "\t"), "\t"))
	}
	columns.Flush()
}

// note writes one line to standard error.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.stderr, terminal.Escape(fmt.Sprintf(format, args...)))
}

// maxProblemsShown keeps a collection with hundreds of dangling links from
// burying the result. --verbose and --json show all.
const maxProblemsShown = 20

// noteProblems writes problems to standard error, errors first.
func (a *app) noteProblems(problems []skills.Problem) {
	if log, isJSON := a.stderr.(jsonLog); isJSON {
		log.problems(problems)
		return
	}
	shown := 0
	for _, severity := range []skills.Severity{skills.SeverityError, skills.SeverityWarning} {
		showAll := a.verbose || severity == skills.SeverityError
		for _, p := range problems {
			if p.Severity == severity && (showAll || shown < maxProblemsShown) {
				a.note("%s: %s", p.Severity, oneLine(p.String()))
				shown++
			}
		}
	}
	if shown < len(problems) {
		a.note("and %d more warnings; --verbose shows them", len(problems)-shown)
	}
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
