package rank

import (
	"slices"
	"testing"
)

func indexOf(docs []Doc) *Index[*Doc] {
	items := make([]*Doc, len(docs))
	for i := range docs {
		items[i] = &docs[i]
	}
	return (*Index[*Doc])(nil).Update(items, docOf)
}

func docOf(d *Doc) Doc { return *d }

// found returns the names of all results, best first.
func found(docs []Doc, query string) []string {
	positions, _ := indexOf(docs).Search(query, len(docs), nil)
	var names []string
	for _, i := range positions {
		names = append(names, docs[i].Name)
	}
	return names
}

func TestTiersOutrankScores(t *testing.T) {
	docs := []Doc{
		{Name: "unrelated", Description: "Water the plants"},
		{Name: "body", Body: "bill bill bill"},
		{Name: "description", Description: "Bill the customer a bill"},
		{Name: "tag", Tags: []string{"money", "billing"}},
		{Name: "rebill"},
		{Name: "billboard"},
		{Name: "Bill"},
	}
	want := []string{"Bill", "billboard", "rebill", "tag", "description", "body"}
	if got := found(docs, " bill "); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
