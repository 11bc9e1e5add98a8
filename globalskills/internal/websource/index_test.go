package websource

import (
	"net/url"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

var (
	indexURL   = &url.URL{Scheme: "https", Host: "example.com", Path: "/docs/.well-known/skills/index.json"}
	someDigest = digestOf("")
)

func indexV2(entries string) string {
	return `{"$schema": "` + schemaV2 + `", "skills": [` + strings.ReplaceAll(entries, "DIGEST", someDigest) + `]}`
}

// indexes gives, for each file, its entries' locators or faults, or else a part of the error.
var indexes = map[string]string{
	indexV2(`{"name": "a", "type": "skill-md", "url": "a/SKILL.md", "digest": "DIGEST", "more": 1}`):     "skill-md https://example.com/docs/.well-known/skills/a/SKILL.md " + someDigest,
	indexV2(`{"name": "a", "type": "archive", "url": "/a b.zip", "digest": "DIGEST"}`):                   "archive https://example.com/a%20b.zip ",
	indexV2(`{"name": "a", "type": "archive", "url": "//cdn.test/a.zip?v=1&sig=x", "digest": "DIGEST"}`): "archive https://cdn.test/a.zip?v=1 ",
	indexV2(`{"name": "a", "type": "archive", "url": "https://me:pw@cdn.test/", "digest": "DIGEST"}`):    "holds a login",
	indexV2(`{"name": "a", "type": "archive", "digest": "DIGEST"}`):                                      `no "url"`,
	indexV2(`{"name": "a", "type": "archive", "url": "a.zip", "digest": "md5:00"}`):                      "64 hexadecimal",
	indexV2(`{"name": "a", "files": ["SKILL.md"]}`):                                                      "its type is",
	`{"skills": [{"name": "a", "files": ["./SKILL.md", "b\\c d", "SKILL.md"]}]}`:                         "files https://example.com/docs/.well-known/skills/a/  SKILL.md b/c%20d",
	`{"skills": [{"name": "a", "files": ["SKILL.md", "../b"]}]}`:                                         `"../b"`,
	`{"skills": [{"name": "a", "files": ["README.md"]}]}`:                                                "lack SKILL.md",
	`{"skills": [{"name": "a", "files": "SKILL.md"}]}`:                                                   `"files" has the wrong type`,
	`{"skills": [{"name": "../a", "files": ["SKILL.md"]}, null, 7]}`:                                     "entry 3 of the index",
	`{"skills": [{"name": "a", "files": ["SKILL.md"]}, {"name": "A"}]}`:                                  `"A" again`,
	`{"skills": {}}`:       "a list named",
	"":                     "a list named",
	"{\n\"skills\": [\n{{": "line 3",
}

func describe(data string) string {
	x, err := parseIndex([]byte(data), indexURL)
	if err != nil {
		return err.Error()
	}
	parts := x.Faults
	for _, e := range x.Entries {
		parts = append(parts, e.locator(), e.Fault)
	}
	return strings.Join(parts, "\n")
}

func TestIndexes(t *testing.T) {
	for data, want := range indexes {
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(data)
		for _, saved := range []string{data, "\ufeff" + data + "\r\n", utf16} {
			if got := describe(saved); !strings.Contains(got, want) {
				t.Errorf("%q gives %q, want %q in it", saved, got, want)
			}
		}
	}
	if got := describe(`{"skills": [` + strings.Repeat("{},", maxEntries) + "{}]}"); !strings.Contains(got, "more than") {
		t.Errorf("too many entries: %.100s", got)
	}
}

// Whatever an index lists can be stored, and comes back from a lock as it was.
func FuzzIndex(f *testing.F) {
	for data := range indexes {
		f.Add([]byte(data))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		x, err := parseIndex(data, indexURL)
		if err != nil {
			return
		}
		for _, e := range x.selected([]string{"*"}) {
			e.signedURL = ""
			if e.Type == typeFiles {
				e.Digest = someDigest
			}
			if again, err := parseLocator(e.main(), e.locator()); err != nil || !reflect.DeepEqual(again, e) {
				t.Errorf("%+v comes back as %+v (%v)", e, again, err)
			}
		}
	})
}

func FuzzLocator(f *testing.F) {
	f.Add("a/SKILL.md", "archive https://example.com/a.zip "+someDigest)
	f.Add("a/SKILL.md", "files https://example.com/a/ "+someDigest+" SKILL.md %2E%2E/b")
	f.Add("../SKILL.md", "skill-md file:///a "+someDigest)
	f.Fuzz(func(t *testing.T, main, locator string) {
		e, err := parseLocator(main, locator)
		if err != nil {
			return
		}
		if !strings.HasPrefix(e.URL, "http") || skillfs.CheckPath(e.main()) != nil || skillfs.CheckPaths(e.Files) != nil {
			t.Errorf("%+v was accepted", e)
		}
	})
}
