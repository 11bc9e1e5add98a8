package selection

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// MaxEagerSkills is the most skills whose files are all fetched before any is listed.
const MaxEagerSkills = 50

// WantsTree reports whether a [source.Downloader] should answer a query with its
// tree, because the query selects a large collection. It reads no file.
func WantsTree(tree fs.FS, query source.Query) bool {
	if query.AsTree || len(query.Selectors) > MaxEagerSkills {
		return true
	}
	return slices.ContainsFunc(query.Selectors, func(selector string) bool {
		spec, layout := splitSelector(selector)
		dir := spec.Dir()
		if layout != nil {
			dir = layout.Root
		}
		return spec.IsAll() && hasManySkills(tree, dir)
	})
}

func hasManySkills(tree fs.FS, dir string) bool {
	count := 0
	_ = fs.WalkDir(tree, dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == skills.MainFile {
			count++
		}
		if count > MaxEagerSkills {
			return fs.SkipAll
		}
		return nil
	})
	return count > MaxEagerSkills
}

// IsAll reports whether a selector stands for many skills.
func IsAll(selector string) bool {
	spec, _ := splitSelector(selector)
	return spec.IsAll()
}

// Match is the first half of [Tree.Select]: it finds the skills, and looks at
// none of their files. If content was missing, the matches are only likely.
func (t *Tree) Match(ctx context.Context, selectors []string) map[string]source.Match {
	t.begin()
	matches := make(map[string]source.Match, len(selectors))
	for _, selector := range selectors {
		matches[selector] = t.match(ctx, selector).Match
	}
	return matches
}

// Lacking lists the files of these skills as [Tree.Select] does, and returns the
// skills for which content was missing. It reuses the slice.
func (t *Tree) Lacking(ctx context.Context, mains []string) []string {
	t.begin()
	return slices.DeleteFunc(mains, func(main string) bool {
		listing, err := t.list(ctx, main, skillfs.Options{Outside: true, Owners: true})
		if err != nil {
			return !errors.Is(err, skillfs.ErrNotFetched) // whoever loads the skill gets any other error
		}
		return !listing.Pending
	})
}

// MaxRounds bounds how often a selection is repeated for content that it lacked.
// Each link that leads to another costs one round.
const MaxRounds = 48

// ErrTooManyRounds is the error for a selection that is past [MaxRounds].
func ErrTooManyRounds() error {
	return skills.Errorf(skills.CodeTooLarge,
		"the repo's links lead to further links more than %d times over", MaxRounds)
}

// ErrTooLarge is the error for a selection that is past [MaxFiles] or [MaxBytes].
func ErrTooLarge() error {
	return skills.Errorf(skills.CodeTooLarge,
		"the selected skills have more than %d files or %d GiB; name fewer of them", MaxFiles, MaxBytes>>30)
}
