package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/filelock"
	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/skills"
)

// A Publication is the skills that one run has put in a harness's skill
// directory. Git ignores them and scans skip them. Publications of several
// processes can share a directory, where the agents then see the skills of all;
// what a killed process left is withdrawn by the next one. It is safe for
// concurrent use.
type Publication struct {
	harness Harness
	workDir string
	run     string

	mu       sync.Mutex
	list     []skills.Skill // as last asked for
	bundles  map[string]*bundle
	claimed  map[string]string
	problems []skills.Problem
	settled  bool   // publishing list again would change nothing
	dir      string // the real skill directory, once we have been there
	alive    *filelock.Lock
	swept    bool
	closed   bool
}

// Publish returns a publication, empty until the first [Publication.Update],
// for a harness that will run in workDir. The caller must close it.
func Publish(h Harness, workDir string) *Publication {
	if abs, err := filepath.Abs(workDir); err == nil {
		workDir = abs
	}
	return &Publication{harness: h, workDir: workDir, run: runPrefix + rand.Text()}
}

// Update makes the publication hold these skills and no others, named and
// chosen as in [Export]. It skips those that the harness finds by itself, and
// mends frontmatter that the harness would refuse. It returns all present
// problems, such as a name that a directory of the project's has taken. If the
// list is as before, it does no work.
func (p *Publication) Update(ctx context.Context, list []skills.Skill) []skills.Problem {
	p.mu.Lock()
	defer p.mu.Unlock()
	intact := p.alive == nil || exists(filepath.Join(p.dir, p.run)) // git clean takes all that we wrote
	if p.closed || p.settled && intact && slices.EqualFunc(p.list, list, unchanged) {
		return p.problems
	}
	bundles := p.prepare(ctx, list)
	problems, busy, err := p.apply(ctx, bundles)
	for readings := 1; readings < maxReadings && slices.ContainsFunc(bundles, (*bundle).overtaken); readings++ {
		bundles = p.prepare(ctx, list)
		problems, busy, err = p.apply(ctx, bundles)
	}
	if !p.swept {
		p.swept = true
		err = errors.Join(err, p.sweepOthers(ctx))
	}
	p.list, p.problems = slices.Clone(list), withFailure(problems, p.harness.SkillDir, err)
	p.settled = !busy && err == nil && ctx.Err() == nil
	return p.problems
}

// Err tells, after an update, why the harness will not load a skill that has
// [skills.PriorityRequired]. It is nil if the harness will load them all.
func (p *Publication) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, skill := range p.list {
		for _, problem := range p.problems {
			concerns := problem.Path != "" || strings.HasPrefix(problem.Message, skill.ID+": ")
			if skill.Priority == skills.PriorityRequired && problem.Severity == skills.SeverityError && concerns {
				return skills.Errorf(problem.Code, "the required skill %s cannot be handed over: %s", skill.ID, problem.Message)
			}
		}
	}
	return nil
}

// Close withdraws the skills, and removes the directories that publishing made.
// Files that others added to a published skill stay. It can be called again.
func (p *Publication) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.dir == "" {
		p.closed = true
		return nil
	}
	p.closed = true
	_, _, err := p.apply(context.Background(), nil)
	return errors.Join(err, p.alive.Release())
}

// unchanged relies on a source keeping a skill's Content until the skill changes.
func unchanged(a, b skills.Skill) bool {
	return a.ID == b.ID && a.ShadowedBy == b.ShadowedBy && skills.SameContent(a.Content, b.Content)
}

// prepare reads the skills to publish, but none again that is unchanged.
func (p *Publication) prepare(ctx context.Context, list []skills.Skill) []*bundle {
	list = p.harness.missing(p.workDir, list)
	bundles := make([]*bundle, len(list))
	parallel.Each(len(list), func(i int) {
		bundles[i] = p.bundles[list[i].ID]
		if b := bundles[i]; b == nil || b.err != nil || !unchanged(b.skill, list[i]) {
			bundles[i] = newBundle(ctx, list[i], true)
		}
	})
	p.bundles = make(map[string]*bundle, len(bundles))
	for _, b := range bundles {
		p.bundles[b.skill.ID] = b
	}
	return bundles
}

// apply claims just these bundles, and brings the shelf in line with all claims.
func (p *Publication) apply(ctx context.Context, bundles []*bundle) (problems []skills.Problem, busy bool, err error) {
	dir, err := p.place(len(bundles) > 0)
	if dir == "" {
		return nil, false, err
	}
	s, err := lockShelf(ctx, dir)
	if err != nil {
		return nil, false, err
	}
	defer func() { err = errors.Join(err, s.unlock()) }()
	p.dir = dir

	before, wanted := p.claimed, digests(bundles)
	others, err := s.othersClaims(p.run)
	if err != nil {
		return nil, false, err
	}
	claimErr := p.claim(s.shelf, wanted) // a full disk must not stop a withdrawal
	problems, busy, err = s.sync(ctx, bundles, func(m manifest) bool {
		// A copy that a dead run left may have been edited, so it is not taken over.
		return before[m.Name] == m.Digest && wanted[m.Name] == m.Digest ||
			slices.ContainsFunc(others, func(c claims) bool { return c.Digests[m.Name] == m.Digest })
	})
	return problems, busy, errors.Join(claimErr, err)
}

// place returns the real skill directory, or "" if there is nothing to do there.
func (p *Publication) place(needed bool) (dir string, err error) {
	if dir = p.dir; dir != "" {
		// The agent may have put a link in the way since.
		if now, _ := resolve(dir); now != dir {
			return "", errors.New(dir + " has been replaced by a link or a file, so its skills are left as they are")
		}
	} else if dir, err = locate(p.workDir, p.harness.SkillDir); err != nil && needed {
		return "", err
	}
	if err != nil || !needed && !exists(filepath.Join(dir, stateDir)) {
		return "", nil
	}
	return dir, nil
}

func (p *Publication) claim(s shelf, wanted map[string]string) (err error) {
	p.claimed = wanted
	if p.alive != nil && (len(wanted) == 0 || !s.has(p.run)) {
		_ = s.root.Remove(p.run + claimsSuffix)
		err, p.alive = p.alive.Remove(), nil
	}
	if len(wanted) == 0 {
		return err
	}
	if p.alive == nil {
		if p.alive, err = s.lockRun(p.run, true); err != nil {
			return err
		}
	}
	return s.writeClaims(p.run, wanted)
}

// sweepOthers withdraws what killed runs left for other harnesses, some of
// which read each other's directories.
func (p *Publication) sweepOthers(ctx context.Context) (err error) {
	for _, h := range Known() {
		if h.SkillDir != p.harness.SkillDir && exists(filepath.Join(p.workDir, h.SkillDir, stateDir)) {
			_, _, sweepErr := Publish(h, p.workDir).apply(ctx, nil)
			err = errors.Join(err, sweepErr)
		}
	}
	return err
}
