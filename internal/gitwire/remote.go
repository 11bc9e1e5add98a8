// Package gitwire fetches parts of a git repository without a working copy:
// refs, a commit with its trees, and chosen blobs. It speaks protocol version 2
// on go-git's plumbing, falls back to version 0 and to hosts without filters,
// and presents a commit as an fs.FS.
package gitwire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/skilldriver/skilldriver/githost"
)

// maxWants keeps a request well under the 10 MB that git http-backend accepts.
const maxWants = 50_000

// ErrNoSuchCommit means that the host answered, but does not have the commit.
var ErrNoSuchCommit = errors.New("the repository has no such commit")

// A Remote is a repository on a host. It is not safe for concurrent use.
type Remote struct {
	// Silence is how long the host may send nothing. Zero means no limit.
	Silence time.Duration

	link link
	host *advertisement // nil until it is asked for
	// guess is true while requests may be sent without asking what the host supports.
	guess bool
}

// Open prepares to reach a repository. It makes no request.
func Open(ctx context.Context, host githost.Config, repo githost.Repo) (*Remote, error) {
	endpoint, err := host.Endpoint(ctx, repo)
	if err != nil {
		return nil, err
	}
	if endpoint.IsHTTP() {
		return &Remote{link: httpLink{endpoint}, guess: true}, nil
	}
	return &Remote{link: &streamLink{endpoint: endpoint}}, nil
}

// Close ends the connection.
func (r *Remote) Close() { r.link.close() }

// Refs returns at least the refs whose full names start with one of the prefixes.
func (r *Remote) Refs(ctx context.Context, prefixes ...string) (Refs, error) {
	arguments := []string{"peel", "ref-prefix HEAD"}
	for _, prefix := range prefixes {
		if prefix != "HEAD" {
			arguments = append(arguments, "ref-prefix "+prefix)
		}
	}
	var refs Refs
	err := r.do(ctx, func(host *advertisement) error {
		if refs = host.refs; !host.version2 {
			return nil
		}
		return r.exchange(ctx, host, host.command("ls-refs", arguments), func(in *bufio.Reader) error {
			err := newLineReader(in).section(refs.addLine)
			if err == nil && len(refs) == 0 && r.host == nil {
				// Without even HEAD, the repository is empty or the question was not understood.
				return githost.ErrRejected
			}
			return err
		})
	})
	return refs, err
}

// FetchTree adds a commit and its trees to the store. It brings no blob, unless the host cannot filter.
func (r *Remote) FetchTree(ctx context.Context, commit Hash, store *Store) (*Tree, error) {
	if err := r.fetchCommit(ctx, commit, "blob:none", store); err != nil {
		return nil, err
	}
	return store.Tree(commit)
}

func (r *Remote) fetchCommit(ctx context.Context, commit Hash, filter string, store *Store) error {
	err := r.fetch(ctx, packRequest{wants: []Hash{commit}, shallow: true, filter: filter}, store)
	if !errors.Is(err, githost.ErrRejected) || r.host == nil {
		return err
	}
	if r.host.version2 && strings.Contains(err.Error(), "not our ref") {
		return fmt.Errorf("%w: %s", ErrNoSuchCommit, commit)
	}
	// A host that serves only what its refs name still gives an older commit as part of their history.
	if err := r.fetchHistory(ctx, filter, store); err != nil {
		return err
	}
	if !store.Has(commit) {
		return fmt.Errorf("%w: %s", ErrNoSuchCommit, commit)
	}
	return nil
}

// FetchBlobs adds blobs of a commit to the store.
func (r *Remote) FetchBlobs(ctx context.Context, commit Hash, ids []Hash, store *Store) error {
	for batch := range slices.Chunk(ids, maxWants) {
		err := githost.ErrRejected
		if r.host == nil || r.host.filters() {
			err = r.fetch(ctx, packRequest{wants: batch}, store)
		}
		if errors.Is(err, githost.ErrRejected) && r.host != nil {
			if err = r.fetchCommit(ctx, commit, "", store); err == nil {
				break
			}
		}
		if err != nil {
			return err
		}
	}
	for _, id := range ids {
		switch {
		case store.Has(id):
		case store.skipped:
			store.put(id, object{kind: plumbing.BlobObject, oversize: true, size: MaxObjectBytes + 1})
		default:
			return fmt.Errorf("the host did not send the object %s, or sent it damaged", id)
		}
	}
	return nil
}

