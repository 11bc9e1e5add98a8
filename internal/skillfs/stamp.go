package skillfs

import (
	"io/fs"
	"time"
)

// A Stamp tells, without reading a file again, whether it is still as it was read.
type Stamp struct {
	Size    int64
	ModTime time.Time
	// isSettled is false if the file was written just before it was read. File
	// times are coarse, so a further write may then have left its time as it is.
	isSettled bool
}

// StampOf returns the stamp of a file whose reading began at readAt.
func StampOf(info fs.FileInfo, readAt time.Time) Stamp {
	modTime, tick := info.ModTime(), 50*time.Millisecond
	if modTime.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	return Stamp{Size: info.Size(), ModTime: modTime, isSettled: readAt.Sub(modTime).Abs() > tick}
}

// Matches reports whether the file, as it is now, is sure to be as it was read.
func (s Stamp) Matches(now fs.FileInfo) bool {
	return s.isSettled && now.Size() == s.Size && now.ModTime().Equal(s.ModTime)
}
