package archive

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/skilldriver/skilldriver/skills"
)

const (
	maxNameBytes = 4096
	maxLinkHops  = 8
)

// listing is an archive's entries without folders and debris. Names and link targets are clean
// paths from its root.
type listing struct {
	all    []*entry
	byName map[string]*entry
}

func list(walk walker) (*listing, error) {
	l := &listing{byName: map[string]*entry{}}
	var count, nameBytes int
	var size int64
	return l, walk(func(e entry, _ opener) error {
		e.position = count
		count, size, nameBytes = count+1, size+e.size, nameBytes+len(e.name)+len(e.target)
		if count > maxEntries || size > maxUnpackedBytes || nameBytes > maxDirectoryBytes {
			return errTooBig()
		}
		isDir := e.mode.IsDir() || strings.HasSuffix(e.name, `\`)
		if err := e.clean(); err != nil || isDir || isDebris(e.name) {
			return err
		}
		l.all, l.byName[e.name] = append(l.all, &e), &e
		return nil
	})
}

func (e *entry) clean() error {
	written := e.name
	if len(written) > maxNameBytes || len(e.target) > maxLinkBytes {
		return invalid("the entry %.200q has an impossibly long name or target", written)
	}
	name := slashed(written)
	if isRooted(name) || slices.Contains(strings.Split(name, "/"), "..") {
		return invalid("the entry %.200q leads outside the archive; pack the skill's folder from its parent", written)
	}
	e.name = path.Clean(name)
	if e.mode&fs.ModeSymlink == 0 {
		return nil
	}
	target, from := slashed(e.target), path.Dir(e.name)
	if e.hard {
		from = "."
	}
	e.target = path.Join(from, target)
	if isRooted(target) || e.target == ".." || strings.HasPrefix(e.target, "../") {
		return invalid("the link %.200q points outside the archive; replace it with the file, or remove it", written)
	}
	return nil
}

// slashed undoes the backslashes of Windows and the decomposed accents of macOS.
func slashed(name string) string { return norm.NFC.String(strings.ReplaceAll(name, `\`, "/")) }

func isRooted(name string) bool {
	return strings.HasPrefix(name, "/") || len(name) > 1 && name[1] == ':'
}

func isDebris(name string) bool {
	for segment := range strings.SplitSeq(strings.ToLower(name), "/") {
		switch segment {
		case "__macosx", ".ds_store", "thumbs.db", "desktop.ini", ".git", skills.PublishedMarker:
			return true
		}
	}
	return strings.HasPrefix(path.Base(name), "._")
}

// resolve returns the regular file that an entry is or links to, or nil.
func (l *listing) resolve(e *entry) *entry {
	for hop := 0; hop < maxLinkHops && e != nil && e.mode&fs.ModeSymlink != 0; hop++ {
		e = l.byName[e.target]
	}
	if e == nil || !e.mode.IsRegular() {
		return nil
	}
	return e
}

// mainFile picks the skill's SKILL.md.
func (l *listing) mainFile(prefer []string) (*entry, error) {
	found := l.outermost(func(base string) bool { return base == skills.MainFile })
	if len(found) == 0 {
		found = l.outermost(func(base string) bool { return strings.EqualFold(base, skills.MainFile) })
	}
	if len(found) == 0 {
		return nil, invalid("the archive holds no %s; pack the folder that has one", skills.MainFile)
	}
	named := slices.DeleteFunc(slices.Clone(found), func(e *entry) bool {
		folder := skills.FoldName(path.Base(path.Dir(e.name)))
		return !slices.ContainsFunc(prefer, func(name string) bool { return skills.FoldName(name) == folder })
	})
	if len(named) > 0 {
		found = named
	}
	if len(found) > 1 {
		return nil, invalid("the archive holds %d skills, such as %.200q and %.200q; pack only one, or import into a skill whose slug is the name of one folder",
			len(found), path.Dir(found[0].name), path.Dir(found[1].name))
	}
	return found[0], nil
}

// outermost returns the files with a matching name that lie below no other such file's folder.
// A link to another of them is left out.
func (l *listing) outermost(matches func(base string) bool) []*entry {
	var found []*entry
	folders := map[string]bool{}
	for _, e := range l.all {
		if matches(path.Base(e.name)) && l.resolve(e) != nil && strings.Count(e.name, "/") <= skills.MaxDepth {
			found, folders[path.Dir(e.name)] = append(found, e), true
		}
	}
	found = slices.DeleteFunc(found, func(e *entry) bool {
		for dir := path.Dir(e.name); dir != "."; {
			if dir = path.Dir(dir); folders[dir] {
				return true
			}
		}
		return false
	})
	kept := make(map[*entry]bool, len(found))
	for _, e := range found {
		kept[e] = true
	}
	return slices.DeleteFunc(found, func(e *entry) bool { return l.resolve(e) != e && kept[l.resolve(e)] })
}
