package skillfs

import (
	"strings"
	"testing"
)

func TestCheckPaths(t *testing.T) {
	for _, c := range []struct {
		names []string
		want  string // a part of the error
	}{
		{[]string{"SKILL.md", "a/b.md", "A/c.md", ".gitignore", "文档/a b.md"}, ""},
		{[]string{""}, "must be relative"},
		{[]string{"."}, "must be relative"},
		{[]string{"/a"}, "must be relative"},
		{[]string{"a/../b"}, "must be relative"},
		{[]string{`a\b`}, "must be relative"},
		{[]string{"a\nb"}, "not plain text"},
		{[]string{"a\xff"}, "not plain text"},
		{[]string{"a/.GIT/config"}, "reserved"},
		{[]string{"git~1/config"}, "reserved"},
		{[]string{".g\u200cit/config"}, "reserved"},
		{[]string{PublishedMarker}, "reserved"},
		{[]string{strings.Repeat("n", 256)}, "255 bytes"},
		{[]string{strings.Repeat("directory-of-24-bytes-x/", 32) + "f"}, "768 bytes"},
		{[]string{strings.Repeat("d/", MaxDepth) + "f"}, "64 levels"},
		{[]string{"a", "a"}, "twice"},
		{[]string{"a/README", "A/readme"}, "letter case"},
		{[]string{"caf\u00e9", "cafe\u0301"}, "Unicode"},
		{[]string{"a", "A/b/c"}, "both a file and a directory"},
		{[]string{"a/b/c", "A"}, "both a file and a directory"},
	} {
		err := CheckPaths(c.names)
		switch {
		case c.want == "" && err != nil:
			t.Errorf("%q: %v", c.names, err)
		case c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want)):
			t.Errorf("%.80q: got %v, want an error with %q", c.names, err, c.want)
		}
	}
}

func TestReferences(t *testing.T) {
	got := References("kit/deploy/SKILL.md", "See [r](../../shared/rules.md#top), `../lib/a%20b.sh` and ../notes/. "+
		"Not ../../../etc/passwd, ../deploy/own.md, ../../.git/config, ../.. or ../")
	want(t, strings.Join(got, "|"), "kit/lib/a b.sh|kit/notes|shared/rules.md")
}
