package environment

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/natefinch/atomic"
)

const (
	manifestName    = "manifest.json"
	manifestVersion = 1
)

var errNewerMirror = errors.New(
	"a newer skilldriver cached this repository; upgrade, or use another cache directory")

// A manifest lists a mirror's files, and the refs whose history they hold. It is
// written last, so a save that is cut short changes nothing.
type manifest struct {
	Version int                 `json:"version"`
	Checked time.Time           `json:"checked"` // when the host last confirmed the refs
	Head    string              `json:"head"`
	Refs    refs                `json:"refs"`
	Files   map[string]checksum `json:"files"`
}

// A checksum notices damage, at a small part of the cost of git's own check.
type checksum struct {
	Size int64  `json:"size"`
	CRC  uint32 `json:"crc32"`
}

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
	case err != nil || m.Version != manifestVersion || len(m.Files) == 0:
		return nil, errors.New(manifestName + " is not valid")
	}
	return &m, nil
}

func (m *manifest) write(dir string) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return atomic.WriteFile(filepath.Join(dir, manifestName), bytes.NewReader(data))
}

// file works on a nil manifest too.
func (m *manifest) file(name string) (checksum, bool) {
	if m == nil {
		return checksum{}, false
	}
	sum, ok := m.Files[name]
	return sum, ok
}

// gather lists the pack files in from, and copies those to dir that it does not
// have already according to had.
func (m *manifest) gather(from, dir string, had *manifest) error {
	files, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	m.Files = map[string]checksum{}
	for _, file := range files {
		if !isPackFile(file.Name()) {
			continue
		}
		sum, ok := had.file(file.Name())
		if !ok {
			if sum, err = copyFile(from, dir, file.Name()); err != nil {
				return err
			}
		}
		m.Files[file.Name()] = sum
	}
	return nil
}

// seed makes a bare repository of the mirror in dir.
func (m *manifest) seed(dir, seed string) error {
	var packed strings.Builder
	for name, hash := range m.Refs {
		if !strings.HasSuffix(name, peeled) {
			fmt.Fprintf(&packed, "%s %s\n", hash, name)
		}
	}
	head := "ref: " + cmp.Or(m.Head, headsPrefix+"detached") + "\n"
	err := errors.Join(
		os.MkdirAll(packDir(seed), 0o755),
		os.Mkdir(filepath.Join(seed, "refs"), 0o755),
		os.WriteFile(filepath.Join(seed, "HEAD"), []byte(head), 0o644),
		os.WriteFile(filepath.Join(seed, "packed-refs"), []byte(packed.String()), 0o644),
	)
	if err != nil {
		return err
	}
	for name, want := range m.Files {
		if !isPackFile(name) {
			return fmt.Errorf("%q is not a pack's name", name)
		}
		if got, err := copyFile(dir, packDir(seed), name); err != nil || got != want {
			return cmp.Or(err, errors.New(name+" has changed"))
		}
	}
	return nil
}

func copyFile(fromDir, toDir, name string) (checksum, error) {
	from, err := os.Open(filepath.Join(fromDir, name))
	if err != nil {
		return checksum{}, err
	}
	defer from.Close()
	path := filepath.Join(toDir, name)
	_ = os.Remove(path) // a damaged or partial copy; if it stays, the next line fails
	to, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return checksum{}, err
	}
	crc := crc32.NewIEEE()
	size, err := io.CopyBuffer(io.MultiWriter(to, crc), struct{ io.Reader }{from}, make([]byte, 256<<10))
	return checksum{size, crc.Sum32()}, errors.Join(err, to.Close())
}