// Expand returns the commit whose id starts with prefix. As hosts do not expand ids, it fetches the list of commits.
func (r *Remote) Expand(ctx context.Context, prefix string) (Hash, error) {
	var store Store
	defer store.Close()
	err := r.fetchHistory(ctx, "tree:0", &store)
	if errors.Is(err, githost.ErrRejected) {
		err = r.fetchHistory(ctx, "blob:none", &store)
	}
	if err != nil {
		return Hash{}, err
	}
	var matches []Hash
	for id, obj := range store.objects {
		if obj.kind == plumbing.CommitObject && strings.HasPrefix(id.String(), strings.ToLower(prefix)) {
			matches = append(matches, id)
		}
	}
	switch len(matches) {
	case 0:
		return Hash{}, fmt.Errorf("%w: %s", ErrNoSuchCommit, prefix)
	case 1:
		return matches[0], nil
	}
	return Hash{}, fmt.Errorf("%w: %s is the start of several commits; write more of it", ErrNoSuchCommit, prefix)
}

func (r *Remote) fetchHistory(ctx context.Context, filter string, store *Store) error {
	refs, err := r.Refs(ctx, branchesAndTags()...)
	if err != nil {
		return err
	}
	var tips []Hash
	for _, ref := range refs {
		if strings.HasPrefix(ref.Name, "refs/heads/") || strings.HasPrefix(ref.Name, "refs/tags/") {
			tips = append(tips, ref.object)
		}
	}
	if len(tips) == 0 {
		return nil
	}
	return r.fetch(ctx, packRequest{wants: Unique(tips), filter: filter}, store)
}

func (r *Remote) fetch(ctx context.Context, request packRequest, store *Store) error {
	return r.do(ctx, func(host *advertisement) error {
		return r.exchange(ctx, host, host.fetchMessage(request), func(in *bufio.Reader) error {
			return host.readPackResponse(ctx, in, store)
		})
	})
}

// do runs an operation, and again after a transient failure. The first try
// guesses that the host is like most. Any later one first asks the host what it
// supports, as git always does.
func (r *Remote) do(ctx context.Context, operation func(*advertisement) error) error {
	var guessed bool
	try := func() error {
		if guessed = r.guess; guessed {
			err := operation(likelyHost())
			r.guess = err == nil
			return err
		}
		if r.host == nil {
			if err := r.watch(ctx, r.link.advertisement, r.learn); err != nil {
				return err
			}
		}
		return operation(r.host)
	}
	err := githost.Retry(ctx, try)
	if err == nil || !guessed || ctx.Err() != nil || errors.Is(err, githost.ErrTimeout) || isOurs(err) {
		return err
	}
	return githost.Retry(ctx, try)
}

// isOurs reports whether an error comes from a limit or a fault on this side.
func isOurs(err error) bool { return errors.Is(err, ErrTooLarge) || errors.Is(err, errStorage) }

func (r *Remote) learn(in *bufio.Reader) error {
	host, err := readAdvertisement(in)
	if err == nil {
		r.host = host
	}
	return err
}

func (r *Remote) exchange(ctx context.Context, host *advertisement, request *message, read func(*bufio.Reader) error) error {
	if request.err != nil {
		return fmt.Errorf("%w: %w", errors.ErrUnsupported, request.err)
	}
	return r.watch(ctx, func(ctx context.Context, read func(io.Reader) error) error {
		return r.link.exchange(ctx, host.version2, request.Bytes(), read)
	}, read)
}

// watch makes one request, and ends it if the host falls silent.
func (r *Remote) watch(ctx context.Context, request func(context.Context, func(io.Reader) error) error, read func(*bufio.Reader) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	heard := func() {}
	if silence := r.Silence; silence > 0 {
		timer := time.AfterFunc(silence, func() {
			cancel(fmt.Errorf("%w: the host sent nothing for %s", githost.ErrTimeout, silence))
		})
		defer timer.Stop()
		heard = func() { timer.Reset(silence) }
	}
	err := request(ctx, func(response io.Reader) error {
		return read(bufio.NewReader(heardReader{response, heard}))
	})
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

type heardReader struct {
	io.Reader
	heard func()
}

func (r heardReader) Read(p []byte) (int, error) {
	defer r.heard()
	return r.Reader.Read(p)
}
