package collection

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	// maxSingleDownloads is how many skills are downloaded one by one. Whoever
	// wants more is probably copying them all, which is far quicker in bulk.
	maxSingleDownloads = 8
	// bulkFailureLasts spares such a caller a wait for a silent host at each skill.
	bulkFailureLasts = 2 * time.Second
)

// files is the state of a collection's supporting files.
type files struct {
	// loaded holds, for each skill whose files were all intact, the store's losses at that time.
	loaded          sync.Map
	singleDownloads atomic.Int64

	// completing is the lock of the fields below.
	completing chan struct{}
	complete   bool
	failure    error
	failedAt   time.Time
}

// load makes sure that all the files of a skill are there and intact. It is [scan.Partial.Load].
func (c *Collection) load(ctx context.Context, main string) (fs.FS, error) {
	losses := c.store.losses.Load()
	if then, _ := c.loaded.Load(main); then == losses {
		return c.newView(), nil
	}
	_, err := c.fetch(ctx, []string{main}, nil)
	if errors.Is(err, skillfs.ErrNotFetched) {
		err = c.download(ctx, main)
	}
	if err != nil {
		code := skills.ProblemOf(err, skills.CodeFetchFailed, skills.SeverityError).Code
		return nil, skills.Errorf(code, "the skill's files are not in the cache, and cannot be fetched now: %w", err)
	}
	c.loaded.Store(main, losses)
	return c.newView(), nil
}

func (c *Collection) download(ctx context.Context, main string) error {
	if c.singleDownloads.Add(1) > maxSingleDownloads {
		if err := c.Complete(ctx); err != nil && skills.CodeOf(err) != skills.CodeTooLarge {
			return err
		}
	}
	return c.connected(ctx, func(ctx context.Context, download Download) error {
		return c.Fetch(ctx, []string{main}, download)
	})
}

// connected calls do with a connection of its own, so that a load never waits behind a bulk download.
func (c *Collection) connected(ctx context.Context, do func(context.Context, Download) error) error {
	if c.life.Err() != nil {
		return errClosed
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.life, func() { cancel(errClosed) })()
	download, hangUp := (*c.dial.Load())()
	defer hangUp()
	return do(ctx, download)
}

// Complete downloads the files of all the skills, unless an earlier call or run has done so.
func (c *Collection) Complete(ctx context.Context) error {
	select {
	case c.completing <- struct{}{}:
		defer func() { <-c.completing }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	switch {
	case c.complete:
		return nil
	case time.Since(c.failedAt) < bulkFailureLasts, skills.CodeOf(c.failure) == skills.CodeTooLarge:
		return c.failure
	}
	err := c.connected(ctx, c.FetchRest)
	if ctx.Err() == nil {
		c.complete, c.failure, c.failedAt = err == nil, err, time.Now()
	}
	return err
}

// Verify is Complete that trusts no earlier run: it checks every file, and fails unless all are in the cache.
func (c *Collection) Verify(ctx context.Context) error {
	err := c.connected(ctx, func(ctx context.Context, download Download) error {
		return c.Fetch(ctx, c.Paths(Every), download)
	})
	if err != nil {
		return err
	}
	c.record(c.Paths(Every), nil)
	return c.Uncached()
}

// Fetch verifies the files of these skills, and downloads those that are absent.
func (c *Collection) Fetch(ctx context.Context, mains []string, download Download) error {
	_, err := c.fetch(ctx, mains, download)
	return err
}

// FetchRest is Fetch for the skills that are not known to be whole. It records them as whole, for later starts.
func (c *Collection) FetchRest(ctx context.Context, download Download) error {
	mains := c.unrecorded()
	err := c.Fetch(ctx, mains, download)
	if err == nil && len(mains) > 0 {
		c.record(mains, nil)
	}
	return err
}

// fetch returns the skills that still lack a file.
func (c *Collection) fetch(ctx context.Context, mains []string, download Download) (lacking []string, err error) {
	v := c.newView()
	lacking = slices.Clone(mains)
	err = c.inRounds(ctx, v, download, func() error {
		lacking = c.selectionOf(v).Lacking(ctx, lacking)
		return nil
	})
	return lacking, err
}

// KeepWhole is for a start that cannot ask the host. It drops the skills that
// lack a file, since an agent must not be offered what it cannot load.
func (c *Collection) KeepWhole(ctx context.Context) error {
	lacking, err := c.fetch(ctx, c.unrecorded(), nil)
	if !errors.Is(err, skillfs.ErrNotFetched) {
		return err
	}
	c.Withheld = true
	isLacking := func(main string) bool {
		_, found := slices.BinarySearch(lacking, main)
		return found
	}
	for selector, match := range c.matches {
		total := len(match.Paths)
		match.Paths = slices.DeleteFunc(slices.Clone(match.Paths), isLacking)
		switch left := len(match.Paths); {
		case left == total:
		case selection.IsAll(selector):
			match.Problems = append(slices.Clip(match.Problems), problemOfWithheld(total-left, total))
			c.matches[selector] = match
		default:
			delete(c.matches, selector)
		}
	}
	return nil
}

func problemOfWithheld(count, total int) skills.Problem {
	return skills.Problem{
		Code: skills.CodeFetchFailed, Severity: skills.SeverityError,
		Message: fmt.Sprintf("%d of %d skills are left out, because the cache lacks some of their files; "+
			"`skilldriver prepare` fetches them all", count, total),
	}
}
