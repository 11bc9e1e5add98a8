// Package gitwire is the in-process client of git's wire protocol. It fetches
// refs, a commit with its trees, chosen blobs or whole histories. It speaks
// version 2 on go-git's plumbing, falls back to version 0 and to hosts without
// filters, and presents a commit as an fs.FS.
package gitwire

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitremote"
)

// maxWants keeps a request well under the 10 MB that git http-backend accepts.
const maxWants = 50_000

// A Remote is a repository on a host. It is not safe for concurrent use.
type Remote struct {
	// Silence is how long the host may send nothing. Zero means no limit.
	Silence time.Duration

	endpoint     *gitremote.Endpoint
	ownsEndpoint bool
	link         link
	host         *advertisement // nil until it is asked for
	// guess is true while requests may be sent without asking what the host supports.
	guess bool
	// awaitsVerdict is true until a host that is reached by a stream has listed refs.
	awaitsVerdict bool
}

// Open is [New] for an endpoint of its own, which goes by the host's habits in memory, unless that is nil.
func Open(ctx context.Context, host gitremote.Config, repo gitremote.Repo, memory gitremote.Store) (*Remote, error) {
	endpoint, err := gitremote.Open(ctx, host, repo)
	if err != nil {
		return nil, err
	}
	if memory != nil {
		endpoint.UseMemory(memory)
	}
	r := New(endpoint)
	r.ownsEndpoint = true
	return r, nil
}

// New prepares to speak to an endpoint. It makes no request. The caller closes the endpoint.
func New(endpoint *gitremote.Endpoint) *Remote {
	if endpoint.IsHTTP() {
		return &Remote{endpoint: endpoint, link: httpLink{endpoint}, guess: !endpoint.Habits().Version0}
	}
	return &Remote{endpoint: endpoint, link: &streamLink{endpoint: endpoint}, awaitsVerdict: true}
}

// Credential is [gitremote.Endpoint.Credential].
func (r *Remote) Credential() string { return r.endpoint.Credential() }

// Close ends the connection.
func (r *Remote) Close() {
	r.link.hangUp()
	if r.ownsEndpoint {
		r.endpoint.Close()
	}
}

// Refs returns at least the refs whose full names start with one of the prefixes.
func (r *Remote) Refs(ctx context.Context, prefixes ...string) (Refs, error) {
	arguments := []string{"peel", "symrefs", "ref-prefix HEAD"}
	for _, prefix := range prefixes {
		if prefix != "HEAD" {
			arguments = append(arguments, "ref-prefix "+prefix)
		}
	}
	var refs Refs
	err := r.do(ctx, func(host *advertisement) error {
		refs = host.refs
		if !host.version2 {
			return nil
		}
		err := r.exchange(ctx, host, host.command("ls-refs", arguments), func(in *bufio.Reader) error {
			return newLineReader(in).section(refs.addLine)
		})
		switch {
		case err == nil && len(refs) == 0 && r.host == nil:
			return giterr.ErrRejected // without even HEAD, the repository is empty or the guess was wrong
		case r.awaitsVerdict:
			return giterr.InPlaceOfRefs(err)
		}
		return err
	})
	r.awaitsVerdict = r.awaitsVerdict && err != nil
	return refs, err
}

// Download gives sink a pack of the objects and all that they lead to.
func (r *Remote) Download(ctx context.Context, objects []Hash, sink PackSink) error {
	return r.fetch(ctx, packRequest{wants: Unique(objects)}, sink)
}

// FetchTree adds a commit and its trees to the store. It brings no blob, unless the host cannot filter.
func (r *Remote) FetchTree(ctx context.Context, commit Hash, store *Store) (*Tree, error) {
	if err := r.fetchCommit(ctx, commit, "blob:none", store); err != nil {
		return nil, err
	}
	return store.Tree(commit)
}

func (r *Remote) fetchCommit(ctx context.Context, commit Hash, filter string, store *Store) error {
	err := r.fetch(ctx, packRequest{wants: []Hash{commit}, shallow: true, filter: filter}, store.readPack)
	if !errors.Is(err, giterr.ErrRejected) || r.host == nil {
		return err
	}
	if r.host.version2 && giterr.NoSuchObject.In(err.Error()) {
		return fmt.Errorf("%w: %s", giterr.ErrNoSuchCommit, commit)
	}
	// A host that serves only what its refs name still gives an older commit as part of their history.
	if err := r.fetchHistory(ctx, filter, store); err != nil {
		return err
	}
	if !store.Has(commit) {
		return fmt.Errorf("%w: %s", giterr.ErrNoSuchCommit, commit)
	}
	return nil
}

// FetchBlobs adds blobs of a commit to the store.
func (r *Remote) FetchBlobs(ctx context.Context, commit Hash, ids []Hash, store *Store) error {
	for batch := range slices.Chunk(ids, maxWants) {
		err := giterr.ErrRejected
		if r.host == nil || r.host.filters() {
			err = r.fetch(ctx, packRequest{wants: batch}, store.readPack)
		}
		if errors.Is(err, giterr.ErrRejected) && r.host != nil {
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
	if errors.Is(err, giterr.ErrRejected) {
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
		return Hash{}, fmt.Errorf("%w: %s", giterr.ErrNoSuchCommit, prefix)
	case 1:
		return matches[0], nil
	}
	return Hash{}, fmt.Errorf("%w: %s is the start of several commits; write more of it",
		giterr.ErrNoSuchCommit, prefix)
}

func (r *Remote) fetchHistory(ctx context.Context, filter string, store *Store) error {
	refs, err := r.Refs(ctx, branchesAndTags()...)
	if err != nil {
		return err
	}
	var tips []Hash
	for _, ref := range refs {
		if strings.HasPrefix(ref.Name, "refs/heads/") || strings.HasPrefix(ref.Name, "refs/tags/") {
			tips = append(tips, ref.Object)
		}
	}
	if len(tips) == 0 {
		return nil
	}
	return r.fetch(ctx, packRequest{wants: Unique(tips), filter: filter}, store.readPack)
}

func (r *Remote) fetch(ctx context.Context, request packRequest, sink PackSink) error {
	return r.do(ctx, func(host *advertisement) error {
		if len(request.wants) == 1 && !host.serves(request.wants[0]) {
			return fmt.Errorf("%w: it serves only what its refs name", giterr.ErrRejected)
		}
		return r.exchange(ctx, host, host.fetchMessage(request), func(in *bufio.Reader) error {
			return host.readPackResponse(ctx, in, sink)
		})
	})
}
