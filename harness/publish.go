package harness

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"path/filepath"
	"slices"
	"sync"

	"github.com/skilldriver/skilldriver/internal/filelock"
	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/scan"
	"github.com/skilldriver/skilldriver/internal/skillfs"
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
	keeper  *keeper

	mu sync.Mutex
	// list is as last asked for. A skill that has a copy keeps the Content that was read.
	list        []skills.Skill
	prepared    map[string]*preparedSkill // by id
	claimed     map[string]string         // digests by directory name
	problems    []skills.Problem
	requiredErr error
	switches    switches
	upToDate    bool           // publishing list again would change nothing
	dir         string         // the real skill directory, once we have been there
	alive       *filelock.Lock // tells other runs that this one lives
	swept       bool           // the other harnesses' directories have been cleaned
	closed      bool
}

// Publish returns a publication, empty until the first [Publication.Update],
// for a harness that will run in workDir. The caller must close it.
func Publish(h Harness, workDir string) *Publication {
	if abs, err := filepath.Abs(workDir); err == nil {
		workDir = abs
	}
	return &Publication{harness: h, workDir: workDir, run: runPrefix + rand.Text(), keeper: &keeper{dir: workDir}}
}

// Update makes the publication hold these skills and no others, named and
// chosen as in [Export]. It skips those that the harness finds by itself, and
// writes the others in the harness's own conventions. It returns all present
// problems, such as a name that a directory of the project's has taken, and
// [Publication.Kept]. If the list is as before, it does no work.
func (p *Publication) Update(ctx context.Context, list []skills.Skill) []skills.Problem {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.holds(list) {
		return p.problems
	}
	var prepared []*preparedSkill
	var problems []skills.Problem
	var err error
	for range maxReadings {
		prepared = p.prepare(ctx, list)
		problems, err = p.apply(ctx, prepared)
		if !slices.ContainsFunc(prepared, (*preparedSkill).mayRetry) {
			break
		}
	}
	problems = append(problems, p.checkSelected(ctx, list, err)...)
	namesakes, requiredErr := p.checkNamesakes(prepared)
	problems, p.requiredErr = append(problems, namesakes...), cmp.Or(p.requiredErr, requiredErr)
	if !p.swept {
		p.swept = true
		err = errors.Join(err, p.sweepOthers(ctx))
	}
	problems = slices.Concat(p.keeper.notices, problems, p.harness.policyProblems(p.workDir, list))
	p.list, p.problems = slices.Clone(list), withFailure(problems, p.harness.SkillDir, err)
	for i, skill := range list {
		if s := p.prepared[skill.ID]; s != nil {
			p.list[i].Content = s.skill.Content
		}
	}
	waitsForOtherRun := func(s *preparedSkill) bool { return errors.Is(s.failure, errBusy) }
	p.upToDate = !slices.ContainsFunc(prepared, waitsForOtherRun) && err == nil && ctx.Err() == nil
	return p.problems
}

// holds reports whether publishing list would change nothing.
func (p *Publication) holds(list []skills.Skill) bool {
	// git clean takes all that we wrote.
	intact := p.alive == nil || skillfs.Exists(filepath.Join(p.dir, p.run))
	return p.upToDate && intact && slices.EqualFunc(p.list, list, unchanged)
}

// checkSelected returns a problem for each selected skill that has a rival in
// the harness's own directories, and sets what [Publication.Err] returns.
// dirErr is a failure of the whole directory.
func (p *Publication) checkSelected(ctx context.Context, list []skills.Skill, dirErr error) []skills.Problem {
	var problems []skills.Problem
	rivals := p.harness.rivals(ctx, p.workDir, list, p.switches)
	p.requiredErr = nil
	for _, skill := range unshadowed(list) {
		required := skill.Priority == skills.PriorityRequired
		code, cause := skills.CodePublishFailed, error(nil)
		if s := p.prepared[skill.ID]; s != nil {
			cause = cmp.Or(dirErr, s.failure) // both are reported already
		}
		if required && p.harness.withholds(skill) && !p.harness.Finds(p.workDir)(skill) {
			cause = errNoPolicy
		}
		if cause == nil && rivals[skill.ID] != nil {
			code, cause = skills.CodeShadowed, rivals[skill.ID]
			severity := skills.SeverityWarning
			if required {
				severity = skills.SeverityError
			}
			problems = append(problems, problemOf(skill, code, severity, cause))
		}
		if required && cause != nil && p.requiredErr == nil {
			p.requiredErr = notHandedOver(skill, code, cause)
		}
	}
	return problems
}

func notHandedOver(required skills.Skill, code skills.Code, cause error) error {
	return skills.Errorf(code, "the required skill %s cannot be handed over: %w", cmp.Or(required.Spec, required.ID), cause)
}

// Err tells, after an update, why the harness may not load a skill that has
// [skills.PriorityRequired]: it could not be copied, or the harness finds a
// different skill of that name by itself. It is nil if there is no such skill.
func (p *Publication) Err() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.requiredErr
}

