package gitwire

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/filemode"
)

// Referent returns what the first line of an object names: a commit's tree, or a tag's object.
func Referent(data []byte) (Hash, bool) {
	first, _, _ := bytes.Cut(data, []byte("\n"))
	_, id, _ := strings.Cut(string(first), " ")
	return ParseHash(id)
}

// A TreeRow is one line of a tree object.
type TreeRow struct {
	Mode filemode.FileMode // Dir, Submodule, Symlink, Regular or Executable
	Name string            // not checked
	ID   Hash
}

// CutTreeRow reads the first row of a tree object: "MODE NAME", a zero byte and the raw id.
func CutTreeRow(data string) (row TreeRow, rest string, err error) {
	const typeBits, ownerExecutes = 0o170000, 0o100
	head, rest, _ := strings.Cut(data, "\x00")
	mode, name, _ := strings.Cut(head, " ")
	bits, err := strconv.ParseUint(mode, 8, 32)
	row = TreeRow{Mode: filemode.FileMode(bits & typeBits), Name: name}
	valid := err == nil && copy(row.ID[:], rest) == len(row.ID)
	switch row.Mode {
	case filemode.Dir, filemode.Submodule, filemode.Symlink:
	case filemode.Regular & typeBits:
		row.Mode = filemode.Regular
		if bits&ownerExecutes != 0 {
			row.Mode = filemode.Executable
		}
	default:
		valid = false
	}
	if !valid {
		return row, "", errors.New("malformed")
	}
	return row, rest[len(row.ID):], nil
}
