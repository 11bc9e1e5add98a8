package environment

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// An empty directory in the checkout's place may be a mount point, a link, or
// someone's current directory, so it is filled and not replaced. The stage then
// lies inside it, under one name, and the processes that want it take turns.
const (
	innerStageName = stagePrefix + "here"
	// readyName is what a finished clone is renamed to before its entries move up.
	readyName = "ready"
)

// fillable reports whether dir is an empty directory, or one that is being filled.
func fillable(dir string) bool {
	entries, err := os.ReadDir(dir)
	hasStage := skillfs.Exists(filepath.Join(dir, innerStageName))
	isBeingFilled := hasStage && !skillfs.Exists(filepath.Join(dir, ".git"))
	return err == nil && (len(entries) == 0 || isBeingFilled)
}

// fill clones into the directory that is in the checkout's place. It finishes the
// move of a process that was killed.
func (j *job) fill(ctx context.Context) error {
	dest := j.result.Dir
	stage, err := waitForStage(ctx, filepath.Join(dest, innerStageName))
	if err != nil {
		return fmt.Errorf("%s cannot be written: %w", dest, err)
	}
	defer stage.remove()
	ready := filepath.Join(stage.dir, readyName)
	if skillfs.Exists(ready) {
		return cmp.Or(moveUp(ready, dest), errTaken)
	}
	if entries, err := os.ReadDir(dest); err != nil || len(entries) > 1 {
		return cmp.Or(err, errTaken)
	}
	stage.clear()
	if err := j.build(ctx, stage); err != nil {
		return err
	}
	if err := os.Rename(stage.checkout(), ready); err != nil {
		return err
	}
	return moveUp(ready, dest)
}

// moveUp moves .git last, since that makes dest a checkout. It overwrites nothing.
func moveUp(ready, dest string) error {
	entries, err := os.ReadDir(ready)
	if err != nil {
		return err
	}
	if at := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ".git" }); at >= 0 {
		entries = slices.Concat(entries[:at], entries[at+1:], entries[at:at+1])
	}
	for _, entry := range entries {
		if to := filepath.Join(dest, entry.Name()); !skillfs.Exists(to) {
			if err := os.Rename(filepath.Join(ready, entry.Name()), to); err != nil {
				return err
			}
		}
	}
	return os.RemoveAll(ready)
}
