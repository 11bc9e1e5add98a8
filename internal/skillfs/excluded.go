package skillfs

import (
	"path"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/internal/document"
)

const (
	// PrivatePrefix starts the name of whatever skilldriver keeps among a user's files.
	PrivatePrefix = ".skilldriver-"
	// PublishedMarker marks a directory that skilldriver wrote for a harness.
	PublishedMarker = PrivatePrefix + "published"
)

func isPrivate(name string) bool {
	return len(name) >= len(PrivatePrefix) && strings.EqualFold(name[:len(PrivatePrefix)], PrivatePrefix)
}

// IsDebris reports whether a file or directory of this name is one that git,
// skilldriver or an operating system keeps for itself.
func IsDebris(name string) bool {
	for _, debris := range [...]string{".git", ".DS_Store", "__MACOSX", "Icon\r", "Thumbs.db", "desktop.ini"} {
		if len(name) == len(debris) && strings.EqualFold(name, debris) {
			return true
		}
	}
	return strings.HasPrefix(name, "._") || isPrivate(name)
}

// NamesDependencies reports whether a path is, by its name alone, one where a package manager installs.
func NamesDependencies(name string) bool {
	switch path.Base(name) {
	case "node_modules", "bower_components", "jspm_packages",
		".venv", "site-packages", "dist-packages", "__pypackages__":
		return true
	case "bundle":
		return path.Base(parentOf(name)) == "vendor"
	}
	return false
}

// HoldsDependencies reports whether a real directory has the mark of a package
// manager: it is a Python or conda environment under any name, or what Go or Composer vendored.
func (r *Reader) HoldsDependencies(dir string) bool {
	has := func(name string) bool { return r.has(dir, name) }
	if known, ok := r.dirs.peek(dir); ok {
		has = known.Has
	}
	isEnvironment := has("pyvenv.cfg") || has("conda-meta")
	isVendored := path.Base(dir) == "vendor" && (has("modules.txt") || has("autoload.php"))
	return (isEnvironment || isVendored) && !has(document.FileName)
}

// IsDependencies reports whether what is at an OS path is installed dependencies, by its name or by what it holds.
func IsDependencies(name string) bool {
	name, err := filepath.Abs(name)
	tree := volumeTree(name, nil)
	return err == nil && (NamesDependencies(tree.Root) || NewReader(tree).HoldsDependencies(tree.Root))
}

// excludesName reports whether a real path is no part of any skill, whatever is there.
func (r *Reader) excludesName(realPath string) bool {
	return IsDebris(path.Base(realPath)) || NamesDependencies(realPath) || r.Skip[realPath]
}

// excludesDir reports whether a real directory is, by what it holds, no part of a skill around it.
func (r *Reader) excludesDir(dir string) bool {
	return r.HoldsDependencies(dir) || r.has(dir, PublishedMarker) || r.IsLinkedWorkTree(dir)
}
