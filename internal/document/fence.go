package document

import (
	"strings"

	"github.com/skilldriver/skilldriver/internal/problem"
	"github.com/skilldriver/skilldriver/internal/text"
)

const fence = "---"

// split finds where the frontmatter starts and ends in text.
func (d *Document) split(source string) error {
	source = d.withoutCodeFence(source)
	start := preambleEnd(source)
	first, _, _ := strings.Cut(source[start:], "\n")
	var end, body int
	switch key, _, _ := strings.Cut(first, ":"); {
	case isFence(first):
		isExact := start == 0 && strings.TrimRight(first, " \t") == fence
		if !isExact && !d.HasFault(FaultFence) {
			d.fault(FaultFence, text.LineAt(source, start),
				"strict parsers need the file to start with exactly `---`; remove what else stands before or on that line")
		}
		opening := text.LineAt(source, start)
		start = min(start+len(first)+1, len(source))
		if end, body = closingFence(source, start, indentOf(first)); end < 0 {
			return &problem.Error{Code: problem.InvalidSkill, Line: opening,
				Message: "the frontmatter that opens here never closes; end it with a line that holds only `---`"}
		}
	case key == "name" || key == "description":
		d.fault(FaultFence, text.LineAt(source, start),
			"the frontmatter lacks its opening `---`; put a `---` line before and after it")
		end, body = bareHeaderEnd(source, start)
	default:
		d.fault(FaultNoHeader, 1, "there is no frontmatter, so the directory's name and the first paragraph are used; "+
			"start the file with `name:` and `description:` between `---` lines")
		d.Body, d.BodyLine = source, 1
		return nil
	}
	if prose := proseStart(source[start:end]); prose >= 0 {
		end, body = start+prose, start+prose
		d.fault(FaultUnclosed, text.LineAt(source, end),
			"the frontmatter is not closed before the text that starts here; put a `---` line above it")
	}
	if end-start > MaxHeaderSize {
		return problem.Errorf(problem.TooLarge,
			"the frontmatter is larger than %d KiB; move detail into the body", MaxHeaderSize>>10)
	}
	d.header = header{text: source[start:end], line: text.LineAt(source, start)}
	d.Body = strings.TrimLeft(source[body:], "\n")
	d.BodyLine = text.LineAt(source, len(source)-len(d.Body))
	return nil
}

// withoutCodeFence blanks the lines of a Markdown code fence around the file or
// around its frontmatter, as they come with a paste from a chat. Line numbers stay.
func (d *Document) withoutCodeFence(source string) string {
	start := preambleEnd(source)
	opening, inside, _ := strings.Cut(source[start:], "\n")
	marker := opening[:len(opening)-len(strings.TrimLeft(opening, "`~"))]
	if len(marker) < len("```") {
		return source
	}
	first, rest, _ := strings.Cut(strings.TrimLeft(inside, "\n"), "\n")
	if !isFence(first) {
		return source
	}
	_, body := closingFence(inside, len(inside)-len(rest), indentOf(first))
	if body < 0 {
		return source
	}
	d.fault(FaultFence, text.LineAt(source, start),
		"the frontmatter is inside a code fence, where strict parsers do not look; remove the two %s lines", marker)
	header, prose := inside[:body], strings.TrimRight(inside[body:], " \t\n")+"\n"
	if strings.HasPrefix(strings.TrimLeft(prose, "\n"), marker+"\n") {
		prose = strings.Replace(prose, marker, "", 1)
	} else if strings.HasSuffix(prose, "\n"+marker+"\n") {
		prose = strings.TrimSuffix(prose, marker+"\n")
	}
	return source[:start] + "\n" + header + prose
}

// preambleEnd skips the blank lines, HTML comments and doubled byte-order
// marks that editors and generators put above the frontmatter.
func preambleEnd(source string) int {
	rest := source
	for {
		rest = strings.TrimPrefix(rest, "\uFEFF")
		line, after, more := strings.Cut(rest, "\n")
		switch line = strings.TrimSpace(line); {
		case line == "" && more:
			rest = after
		case strings.HasPrefix(line, "<!--") && strings.Contains(rest, "-->"):
			_, rest, _ = strings.Cut(rest, "-->")
		default:
			return len(source) - len(rest)
		}
	}
}

func isFence(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, fence) && strings.Trim(line, "-") == ""
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }

// closingFence returns the offsets of the closing line and of what follows it,
// or -1. A fence indented by two or more belongs to a block scalar.
func closingFence(source string, start, indent int) (end, body int) {
	end = start
	for line := range strings.Lines(source[start:]) {
		if indentOf(line) <= indent+1 && isFence(line) || strings.TrimRight(line, " \t\n") == "..." {
			return end, end + len(line)
		}
		end += len(line)
	}
	return -1, -1
}

// bareHeaderEnd ends a header that has no opening fence at the first fence or
// blank line.
func bareHeaderEnd(source string, start int) (end, body int) {
	end = start
	for line := range strings.Lines(source[start:]) {
		if isFence(line) || strings.TrimSpace(line) == "" {
			return end, end + len(line)
		}
		end += len(line)
	}
	return end, end
}

// proseStart returns the offset at which Markdown begins inside a header, or
// -1. It does when the closing fence was forgotten and a horizontal rule
// further down was taken for it.
func proseStart(source string) int {
	offset, gap := 0, -1 // gap is where the current run of blank lines and headings began
	for line := range strings.Lines(source) {
		_, _, isKey := cutKey(line)
		switch {
		case strings.TrimSpace(line) == "" || line[0] == '#':
			if gap < 0 {
				gap = offset
			}
		case gap > 0 && !isKey && indentOf(line) == 0:
			if _, err := decodeHeader(source); err == nil {
				return -1
			}
			return gap
		default:
			gap = -1
		}
		offset += len(line)
	}
	return -1
}