// Kept returns a warning for each edited copy that has been withdrawn so far, which
// says where the edits are. Ask after Close too. An edit that reached its source has none.
func (p *Publication) Kept() []skills.Problem {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.keeper.notices)
}

// Close withdraws the skills, and removes the directories that publishing made.
// Files that others added to a fetched skill stay. It can be called again.
func (p *Publication) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || p.dir == "" {
		p.closed = true
		return nil
	}
	p.closed = true
	_, err := p.apply(context.Background(), nil)
	return errors.Join(err, p.alive.Release())
}

func unchanged(read, now skills.Skill) bool {
	sameStanding := read.ID == now.ID && read.ShadowedBy == now.ShadowedBy && read.Priority == now.Priority
	return sameStanding && skills.SameContent(read.Content, now.Content)
}

// prepare reads the skills to publish, but none again that is unchanged.
func (p *Publication) prepare(ctx context.Context, list []skills.Skill) []*preparedSkill {
	list = slices.DeleteFunc(p.harness.missing(p.workDir, list), p.harness.withholds)
	usual := p.harness.format(p.workDir)
	prepared := make([]*preparedSkill, len(list))
	pass := scan.OnePass(ctx)
	parallel.Each(len(list), func(i int) {
		prepared[i] = p.prepared[list[i].ID]
		if s := prepared[i]; s == nil || s.err != nil || !unchanged(s.skill, list[i]) {
			f := usual
			f.mayLink = s == nil || !errors.Is(s.err, errNoLink)
			prepared[i] = prepareSkill(pass, list[i], f)
		}
	})
	p.prepared = make(map[string]*preparedSkill, len(prepared))
	for _, s := range prepared {
		p.prepared[s.skill.ID] = s
	}
	return prepared
}

// apply claims just these skills, and brings the directory in line with the
// claims of all runs.
func (p *Publication) apply(ctx context.Context, prepared []*preparedSkill) (problems []skills.Problem, err error) {
	dir, err := p.skillDir(len(prepared) > 0)
	if dir == "" {
		return nil, err
	}
	d, err := lockDir(ctx, dir)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, d.unlock()) }()
	p.dir, d.keeper, d.forRipgrep = dir, p.keeper, p.harness.usesRipgrep

	before, wanted := p.claimed, digests(prepared)
	others, err := d.othersClaims(p.run)
	if err != nil {
		return nil, err
	}
	claimErr := p.claim(d.targetDir, wanted) // a full disk must not stop a withdrawal
	problems, err = d.sync(ctx, prepared, func(m manifest) bool {
		// A copy that a dead run left may have been edited, so it is not taken over.
		stillOurs := before[m.Name] == m.Digest && wanted[m.Name] == m.Digest
		return stillOurs || slices.ContainsFunc(others, func(c claims) bool { return c.Digests[m.Name] == m.Digest })
	})
	p.keeper.origins = map[string]*preparedSkill{}
	for _, s := range prepared {
		if s.failure == nil && s.isLocal() {
			p.keeper.origins[s.name] = s
		}
	}
	return problems, errors.Join(claimErr, err)
}

// skillDir returns the real skill directory, or "" if there is nothing to do there.
func (p *Publication) skillDir(hasSkills bool) (string, error) {
	dir := p.dir
	if dir == "" {
		var err error
		dir, err = locate(p.workDir, p.harness.SkillDir)
		if err != nil && hasSkills {
			return "", err
		}
	} else if now, _ := resolve(dir); now != dir {
		return "", errors.New(dir + " has been replaced by a link or a file, so its skills are left as they are")
	}
	if dir == "" || !hasSkills && !skillfs.Exists(filepath.Join(dir, stateDir)) {
		return "", nil
	}
	return dir, nil
}

// claim tells other runs which copies this one wants.
func (p *Publication) claim(d targetDir, wanted map[string]string) (err error) {
	p.claimed = wanted
	if p.alive != nil && (len(wanted) == 0 || !d.has(p.run)) {
		_ = d.root.Remove(p.run + claimsSuffix)
		err, p.alive = p.alive.Remove(), nil
	}
	if len(wanted) == 0 {
		return err
	}
	if p.alive == nil {
		if p.alive, err = d.lockRun(p.run, true); err != nil {
			return err
		}
	}
	return d.writeClaims(p.run, wanted)
}

// sweepOthers withdraws what killed runs left for other harnesses, some of
// which read each other's directories.
func (p *Publication) sweepOthers(ctx context.Context) (err error) {
	for _, h := range Known() {
		if h.SkillDir != p.harness.SkillDir && skillfs.Exists(filepath.Join(p.workDir, h.SkillDir, stateDir)) {
			other := Publish(h, p.workDir)
			_, sweepErr := other.apply(ctx, nil)
			p.keeper.notices = append(p.keeper.notices, other.keeper.notices...)
			err = errors.Join(err, sweepErr)
		}
	}
	return err
}
