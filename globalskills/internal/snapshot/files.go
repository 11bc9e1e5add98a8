package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/skilldriver/skilldriver/globalskills/internal/sealed"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/filewrite"
	"github.com/skilldriver/skilldriver/internal/parallel"
)

// A fileRecord describes a file as it was delivered, so it is the same on every platform.
type fileRecord struct {
	Path       string `json:"path"`
	Size       int64  `json:"size"`
	SHA256     string `json:"sha256"`
	Executable bool   `json:"executable,omitempty"`
}

func describe(files []source.File) ([]fileRecord, error) {
	records := make([]fileRecord, len(files))
	err := parallel.Try(len(files), func(i int) error {
		sum := sha256.New()
		var counted filewrite.Checksum
		err := filewrite.From(files[i].Open).Tee(&counted)(sum)
		records[i] = fileRecord{files[i].Path, counted.Size, hex.EncodeToString(sum.Sum(nil)), files[i].Executable}
		return err
	})
	return records, err
}

func writeFiles(root string, files []source.File) error {
	dirs := map[string]bool{root: true}
	for _, file := range files {
		dirs[filepath.Dir(filepath.Join(root, file.Path))] = true
	}
	for dir := range dirs {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	return parallel.Try(len(files), func(i int) error {
		mode := fs.FileMode(0o444)
		if files[i].Executable {
			mode = 0o555
		}
		return filewrite.Create(filepath.Join(root, files[i].Path), mode, filewrite.From(files[i].Open))
	})
}

func (r fileRecord) verify(root string) error {
	if !fs.ValidPath(r.Path) {
		return sealed.ErrDamaged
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
	sameMode := runtime.GOOS == "windows" || (info.Mode()&0o100 != 0) == r.Executable
	if !sameMode || info.Size() != r.Size {
		return sealed.ErrDamaged
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.LimitReader(file, r.Size)); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != r.SHA256 {
		return sealed.ErrDamaged
	}
	return nil
}
