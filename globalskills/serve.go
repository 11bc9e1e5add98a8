package globalskills

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// serve decides on each target, and loads the skills of those that are served.
// The result takes over their copies.
func (j *job) serve(ctx context.Context) *Result {
	result := &Result{history: j.history, unsavedVerdict: j.host.unsavedVerdict, withdrawn: j.withdrawn}
	statuses, reasons := make([]Status, len(j.targets)), make([]skills.Problem, len(j.targets))
	scans := map[*revisionCopy]*scannedCopy{}
	for i, t := range j.targets {
		statuses[i], reasons[i] = j.decide(ctx, t)
		if statuses[i].Serves() && t.copy != nil && scans[t.copy] == nil {
			scans[t.copy] = j.scan(ctx, t.copy)
			result.copies = append(result.copies, t.copy)
		}
	}
	j.followServed(ctx, statuses)
	for _, c := range j.copies {
		if scans[c] == nil {
			_ = c.storage().Close() // what cannot be removed now, a prune removes
		}
	}
	if len(result.copies) > 0 {
		result.Commit = result.copies[0].revision.ID
	}

	cacheWarning := j.cacheWarning(result.copies)
	j.adoptPlugins(result)

	unchanged := j.previous.Set
	for _, c := range result.copies {
		if c.collection == nil {
			continue
		}
		result.collections = append(result.collections, c.collection)
		if !slices.Contains(j.previous.collections, c.collection) {
			unchanged = nil // its skills read from a collection that is about to be closed
		}
	}

	all := newCollector(unchanged)
	for i, t := range j.targets {
		var notes []skills.Problem
		if statuses[i] != Fresh {
			notes = append(notes, reasons[i])
		}
		if i == 0 {
			notes = append(notes, cacheWarning...)
		}
		result.Specs = append(result.Specs, all.add(j.specResult(ctx, t, statuses[i], scans[t.copy], notes)))
	}
	result.Set = all.set()
	return result
}

// specResult returns what a target came to. The notes are the problems of its source as a whole.
func (j *job) specResult(
	ctx context.Context, t *target, status Status, scanned *scannedCopy, notes []skills.Problem,
) SpecResult {
	found := SpecResult{Status: status}
	if p, at := j.pluginOf(t); p != nil {
		found = p.specResult(at, j.Name())
	} else if status.Serves() {
		found.Skills, found.Problems = j.choose(ctx, t, scanned)
		match, _ := t.copy.storage().Match(t.specAt(t.copy.revision).Skill)
		found.PassedOver = match.PassedOver
		found.Problems = j.ofSource(found.Problems)
	}
	switch {
	case status != Stale:
	case found.Status.Serves():
		found.Status = Stale
		expires := t.confirmed.Add(j.MaxStale)
		if j.MaxStale > 0 && (found.Expires.IsZero() || expires.Before(found.Expires)) {
			found.Expires = expires
		}
	default: // the marketplace's old copy serves nothing, since the plugin's source has failed
		notes = slices.DeleteFunc(notes, func(p skills.Problem) bool { return p.Code == skills.CodeStale })
	}
	result := newSpecResult(t.spec, found.Status, found.Skills, append(found.Problems, j.ofSource(notes)...))
	result.PassedOver, result.Expires, result.referral = found.PassedOver, found.Expires, found.referral
	return result
}

func (j *job) ofSource(problems []skills.Problem) []skills.Problem {
	for i := range problems {
		problems[i].Repo = j.Name()
	}
	return problems
}

// A scannedCopy is the skills of a copy, in order of precedence.
type scannedCopy struct {
	*skills.Set
	position map[string]int // by the path of SKILL.md
}

// scan loads the skills that the targets match in a copy.
func (j *job) scan(ctx context.Context, c *revisionCopy) *scannedCopy {
	scanned := &scannedCopy{}
	if c.collection != nil {
		scanned.Set = c.collection.Set
	} else {
		scanned.Set = j.scanSnapshot(ctx, c)
	}
	scanned.position = make(map[string]int, len(scanned.All()))
	for i, skill := range scanned.All() {
		scanned.position[skill.Path] = i
	}
	return scanned
}

