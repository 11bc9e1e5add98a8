package rank

import (
	"slices"
	"strings"
	"testing"
)

var mistypable = []Doc{
	{Name: "semgrep", Description: "Static analysis with custom rules"},
	{Name: "semgrep-rule-writer", Description: "Write rules for Semgrep"},
	{Name: "retro", Description: "Write an incident postmortem"},
	{Name: "a11y", Description: "Audit the accessibility of a page"},
	{Name: "data-validation", Description: "Check rows"},
	{Name: "calendar", Description: "Validation of each date", Body: "quinze"},
	{Name: "quince", Description: "Проверка договоров"},
	{Name: "kubernetes", Description: "Run a cluster for a tuber"},
	{Name: "release-1", Description: "Migrated tables"},
}

func TestSlips(t *testing.T) {
	for query, want := range map[string][]string{
		"semgerp":             {"semgrep", "semgrep-rule-writer"},
		"Custmo rulse":        {"semgrep", "semgrep-rule-writer"},
		"incidnet postmortum": {"retro"},
		"accesibility":        {"a11y"},
		"datavalidation":      {"data-validation"},
		"dat-avalidation":     {"data-validation", "calendar"},
		"a1ly":                {"a11y"},
		"прверка":             {"quince"},
		// A real word keeps its own results ahead, and a fragment is not corrected.
		"quinze": {"calendar", "quince"},
		"kuber":  {"kubernetes"},
		// Numbers, short words and the words of a task are taken as typed.
		"a12y": nil,
		"rws":  nil,
		"postmortum b1 b2 b3 b4 b5 b6 b7 b8 b9 b10 b11 b12": nil,
	} {
		got := found(mistypable, query)
		if !slices.Equal(got, want) {
			t.Errorf("%q found %q, want %q", query, got, want)
		}
	}
}

func TestANameOfRealWordsIsThirdAtWorst(t *testing.T) {
	docs := []Doc{{Name: "data-validation"}}
	for _, name := range strings.Fields("a b c d") {
		docs = append(docs, Doc{Name: "validation-by-date-" + name})
	}
	if got := found(docs, "date-validation"); slices.Index(got, "data-validation") != 2 {
		t.Errorf("got %q", got)
	}
}

func TestSuggest(t *testing.T) {
	ix := indexOf(mistypable)
	for query, want := range map[string][]string{
		"acesibilty":         {"accessibility"},
		"rws pstmortum":      {"rows", "postmortem"},
		"what is a zeppelin": nil,
		"":                   nil,
	} {
		if got := ix.Suggest(query, nil); !slices.Equal(got, want) {
			t.Errorf("%q: got %q, want %q", query, got, want)
		}
	}
}

func TestAHiddenFormOfAVisibleWordStaysHidden(t *testing.T) {
	ix := indexOf([]Doc{{Name: "secret", Description: "migrations"}, {Name: "public", Description: "migrate"}})
	onlyPublic := func(i int) bool { return i == 1 }
	if got := ix.Suggest("migratoins secrte", nil); !slices.Equal(got, []string{"migrations", "secret"}) {
		t.Fatalf("with nothing hidden: %q", got)
	}
	if got := ix.Suggest("migratoins secrte", onlyPublic); got != nil {
		t.Errorf("suggested %q", got)
	}
	if got, _ := ix.Search("migratoins", 10, onlyPublic); len(got) != 0 {
		t.Errorf("a hidden word corrected the query: %v", got)
	}
}

func TestWordsSideBySideCount(t *testing.T) {
	docs := []Doc{
		{Name: "apart", Description: "Pull images, sign a request"},
		{Name: "together", Description: "Sign images, pull a request"},
	}
	if got := found(docs, "open pull requests"); !slices.Equal(got, []string{"together", "apart"}) {
		t.Errorf("got %q", got)
	}
}
