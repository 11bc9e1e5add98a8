package filediff

import (
	"strings"
	"testing"
)

// filesOf returns one file, or none for "absent". A name that ends in * is executable.
func filesOf(name, content string) []File {
	if content == "absent" {
		return nil
	}
	path, executable := strings.CutSuffix(name, "*")
	return []File{{
		Path: path, Size: int64(len(content)), Executable: executable, Hash: []byte("sum of " + content),
		Read: func() ([]byte, error) { return []byte(content), nil },
	}}
}

func TestCompare(t *testing.T) {
	for name, c := range map[string]struct{ file, before, after, note, shows string }{
		"lines":            {"a.md", "one\ntwo\n", "one\n2\n", "", "-two\n+2\n"},
		"script":           {"a.py", "absent", "x\n", "new script", "+x\n"},
		"old script":       {"a.py", "x\n", "y\n", "", "+y\n"},
		"interpreter line": {"a", "x\n", "#!/bin/sh\nx\n", "new script", "+#!"},
		"program":          {"a*", "absent", "\x7fELF\x00", "now executable; new script; binary", ""},
		"binary":           {"a.png", "\x00a", "\x00b", "binary", ""},
		"binary before":    {"a", "\x00a", "b\n", "was binary", "+b\n"},
		"Latin-1":          {"a.txt", "caf\xe9\n", "caf\xe8\n", "", `+caf\xe8`},
		"NUL in a script":  {"a.sh", "x\n", "x\n#\x00\ny\n", "adds invisible characters", "+#<U+0000>\n+y\n"},
		"UTF-16":           {"a.txt", "a\n", "\xff\xfeb\x00\n\x00", "", "-a\n+b\n"},
		"encoding":         {"a.txt", "a\n", "\ufeffa\n", "only the encoding differs", ""},
		"CRLF":             {"a.md", "a\n", "a\r\n", "", "+a\r\n"},
		"lone CR":          {"a.md", "a\n", "b\ra\n", "adds invisible characters", "+b<U+000D>a\n"},
		"escape":           {"a.md", "a\n", "a\x1b[2K\n", "adds invisible characters", "+a<U+001B>[2K\n"},
		"override":         {"a.md", "a\n", "a\u202eb\n", "adds invisible characters", "+a<U+202E>b\n"},
		"tags":             {"a.md", "a\n", "a\U000E0068\U000E0069\n", "adds invisible characters", "<hidden text: hi>"},
		"cleaned":          {"a.md", "a\u200b\n", "a\n", "", "-a<U+200B>\n"},
		"emoji":            {"a.md", "a\n", "👩\u200d💻\n", "", "+👩\u200d💻\n"},
		"name":             {"a\u200b.md", "absent", "", "adds invisible characters", ""},
		"large":            {"a.md", "a", strings.Repeat("b", maxComparedFile+1), "too large to compare", ""},
	} {
		changes, err := Compare(filesOf(c.file, c.before), filesOf(c.file, c.after))
		if err != nil || len(changes) != 1 {
			t.Fatalf("%s: got %v, %v", name, changes, err)
		}
		got := changes[0].Revealed()
		if got.Note != c.note {
			t.Errorf("%s: the note is %q, want %q", name, got.Note, c.note)
		}
		if !strings.Contains(got.Patch, c.shows) || c.shows == "" && got.Patch != "" {
			t.Errorf("%s: the patch is %q, want %q in it", name, got.Patch, c.shows)
		}
	}
}

func TestModeAloneIsAChange(t *testing.T) {
	changes, err := Compare(filesOf("a", "x"), filesOf("a*", "x"))
	want := FileChange{Path: "a", Status: "changed", Note: "now executable; new script", NewScript: true}
	if err != nil || len(changes) != 1 || changes[0] != want {
		t.Errorf("got %+v, %v", changes, err)
	}
}
