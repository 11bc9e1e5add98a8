package rank

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

var slipKinds = []string{"deletion", "insertion", "substitution", "transposition"}

// mistype makes a slip of a kind at a character of text. It may leave text as it is.
func mistype(text, kind string, at int, key rune) string {
	typed := []rune(text)
	switch kind {
	case "deletion":
		typed = slices.Delete(typed, at, at+1)
	case "insertion":
		typed = slices.Insert(typed, at, key)
	case "substitution":
		typed[at] = key
	case "transposition":
		next := min(at+1, len(typed)-1)
		typed[at], typed[next] = typed[next], typed[at]
	}
	return string(typed)
}

func randomKey(random *rand.Rand) rune { return 'a' + random.Int32N(26) }

// checkNames types each name right, then with a slip anywhere, at a hyphen, and such that it makes a real word.
func checkNames(t *testing.T, docs []Doc, ix *Index[*Doc]) {
	tried, missed := map[string]int{}, map[string]int{}
	try := func(class, typed, name string, places int) {
		positions, _ := ix.Search(typed, places, nil)
		tried[class]++
		if !slices.ContainsFunc(positions, func(i int) bool { return docs[i].Name == name }) {
			missed[class]++
		}
	}
	random, isReal := rand.New(rand.NewPCG(1, 2)), realWords(docs)
	for i, d := range docs {
		try("exact", d.Name, d.Name, 1)
		kind, characters := slipKinds[i%len(slipKinds)], []rune(d.Name)
		slipAt := func(at int) string { return mistype(d.Name, kind, at, randomKey(random)) }
		if typed := slipAt(random.IntN(len(characters))); typed != d.Name {
			try(kind, typed, d.Name, 3)
		}
		if hyphen := slices.Index(characters, '-'); hyphen >= 0 && i%3 == 0 {
			try("hyphen", slipAt(hyphen), d.Name, 3)
		}
		for range 30 {
			typed := slipAt(random.IntN(len(characters)))
			if typed != d.Name && isReal(typed) {
				try("real word", typed, d.Name, 3)
				break
			}
		}
	}
	for _, class := range append([]string{"exact", "hyphen", "real word"}, slipKinds...) {
		rate, floor := 1-float64(missed[class])/float64(tried[class]), 0.95
		if class == "exact" {
			floor = 1
		}
		t.Logf("%-13s %.1f%% of %d", class, 100*rate, tried[class])
		if tried[class] == 0 || rate < floor {
			t.Errorf("%s: want at least %.0f%%", class, 100*floor)
		}
	}
}

// realWords returns a test of whether each word of a name is in some description.
func realWords(docs []Doc) func(name string) bool {
	known := map[string]bool{}
	for _, d := range docs {
		for word := range spacedWords(fold(d.Description)) {
			known[word] = true
		}
	}
	return func(name string) bool {
		return !slices.ContainsFunc(slices.Collect(spacedWords(fold(name))), func(word string) bool { return !known[word] })
	}
}

// checkMistypedKeywords makes a slip in the longest word of each short query.
func checkMistypedKeywords(t *testing.T, docs []Doc, ix *Index[*Doc], queries []judgedQuery) {
	random := rand.New(rand.NewPCG(1, 2))
	right := slices.DeleteFunc(slices.Clone(queries), func(q judgedQuery) bool { return q.Form == "task" })
	mistyped := slices.Clone(right)
	for i, q := range mistyped {
		word := slices.MaxFunc(strings.Fields(q.Query), func(x, y string) int { return len(x) - len(y) })
		typed := mistype(word, slipKinds[i%len(slipKinds)], random.IntN(len([]rune(word))), randomKey(random))
		mistyped[i].Query = strings.Replace(q.Query, word, typed, 1)
	}
	want, _ := quality(docs, right, topTen(ix))
	got, _ := quality(docs, mistyped, topTen(ix))
	t.Logf("MRR@10 %.3f with a slip, %.3f without", got, want)
	if got < 0.97*want {
		t.Error("a slip costs more than 3%")
	}
}
