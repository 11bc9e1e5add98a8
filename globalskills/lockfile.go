package globalskills

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/natefinch/atomic"

	"github.com/skilldriver/skilldriver/globalskills/internal/gitsource"
)

// DefaultLockFile is the name that `skilldriver lock` gives a lock file.
const DefaultLockFile = "skilldriver.lock"

// lockVersion must rise with any change to which files are served with a skill,
// since a digest covers exactly those. Each earlier version's must still verify.
const lockVersion = 2

type lockFile struct {
	Version int         `json:"version"`
	Skills  []fileEntry `json:"skills"`
}

// A fileEntry is a [LockedSkill] as the file spells it. Git has a repo and a
// commit, where the other kinds have a source and a revision.
type fileEntry struct {
	Spec          string `json:"spec"`
	Repo          string `json:"repo,omitempty"`
	Source        string `json:"source,omitempty"`
	Ref           string `json:"ref,omitempty"`
	Commit        string `json:"commit,omitempty"`
	Revision      string `json:"revision,omitempty"`
	Name          string `json:"name"`
	Path          string `json:"path"`
	Locator       string `json:"locator,omitempty"`
	DigestVersion int    `json:"digest_version,omitempty"`
	Digest        string `json:"digest"`
}

func isGit(spec string) bool { return kindOf(spec) == gitsource.Kind{} }

func entryOf(s LockedSkill) fileEntry {
	entry := fileEntry{
		Spec: s.Spec, Ref: s.Ref, Name: s.Name, Path: s.Path,
		Locator: s.Locator, Digest: s.Digest, DigestVersion: s.DigestVersion,
	}
	if isGit(s.Spec) {
		entry.Repo, entry.Commit = s.Repo, s.Commit
	} else {
		entry.Source, entry.Revision = s.Repo, s.Commit
	}
	return entry
}

func (e fileEntry) skill(fileVersion int) LockedSkill {
	skill := LockedSkill{
		Spec: e.Spec, Repo: cmp.Or(e.Repo, e.Source), Ref: e.Ref, Commit: cmp.Or(e.Commit, e.Revision),
		Name: e.Name, Path: e.Path, Locator: e.Locator, Digest: e.Digest,
	}
	if version := cmp.Or(e.DigestVersion, fileVersion); version != lockVersion {
		skill.DigestVersion = version
	}
	return skill
}

// ReadLock reads a lock file of this or any earlier version. If there is none, the error matches [os.ErrNotExist].
func ReadLock(file string) (*Lock, error) {
	data, err := readJSON(file)
	var lock *Lock
	if err == nil {
		lock, err = parseLock(data)
	}
	if err != nil {
		return nil, fmt.Errorf("read the lock file %s: %w", file, err)
	}
	return lock, nil
}

func parseLock(data []byte) (*Lock, error) {
	var file lockFile
	err := decodeJSON(data, &file)
	if err != nil || file.Version < 1 || file.Version > lockVersion {
		return nil, cmp.Or(checkLockVersion(data), err)
	}
	if file.Skills == nil {
		return nil, errors.New(`it has no "skills", so it is not a lock file; write one with "skilldriver lock"`)
	}
	list := make([]LockedSkill, len(file.Skills))
	for i, entry := range file.Skills {
		list[i] = entry.skill(file.Version)
	}
	return newLock(list)
}

// checkLockVersion explains a file that is of another version or another program.
func checkLockVersion(data []byte) error {
	var head versioned
	if err := decodeJSON(data, &head); err != nil {
		return err
	}
	switch {
	case head.Version > lockVersion && !bytes.Contains(head.Skills, []byte(`"sourceType"`)):
		return fmt.Errorf("it has version %d, and this skilldriver reads versions up to %d; upgrade skilldriver",
			head.Version, lockVersion)
	case bytes.HasPrefix(head.Skills, []byte("{")):
		return errors.New("it is a skills-lock.json of npm skills, which has no commits; " +
			"give it as a list of specs instead")
	case head.Version < 1:
		return errors.New(`it has no "version", so it is not a lock file; write one with "skilldriver lock"`)
	}
	return nil
}

func (l *Lock) encode() ([]byte, error) {
	file := lockFile{Version: lockVersion, Skills: []fileEntry{}}
	for _, skill := range l.Skills() {
		file.Skills = append(file.Skills, entryOf(skill))
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(file)
	return text.Bytes(), err
}

// Write replaces the file in one step, so that a crash leaves the old lock or the
// new one. To change a file that others may be changing too, use [EditLock].
func (l *Lock) Write(file string) error {
	text, err := l.encode()
	if err != nil {
		return err
	}
	if len(text) > maxLockBytes {
		return fmt.Errorf("write the lock file %s: it would be larger than %d MiB; lock fewer skills in one file",
			file, maxLockBytes>>20)
	}
	target, linkErr := filepath.EvalSymlinks(file)
	err = atomic.WriteFile(cmp.Or(target, file), bytes.NewReader(text))
	if err == nil && linkErr != nil {
		err = os.Chmod(file, 0o644) // a new file would be private, like the temporary one
	}
	if err != nil {
		return fmt.Errorf("write the lock file %s: %w", file, err)
	}
	return nil
}
