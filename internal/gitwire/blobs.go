package gitwire

import "github.com/go-git/go-git/v5/plumbing"

// This file is for a caller that keeps blobs outside a Store.

// ContentID returns the id of the entry's object, which is equal for equal content.
func (e *Entry) ContentID() string { return e.id.String() }

// BlobID returns the [Entry.ContentID] of a file with these bytes.
func BlobID(content []byte) string {
	return plumbing.ComputeHash(plumbing.BlobObject, content).String()
}

// Read returns the bytes of an object. The caller must not change them.
func (s *Store) Read(id Hash) ([]byte, error) { return s.read(id) }

// BlobBytes returns the size of all the blobs that the store holds.
func (s *Store) BlobBytes() int64 { return s.blobBytes + s.spillSize }
