package skills

import "strings"

const fence = "---"

// split finds where the frontmatter starts and ends in text.
func (d *Document) split(text string) error {
	start := preambleEnd(text)
	first, _, _ := strings.Cut(text[start:], "\n")
	var end, body int
	switch key, _, _ := strings.Cut(first, ":"); {
	case isFence(first):
		if start > 0 || strings.TrimRight(first, " \t") != fence {
			d.fault(FaultFence, lineAt(text, start), "strict parsers need the file to start with exactly `---`; remove what else stands before or on that line")
		}
		opening := lineAt(text, start)
		start = min(start+len(first)+1, len(text))
		if end, body = closingFence(text, start, indentOf(first)); end < 0 {
			return &Error{Code: CodeInvalidSkill, Line: opening, Message: "the frontmatter that opens here never closes; end it with a line that holds only `---`"}
		}
	case key == "name" || key == "description":
		d.fault(FaultFence, lineAt(text, start), "the frontmatter lacks its opening `---`; put a `---` line before and after it")
		end, body = bareHeaderEnd(text, start)
	default:
		d.fault(FaultNoHeader, 1, "there is no frontmatter, so the directory's name and the first paragraph are used; start the file with `name:` and `description:` between `---` lines")
		d.Body, d.BodyLine = text, 1
		return nil
	}
	if prose := proseStart(text[start:end]); prose >= 0 {
		end, body = start+prose, start+prose
		d.fault(FaultUnclosed, lineAt(text, end), "the frontmatter is not closed before the text that starts here; put a `---` line above it")
	}
	if end-start > MaxHeaderSize {
		return Errorf(CodeTooLarge, "the frontmatter is larger than %d KiB; move detail into the body", MaxHeaderSize>>10)
	}
	d.header = header{text: text[start:end], line: lineAt(text, start)}
	d.Body = strings.TrimLeft(text[body:], "\n")
	d.BodyLine = lineAt(text, len(text)-len(d.Body))
	return nil
}

// preambleEnd skips the blank lines, HTML comments and doubled byte-order
// marks that editors and generators put above the frontmatter.
func preambleEnd(text string) int {
	rest := text
	for {
		rest = strings.TrimPrefix(rest, "\uFEFF")
		line, after, more := strings.Cut(rest, "\n")
		switch line = strings.TrimSpace(line); {
		case line == "" && more:
			rest = after
		case strings.HasPrefix(line, "<!--") && strings.Contains(rest, "-->"):
			_, rest, _ = strings.Cut(rest, "-->")
		default:
			return len(text) - len(rest)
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
func closingFence(text string, start, indent int) (end, body int) {
	end = start
	for line := range strings.Lines(text[start:]) {
		if indentOf(line) <= indent+1 && isFence(line) || strings.TrimRight(line, " \t\n") == "..." {
			return end, end + len(line)
		}
		end += len(line)
	}
	return -1, -1
}

// bareHeaderEnd ends a header that has no opening fence at the first fence or
// blank line.
func bareHeaderEnd(text string, start int) (end, body int) {
	end = start
	for line := range strings.Lines(text[start:]) {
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
func proseStart(text string) int {
	offset, gap := 0, -1 // gap is where the current run of blank lines and headings began
	for line := range strings.Lines(text) {
		_, _, isKey := cutKey(line)
		switch {
		case strings.TrimSpace(line) == "" || line[0] == '#':
			if gap < 0 {
				gap = offset
			}
		case gap > 0 && !isKey && indentOf(line) == 0:
			if _, err := decodeHeader(text); err == nil {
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
