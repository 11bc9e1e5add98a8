package environment

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/filewrite"
)

const (
	manifestName    = "manifest.json"
	manifestVersion = 2 // version 1 lacks some fields, and reads as it is
)

var errNewerMirror = errors.New(
	"a newer skilldriver cached this repository; upgrade, or use another cache directory")

// A manifest describes a clone. In a mirror it also lists the files. It is
// written last, so a save that is cut short changes nothing.
type manifest struct {
	Version int       `json:"version"`
	Checked time.Time `json:"checked"` // when the host last confirmed the refs
	Head    string    `json:"head"`
	Refs    refs      `json:"refs"` // all their commits are there, down to Shallow
	Shallow []string  `json:"shallow,omitempty"`
	// LacksTrees is true unless each of those commits is known to have its trees.
	LacksTrees bool `json:"lacks_trees,omitempty"`
	// Via holds the redirects that the objects came through.
	Via []string `json:"via,omitempty"`
	// CheckedOut has a filesKey for each of the latest checkouts.
	CheckedOut []string            `json:"checked_out,omitempty"`
	Files      map[string]checksum `json:"files"`
}

// filesKey stands for the files of a commit that a checkout of repo has.
func filesKey(repo Repo, commit string) string {
	return strings.Join(append([]string{commit}, repo.Sparse...), "\n")
}

// hasFiles reports whether a checkout is sure to need no request. m may be nil.
func (m *manifest) hasFiles(repo Repo, commit string) bool {
	return m != nil && (slices.Contains(m.CheckedOut, commit) || slices.Contains(m.CheckedOut, filesKey(repo, commit)))
}

// isWhole reports whether no pack came through a filter. m may be nil.
func (m *manifest) isWhole() bool {
	isPartial := func(name string) bool { return strings.HasSuffix(name, ".promisor") }
	return m != nil && !slices.ContainsFunc(slices.Collect(maps.Keys(m.Files)), isPartial)
}

// checkedOutAt returns the commit that repo's ref had, or "" unless hasFiles holds for it.
func (m *manifest) checkedOutAt(repo Repo) string {
	if m == nil {
		return ""
	}
	if t, _ := m.resolve(repo.Ref); m.hasFiles(repo, t.commit) {
		return t.commit
	}
	return ""
}

// resolve returns the zero target for what can only be the start of a hash.
func (m *manifest) resolve(ref string) (target, error) {
	t, found := m.Refs.find(ref)
	switch {
	case ref == "":
		return m.Refs.findDefault(m.Head)
	case found:
		return t, nil
	case !mayBeHash(ref):
		return t, errNoRef(ref)
	case len(ref) == sha1Digits:
		t.commit = strings.ToLower(ref)
	}
	return t, nil
}

// A checksum notices damage, at a small part of the cost of git's own check.
type checksum = filewrite.Checksum

func readManifest(dir string) (*manifest, error) {
	data, err := os.ReadFile(filepath.Join(dir, manifestName))
	if err != nil {
		return nil, err
	}
	var m manifest
	err = json.Unmarshal(data, &m)
	switch {
	case m.Version > manifestVersion:
		return nil, errNewerMirror
	case err != nil || m.Version < 1 || len(m.Files) == 0:
		return nil, errors.New(manifestName + " is not valid")
	}
	return &m, nil
}

func (m *manifest) write(dir string) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return filewrite.Replace(filepath.Join(dir, manifestName), filewrite.Bytes(data))
}

// file works on a nil manifest too.
func (m *manifest) file(name string) (checksum, bool) {
	if m == nil {
		return checksum{}, false
	}
	sum, ok := m.Files[name]
	return sum, ok
}

// gather adds the pack files in from to the list, and copies those to dir that it does not
// have already according to had.
func (m *manifest) gather(from, dir string, had *manifest) error {
	files, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	for _, file := range files {
		if !isPackFile(file.Name()) {
			continue
		}
		sum, ok := had.file(file.Name())
		if !ok {
			if sum, err = copyPack(from, dir, file.Name()); err != nil {
				return err
			}
		}
		m.Files[file.Name()] = sum
	}
	return nil
}

// copyPacks copies the packs of the mirror in dir, and checks them.
func (m *manifest) copyPacks(dir, to string) error {
	if err := os.MkdirAll(to, 0o777); err != nil {
		return err
	}
	for name, want := range m.Files {
		if !isPackFile(name) {
			return fmt.Errorf("%q is not a pack's name", name)
		}
		if got, err := copyPack(dir, to, name); err != nil || got != want {
			return cmp.Or(err, errors.New(name+" has changed"))
		}
	}
	return nil
}

func copyPack(fromDir, toDir, name string) (checksum, error) {
	var sum checksum
	to := filepath.Join(toDir, name)
	_ = os.Remove(to) // a damaged or partial copy; if it stays, the next line fails
	err := filewrite.Create(to, 0o444, filewrite.File(filepath.Join(fromDir, name)).Tee(&sum))
	return sum, err
}
