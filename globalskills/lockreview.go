package globalskills

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/internal/filediff"
	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// review compares the files of the changes that need it: all for a diff, and else
// those of version 1, whose digest may differ from the new one for the same files.
func (e *lockEdit) review(ctx context.Context, changes []Change) ([]Change, error) {
	var reviewed []*Change
	var oldPins, newPins []LockedSkill
	for i, c := range changes {
		fromV1 := c.Old != nil && c.Old.hasDigestV1()
		hasNewFiles := c.New != nil && c.IsDrift()
		needsReview := e.Diff || fromV1
		if !hasNewFiles || !needsReview {
			continue
		}
		reviewed = append(reviewed, &changes[i])
		newPins = append(newPins, *c.New)
		if c.Old != nil {
			oldPins = append(oldPins, *c.Old)
		}
	}
	before, after := fetchPinned(ctx, e.cfg, e.old, oldPins), fetchPinned(ctx, e.cfg, e.next, newPins)
	defer before.close()
	defer after.close()
	err := parallel.Try(len(reviewed), func(i int) error { return reviewed[i].compare(ctx, before, after, e.Diff) })
	return slices.DeleteFunc(changes, Change.isNone), cmp.Or(context.Cause(ctx), err)
}

func (c *Change) compare(ctx context.Context, before, after *pinnedSkills, keepFiles bool) error {
	var oldFiles []filediff.File
	var lost error
	if c.Old != nil {
		oldFiles, lost = before.files(ctx, *c.Old)
	}
	newFiles, err := after.files(ctx, *c.New)
	var files []FileChange
	if err == nil {
		files, err = filediff.Compare(oldFiles, newFiles)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be compared with its pin: %w", c.New.Spec, err)
	}
	c.sameFiles = c.Old != nil && c.Old.hasDigestV1() && len(files) == 0
	if !keepFiles {
		return nil
	}
	if lost != nil {
		c.OldUnavailable = lost.Error()
	}
	for _, file := range files {
		c.Files = append(c.Files, file.Revealed())
	}
	return nil
}

// pinnedSkills are what a locked start serves for some specs.
type pinnedSkills struct {
	results []*Result
	bySpec  map[string]SpecResult
}

// fetchPinned serves at least these pins of a lock. Of a large collection it tries them alone first,
// since listing the others would take most of the time.
func fetchPinned(ctx context.Context, cfg Config, lock *Lock, pins []LockedSkill) *pinnedSkills {
	few, err := newLock(slices.Clone(pins))
	if err == nil && areOfCollections(lock, few) {
		asTree := cfg
		asTree.asTree = true // which is how the cache has their files
		p := fetchSpecs(ctx, asTree, few, pins)
		if !slices.ContainsFunc(pins, p.lacks) {
			return p
		}
		p.close() // which files a skill has can depend on its neighbours
	}
	return fetchSpecs(ctx, cfg, lock, pins)
}

// areOfCollections reports whether each spec of few has a large collection in whole.
func areOfCollections(whole, few *Lock) bool {
	for spec := range few.pins() {
		if len(whole.pins()[spec]) <= selection.MaxEagerSkills {
			return false
		}
	}
	return true
}

func (p *pinnedSkills) lacks(pin LockedSkill) bool {
	_, err := p.skill(pin)
	return err != nil
}

func fetchSpecs(ctx context.Context, cfg Config, lock *Lock, pins []LockedSkill) *pinnedSkills {
	var specs []string
	for _, pin := range pins {
		specs = append(specs, pin.Spec)
	}
	requests, _, _ := Resolve(slices.Compact(specs), cfg.Host) // they were resolved for their new pins
	p := &pinnedSkills{results: make([]*Result, len(requests)), bySpec: map[string]SpecResult{}}
	cfg.Lock = lock
	eachRequest(requests, func(i int) { p.results[i] = Fetch(ctx, cfg, requests[i]) })
	for _, result := range p.results {
		for _, found := range result.Specs {
			p.bySpec[found.Spec.String()] = found
		}
	}
	return p
}

func (p *pinnedSkills) close() {
	for _, result := range p.results {
		_ = result.Close() // what cannot be removed now, a prune removes
	}
}

// files returns the files that are served with a pin's skill.
func (p *pinnedSkills) files(ctx context.Context, pin LockedSkill) ([]filediff.File, error) {
	skill, err := p.skill(pin)
	if err != nil {
		return nil, err
	}
	listing, err := skills.ListFiles(ctx, skill.Content)
	if err != nil {
		return nil, err
	}
	var files []filediff.File
	for _, file := range slices.Concat(listing.Files, listing.Outside) {
		content, err := readFile(file)
		if err != nil {
			return nil, err
		}
		sum := sha256.Sum256(content)
		files = append(files, filediff.File{
			Path: file.Path, Size: int64(len(content)), Executable: file.Executable, Hash: sum[:],
			Read: func() ([]byte, error) { return readFile(file) },
		})
	}
	return files, nil
}

func (p *pinnedSkills) skill(pin LockedSkill) (*skills.Skill, error) {
	spec, _ := ParseSpec(pin.Spec) // it parsed when the lock was made
	found := p.bySpec[spec.String()]
	if at := slices.IndexFunc(found.Skills, func(s *skills.Skill) bool { return s.Path == pin.Path }); at >= 0 {
		return found.Skills[at], nil
	}
	for _, problem := range found.Problems {
		if isError(problem) && problem.Path == pin.Path {
			return nil, skills.Errorf(problem.Code, "%s", problem.Message)
		}
	}
	return nil, cmp.Or(found.Err, errors.New("the source does not have the skill at its pinned revision"))
}

func readFile(file skillfs.File) ([]byte, error) {
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}
