//go:build !unix

package tempdir

import "io/fs"

// isOurs is true, since each user has a temporary directory of their own here.
func isOurs(fs.DirEntry) bool { return true }
