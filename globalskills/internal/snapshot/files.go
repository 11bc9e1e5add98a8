package snapshot

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/skilldriver/skilldriver/globalskills/internal/sealed"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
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
		size, err := copyFile(sum, files[i])
		records[i] = fileRecord{files[i].Path, size, hex.EncodeToString(sum.Sum(nil)), files[i].Executable}
		return err
	})
	return records, err
}

func copyFile(to io.Writer, file source.File) (int64, error) {
	content, err := file.Open()
	if err != nil {
		return 0, err
	}
	defer content.Close()
	return io.Copy(to, content)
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
	return parallel.Try(len(files), func(i int) error { return writeFile(root, files[i]) })
}

func writeFile(root string, file source.File) error {
	mode := fs.FileMode(0o444)
	if file.Executable {
		mode = 0o555
	}
	out, err := os.OpenFile(filepath.Join(root, file.Path), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = copyFile(out, file)
	return errors.Join(err, out.Close())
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
