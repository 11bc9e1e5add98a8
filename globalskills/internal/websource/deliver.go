package websource

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/globalskills/internal/download"
	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/skills"
)

func (f *siteFetcher) Fetch(ctx context.Context, query source.Query) (*source.Delivery, source.Reply) {
	if len(query.Locators) > 0 {
		return f.fetchLocked(ctx, query)
	}
	x, err := f.indexFor(ctx, query)
	if err != nil {
		return nil, download.ReplyOf(err)
	}
	b := f.ahead
	if b == nil || query.CachedOnly || f.earlier.URL != x.URL {
		b = f.newBatch(ctx, x.URL, query)
	} else {
		f.ahead = nil
	}
	defer context.AfterFunc(ctx, func() { b.cancel(context.Cause(ctx)) })()
	got := map[string]*siteSkill{}
	for _, s := range b.obtainAll(x.selected(query.Selectors)) {
		got[s.Name] = s
	}
	d := newDelivery(b)
	for _, selector := range query.Selectors {
		f.answer(d, x, selector, got, query)
	}
	if !query.CachedOnly {
		note := x.withResults(got)
		d.RevisionID = note.revisionID()
		saveNote(context.WithoutCancel(ctx), f.store, d.RevisionID, note)
	}
	return d, source.Reply{}
}

func newDelivery(b *batch) *source.Delivery {
	return &source.Delivery{
		Matches: map[string]source.Match{}, Failures: map[string]source.Reply{}, Skills: map[string]source.Skill{},
		Release: b.close,
	}
}

// indexFor returns the index of an unlocked query.
func (f *siteFetcher) indexFor(ctx context.Context, query source.Query) (*index, error) {
	if query.CachedOnly {
		if note := loadNote[index](ctx, f.store, query.Revision.ID); note != nil {
			return note, nil
		}
		return nil, download.ErrUncached
	}
	if isLocking(query) {
		f.ahead.close()
		f.ahead, f.earlier = nil, nil
	}
	if f.index == nil || f.index.isRevalidated && isLocking(query) {
		return f.findIndex(ctx, query.Silence, true)
	}
	return f.index, nil
}

// candidates returns as much of each entry's skill as a spec selects by.
func (x *index) candidates() []*skills.Skill {
	list := make([]*skills.Skill, len(x.Entries))
	for i, e := range x.Entries {
		list[i] = &skills.Skill{Name: e.Name, Origin: skills.Origin{Path: e.main()}}
	}
	return list
}

