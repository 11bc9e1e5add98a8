//go:build unix

package tempdir

import (
	"io/fs"
	"os"
	"syscall"
)

// isOurs keeps root from walking a tree in which another user could swap directories for links.
func isOurs(entry fs.DirEntry) bool {
	info, err := entry.Info()
	if err != nil {
		return false
	}
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && int(stat.Uid) == os.Geteuid()
}
