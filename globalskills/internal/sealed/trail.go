package sealed

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/skilldriver/skilldriver/internal/filewrite"
	"github.com/skilldriver/skilldriver/internal/gitremote"
)

// trailFile lists the redirects that a cache entry's content came through. Most entries have none.
const trailFile = "redirects"

// SaveTrail stores the [gitremote.Trail] of ctx in a cache entry's directory.
func SaveTrail(ctx context.Context, dir string) error {
	file, via := filepath.Join(dir, trailFile), gitremote.TrailOf(ctx).URLs()
	if via == nil {
		if err := os.Remove(file); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	data, err := Encode(trailFile, via)
	if err != nil {
		return err
	}
	return filewrite.Replace(file, filewrite.Bytes(data))
}

// Admit is [gitremote.Config.Admit] for the trail in a cache entry's directory.
func Admit(ctx context.Context, host gitremote.Config, dir string) error {
	via, err := ReadFile[[]string](trailFile, filepath.Join(dir, trailFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return host.Admit(ctx, via)
}
