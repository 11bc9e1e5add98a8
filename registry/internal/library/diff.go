package library

import (
	"github.com/skilldriver/skilldriver/internal/filediff"
	"github.com/skilldriver/skilldriver/registry/internal/store"
)

// FileChange is how one file differs between two revisions.
type FileChange = filediff.FileChange

// Diff compares two versions of a skill, by path. Version 0 has no files.
func Diff(tx *store.Tx, s *store.Skill, from, to int64) ([]FileChange, error) {
	before, err := filesOfVersion(tx, s, from)
	if err != nil {
		return nil, err
	}
	after, err := filesOfVersion(tx, s, to)
	if err != nil {
		return nil, err
	}
	return filediff.Compare(before, after)
}

func filesOfVersion(tx *store.Tx, s *store.Skill, version int64) (files []filediff.File, err error) {
	if version == 0 {
		return nil, nil
	}
	if _, err := revisionOf(tx, s, version); err != nil {
		return nil, err
	}
	stored, err := tx.FileList(s.ID, version)
	for _, f := range stored {
		files = append(files, filediff.File{
			Path: f.Path, Size: f.Size, Executable: f.Executable, Hash: f.Hash,
			Read: func() ([]byte, error) { return tx.ReadFile(f) },
		})
	}
	return files, err
}
