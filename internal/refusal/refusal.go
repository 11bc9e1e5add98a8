// Package refusal remembers that a git host refused a repository, so that
// nothing cached from it is served, neither skills nor clones, until the host
// grants access again.
package refusal

import (
	"errors"
	"fmt"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
)

// Is reports whether err is a host's verdict, as opposed to an outage.
func Is(err error) bool {
	return errors.Is(err, githost.ErrDenied) || errors.Is(err, githost.ErrMissing)
}

// The record counts by being there, so it has no version.
func key(repo githost.Repo) string { return repo.Key() + " refused" }

// Remember records the refusal.
func Remember(dir *cache.Dir, repo githost.Repo, cause error) error {
	return dir.WriteRecord(key(repo), []byte(cause.Error()))
}

// Standing returns what the host said, if its last answer was a refusal.
func Standing(dir *cache.Dir, repo githost.Repo) (reason string, refused bool) {
	data, err := dir.ReadRecord(key(repo))
	return fmt.Sprintf("%.500s", data), err == nil
}

// Forget records that the host has granted access.
func Forget(dir *cache.Dir, repo githost.Repo) error {
	if _, refused := Standing(dir, repo); !refused {
		return nil
	}
	return dir.DeleteRecord(key(repo))
}
