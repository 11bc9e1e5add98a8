package harness

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/internal/filelock"
)

// Each run holds a lock on run-ID in the state directory for as long as it
// lives, and lists in run-ID.json the copies that it wants. A copy stays while
// a living run wants it.
const (
	runPrefix    = stateDir + "/run-"
	claimsSuffix = ".json"
)

type claims struct {
	Version int               `json:"version"`
	Digests map[string]string `json:"digests"` // by directory name
}

func (d targetDir) lockRun(run string, create bool) (*filelock.Lock, error) {
	return filelock.Try(filepath.Join(d.root.Name(), run), filelock.Mode{Exclusive: true, Create: create})
}

func (d targetDir) writeClaims(run string, digests map[string]string) error {
	data, _ := json.Marshal(claims{formatVersion, digests}) // only strings and numbers
	return d.writeWhole(run+claimsSuffix, data)
}

// othersClaims returns what the other living runs want, and forgets dead runs.
func (d targetDir) othersClaims(self string) ([]claims, error) {
	var all []claims
	for _, entry := range d.entries(stateDir) {
		run := path.Join(stateDir, entry.Name())
		if run == self || !strings.HasPrefix(run, runPrefix) || strings.HasSuffix(run, claimsSuffix) {
			continue
		}
		lock, err := d.lockRun(run, false)
		if lock != nil {
			_ = d.root.Remove(run + claimsSuffix) // it may have died before it wrote any
			err = lock.Remove()
		} else if err == nil {
			var c claims
			c, err = d.readClaims(run)
			all = append(all, c)
		}
		if err != nil {
			return nil, fmt.Errorf("see what other runs publish in %s: %w", d.root.Name(), err)
		}
	}
	return all, nil
}

func (d targetDir) readClaims(run string) (c claims, err error) {
	if !d.has(run + claimsSuffix) {
		return c, nil
	}
	data, err := d.root.ReadFile(run + claimsSuffix)
	err = errors.Join(err, json.Unmarshal(data, &c))
	if c.Version > formatVersion {
		return c, errNewer(run)
	}
	return c, err
}
