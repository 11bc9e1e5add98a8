package skillfs

import (
	"context"
	"fmt"
	"path"
	"strings"
)

// Keeper is content that stores a listing which a walk once made, as a catalog does.
type Keeper interface {
	// Kept returns the skill's files and those outside it, each with its Owners and an Opener.
	Kept(ctx context.Context) (*Listing, error)
}

// IsOutside reports whether the path of a listed file lies outside the skill's directory.
func IsOutside(name string) bool { return strings.HasPrefix(name, "../") }

// IsRooted reports whether a path with slashes starts at a root or at a Windows drive.
func IsRooted(name string) bool {
	hasDrive := len(name) > 1 && name[1] == ':'
	return hasDrive || strings.HasPrefix(name, "/")
}

// CheckOutside accepts the paths of a skill's own files and of those outside it,
// if all can be written into one tree in which the skill's directory is dir.
func CheckOutside(dir string, own, outside []string) error {
	if len(outside) > MaxOutsideFiles {
		return fmt.Errorf("it has more than %d files outside its directory", MaxOutsideFiles)
	}
	if err := CheckPath(dir); err != nil {
		return err
	}
	var taken PathSet
	for _, name := range own {
		if err := taken.Add(Join(dir, name)); err != nil {
			return err
		}
	}
	for _, name := range outside {
		fromRoot := path.Join(dir, name)
		if err := CheckPath(fromRoot); err != nil {
			return err
		}
		if Relative(fromRoot, dir) != name || !isApart(FoldPath(fromRoot), FoldPath(dir)) {
			return fmt.Errorf("the path %.200q must be the shortest way to a file outside %.200q", name, dir)
		}
		if err := taken.Add(fromRoot); err != nil {
			return err
		}
	}
	return nil
}
