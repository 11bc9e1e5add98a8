package snapshot

import (
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/globalskills/internal/sealed"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// A manifest says what a snapshot holds.
type manifest struct {
	Matches map[string]source.Match `json:"matches"` // by selector
	Files   []fileRecord            `json:"files"`   // sorted by path
	// Skills gives the positions in Files of each skill's files, by the path of its SKILL.md.
	Skills map[string][]int           `json:"skills"`
	Ranks  map[string]int             `json:"ranks"`            // by the path of SKILL.md
	Owners map[string][]skillfs.Owner `json:"owners,omitempty"` // by the path of a file
	// Via holds the redirects that the files came through; see [gitremote.Trail].
	Via []string `json:"via,omitempty"`
}

// newManifest also returns the delivered files, each once and in the order of the manifest's.
func newManifest(delivery *source.Delivery) (manifest, []source.File, error) {
	m := manifest{
		Matches: delivery.Matches,
		Skills:  map[string][]int{},
		Ranks:   map[string]int{},
		Owners:  OwnersOf(delivery),
	}
	byPath := map[string]source.File{}
	for main, skill := range delivery.Skills {
		m.Ranks[main] = skill.Rank
		for _, file := range skill.Files {
			byPath[file.Path] = file
		}
	}
	paths := slices.Sorted(maps.Keys(byPath))
	if err := skillfs.CheckPaths(paths); err != nil {
		return m, nil, err
	}
	for main, skill := range delivery.Skills {
		for _, file := range skill.Files {
			at, _ := slices.BinarySearch(paths, file.Path)
			m.Skills[main] = append(m.Skills[main], at)
		}
	}
	files := make([]source.File, len(paths))
	for i, name := range paths {
		files[i] = byPath[name]
	}
	var err error
	m.Files, err = describe(files)
	return m, files, err
}

// OwnersOf returns the owners of the delivered files, by path.
func OwnersOf(delivery *source.Delivery) map[string][]skillfs.Owner {
	owners := map[string][]skillfs.Owner{}
	for _, skill := range delivery.Skills {
		for _, file := range skill.Files {
			for _, owner := range file.Owners {
				if !slices.Contains(owners[file.Path], owner) {
					owners[file.Path] = append(owners[file.Path], owner)
				}
			}
		}
	}
	return owners
}

// cameWith reports whether a file is one of those that were delivered for a skill, which its digest covers.
func (m manifest) cameWith(main, file string) bool {
	at, found := slices.BinarySearchFunc(m.Files, file, func(record fileRecord, file string) int {
		return strings.Compare(record.Path, file)
	})
	return found && slices.Contains(m.Skills[main], at)
}

func (m manifest) sameFiles(other manifest) bool {
	return slices.Equal(m.Files, other.Files) && maps.EqualFunc(m.Skills, other.Skills, slices.Equal)
}

// verify checks that root holds these files and no others. Read-only modes stop
// accidents, but not an agent that runs as root.
func (m manifest) verify(root string) error {
	// A file system that ignores case may list a directory in another file's spelling.
	unseen := make(map[string]bool, len(m.Files))
	for _, file := range m.Files {
		unseen[skillfs.FoldPath(file.Path)] = true
	}
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name = skillfs.FoldPath(filepath.ToSlash(strings.TrimPrefix(name, root+string(filepath.Separator))))
		if !entry.Type().IsRegular() || !unseen[name] {
			return sealed.ErrDamaged
		}
		delete(unseen, name)
		return nil
	})
	if err != nil {
		return err
	}
	return parallel.Try(len(m.Files), func(i int) error { return m.Files[i].verify(root) })
}
