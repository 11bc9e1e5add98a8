package globalskills

import (
	"context"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/skills"
)

// digest returns the digest of the skill at main, with the files that its text
// names under paths that start with "../". Executable bits are git's, as not
// every file system has them.
func (s *snapshot) digest(ctx context.Context, main string) (string, error) {
	if known, ok := s.digests.Load(main); ok {
		return known.(string), nil
	}
	content := bundleContent{dir: filepath.Join(s.dir(), path.Dir(main)), main: path.Base(main)}
	for _, at := range s.Bundles[main] {
		if at < 0 || at >= len(s.Files) {
			return "", errDamaged
		}
		name, err := filepath.Rel(path.Dir(main), s.Files[at].Path)
		if err != nil {
			return "", err
		}
		if name == content.main {
			name = skills.MainFile
		}
		content.files = append(content.files, skills.File{Path: filepath.ToSlash(name), Executable: s.Files[at].Executable})
	}
	slices.SortStableFunc(content.files, func(a, b skills.File) int { return strings.Compare(a.Path, b.Path) })
	digest, err := skills.Digest(ctx, content)
	if err == nil {
		s.digests.Store(main, digest)
	}
	return digest, err
}

// bundleContent has the two methods that [skills.Digest] calls.
type bundleContent struct {
	skills.Content
	dir, main string
	files     []skills.File
}

func (c bundleContent) Files(context.Context) ([]skills.File, error) { return c.files, nil }

func (c bundleContent) Open(_ context.Context, name string) (io.ReadCloser, error) {
	if name == skills.MainFile {
		name = c.main
	}
	return os.Open(filepath.Join(c.dir, name))
}

// vouchedBy reports whether the pins' digests account for the wants and for
// every file of the snapshot. The manifest alone proves nothing to a locked
// start, since whoever can edit the files can rewrite it too.
func (s *snapshot) vouchedBy(ctx context.Context, pins []LockedSkill, wants []string) bool {
	pins = slices.DeleteFunc(slices.Clone(pins), func(pin LockedSkill) bool {
		_, wanted := slices.BinarySearch(wants, pin.Path)
		return !wanted
	})
	err := parallel.Try(len(pins), func(i int) error {
		main := pins[i].Path
		digest, err := s.digest(ctx, main)
		if picked := s.Picks[main]; picked == nil || !slices.Equal(picked.Paths, []string{main}) || digest != pins[i].Digest {
			return errDamaged
		}
		return err
	})
	if err != nil {
		return false
	}
	covered := make([]bool, len(s.Files))
	for _, pin := range pins {
		for _, at := range s.Bundles[pin.Path] {
			covered[at] = true
		}
	}
	return !slices.Contains(covered, false)
}
