package skills

import (
	"bytes"
	"context"
	"io"
	"slices"
	"sync"
)

// A twinFinder recognises, among namesakes, the same skill reached twice: by a
// link, through two subscriptions, or as a copy whose whole directory is equal.
// Line endings do not count, since git may have changed them in a checkout.
type twinFinder struct {
	ctx context.Context
	// byDescription lists the different skills so far.
	byDescription map[string][]*twinCandidate
}

// A twinCandidate is read only as far as a comparison needs. A digest is "" if
// the skill cannot be read.
type twinCandidate struct {
	*mergedEntry
	mainDigest, wholeDigest func() string
}

func newTwinFinder(ctx context.Context) *twinFinder {
	return &twinFinder{ctx: ctx, byDescription: map[string][]*twinCandidate{}}
}

// original returns the earlier entry that e repeats, or else e.
func (t *twinFinder) original(e *mergedEntry) *mergedEntry {
	candidate := &twinCandidate{
		mergedEntry: e,
		mainDigest:  t.lazyDigest(mainFileOnly{withoutCR{e.skill.Content}}),
		wholeDigest: t.lazyDigest(withoutCR{e.skill.Content}),
	}
	description := e.skill.Description
	for _, earlier := range t.byDescription[description] {
		if earlier.same(candidate) {
			return earlier.mergedEntry
		}
	}
	t.byDescription[description] = append(t.byDescription[description], candidate)
	return e
}

func (t *twinFinder) lazyDigest(content Content) func() string {
	return sync.OnceValue(func() string {
		digest, _ := Digest(t.ctx, content) // a skill that cannot be read is nobody's twin
		return digest
	})
}

func (a *twinCandidate) same(b *twinCandidate) bool {
	sameSet, sameID := a.set == b.set, a.skill.ID == b.skill.ID
	switch {
	case sameSet && !sameID:
		return false // a source that gives two skills two ids has called them different
	case sameSet && a.skill.Source == SourceCatalog:
		return true // a catalog has one entry for each subscription
	case a.skill.Dir != "" && a.skill.Dir == b.skill.Dir:
		return true
	case a.mainDiffers(b):
		return false
	}
	return a.wholeDigest() != "" && a.wholeDigest() == b.wholeDigest()
}

// mainDiffers compares the two SKILL.md files. A scan has summed them already.
func (a *twinCandidate) mainDiffers(b *twinCandidate) bool {
	first, firstScanned := a.skill.Content.(scannedContent)
	second, secondScanned := b.skill.Content.(scannedContent)
	if firstScanned && secondScanned {
		return first.MainDiffers(second.Content)
	}
	return a.mainDigest() != b.mainDigest()
}

// mainFileOnly is a skill without its supporting files.
type mainFileOnly struct{ Content }

func (mainFileOnly) Files(context.Context) ([]File, error) { return []File{{Path: MainFile}}, nil }

// withoutCR is a skill whose files have no carriage returns.
type withoutCR struct{ Content }

func (c withoutCR) Open(ctx context.Context, path string) (io.ReadCloser, error) {
	file, err := c.Content.Open(ctx, path)
	if err != nil {
		return nil, err
	}
	return crDropper{file}, nil
}

type crDropper struct{ io.ReadCloser }

func (r crDropper) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	if bytes.IndexByte(p[:n], '\r') < 0 {
		return n, err
	}
	kept := slices.DeleteFunc(p[:n], func(b byte) bool { return b == '\r' })
	return len(kept), err
}
