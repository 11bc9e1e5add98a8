package globalskills

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/unicode/norm"

	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/skills"
)

// Limits on all that is selected from one repo.
const (
	// MaxFiles bounds the number of files.
	MaxFiles = 200_000
	// MaxBytes bounds the sum of their sizes.
	MaxBytes = 1 << 30
)

// A plan says which files go into the cache for a list of wants. A want is the
// skill part of a spec: a name, a path or "*".
type plan struct {
	picks map[string]*pick
	files []placed // sorted by path
	// missing holds the blobs to fetch before planning again, and keep those that the plan rests on.
	missing, keep []gitwire.Hash

	bundles map[string]*bundle // by the path of SKILL.md
	claimed map[string]string  // by folded path: the file that has it, or "" for a directory
	dirs    map[string]bool    // of the skills
	count   int
	size    int64
}

// plan goes as far as the fetched blobs allow. It guesses the outcome of what
// is pending, so that a single batch usually brings all that is needed.
func (c *chooser) plan(ctx context.Context, wants []string) (*plan, error) {
	if c.missing = nil; c.found != nil && c.found.pending {
		c.found = nil
	}
	p := &plan{picks: map[string]*pick{}, bundles: map[string]*bundle{}, claimed: map[string]string{}, dirs: map[string]bool{}}
	for _, want := range wants {
		chosen := c.choose(ctx, skills.Spec{URL: c.repo, Skill: want})
		p.picks[want] = &chosen
	}
	// Every skill's own files get their places before any file that a skill only names.
	for _, step := range []func(*gitwire.Tree, string){p.addSkill, p.addReferences} {
		for _, main := range p.mains(wants) {
			if step(c.tree, main); max(p.count, len(p.files)) > MaxFiles || p.size > MaxBytes {
				return nil, skills.Errorf(skills.CodeTooLarge, "the selected skills have more than %d files or %s; name fewer of them", MaxFiles, humanize.IBytes(MaxBytes))
			}
			if ctx.Err() != nil {
				return nil, context.Cause(ctx)
			}
		}
	}
	for want, chosen := range p.picks {
		p.conclude(want, chosen)
	}
	p.keep, _ = c.settle()
	if c.found != nil {
		p.keep = append(p.keep, c.found.links...)
	}
	p.missing = gitwire.Unique(c.missing)
	slices.SortFunc(p.files, func(a, b placed) int { return strings.Compare(a.path, b.path) })
	return p, context.Cause(ctx)
}

func (p *plan) mains(wants []string) []string {
	var mains []string
	for _, want := range wants {
		mains = append(mains, p.picks[want].Paths...)
	}
	slices.Sort(mains)
	return slices.Compact(mains)
}

func (p *plan) addSkill(tree *gitwire.Tree, main string) {
	b := gatherSkill(tree, main)
	p.bundles[main] = b
	p.count += 1 + b.entries
	for i, file := range b.files {
		if p.claim(file) {
			continue
		}
		b.leaveOut(skills.CodeInvalidSkill, file.path, "has a path that differs from another only in letter case")
		if i == 0 {
			b.files = nil
			return
		}
	}
	if b.files != nil {
		p.dirs[path.Dir(main)] = true
	}
}

func (p *plan) addReferences(tree *gitwire.Tree, main string) {
	skill := p.bundles[main]
	if skill.files == nil {
		return
	}
	named := gatherReferences(tree, skill)
	skill.named, skill.pending = named.files, skill.pending || named.pending
	skill.problems = append(skill.problems, named.problems...)
	for _, file := range named.files {
		if !p.inSkill(file.path) {
			p.claim(file)
		}
	}
}

func (p *plan) inSkill(name string) bool {
	for name != "." {
		if name = path.Dir(name); p.dirs[name] {
			return true
		}
	}
	return false
}

// foldPath makes the paths equal that some file system takes for one.
func foldPath(name string) string { return strings.ToLower(norm.NFC.String(name)) }

// claim gives a file its place, unless on a file system that ignores case another file has it.
func (p *plan) claim(file placed) bool {
	folded := foldPath(file.path)
	if owner, taken := p.claimed[folded]; taken {
		return owner == file.path
	}
	var parents []string
	for dir := path.Dir(folded); dir != "."; dir = path.Dir(dir) {
		owner, taken := p.claimed[dir]
		if owner != "" {
			return false
		}
		if taken {
			break
		}
		parents = append(parents, dir)
	}
	for _, dir := range parents {
		p.claimed[dir] = ""
	}
	p.claimed[folded] = file.path
	p.files = append(p.files, file)
	p.size += file.entry.Size()
	return true
}

// conclude drops from a pick the skills that cannot be served, and adds their problems.
func (p *plan) conclude(want string, chosen *pick) {
	chosen.Paths = slices.DeleteFunc(chosen.Paths, func(main string) bool {
		b := p.bundles[main]
		chosen.pending = chosen.pending || b.pending
		for _, problem := range b.problems {
			if b.files == nil && problem.Path == main && want != "*" {
				problem.Severity = skills.SeverityError
			}
			chosen.Problems = append(chosen.Problems, problem)
		}
		return b.files == nil
	})
}

// settled returns the wants whose outcome does not depend on a missing blob.
func (p *plan) settled(wants []string) []string {
	return slices.DeleteFunc(slices.Clone(wants), func(want string) bool { return p.picks[want].pending })
}
