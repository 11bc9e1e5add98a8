// Package markdown renders a skill's text for a reviewer.
//
// A model reads the source, so nothing of it may be hidden, as a usual renderer hides comments,
// the targets of links and the cells past a table's last column. Nor may it run or load anything.
// So HTML and entities stay text, a link shows its target, and an image is only a link.
package markdown

import (
	"bytes"
	"fmt"
	"html"
	"html/template"
	"strings"
	"sync"
	"unicode"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	table "github.com/yuin/goldmark/v2/extension/ast"
	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/util"
)

const (
	maxBytes = 512 << 10
	// maxCells bounds lines times columns: the parser fills each short row of a table up.
	maxCells = 300_000
	// maxDepth keeps nested text from being pushed out of sight.
	maxDepth = 24
)

// reader is CommonMark with tables, and without HTML and the definitions of reference links.
var reader = sync.OnceValue(func() parser.Parser {
	return parser.New(
		parser.WithDefaultParsers(false),
		parser.WithBlockParsers(
			util.Prioritized(parser.NewSetextHeadingParser(), 1),
			util.Prioritized(parser.NewThematicBreakParser(), 2),
			util.Prioritized(parser.NewListParser(), 3),
			util.Prioritized(parser.NewListItemParser(), 4),
			util.Prioritized(parser.NewCodeBlockParser(), 5),
			util.Prioritized(parser.NewATXHeadingParser(), 6),
			util.Prioritized(parser.NewFencedCodeBlockParser(), 7),
			util.Prioritized(parser.NewBlockquoteParser(), 8),
			util.Prioritized(parser.NewParagraphParser(), 9),
		),
		parser.WithInlineParsers(
			util.Prioritized(parser.NewCodeSpanParser(), 1),
			util.Prioritized(parser.NewLinkParser(), 2),
			util.Prioritized(parser.NewEmphasisParser(), 3),
		),
		parser.WithExtensions(extension.NewTableParser()),
	)
})

// Render returns false if the text can only be shown as source: it is too large or too deeply
// nested, or a letter of it would be missing. href returns where a link's target leads, or "".
func Render(source string, href func(target string) string) (template.HTML, bool) {
	if len(source) > maxBytes || mostCells(source) > maxCells {
		return "", false
	}
	r := &renderer{source: []byte(source), href: href}
	r.children(reader().Parse(r.source))
	if r.isTooDeep || r.letters != countLetters(source) {
		return "", false
	}
	return template.HTML(r.out.String()), true
}

func mostCells(source string) int {
	var lines, columns int
	for line := range strings.Lines(source) {
		lines, columns = lines+1, max(columns, strings.Count(line, "|"))
	}
	return lines * columns
}

func countLetters(text string) (count int) {
	for _, r := range text {
		if unicode.IsLetter(r) {
			count++
		}
	}
	return count
}

type renderer struct {
	source    []byte
	href      func(string) string
	out       strings.Builder
	letters   int // of the source, shown so far
	depth     int
	isTooDeep bool
}

// text shows a piece of the source.
func (r *renderer) text(piece string) {
	r.letters += countLetters(piece)
	r.out.WriteString(html.EscapeString(piece))
}

func (r *renderer) children(parent ast.Node) {
	if r.depth == maxDepth {
		r.isTooDeep = true
		return
	}
	r.depth++
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		r.node(n)
	}
	r.depth--
}

func (r *renderer) element(tag string, n ast.Node) {
	name, _, _ := strings.Cut(tag, " ")
	r.out.WriteString("<" + tag + ">")
	r.children(n)
	r.out.WriteString("</" + name + ">")
}

func (r *renderer) textElement(name, class, text string) {
	fmt.Fprintf(&r.out, `<%s class="%s">`, name, class)
	r.text(text)
	r.out.WriteString("</" + name + ">")
}

func (r *renderer) node(node ast.Node) {
	switch n := node.(type) {
	case *ast.Text:
		r.text(n.Value.Str(r.source))
		if n.HardLineBreak() {
			r.out.WriteString("<br>")
		} else if n.SoftLineBreak() {
			r.out.WriteString("\n")
		}
	case *ast.CodeSpan:
		r.textElement("code", "span", n.Value.Value(r.source))
	case *ast.CodeBlock:
		if info := n.Info.Str(r.source); info != "" {
			r.textElement("p", "language", info)
		}
		r.textElement("pre", "block", n.Value.Str(r.source))
	case *ast.Link:
		r.link(n, "link", n.Destination.Str(r.source), n.Title.Str(r.source))
	case *ast.Image:
		r.link(n, "image", n.Destination.Str(r.source), n.Title.Str(r.source))
	case *ast.ThematicBreak:
		r.out.WriteString("<hr>")
	case *table.TableRow:
		r.row(n)
	default:
		r.element(tagOf(n), n)
	}
}

func tagOf(node ast.Node) string {
	switch n := node.(type) {
	case *ast.Paragraph:
		return `p dir="auto"`
	case *ast.Heading:
		return fmt.Sprint("h", min(n.Level+1, 6)) // h1 is the page's
	case *ast.List:
		if n.IsOrdered() {
			return fmt.Sprintf(`ol start="%d"`, n.Start)
		}
		return "ul"
	case *ast.ListItem:
		return "li"
	case *ast.Blockquote:
		return "blockquote"
	case *ast.Emphasis:
		return "em"
	case *ast.Strong:
		return "strong"
	case *table.Table:
		return "table"
	case *table.TableHeader:
		return "thead"
	case *table.TableBody:
		return "tbody"
	case *table.TableCell:
		return "td"
	}
	return "span"
}

func (r *renderer) link(n ast.Node, class, target, title string) {
	tag := fmt.Sprintf(`span class="%s"`, class)
	if href := r.href(target); href != "" {
		tag = fmt.Sprintf(`a class="%s" rel="noreferrer" href="%s"`, class, html.EscapeString(href))
	}
	r.element(tag, n)
	label, isText := n.FirstChild().(*ast.Text)
	if isText && label.Value.Str(r.source) == target && title == "" {
		r.letters += countLetters(target) // the label has shown it
		return
	}
	r.textElement("span", "target", " ("+strings.TrimSpace(target+" "+title)+")")
}

// row adds what the parser drops past the table's last column.
func (r *renderer) row(n *table.TableRow) {
	r.out.WriteString("<tr>")
	r.children(n)
	if last, isCell := n.LastChild().(*table.TableCell); isCell && len(last.Source()) > 0 {
		rest, _, _ := bytes.Cut(r.source[last.Source()[0].Stop:], []byte("\n"))
		rest = bytes.Trim(rest, "| \t")
		if len(rest) > 0 {
			r.textElement("td", "extra", string(rest))
		}
	}
	r.out.WriteString("</tr>")
}
