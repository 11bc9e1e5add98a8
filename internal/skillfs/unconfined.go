package skillfs

import "io"

// OpenUnconfined opens the regular file at a real path. It skips the checks of
// [File.Open], which cost more than reading a usual file: it is for comparing, not for serving.
func (t *Tree) OpenUnconfined(realPath string) (io.ReadCloser, error) {
	file, _, err := t.open(realPath)
	return file, err
}
