package globalskills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/internal/filelock"
	"github.com/skilldriver/skilldriver/skills"
)

// LockOptions say what [EditLock] does. The zero value adds the specs that the file lacks, and keeps every pin.
type LockOptions struct {
	// Update moves the pins of the specs to what their hosts have now.
	Update bool
	// Only, if set, limits Update, Diff and Check to the pins of these specs. Each must be pinned or given.
	Only []string
	// Prune drops the pins of the specs that are not given.
	Prune bool
	// Diff writes nothing. It tells what Update would change, with each [Change.Files].
	Diff bool
	// Check writes nothing. It tells what Update would change, and sets [LockResult.Drift].
	Check bool
}

func (o LockOptions) moves() bool  { return o.Update || !o.writes() }
func (o LockOptions) writes() bool { return !o.Diff && !o.Check }

// A LockResult is what [EditLock] did, or would do.
type LockResult struct {
	File    string `json:"file"`
	Written bool   `json:"written"`
	// Drift is set by [LockOptions.Check] if the file is out of date.
	Drift bool `json:"drift"`
	// Skills are all the file's entries, with the changes.
	Skills  []LockedSkill `json:"skills"`
	Changes []Change      `json:"changes"`
	// Others are the specs that are pinned but were not given. Their pins stay.
	Others   []string         `json:"others"`
	Problems []skills.Problem `json:"problems"`
}

// ErrNoSpecs is in the error of an [EditLock] that needs specs, and was given none.
var ErrNoSpecs = errors.New("no spec is given")

// EditLock brings a lock file into line with the specs, or with its own if there
// are none. It leaves the pins of other specs alone unless it prunes, so several
// configurations can share a file, also from processes that run at once.
//
// It changes all or nothing. After an error, the result has only its File and Problems. cfg.Lock is not used.
func EditLock(ctx context.Context, cfg Config, file string, specs []string, options LockOptions) (LockResult, error) {
	cfg.Lock = nil
	edit := &lockEdit{cfg: cfg, file: file, specs: specs, LockOptions: options}
	err := edit.run(ctx)
	if err != nil {
		return LockResult{File: file, Problems: edit.result.Problems}, err
	}
	return edit.result, nil
}

// A lockEdit is one call of [EditLock].
type lockEdit struct {
	LockOptions
	cfg   Config
	file  string
	specs []string

	// These are the outcome of plan. old is nil if there is no file.
	old, next *Lock
	mustWrite bool
	result    LockResult
}

// run fetches before it takes the file's guard, so that a slow host seldom holds up another process.
func (e *lockEdit) run(ctx context.Context) error {
	old, err := e.read()
	if err == nil {
		err = e.plan(ctx, old)
	}
	if err != nil || !e.mustWrite {
		return err
	}
	guard, err := guardFile(ctx, e.file)
	if err != nil {
		return fmt.Errorf("write the lock file %s: %w", e.file, err)
	}
	defer func() { _ = guard.Remove() }() // a guard that stays does no harm
	current, err := e.read()
	if err == nil && !slices.Equal(current.Skills(), old.Skills()) {
		err = e.plan(ctx, current)
	}
	if err != nil || !e.mustWrite {
		return err
	}
	e.result.Written = true
	return e.next.Write(e.file)
}

func (e *lockEdit) read() (*Lock, error) {
	lock, err := ReadLock(e.file)
	if errors.Is(err, fs.ErrNotExist) && !e.Check {
		return nil, nil
	}
	return lock, err
}

// guardFile waits until no other process is about to write the file. The guard
// is a file beside it, because the file itself is replaced.
func guardFile(ctx context.Context, file string) (*filelock.Lock, error) {
	target, _ := filepath.EvalSymlinks(file) // a new file is no link
	dir, name := filepath.Split(cmp.Or(target, file))
	if _, err := filepath.EvalSymlinks(cmp.Or(dir, ".")); err != nil {
		return nil, err
	}
	const maxTries = 1000
	for try := 1; ; try++ {
		guard, err := filelock.Wait(ctx, dir+"."+name+".writing", filelock.Mode{Exclusive: true, Create: true})
		if !errors.Is(err, fs.ErrNotExist) || try == maxTries { // else its last holder has just removed it
			return guard, err
		}
	}
}
