package corpus

import (
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/skills"
)

func TestGenerate(t *testing.T) {
	all := Generate(1000, RealSize)
	names, words := map[string]bool{}, map[string]bool{}
	size := 0
	for i := range all.Len {
		skill := all.At(i)
		doc, err := skills.Parse([]byte(skill.Text), skill.Name)
		if err != nil || doc.Name != skill.Name || doc.Description != skill.Description || len(doc.Faults) > 0 || names[skill.Name] {
			t.Fatalf("skill %d is invalid or a namesake: %v\n%.400s", i, err, skill.Text)
		}
		names[skill.Name], size = true, size+len(skill.Text)
		for word := range strings.FieldsSeq(strings.ToLower(skill.Body)) {
			words[strings.Trim(word, ".*")] = true
		}
	}
	if mean := size / all.Len; mean < RealSize*9/10 || mean > RealSize*11/10 {
		t.Errorf("the mean size is %d", mean)
	}
	if len(words) < 20_000 || len(words) > 40_000 {
		t.Errorf("there are %d different words", len(words))
	}
	if all.At(7) != Generate(8, RealSize).At(7) {
		t.Error("the same index gave another skill")
	}
}
