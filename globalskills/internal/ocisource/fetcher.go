package ocisource

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"
	"oras.land/oras-go/v2/registry"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/download"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/webclient"
)

// A fetcher implements [source.Fetcher].
type fetcher struct {
	*repository
	// latestID is what the tag names, if Latest was told.
	latestID digest.Digest
	// resolved is the manifest that Latest was sent, if any.
	resolved   []byte
	resolvedID digest.Digest

	// others holds the repositories of a collection's skills, by URL.
	others sync.Map
}

func newFetcher(settings source.Settings, ref registry.Reference) *fetcher {
	// The transport applies the source policy, and a registry gets no token but Docker's.
	web := webclient.New(webclient.Config{Host: githost.Config{Env: settings.Host.Env, Offline: settings.Host.Offline}})
	return &fetcher{repository: newRepository(settings, ref, web, newLogins(settings.Host.Env))}
}

func (f *fetcher) IsLocal() bool                         { return false }
func (f *fetcher) Close()                                { f.web.Close() }
func (f *fetcher) Credential(ctx context.Context) string { return f.logins.to(ctx, f.ref).identity() }

func (f *fetcher) Latest(ctx context.Context, known []source.Revision, silence time.Duration) (
	source.Revision, source.Reply,
) {
	id, manifest, err := f.resolve(ctx, f.ref.Reference, len(known) > 0, silence)
	f.latestID = id
	if err == nil && manifest != nil {
		f.resolvedID, f.resolved = id, manifest
	}
	return source.Revision{ID: id.String(), Ref: f.ref.Reference}, download.ReplyOf(err)
}

// CheckAccess asks for the spec's own tag or digest. A registry that says that it has none has granted access.
func (f *fetcher) CheckAccess(ctx context.Context, silence time.Duration) source.Reply {
	_, _, err := f.resolve(ctx, f.ref.Reference, true, silence)
	if errors.Is(err, webclient.ErrNotFound) {
		err = nil
	}
	return download.ReplyOf(err)
}

// CheckMembers implements [source.Index].
func (f *fetcher) CheckMembers(
	ctx context.Context, revision source.Revision, names []string, silence time.Duration,
) map[string]source.Reply {
	p := newPull(ctx, f, source.Query{Silence: silence})
	defer p.release()
	// The revision of a delivery that lacks a member is no manifest's.
	index, err := p.manifest(ctx, f.repository, cmp.Or(f.latestID, digest.Digest(revision.ID)))
	if err != nil {
		return nil
	}
	members := membersOf(index.Manifests)
	return download.CheckEach(names, func(name string) source.Reply {
		at := slices.IndexFunc(members, func(m *member) bool { return m.dir == name })
		if at < 0 {
			return source.Reply{}
		}
		return p.checkMember(ctx, members[at])
	})
}

func (p *pull) checkMember(ctx context.Context, m *member) source.Reply {
	home, err := p.homeOf(ctx, m)
	if err == nil {
		_, _, err = home.resolve(ctx, m.Digest.String(), true, p.query.Silence)
	}
	return download.ReplyOf(err)
}

// MembersAhead implements [source.Index].
func (f *fetcher) MembersAhead(
	ctx context.Context, earlier source.Revision, silence time.Duration,
) (checks []source.MemberCheck) {
	members := f.cachedMembers(ctx, earlier)
	// The checks run beside f, so they share only what is safe for that.
	beside := &fetcher{repository: newRepository(f.Settings, f.ref, f.web, f.logins)}
	var selected []*member
	for _, selector := range f.Selectors {
		selected = append(selected, candidates(members, selector)...)
	}
	for _, m := range members {
		if !slices.Contains(selected, m) {
			continue
		}
		ask := func(ctx context.Context) source.Reply {
			p := newPull(ctx, beside, source.Query{Silence: silence})
			defer p.release()
			return p.checkMember(ctx, m)
		}
		holds := func(ctx context.Context, served source.Revision) bool {
			return served.ID == earlier.ID || slices.ContainsFunc(f.cachedMembers(ctx, served), m.isAt)
		}
		checks = append(checks, source.MemberCheck{Name: m.dir, Ask: ask, Holds: holds})
	}
	return checks
}

// cachedMembers returns nil unless the revision is a collection whose index is cached.
func (f *fetcher) cachedMembers(ctx context.Context, revision source.Revision) []*member {
	id, err := digest.Parse(revision.ID)
	if err != nil {
		return nil
	}
	p := newPull(ctx, f, source.Query{CachedOnly: true})
	defer p.release()
	index, _ := p.manifest(ctx, f.repository, id)
	return membersOf(index.Manifests)
}

func (f *fetcher) Fetch(ctx context.Context, query source.Query) (*source.Delivery, source.Reply) {
	f.answered.Store(false)
	p := newPull(ctx, f, query)
	delivery, err := p.run(ctx)
	if err != nil {
		p.release()
		return nil, download.ReplyOf(err)
	}
	delivery.Release = p.release
	if !f.answered.Load() {
		return delivery, source.Reply{}
	}
	return delivery, download.ReplyOf(nil)
}
