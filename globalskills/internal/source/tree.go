package source

import (
	"context"
	"io/fs"
)

// A Tree is the names of all the files of one revision, without their content.
// A [Downloader] delivers one in place of the skills of a large collection. The
// caller then fetches, caches and verifies each file when it is needed.
type Tree struct {
	// FS is asked only for ReadDir and Lstat, from any goroutine, and also after
	// the fetcher is closed. Each [fs.FileInfo] is also an [Entry].
	FS fs.FS
	// ContentID returns the id that a file with these bytes has. It is a
	// cryptographic hash, so the tree vouches for whatever has the right id.
	ContentID func(content []byte) string
	// Unsearched describes the parts of the source that the tree does not have, if any.
	Unsearched string
}

// An Entry is a file, link or directory of a [Tree].
type Entry interface {
	fs.FileInfo
	// ContentID consists of letters and digits. Two directories with one id hold the same.
	ContentID() string
	IsSubmodule() bool
	// UnsafeNames returns the names in a directory that the tree hides.
	UnsafeNames() []string
}

// A Blob is the content of a file, or the target of a link.
type Blob struct {
	ID      string
	Content []byte
	// TooLarge is set, in place of Content, if the fetcher would not take a file of that size.
	TooLarge bool
}

// A Downloader is a [Fetcher] that can deliver a [Tree].
type Downloader interface {
	// Download gives put the blobs of the query's revision that have these ids. It
	// may call put from several goroutines, and on a fetcher that has fetched nothing.
	Download(ctx context.Context, query Query, ids []string, put func(Blob) error) Reply
	// HasAll reports whether the host has sent every file unasked, so that Download needs no request.
	HasAll() bool
}
