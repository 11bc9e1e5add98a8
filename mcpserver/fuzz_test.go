package mcpserver

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/skills"
)

func FuzzCursor(f *testing.F) {
	f.Add(encodeCursor(skills.Key{Name: "deploy", ID: "acme/kit:deploy"}))
	f.Add("MQA=")
	f.Add("not base64")
	f.Fuzz(func(t *testing.T, text string) {
		keys := []skills.Key{(&skills.Skill{Name: text, ID: text}).Key()}
		if key, err := decodeCursor(text); err == nil {
			keys = append(keys, key)
		}
		for _, key := range keys {
			if again, err := decodeCursor(encodeCursor(key)); err != nil || again != key {
				t.Errorf("%q came back as %q, %v", key, again, err)
			}
		}
	})
}

func FuzzURI(f *testing.F) {
	for _, seed := range []string{
		"skill://deploy/SKILL.md", "skill://by_id/acme%2Fkit%3Adeploy/deploy/a%20b.md", "skill://a/%2e%2e/b", "skill://a/b%2Fc", "skill://by_id/x", "skill://by%5Fid/x/y", "a b/%2F+#?.md",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var addresses []address
		if fs.ValidPath(text) && text != "." {
			addresses = append(addresses, address{id: text, name: "n", path: text})
		}
		if a, ok := parseURI(text); ok && a.path != "" {
			addresses = append(addresses, a)
		}
		for _, a := range addresses {
			if again, ok := parseURI(fileURI(a.root(), a.path)); !ok || again != a || !fs.ValidPath(a.path) {
				t.Errorf("%q came back as %q", a, again)
			}
		}
	})
}

// Whatever comes and goes between pages, a skill that stays is listed once, in order.
func TestPagingAcrossReloads(t *testing.T) {
	all := manySkills(t, 30)
	rapid.Check(t, func(t *rapid.T) {
		stayed, seen := slices.Clone(all), []string{}
		for cursor, first := "", true; first || cursor != ""; first = false {
			present := slices.DeleteFunc(slices.Clone(all), func(*skills.Skill) bool { return rapid.IntRange(0, 9).Draw(t, "fate") == 9 })
			stayed = slices.DeleteFunc(stayed, func(s *skills.Skill) bool { return !slices.Contains(present, s) })
			view := skills.NewManager(skills.NewSet(present, nil)).View(t.Context(), skills.Filter{})
			var err error
			cursor, err = page(view, cursor, rapid.IntRange(1, 12).Draw(t, "limit"), func(s skills.Skill) bool {
				seen = append(seen, s.ID)
				return true
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		missed := slices.ContainsFunc(stayed, func(s *skills.Skill) bool { return !slices.Contains(seen, s.ID) })
		if missed || !slices.IsSorted(seen) || len(slices.Compact(slices.Clone(seen))) != len(seen) {
			t.Fatalf("listed %s", strings.Join(seen, " "))
		}
	})
}
