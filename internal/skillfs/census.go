package skillfs

import (
	"context"
	"io/fs"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/problem"
)

// Check returns the problems and the error that [Reader.List] would for a skill's
// own files. A scan asks this of every skill, so it walks only where a count shows a reason to.
func (r *Reader) Check(ctx context.Context, f *Folder) ([]problem.Problem, error) {
	onlyMain := len(r.Dir(f.Dir).Entries) == 1 && parentOf(f.Main) == f.Dir
	if onlyMain || !r.censusOf(f.Dir).needsWalk() {
		return nil, nil
	}
	listing, err := r.List(ctx, f, Options{})
	if err != nil {
		return nil, err
	}
	return listing.Problems, nil
}

// census is a quick count of all that is below a directory, ignored files included.
type census struct {
	entries int
	size    int64
	// depth and pathBytes are those of the deepest and of the longest path.
	depth, pathBytes int
	// suspect is true if there is a link, a secret, or a name that may not pass.
	suspect bool
}

func (c census) needsWalk() bool {
	overLimit := c.entries >= MaxFiles || c.size > MaxSize-document.MaxSize
	return c.suspect || overLimit || c.depth >= MaxDepth || c.pathBytes > MaxPathBytes
}

func (r *Reader) censusOf(dir string) census {
	return r.censuses.get(dir, func() (total census) {
		listed := r.Dir(dir)
		folded := make(map[string]bool, min(len(listed.Entries), MaxFiles))
		for _, entry := range listed.Entries {
			if total.needsWalk() {
				break
			}
			realPath := Join(dir, entry.Name)
			if r.excludesName(realPath) {
				continue
			}
			var one census
			if entry != listed.Main || !entry.Type.IsRegular() {
				one = r.censusOfEntry(realPath, entry)
			}
			name := FoldPath(entry.Name)
			total.suspect = one.suspect || folded[name] || CheckPath(entry.Name) != nil
			folded[name] = true
			total.entries += 1 + one.entries
			total.size += one.size
			total.depth = max(total.depth, 1+one.depth)
			total.pathBytes = max(total.pathBytes, len(entry.Name)+1+one.pathBytes)
		}
		return total
	})
}

func (r *Reader) censusOfEntry(realPath string, entry Entry) census {
	if entry.Type.IsDir() {
		r.Dir(realPath)
		if r.excludesDir(realPath) {
			return census{}
		}
		return r.censusOf(realPath)
	}
	info, err := fs.Lstat(r.FS, realPath)
	if err != nil || entry.Type == fs.ModeSymlink {
		return census{suspect: true}
	}
	return census{size: info.Size(), suspect: entry.Type.IsRegular() && !r.Committed && r.looksSecret(realPath)}
}
