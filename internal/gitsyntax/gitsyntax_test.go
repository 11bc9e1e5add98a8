package gitsyntax

import (
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

func FuzzCheckRef(f *testing.F) {
	for _, ref := range []string{
		"main", "team/q3/try", "v1.0", "refs/pull/7/head", "pkg@1.2", "größe", strings.Repeat("x", maxRef),
	} {
		if err := CheckRef(ref); err != nil {
			f.Error(err)
		}
		f.Add(ref)
	}
	for _, ref := range []string{"", "@", "-x", "a..b", "a b", "a:b", "a/", "/a", "a//b", ".a", "a.", "a.lock", "a@{1}",
		"a\n", strings.Repeat("x", maxRef+1)} {
		if CheckRef(ref) == nil {
			f.Errorf("%.20q was accepted", ref)
		}
		f.Add(ref)
	}
	f.Fuzz(func(t *testing.T, ref string) {
		// go-git also refuses a segment "@", which git allows.
		if CheckRef(ref) == nil && !strings.Contains(ref, "@") &&
			plumbing.NewBranchReferenceName(ref).Validate() != nil {
			t.Errorf("go-git refuses %q", ref)
		}
	})
}

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"https://token@host/a/b@v1:deploy":             "https://host/a/b@v1:deploy",
		"https://me:pa/ss@host/a/b:deploy":             "https://host/a/b:deploy",
		"https://host:8443/a/b@v1 and http://u:p@h/x":  "https://host:8443/a/b@v1 and http://h/x",
		"ssh://git@host:22/a/b@v1:deploy":              "ssh://git@host:22/a/b@v1:deploy",
		"https://me:Pa://ss@host/a/b":                  "https://host/a/b",
		"ssh://git:secret@host/a/b":                    "ssh://host/a/b",
		"acme/kit@v1:deploy":                           "acme/kit@v1:deploy",
		"no login for 'https://host': ask me@example":  "no login for 'https://host': ask me@example",
		"no login for 'https://host:1': ask me@there.": "no login for 'https://host:1': ask me@there.",
	} {
		if got := Redact(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
