package skilldriver_test

import (
	"encoding/json"
	"errors"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/skills"
)

// page is one Markdown file of the manual.
type page struct{ path, text string }

// block is a fenced block of a page.
type block struct{ language, text string }

func manual(t *testing.T) []page {
	top, _ := filepath.Glob("*.md")
	docs, _ := filepath.Glob("docs/*.md")
	var pages []page
	for _, path := range append(top, docs...) {
		pages = append(pages, page{path, read(t, path)})
	}
	return pages
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

var fenced = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")

func (p page) blocks(languages ...string) (blocks []block) {
	for _, match := range fenced.FindAllStringSubmatch(p.text, -1) {
		if slices.Contains(languages, match[1]) {
			blocks = append(blocks, block{match[1], match[2]})
		}
	}
	return blocks
}

func TestLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	readme := read(t, "README.md")
	for _, p := range manual(t) {
		if filepath.Dir(p.path) == "docs" && !strings.Contains(readme, "("+filepath.ToSlash(p.path)+")") {
			t.Errorf("the README does not list %s", p.path)
		}
		for _, match := range link.FindAllStringSubmatch(p.text, -1) {
			target := p.path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(p.path), match[1])
			}
			if !leadsSomewhere(t, target, match[2]) {
				t.Errorf("%s: the link %s is broken", p.path, match[0])
			}
		}
	}
}

var heading, punctuation = regexp.MustCompile(`(?m)^#+ (.*)$`), regexp.MustCompile(`[^\w -]`)

func leadsSomewhere(t *testing.T, path, anchor string) bool {
	if _, err := os.Stat(path); err != nil || anchor == "" {
		return err == nil
	}
	return slices.ContainsFunc(heading.FindAllStringSubmatch(read(t, path), -1), func(match []string) bool {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		return strings.ReplaceAll(words, " ", "-") == anchor
	})
}

func TestDataBlocksParse(t *testing.T) {
	for _, p := range manual(t) {
		for _, b := range p.blocks("json", "yaml") {
			var err error
			switch {
			case b.language == "json":
				err = json.Unmarshal([]byte(b.text), new(json.RawMessage))
			case strings.Contains(b.text, "steps:"):
				_, err = skills.ParseFlow([]byte(b.text))
			default:
				err = yaml.Unmarshal([]byte(b.text), new(map[string]any))
			}
			if err != nil {
				t.Errorf("%s: %v in\n%s", p.path, err, b.text)
			}
		}
	}
}

var fileComment = regexp.MustCompile(`^(?:#|//) (\S+\.(?:yaml|go))\n`)

// fileName returns the name that a block gives itself in its first line.
func (b block) fileName() string {
	if match := fileComment.FindStringSubmatch(b.text); match != nil {
		return match[1]
	}
	return ""
}

// snippetFrame declares what the manual's Go snippets take for granted.
const snippetFrame = `package snippet
import (
	"context"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"github.com/mark3labs/mcp-go/server"
	"github.com/skilldriver/skilldriver"
	"` + module + `driver"
	"` + module + `githost"
	"` + module + `mcpserver"
	"` + module + `skills"
	"` + module + `skills/watch"
)
func installationToken(context.Context, string) (string, error)
func _(ctx context.Context, logger *slog.Logger, dir string, specs []string) error {
SNIPPET
	return nil
}`

func TestGoSnippetsCompile(t *testing.T) {
	files := token.NewFileSet()
	imports := importer.ForCompiler(files, "gc", func(path string) (io.ReadCloser, error) {
		export, err := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}", path).Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(export)))
	})
	for _, p := range manual(t) {
		for _, b := range p.blocks("go") {
			if b.fileName() != "" { // a whole program, which the page's commands run
				continue
			}
			file, err := parser.ParseFile(files, p.path, strings.Replace(snippetFrame, "SNIPPET", b.text, 1), 0)
			if err != nil {
				t.Fatal(err)
			}
			config := types.Config{Importer: imports, Error: func(err error) {
				if typed, _ := errors.AsType[types.Error](err); !typed.Soft { // soft: declared and not used
					t.Error(err)
				}
			}}
			_, _ = config.Check("snippet", files, []*ast.File{file}, nil) // Error has seen every fault
		}
	}
}

func TestReadmeQuotesTheEmbeddingExample(t *testing.T) {
	snippet := page{text: read(t, "README.md")}.blocks("go")[0].text
	if !strings.Contains(strings.ReplaceAll(read(t, "examples/embed/main.go"), "\n\t", "\n"), snippet) {
		t.Errorf("examples/embed/main.go does not hold:\n%s", snippet)
	}
}
