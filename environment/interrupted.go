package environment

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/natefinch/atomic"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// Git cannot switch a work tree in one step. While it does, the file moveName in
// the git directory says so, or the next start would take the files of a killed
// move for someone's uncommitted work, and fail for ever.
const (
	moveName     = "skilldriver-move"
	moveLockName = "skilldriver-lock" // held by the process that moves or repairs
	moveVersion  = 1
)

// A moveRecord describes a move that began in a clean checkout.
type moveRecord struct {
	Version int    `json:"version"`
	From    string `json:"from"`
	To      string `json:"to"`
	Branch  string `json:"branch,omitempty"`
}

func (j *job) recordMove(t target) error {
	data, err := json.Marshal(moveRecord{moveVersion, j.result.Commit, t.commit, t.branch()})
	if err != nil {
		return err
	}
	return atomic.WriteFile(filepath.Join(j.gitDir, moveName), bytes.NewReader(data))
}

func (j *job) forgetMove() error { return os.Remove(filepath.Join(j.gitDir, moveName)) }

func (j *job) afterFailedSwitch(ctx context.Context, cause error) error {
	if giterr.NothingWritten.In(cause.Error()) {
		return j.forgetMove() // git wrote nothing, and what is in its way is not ours
	}
	return j.recoverMove(ctx)
}

// recoverMove puts a checkout whose move was cut short back at its HEAD, unless it
// holds anything by now that the move did not write. The caller holds the lock.
func (j *job) recoverMove(ctx context.Context) error {
	data, err := os.ReadFile(filepath.Join(j.gitDir, moveName))
	if errors.Is(err, fs.ErrNotExist) || ctx.Err() != nil {
		return nil // the next start repairs it
	}
	var move moveRecord
	err = errors.Join(err, json.Unmarshal(data, &move))
	if move.Version > moveVersion {
		return fmt.Errorf("a newer skilldriver was moving %s; upgrade this one", j.result.Dir)
	}
	isValid := err == nil && isFullHash(move.From) && isFullHash(move.To)
	isCurrent := j.result.Commit == move.From || j.result.Commit == move.To
	if !isValid || !isCurrent {
		return j.forgetMove()
	}
	written, ours := j.writtenByMove(ctx, move)
	if ours {
		err = j.undo(ctx, move, written)
	}
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return fmt.Errorf("an earlier move of %s was cut short, and cannot be undone: %w", j.result.Dir, err)
	}
	return j.forgetMove()
}

func (j *job) undo(ctx context.Context, move moveRecord, written []string) error {
	for _, name := range []string{"index", "HEAD", headsPrefix + move.Branch} {
		if filepath.IsLocal(name) {
			removeStaleLock(filepath.Join(j.gitDir, name+".lock"))
		}
	}
	for _, name := range written {
		if err := os.Remove(filepath.Join(j.result.Dir, name)); err != nil {
			return err
		}
	}
	if _, err := j.git(ctx, j.result.Dir, "reset", "--quiet", "--hard", "--no-recurse-submodules"); err != nil {
		return err
	}
	if j.result.Commit == move.To {
		j.complete(ctx, j.result.Dir, "")
	} else if j.skipsSmudge() {
		j.fillLFS(ctx, j.result.Dir, "")
	}
	return nil
}

// removeStaleLock first gives a git that is still ending a second to do so itself.
func removeStaleLock(file string) {
	for deadline := time.Now().Add(time.Second); skillfs.Exists(file) && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	_ = os.Remove(file) // git complains of one that stays
}

// writtenByMove returns the files that are in the places that the move changes, and
// reports whether the move explains them and all else that git status shows.
func (j *job) writtenByMove(ctx context.Context, move moveRecord) (files []string, ours bool) {
	dir := j.result.Dir
	diff, diffErr := j.git(ctx, dir, "diff-tree", "-r", "-z", "--no-renames", move.From, move.To)
	status, statusErr := j.git(ctx, dir, "--no-optional-locks",
		"status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all")
	indexIsOurs := j.indexIs(ctx, move.From) || j.indexIs(ctx, move.To)
	if diffErr != nil || statusErr != nil || !indexIsOurs {
		return nil, false
	}
	versions := parseDiff(diff)
	for line := range strings.SplitSeq(status, "\x00") {
		if len(line) > len("XY ") && versions[line[len("XY "):]] == nil {
			return nil, false
		}
	}
	for name := range versions {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && !info.IsDir() && !behindLink(dir, name) {
			files = append(files, name)
		}
	}
	for batch := range slices.Chunk(files, 100) {
		out, _ := j.git(ctx, dir, append([]string{"hash-object", "--"}, batch...)...) // a dangling link fails it
		ids := strings.Fields(out)
		for i, name := range batch {
			whole := len(ids) == len(batch) && slices.Contains(versions[name], ids[i])
			if !whole && !j.startsLike(ctx, name, versions[name]) {
				return nil, false
			}
		}
	}
	return files, true
}

func (j *job) indexIs(ctx context.Context, commit string) bool {
	_, err := j.git(ctx, j.result.Dir, "diff-index", "--cached", "--quiet", commit, "--")
	return err == nil
}

// parseDiff gives the old and the new id of each path in the output of diff-tree -z.
func parseDiff(diff string) map[string][]string {
	versions := map[string][]string{}
	for pair := range slices.Chunk(strings.Split(diff, "\x00"), 2) {
		if fields := strings.Fields(pair[0]); len(pair) == 2 && len(fields) == 5 {
			versions[pair[1]] = fields[2:4]
		}
	}
	return versions
}

// behindLink reports whether one of the directories in name is a link by now.
func behindLink(dir, name string) bool {
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		if _, err := os.Readlink(filepath.Join(dir, name)); err == nil {
			return true
		}
	}
	return false
}

// startsLike reports whether a file or link holds one of the blobs, or as much of
// one as git had written.
func (j *job) startsLike(ctx context.Context, name string, blobs []string) bool {
	file := filepath.Join(j.result.Dir, name)
	content, err := os.Readlink(file)
	if err != nil {
		data, err := os.ReadFile(file)
		if err != nil {
			return false
		}
		content = string(data)
	}
	return slices.ContainsFunc(blobs, func(id string) bool {
		call := j.call(j.result.Dir, "cat-file", "--filters", "--path="+name, id)
		if j.Host.Sources == nil { // Git LFS may ask any server
			call = withSmudge(call)
		}
		blob, err := j.runGit(ctx, call)
		return err == nil && strings.HasPrefix(blob+"\n", content)
	})
}
