package rank

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/document"
)

// TestRequests measures on the requests that the authors of NVIDIA/skills wrote for their own skills.
func TestRequests(t *testing.T) {
	checkout := os.Getenv("SEARCH_REQUESTS")
	if checkout == "" {
		t.Skip("set SEARCH_REQUESTS to a checkout of NVIDIA/skills")
	}
	docs, queries := readRequests(t, checkout)
	docs = append(docs, readData[Doc](t, "search.pool.jsonl.gz")...)
	t.Logf("%d requests, %d skills", len(queries), len(docs))
	compareWithBM25F(t, docs, indexOf(docs), queries, 1.01)
}

// readRequests returns the skills of a checkout, and those requests that do not name their skill.
func readRequests(t *testing.T, checkout string) (docs []Doc, queries []judgedQuery) {
	files, err := filepath.Glob(filepath.Join(checkout, "skills", "*", document.FileName))
	if err != nil || len(files) == 0 {
		t.Fatalf("no skills in %s: %v", checkout, err)
	}
	for _, file := range files {
		raw, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		dir := filepath.Dir(file)
		d, err := document.Parse(string(raw), filepath.Base(dir))
		if err != nil {
			t.Fatal(err)
		}
		docs = append(docs, Doc{Name: d.Name, Description: d.Description, WhenToUse: d.WhenToUse, Tags: d.Tags, Body: d.Body})
		for _, e := range readEvals(t, filepath.Join(dir, "evals", "evals.json")) {
			query := cmp.Or(e.Question, e.Prompt)
			if e.Skill == d.Name && query != "" && !strings.Contains(newNeedle(query).text, newNeedle(d.Name).text) {
				queries = append(queries, judgedQuery{Task: d.Name, Query: query, Gold: []string{d.Name}})
			}
		}
	}
	return docs, queries
}

type eval struct {
	Question, Prompt string
	Skill            string `json:"expected_skill"`
}

// readEvals reads a list, which may be wrapped in an object. A skill need not have one.
func readEvals(t *testing.T, file string) []eval {
	raw, err := os.ReadFile(file)
	if os.IsNotExist(err) {
		return nil
	}
	var wrapped struct{ Evals, Cases []eval }
	if json.Unmarshal(raw, &wrapped.Evals) != nil {
		err = cmp.Or(err, json.Unmarshal(raw, &wrapped))
	}
	if err != nil {
		t.Fatalf("%s: %v", file, err)
	}
	return append(wrapped.Evals, wrapped.Cases...)
}
