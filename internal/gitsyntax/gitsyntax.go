// Package gitsyntax knows how git writes refs, URLs and LFS pointers. It
// imports nothing that speaks to git, so package skills can use it too.
package gitsyntax

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// maxRef bounds a ref's length, in bytes.
const maxRef = 1024

// CheckRef accepts the REF of NAME@REF: what git check-ref-format allows as a
// branch, unless git would take it for an option.
func CheckRef(ref string) error {
	switch {
	case ref == "":
		return errors.New("a branch, tag or commit must follow the @")
	case len(ref) > maxRef:
		return fmt.Errorf("the ref is longer than %d bytes", maxRef)
	}
	bad := ref == "@" || ref[0] == '-' || strings.HasSuffix(ref, ".") ||
		strings.ContainsAny(ref, ` ~^:?*[\`) || strings.ContainsFunc(ref, unicode.IsControl)
	for _, part := range []string{"..", "@{", "//", "/.", ".lock/"} {
		bad = bad || strings.Contains("/"+ref+"/", part)
	}
	if bad {
		return fmt.Errorf("%q is not a valid branch, tag or commit", ref)
	}
	return nil
}

// IsHex reports whether text has only the digits of an object id.
func IsHex(text string) bool { return strings.Trim(text, "0123456789abcdefABCDEF") == "" }

// MaxPointerSize is the size that every Git LFS pointer is below, by its specification.
const MaxPointerSize = 1024

// IsLFSPointer reports whether data is the stand-in that Git LFS commits in place of a file.
func IsLFSPointer(data []byte) bool {
	const start = "version https://git-lfs.github.com/spec/"
	return len(data) < MaxPointerSize && bytes.HasPrefix(data, []byte(start)) && bytes.Contains(data, []byte("\noid "))
}
