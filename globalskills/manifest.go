package globalskills

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/parallel"
)

// A manifest says what a snapshot holds.
type manifest struct {
	Picks map[string]*pick `json:"picks"`
	Files []fileRecord     `json:"files"` // sorted by path
	// Bundles gives, by the path of a SKILL.md, the positions in Files of that
	// skill's own files and of those that its text names.
	Bundles map[string][]int `json:"bundles"`
}

type fileRecord struct {
	Path       string `json:"path"`
	Size       int64  `json:"size"`
	SHA256     string `json:"sha256"`
	Executable bool   `json:"executable,omitempty"`
}

func (p *plan) manifest() (manifest, error) {
	m := manifest{Picks: p.picks, Files: make([]fileRecord, len(p.files)), Bundles: map[string][]int{}}
	err := parallel.Try(len(p.files), func(i int) error {
		file := p.files[i]
		data, err := file.entry.Bytes()
		sum := sha256.Sum256(data)
		m.Files[i] = fileRecord{file.path, int64(len(data)), hex.EncodeToString(sum[:]), file.entry.Mode()&0o100 != 0}
		return err
	})
	for main, b := range p.bundles {
		var positions []int
		for _, file := range slices.Concat(b.files, b.named) {
			if at, ok := m.find(file.path); ok {
				positions = append(positions, at)
			}
		}
		slices.Sort(positions)
		m.Bundles[main] = slices.Compact(positions)
	}
	return m, err
}

func (m manifest) find(name string) (int, bool) {
	return slices.BinarySearchFunc(m.Files, name, func(r fileRecord, name string) int { return strings.Compare(r.Path, name) })
}

func (m manifest) sameFiles(other manifest) bool {
	return slices.Equal(m.Files, other.Files) && maps.EqualFunc(m.Bundles, other.Bundles, slices.Equal)
}

// verify checks that root holds these files and no others. Read-only modes stop
// accidents, but not an agent that runs as root.
func (m manifest) verify(root string) error {
	// A file system that ignores case may list a directory in another file's spelling.
	listed, count := make(map[string]bool, len(m.Files)), 0
	for _, file := range m.Files {
		listed[foldPath(file.Path)] = true
	}
	err := filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		name = filepath.ToSlash(strings.TrimPrefix(name, root+string(filepath.Separator)))
		if !entry.Type().IsRegular() || !listed[foldPath(name)] || count >= len(listed) {
			return errDamaged
		}
		count++
		return nil
	})
	if err != nil {
		return err
	}
	return parallel.Try(len(m.Files), func(i int) error { return m.Files[i].verify(root) })
}

func (r fileRecord) verify(root string) error {
	if !fs.ValidPath(r.Path) {
		return errDamaged
	}
	file, err := os.Open(filepath.Join(root, r.Path))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if executable := info.Mode()&0o100 != 0; info.Size() != r.Size || executable != r.Executable && runtime.GOOS != "windows" {
		return errDamaged
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.LimitReader(file, r.Size)); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != r.SHA256 {
		return errDamaged
	}
	return nil
}
