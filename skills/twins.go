package skills

import (
	"context"
	"slices"
	"sync"

	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/scan"
)

// This file recognises, among namesakes, the same skill reached twice: by a
// link, through two subscriptions, or as a copy whose whole directory is equal.
// Line endings do not count, since git may have changed them in a checkout.

// joinTwins puts the copies of each skill in a family. Each group is the entries
// of one name, in order of precedence.
func joinTwins(ctx context.Context, groups [][]mergedEntry) {
	var outliner scan.Outliner
	parallel.Each(len(groups), func(g int) {
		different := map[string][]*twinCandidate{} // by description
		for i := range groups[g] {
			next := newTwinCandidate(ctx, &groups[g][i], &outliner)
			earlier := different[next.skill.Description]
			at := slices.IndexFunc(earlier, next.same)
			if at < 0 {
				different[next.skill.Description] = append(earlier, next)
				continue
			}
			if earlier[at].family() == nil {
				earlier[at].details.family = &family{}
			}
			next.details.family = earlier[at].family()
		}
	})
}

// A twinCandidate is read only as far as a comparison needs, and nothing is downloaded for it.
type twinCandidate struct {
	*mergedEntry
	scanned  *scan.Content // nil for other content
	outliner *scan.Outliner
	main     *twinFile
	// files fails if the skill cannot be listed.
	files func() ([]*twinFile, error)
}

func newTwinCandidate(ctx context.Context, e *mergedEntry, outliner *scan.Outliner) *twinCandidate {
	content := asListed(e.skill.Content)
	c := &twinCandidate{mergedEntry: e, outliner: outliner, main: contentFile(ctx, content, File{Path: MainFile})}
	if scanned, isScanned := content.(scannedContent); isScanned {
		c.scanned = scanned.Content
	}
	c.files = sync.OnceValues(func() ([]*twinFile, error) {
		if c.scanned != nil {
			return scannedFiles(ctx, c.scanned, outliner)
		}
		return contentFiles(ctx, content)
	})
	return c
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
	case a.scanned == nil || b.scanned == nil:
		return a.main.sameBytes(b.main) && a.sameFiles(b)
	case a.scanned.MainDiffers(b.scanned):
		return false
	case a.scanned == b.scanned:
		return true
	}
	id := a.outliner.FolderID(a.scanned)
	return id != "" && id == b.outliner.FolderID(b.scanned) || a.sameFiles(b)
}

// sameFiles compares all but the bytes of SKILL.md. A skill that cannot be read is nobody's twin.
func (a *twinCandidate) sameFiles(b *twinCandidate) bool {
	first, firstErr := a.files()
	second, secondErr := b.files()
	samePlace := func(x, y *twinFile) bool { return x.path == y.path && x.executable == y.executable }
	sameBytes := func(x, y *twinFile) bool { return x.path == MainFile || x.sameBytes(y) }
	return firstErr == nil && secondErr == nil &&
		slices.EqualFunc(first, second, samePlace) && slices.EqualFunc(first, second, sameBytes)
}
