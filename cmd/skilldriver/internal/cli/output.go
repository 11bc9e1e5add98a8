package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/skilldriver/skilldriver/skills"
)

// print writes a command's result to standard output: value as JSON with
// --json, and otherwise whatever text writes.
func (a *app) print(value any, text func(w io.Writer)) error {
	if a.json {
		return writeJSON(a.stdout, value)
	}
	var out strings.Builder
	text(&out)
	_, err := io.WriteString(a.stdout, escapeControls(out.String(), showControl))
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
	fmt.Fprintln(a.stderr, escapeControls(fmt.Sprintf(format, args...), showControl))
}

// maxProblemsShown keeps a collection with hundreds of dangling links from
// burying the result. --verbose and --json show all.
const maxProblemsShown = 20

// noteProblems writes problems to standard error, errors first.
func (a *app) noteProblems(problems []skills.Problem) {
	shown := 0
	for _, severity := range []skills.Severity{skills.SeverityError, skills.SeverityWarning} {
		for _, p := range problems {
			if p.Severity == severity && (shown < maxProblemsShown || a.verbose || severity == skills.SeverityError) {
				a.note("%s: %s", p.Severity, oneLine(p.String()))
				shown++
			}
		}
	}
	if shown < len(problems) {
		a.note("and %d more warnings; --verbose shows them", len(problems)-shown)
	}
}

func writeJSON(w io.Writer, value any) error {
	text, err := indentedJSON(value, "")
	if err == nil {
		_, err = fmt.Fprintln(w, text)
	}
	return err
}

// indentedJSON starts each line but the first with prefix.
func indentedJSON(value any, prefix string) (string, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(prefix, "  ")
	err := encoder.Encode(value)
	return escapeControls(strings.TrimSuffix(out.String(), "\n"), jsonControl), err
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// isControl reports the characters with which a text could command a terminal
// or reorder what it shows.
func isControl(r rune) bool {
	if r < 0x7f {
		return r < ' ' && r != '\n' && r != '\t'
	}
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
}

// withoutControls is for the output of a repo's commands. It shows ESC as ␛, and
// so on, but keeps the carriage returns with which they redraw a line.
func withoutControls(w io.Writer) io.Writer {
	const firstPicture = '␀'
	return transform.NewWriter(w, runes.Map(func(r rune) rune {
		switch {
		case r == '\r' || !isControl(r):
			return r
		case r < ' ':
			return firstPicture + r
		}
		return utf8.RuneError
	}))
}

func escapeControls(text string, escape func(rune) string) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	var out strings.Builder
	for {
		at := strings.IndexFunc(text, isControl)
		if at < 0 {
			return out.String() + text
		}
		out.WriteString(text[:at])
		r, size := utf8.DecodeRuneInString(text[at:])
		out.WriteString(escape(r))
		text = text[at+size:]
	}
}

func showControl(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") }

func jsonControl(r rune) string { return fmt.Sprintf(`\u%04x`, r) }
