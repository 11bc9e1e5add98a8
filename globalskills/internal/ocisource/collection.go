package ocisource

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/skilldriver/skilldriver/globalskills/internal/download"
	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// A member is one entry of an index that is a collection. Its files lie in a directory of its name.
// Each is read on its own, so what it gives does not depend on which others are selected.
type member struct {
	ocispec.Descriptor
	dir string
	// isNamed is set if dir is the name of its skill.
	isNamed   bool
	selectors []string

	// home is the URL of the repository that it came from.
	home     string
	delivery *source.Delivery
	err      error
}

func membersOf(entries []ocispec.Descriptor) (members []*member) {
	taken := map[string]bool{}
	for _, entry := range entries {
		m := &member{Descriptor: entry, dir: cmp.Or(entry.Annotations[nameAnnotation], titleOf(entry))}
		m.isNamed = skillfs.CheckPath(m.dir) == nil && path.Base(m.dir) == m.dir && !taken[text.FoldName(m.dir)]
		if !m.isNamed {
			m.dir = entry.Digest.Encoded()[:12]
		}
		if !taken[text.FoldName(m.dir)] {
			members = append(members, m)
		}
		taken[text.FoldName(m.dir)] = true
	}
	return members
}

// isAt reports whether other is the same artifact, in the same repository and directory.
func (m *member) isAt(other *member) bool {
	return m.dir == other.dir && m.Digest == other.Digest &&
		m.Annotations[refAnnotation] == other.Annotations[refAnnotation]
}

// candidates returns the members in which a selector may find something.
func candidates(members []*member, selector string) []*member {
	those := func(matches func(*member) bool) []*member {
		return slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return !matches(m) })
	}
	if selector == "*" {
		return members
	}
	first, _, _ := strings.Cut(selector, "/")
	if found := those(func(m *member) bool { return text.FoldName(m.dir) == text.FoldName(first) }); len(found) > 0 {
		return found
	}
	return those(func(m *member) bool { return !m.isNamed })
}

// selectMembers downloads only the members that the selectors name.
func (p *pull) selectMembers(ctx context.Context, entries []ocispec.Descriptor) (*source.Delivery, error) {
	members := membersOf(entries)
	for _, selector := range p.query.Selectors {
		for _, m := range candidates(members, selector) {
			m.selectors = append(m.selectors, selector)
		}
	}
	var loading sync.WaitGroup
	for _, m := range members {
		if m.selectors != nil {
			loading.Go(func() { m.delivery, m.err = p.loadMember(ctx, m) })
		}
	}
	loading.Wait()
	if err := cmp.Or(context.Cause(ctx), p.take(0)); err != nil {
		return nil, err
	}
	delivery := &source.Delivery{
		Matches: map[string]source.Match{}, Failures: map[string]source.Reply{}, Skills: map[string]source.Skill{},
	}
	for _, selector := range p.query.Selectors {
		p.deliver(delivery, members, selector)
	}
	return delivery, nil
}

func (p *pull) loadMember(ctx context.Context, m *member) (*source.Delivery, error) {
	repo, err := p.homeOf(ctx, m)
	if err != nil {
		return nil, err
	}
	m.home = urlOf(repo.ref)
	manifest, err := p.manifest(ctx, repo, m.Digest)
	if err != nil {
		return nil, err
	}
	if len(manifest.Manifests) > 0 {
		return nil, skills.Errorf(skills.CodeInvalidSkill, "it is a collection itself; give it a spec of its own")
	}
	image, err := p.unpack(ctx, repo, manifest, m.dir)
	if err == nil {
		err = image.Unwrap()
	}
	if err != nil {
		return nil, err
	}
	return p.selectFrom(ctx, image, m.selectors)
}

// homeOf returns the repository that the index names for a member. It prefers
// the collection's own to another registry, since a mirror has copies of the members.
func (p *pull) homeOf(ctx context.Context, m *member) (*repository, error) {
	name := strings.TrimPrefix(m.Annotations[refAnnotation], scheme)
	if name == "" {
		return p.repository, nil
	}
	ref, err := allowed(name, p.Host)
	if err == nil && urlOf(ref) == urlOf(p.ref) {
		return p.repository, nil
	}
	other, _ := p.others.LoadOrStore(urlOf(ref), newRepository(p.Settings, ref, p.web.From(p.base()), p.logins))
	named, it := other.(*repository), manifestItem(m.Digest)
	if err == nil && (ref.Registry == p.ref.Registry || named.cached(ctx, it, p.newSpool()) != nil) {
		return named, nil
	}
	if _, notMirrored := p.read(ctx, p.repository, it); notMirrored == nil {
		return p.repository, nil
	}
	return named, err
}

// deliver adds what a selector came to in its members.
func (p *pull) deliver(delivery *source.Delivery, members []*member, selector string) {
	spec := skills.Spec{URL: urlOf(p.ref), Skill: selector}
	match := source.Match{URLs: map[string]string{}}
	var lacking []*member
	found := map[string]source.Skill{}
	for rank, m := range members {
		switch {
		case !slices.Contains(m.selectors, selector), match.Paths != nil && !spec.IsAll():
		case m.err != nil && !isLasting(m.err):
			lacking = append(lacking, m)
		case m.err != nil:
			match.Problems = append(match.Problems, m.problem())
		default:
			own := m.delivery.Matches[selector]
			match.Paths = append(match.Paths, own.Paths...)
			match.Problems = append(match.Problems, own.Problems...)
			for _, main := range own.Paths {
				skill := m.delivery.Skills[main]
				skill.Rank = rank
				found[main], match.URLs[main] = skill, m.home
			}
		}
	}
	// A lock and a last good copy are whole.
	if lacking != nil && (match.Paths == nil || p.query.ForLock || p.query.CachedOnly) {
		err := fmt.Errorf("the collection's skill %s: %w", lacking[0].dir, lacking[0].err)
		delivery.Failures[selector] = download.ReplyOf(err)
		return
	}
	for i := range match.Problems {
		if match.Paths != nil { // one member's fault is not the spec's
			match.Problems[i].Severity = skills.SeverityWarning
		}
	}
	for _, m := range lacking {
		match.Problems = append(match.Problems, m.problem())
		whole := cmp.Or(delivery.RevisionID, p.query.Revision.ID)
		delivery.RevisionID = digest.FromString(whole + " without " + m.dir).String()
	}
	if match.Paths == nil && match.Problems == nil {
		match.Problems = append(match.Problems, selection.WhyMissing("collection", spec, listed(members), nil))
	}
	maps.Copy(delivery.Skills, found)
	delivery.Matches[selector] = match
}

func (m *member) problem() skills.Problem {
	problem := skills.ProblemOf(m.err, skills.CodeFetchFailed, skills.SeverityError)
	problem.Path = m.dir
	return problem
}

// listed returns the skills that the index promises, for hints at a mistyped name.
func listed(members []*member) (list []*skills.Skill) {
	for _, m := range members {
		list = append(list, &skills.Skill{Name: m.dir, Origin: skills.Origin{Path: path.Join(m.dir, skills.MainFile)}})
	}
	return list
}

// isLasting reports whether a failure lies in the content, so that the revision will always have it.
func isLasting(err error) bool {
	coded, ok := errors.AsType[*skills.Error](err)
	codes := []skills.Code{skills.CodeTooLarge, skills.CodeInvalidArchive, skills.CodeInvalidSkill}
	return ok && slices.Contains(codes, coded.Code)
}