func (j *job) scanSnapshot(ctx context.Context, c *revisionCopy) *skills.Set {
	served := slices.DeleteFunc(slices.Clone(j.targets), func(t *target) bool { return t.copy != c })
	cfg, files := j.scanConfig(c.revision), c.snapshot.FS()
	for _, t := range served {
		paths, _ := t.matches()
		cfg.Only = append(cfg.Only, paths...)
	}
	if len(cfg.Only) == 0 {
		return nil
	}
	if j.Lock != nil && c.delivered == nil {
		files.Confirm = j.confirmOwners(j.query(c.revision, served))
	}
	slices.Sort(cfg.Only)
	cfg.FS, cfg.Only = files, slices.Compact(cfg.Only)
	return skills.Scan(ctx, cfg)
}

func (j *job) scanConfig(revision source.Revision) skills.ScanConfig {
	origin := skills.Origin{Source: skills.SourceGlobal, Repo: j.Name(), Commit: revision.ID}
	prefix := cmp.Or(j.idPrefix, j.idPrefixAt(revision.Ref))
	return skills.ScanConfig{IDPrefix: prefix, Origin: origin, RootName: j.location.RootName}
}

func (j *job) idPrefixAt(ref string) string {
	if ref == "" {
		return j.Name()
	}
	return j.Name() + "@" + ref
}

// at returns the skills at these paths, in order of precedence.
func (s *scannedCopy) at(paths []string) []*skills.Skill {
	var list []*skills.Skill
	for _, main := range paths {
		if i, loaded := s.position[main]; loaded {
			list = append(list, s.All()[i])
		}
	}
	slices.SortFunc(list, func(a, b *skills.Skill) int { return s.position[a.Path] - s.position[b.Path] })
	return list
}

// matches returns what the target's selectors came to in its copy.
func (t *target) matches() (paths []string, problems []skills.Problem) {
	for _, selector := range t.selectors(t.copy.revision) {
		match, _ := t.copy.storage().Match(selector)
		paths = append(paths, match.Paths...)
		problems = append(problems, match.Problems...)
	}
	return paths, problems
}

// choose returns a target's skills, and the problems that concern it.
func (j *job) choose(ctx context.Context, t *target, scanned *scannedCopy) ([]*skills.Skill, []skills.Problem) {
	spec := t.specAt(t.copy.revision)
	paths, problems := t.matches()
	chosen := scanned.at(paths)
	problems = append(problems, concerning(spec, chosen, scanned.Problems())...)
	switch {
	case t.pins != nil:
		// The lock's own problem replaces whatever else says that a locked skill is missing.
		notFound := func(p skills.Problem) bool { return p.Code == skills.CodeSkillNotFound }
		problems = slices.DeleteFunc(problems, notFound)
		var mismatches []skills.Problem
		chosen, mismatches = j.checkPins(t, chosen)
		problems = append(problems, mismatches...)
	case spec.IsAll():
		problems = withoutInternal(problems, chosen)
		chosen = skills.Spec{Skill: "*"}.Select(chosen) // the match has kept to the directory or plugin
	}
	chosen, denials := j.withoutDenied(t, chosen)
	problems = append(problems, denials...)
	if len(chosen) > 0 || slices.ContainsFunc(problems, isError) {
		return chosen, problems
	}
	if ctx.Err() != nil {
		return nil, append(problems, skills.ProblemOf(context.Cause(ctx), skills.CodeFetchFailed, skills.SeverityError))
	}
	if len(paths) == 1 && !spec.IsAll() {
		spec.Skill = path.Join(path.Dir(paths[0]), skills.MainFile)
	}
	return nil, append(problems, selection.WhyMissing(j.kind.Noun(), spec, nil, scanned.Problems()))
}

// withoutInternal drops the problems of the skills that * leaves out.
func withoutInternal(problems []skills.Problem, list []*skills.Skill) []skills.Problem {
	for _, skill := range list {
		if dir := path.Dir(skill.Path); skill.Internal && dir != "." {
			problems = slices.DeleteFunc(problems, func(p skills.Problem) bool { return skillfs.Within(p.Path, dir) })
		}
	}
	return problems
}
