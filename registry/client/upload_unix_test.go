//go:build unix

package client_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestImportRefusesLinksAndPipes(t *testing.T) {
	top := t.TempDir()
	dir := filepath.Join(top, "work")
	sparse(filepath.Join(dir, "sub", "a.zip"), 7)
	sparse(filepath.Join(top, "outside.zip"), 1)
	for link, target := range map[string]string{"work/in.zip": "sub/a.zip", "work/out.zip": "../outside.zip", "work/via": "sub", "work/up": "..", "alias": "work"} {
		must(0, os.Symlink(target, filepath.Join(top, link)))
	}
	must(0, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	c := connect(t, filepath.Join(top, "alias"), measureForm)
	for _, file := range []string{"in.zip", "out.zip", "via/a.zip", "up/outside.zip"} {
		wantImport(t, c, file, "symbolic link")
	}
	wantImport(t, c, "pipe", "not a regular file")
	// The working directory itself may be reached through a link.
	wantImport(t, c, filepath.Join(top, "alias", "sub", "a.zip"), "file:7")
	wantImport(t, c, filepath.Join(must(filepath.EvalSymlinks(dir)), "sub", "a.zip"), "file:7")
}