// selected returns the usable entries that the selectors name, each once.
func (x *index) selected(selectors []string) []entry {
	candidates, named := x.candidates(), map[string]bool{}
	for _, selector := range selectors {
		for _, skill := range (skills.Spec{Skill: selector}).Select(candidates) {
			named[skill.Name] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(x.Entries), func(e entry) bool { return !named[e.Name] || e.Fault != "" })
}

// answer adds a selector's match to a delivery, or else its failure. A * goes without the skills that failed.
func (f *siteFetcher) answer(
	d *source.Delivery, x *index, selector string, got map[string]*siteSkill, query source.Query,
) {
	spec, candidates := skills.Spec{URL: x.URL, Skill: selector}, x.candidates()
	var match source.Match
	var found, failed []*siteSkill
	for _, skill := range spec.Select(candidates) {
		switch s := got[skill.Name]; {
		case s == nil:
			match.Problems = append(match.Problems, faultOf(spec, skill.Path, x.find(skill.Name).Fault))
		case s.err == nil:
			found = append(found, s)
		case query.HasFallback && spec.IsAll() && f.isMissedInOutage(s):
			d.Failures[selector] = source.Reply{Err: fmt.Errorf("%w: %w", source.ErrIncomplete, s.err)}
			return
		default:
			failed = append(failed, s)
		}
	}
	if len(failed) > 0 && (len(found) == 0 || query.CachedOnly) {
		d.Failures[selector] = download.ReplyOf(failed[0].err)
		return
	}
	for _, s := range slices.Concat(found, failed) {
		s.addTo(d, &match)
	}
	if spec.IsAll() {
		for _, fault := range x.Faults {
			match.Problems = append(match.Problems, faultOf(spec, "", fault))
		}
	}
	if match.Paths == nil && match.Problems == nil {
		match.Problems = []skills.Problem{selection.WhyMissing(Site{}.Noun(), spec, candidates, nil)}
	}
	d.Matches[selector] = match
}

// isMissedInOutage reports whether the last good copy has a skill whose host does not answer now.
func (f *siteFetcher) isMissedInOutage(s *siteSkill) bool {
	last := f.earlier.find(s.Name)
	isOutage := errors.Is(s.err, giterr.ErrUnreachable) || errors.Is(s.err, source.ErrTimeout)
	return isOutage && last.Name != "" && !last.Failed
}

// faultOf is an error if the spec names the entry, and else a warning.
func faultOf(spec skills.Spec, main, fault string) skills.Problem {
	problem := skills.Problem{Code: skills.CodeInvalidSkill, Severity: skills.SeverityError, Path: main, Message: fault}
	if spec.IsAll() {
		problem.Severity = skills.SeverityWarning
	}
	return problem
}

// addTo adds the skill to a match and its delivery, or else the problem that says why not.
func (s *siteSkill) addTo(d *source.Delivery, match *source.Match) {
	if s.err != nil {
		problem := skills.ProblemOf(s.err, skills.CodeFetchFailed, skills.SeverityError)
		problem.Path = s.main()
		if giterr.IsRefusal(s.err) {
			problem.Code = skills.CodeRepoDenied
		}
		match.Problems = append(match.Problems, problem)
		return
	}
	match.Paths = append(match.Paths, s.Paths...)
	match.Problems = append(match.Problems, s.Problems...)
	if match.URLs == nil {
		match.URLs = map[string]string{}
	}
	for _, main := range s.Paths {
		d.Skills[main], match.URLs[main] = s.skill, s.URL
	}
}

// withResults returns the note on what a fetch has made of an index.
func (x *index) withResults(got map[string]*siteSkill) *index {
	note := *x
	note.Entries = slices.Clone(x.Entries)
	for i, e := range note.Entries {
		switch s := got[e.Name]; {
		case s == nil:
		case s.err != nil:
			note.Entries[i].Failed = true
		case e.Type == typeFiles:
			note.Entries[i] = s.entry
		}
	}
	return &note
}

// revisionID is the index's own digest only if that says all about the delivered skills.
// Otherwise the next start, which has only the index, must not find the delivery in the cache.
func (x *index) revisionID() string {
	var extra strings.Builder
	for _, e := range x.Entries {
		if e.Failed || e.Type == typeFiles && e.Digest != "" {
			fmt.Fprintf(&extra, "\n%s %t %s", e.Name, e.Failed, e.Digest)
		}
	}
	if extra.Len() == 0 {
		return x.ID
	}
	return digestOf(x.ID + extra.String())
}

// fetchLocked needs no index. The selectors are the paths of the locked skills.
func (f *siteFetcher) fetchLocked(ctx context.Context, query source.Query) (*source.Delivery, source.Reply) {
	b := f.newBatch(ctx, f.home.String(), query)
	defer context.AfterFunc(ctx, func() { b.cancel(context.Cause(ctx)) })()
	d := newDelivery(b)
	var entries []entry
	var selectors []string
	for _, selector := range query.Selectors {
		if e, err := parseLocator(selector, query.Locators[selector]); err != nil {
			d.Failures[selector] = source.Reply{Err: err}
		} else {
			entries, selectors = append(entries, e), append(selectors, selector)
		}
	}
	results := b.obtainAll(entries)
	d.FromOwnHost = f.homeServed.Load()
	// One spec may have many pins, and the others are served without the one that failed.
	isPartial := !query.CachedOnly && slices.ContainsFunc(results, func(s *siteSkill) bool { return s.err == nil })
	for i, s := range results {
		switch reply := download.ReplyOf(s.err); {
		case s.err == nil, isPartial:
			var match source.Match
			s.addTo(d, &match)
			d.Matches[selectors[i]] = match
		case reply.Outcome == freshness.Refused && f.isOnHome(s.entry):
			b.close()
			return nil, reply
		default:
			d.Failures[selectors[i]] = reply
		}
	}
	return d, source.Reply{}
}

func (f *siteFetcher) isOnHome(e entry) bool {
	u, err := url.Parse(e.URL)
	return err == nil && f.isHome(u)
}
