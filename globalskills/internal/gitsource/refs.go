package gitsource

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/skills"
)

// A fetcher implements [source.Fetcher] for one ref of one repo.
type fetcher struct {
	source.Settings
	repo githost.Repo
	// spec gives the ref.
	spec   skills.Spec
	remote *gitwire.Remote // nil until it is needed
}

func replyOf(err error) source.Reply { return source.Reply{Outcome: giterr.Outcome(err), Err: err} }

// connect makes no request.
func (f *fetcher) connect(ctx context.Context, silence time.Duration) (err error) {
	if f.remote == nil {
		f.remote, err = gitwire.Open(ctx, f.Host, f.repo, f.Cache)
	}
	if err == nil {
		f.remote.Silence = silence
	}
	return err
}

func (f *fetcher) Credential(ctx context.Context) string {
	if f.connect(ctx, 0) != nil {
		return ""
	}
	return f.remote.Credential()
}

// IsLocal goes by where git's insteadOf leads.
func (f *fetcher) IsLocal() bool { return gitremote.Rewritten(f.Host, f.repo).IsLocal() }

func (f *fetcher) Close() {
	if f.remote != nil {
		f.remote.Close()
	}
}

func (f *fetcher) CheckAccess(ctx context.Context, silence time.Duration) source.Reply {
	err := f.connect(ctx, silence)
	if err == nil {
		_, err = f.remote.Refs(ctx, "HEAD")
	}
	return replyOf(err)
}

func (f *fetcher) Latest(
	ctx context.Context, known []source.Revision, silence time.Duration,
) (source.Revision, source.Reply) {
	if err := f.connect(ctx, silence); err != nil {
		return source.Revision{}, replyOf(err)
	}
	refs, err := f.remote.Refs(ctx, gitwire.Spellings(f.spec.WithRefs(nil).Ref)...)
	if err != nil {
		return source.Revision{}, replyOf(err)
	}
	ref := f.spec.WithRefs(refs.ShortNames()).Ref
	commit, err := f.find(ctx, ref, refs, known)
	return source.Revision{ID: commit, Ref: ref}, replyOf(err)
}

func (f *fetcher) find(ctx context.Context, ref string, refs gitwire.Refs, known []source.Revision) (string, error) {
	const shortestAbbreviation = 7
	if commit, found := refs.Find(ref); found {
		return commit.String(), nil
	}
	if len(ref) < shortestAbbreviation || !gitsyntax.IsHex(ref) {
		return "", f.noSuchRef(ctx, ref)
	}
	for _, revision := range known {
		if strings.HasPrefix(revision.ID, strings.ToLower(ref)) {
			return revision.ID, nil
		}
	}
	commit, err := f.remote.Expand(ctx, ref)
	return commit.String(), err
}

func (f *fetcher) noSuchRef(ctx context.Context, ref string) error {
	if ref == "" {
		return fmt.Errorf("%w: the repo is empty or has no default branch; name one with @REF", giterr.ErrNoSuchRef)
	}
	all, _ := f.remote.Refs(ctx, "refs/heads/", "refs/tags/") // only for the hint
	near := text.NearNames(ref, slices.Values(all.ShortNames()))
	return fmt.Errorf("%w: the repo has no branch or tag %q%s", giterr.ErrNoSuchRef, ref, text.DidYouMean(near))
}
