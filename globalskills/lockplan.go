package globalskills

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// A specSet holds specs in their canonical form.
type specSet map[skills.Spec]bool

// setOf skips what is not a spec.
func setOf(texts []string) specSet {
	set := specSet{}
	for _, text := range texts {
		if spec, err := ParseSpec(strings.TrimSpace(text)); err == nil && spec.Remote() != "" {
			set[spec.Canonical()] = true
		}
	}
	return set
}

func (s specSet) has(text string) bool {
	spec, err := ParseSpec(strings.TrimSpace(text))
	return err == nil && spec.Remote() != "" && s[spec.Canonical()]
}

// plan works out the next lock from old, and writes nothing.
func (e *lockEdit) plan(ctx context.Context, old *Lock) error {
	e.old, e.mustWrite = old, false
	e.result = LockResult{File: e.file, Others: []string{}, Problems: []skills.Problem{}}
	given, err := e.givenSpecs()
	if err != nil {
		return err
	}
	requests, err := e.resolve(e.toFetch(given))
	if err != nil {
		return err
	}
	fresh, problems := MakeLock(ctx, e.cfg, requests)
	e.note(problems...)
	if fresh == nil {
		return errors.New("not every skill could be had from its host, so no lock was written or checked")
	}
	upgrades, err := e.merge(setOf(given), fresh)
	if err != nil {
		return err
	}
	e.result.Skills = e.next.Skills()
	if e.result.Changes, err = e.review(ctx, old.Diff(e.next)); err != nil {
		return err
	}
	e.result.Drift = e.Check && e.drifted(ctx)
	e.mustWrite = e.writes() && (old == nil || upgrades || len(e.result.Changes) > 0)
	return nil
}

func (e *lockEdit) note(problems ...skills.Problem) {
	e.result.Problems = append(e.result.Problems, problems...)
}

// givenSpecs returns the specs whose pins are to be in the file.
func (e *lockEdit) givenSpecs() ([]string, error) {
	known := slices.Concat(e.old.Specs(), e.specs)
	switch {
	case len(e.specs) == 0 && e.old == nil:
		return nil, fmt.Errorf("there is nothing to lock, as %w", ErrNoSpecs)
	case len(e.specs) == 0 && e.Prune:
		return nil, fmt.Errorf("pruning would drop every pin, as %w", ErrNoSpecs)
	}
	knownSet := setOf(known)
	for _, spec := range e.Only {
		if !knownSet.has(spec) {
			return nil, skills.Errorf(skills.CodeInvalidSpec, "%s has no pin for %s%s",
				e.file, gitsyntax.RedactSpec(spec), text.DidYouMean(e.nearSpecs(spec)))
		}
	}
	if len(e.specs) == 0 {
		return known, nil
	}
	return slices.Concat(e.specs, e.Only), nil
}

// nearSpecs returns the pinned specs that bring a skill which a spec may mean, or else those of a similar spelling.
func (e *lockEdit) nearSpecs(spec string) (near []string) {
	const most = 3
	name := spec[strings.LastIndexAny(spec, ":/#")+1:]
	for _, pin := range e.old.Skills() {
		isMeant := strings.EqualFold(pin.Name, name) || strings.EqualFold(pin.Repo, spec)
		if isMeant && len(near) < most && !slices.Contains(near, pin.Spec) {
			near = append(near, pin.Spec)
		}
	}
	if near == nil {
		return text.NearNames(spec, slices.Values(e.old.Specs()))
	}
	return near
}

// toFetch returns the specs that get a new pin.
func (e *lockEdit) toFetch(given []string) []string {
	pinned, named := setOf(e.old.Specs()), setOf(e.Only)
	return slices.DeleteFunc(slices.Clone(given), func(spec string) bool {
		moves := e.moves() && (len(e.Only) == 0 || named.has(spec))
		return pinned.has(spec) && !moves
	})
}

func (e *lockEdit) resolve(specs []string) ([]Request, error) {
	requests, local, problems := Resolve(specs, e.cfg.Host)
	for _, spec := range local {
		e.note(skills.Problem{
			Code: skills.CodeUnpinned, Severity: skills.SeverityWarning,
			Message: fmt.Sprintf("%s is not locked: only a spec with an owner or a URL is fetched", spec),
		})
	}
	e.note(problems...)
	if len(problems) > 0 {
		return nil, errors.New("a spec cannot be used, so no lock was written or checked")
	}
	return requests, nil
}

// merge makes the next lock of the fresh pins and the old ones that stay. It
// reports whether a pin of version 1 is replaced.
func (e *lockEdit) merge(given specSet, fresh *Lock) (upgrades bool, err error) {
	list := fresh.Skills()
	for spec, pins := range e.old.pins() {
		switch {
		case fresh.bySpec[spec] != nil:
			upgrades = upgrades || slices.ContainsFunc(pins, LockedSkill.hasDigestV1)
		case given[spec]:
			list = append(list, pins...)
		case !e.Prune:
			list = append(list, pins...)
			e.result.Others = append(e.result.Others, pins[0].Spec)
		}
	}
	slices.Sort(e.result.Others)
	e.next, err = newLock(list)
	return upgrades, err
}

// drifted reports whether the changes call for a new lock. Revisions that left a
// skill as it was do not, as long as the host still serves the pinned one.
func (e *lockEdit) drifted(ctx context.Context) bool {
	var moved []string
	for _, change := range e.result.Changes {
		if change.IsDrift() {
			return true
		}
		moved = append(moved, change.Old.Spec)
	}
	requests, _, problems := Resolve(moved, e.cfg.Host)
	problems = append(problems, e.old.Verify(ctx, e.cfg, requests)...)
	e.note(problems...)
	return len(problems) > 0
}
