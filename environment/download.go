package environment

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"

	git "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp"
	"github.com/go-git/go-git/v5/plumbing/protocol/packp/capability"
	"github.com/go-git/go-git/v5/plumbing/transport"
	"github.com/go-git/go-git/v5/plumbing/transport/server"
	"github.com/go-git/go-git/v5/storage"

	"github.com/skilldriver/skilldriver/githost"
)

// A session is the part of go-git's upload-pack session that a clone needs.
type session interface {
	AdvertisedReferencesContext(context.Context) (*packp.AdvRefs, error)
	UploadPack(context.Context, *packp.UploadPackRequest) (*packp.UploadPackResponse, error)
	io.Closer
}

// A listing is what a remote advertises.
type listing struct {
	refs refs
	head string // the ref that HEAD names, or "HEAD" if it is detached
}

// download stores all branches and tags of the endpoint, and the ref.
func download(ctx context.Context, endpoint *githost.Endpoint, into storage.Storer, ref string) (listing, error) {
	s, err := openSession(endpoint)
	if err != nil {
		return listing{}, err
	}
	defer s.Close()
	advertised, err := s.AdvertisedReferencesContext(ctx)
	if errors.Is(err, packp.ErrEmptyAdvRefs) || errors.Is(err, transport.ErrEmptyRemoteRepository) {
		return listing{}, nil
	} else if err != nil {
		return listing{}, githost.Transient(err)
	}
	remote := listingOf(advertised, ref)
	request := packp.NewUploadPackRequest()
	if advertised.Capabilities.Supports(capability.OFSDelta) {
		_ = request.Capabilities.Set(capability.OFSDelta) // fails only for a value
	}
	for _, hash := range remote.refs {
		request.Wants = append(request.Wants, plumbing.NewHash(hash))
	}
	if len(request.Wants) == 0 {
		return remote, nil
	}
	pack, err := s.UploadPack(ctx, request)
	if err != nil {
		return remote, githost.Transient(err)
	}
	defer pack.Close()
	err = packfile.UpdateObjectStorage(into, pack)
	if errors.As(err, new(*fs.PathError)) { // the disk's fault
		return remote, err
	}
	return remote, githost.Transient(err)
}

func listingOf(advertised *packp.AdvRefs, ref string) listing {
	remote := listing{refs: refs{}, head: "HEAD"}
	for name, hash := range advertised.References {
		wanted := strings.HasPrefix(name, headsPrefix) || strings.HasPrefix(name, tagsPrefix) || name == ref
		if wanted && plumbing.ReferenceName(name).Validate() == nil { // each becomes a path
			remote.refs[name] = hash.String()
		}
	}
	if advertised.Head != nil {
		remote.refs["HEAD"] = advertised.Head.String()
	}
	for _, symref := range advertised.Capabilities.Get(capability.SymRef) {
		if head, ok := strings.CutPrefix(symref, "HEAD:"); ok {
			remote.head = head
		}
	}
	return remote
}

func openSession(endpoint *githost.Endpoint) (session, error) {
	if !endpoint.IsLocal() {
		return &remoteSession{endpoint: endpoint}, nil
	}
	source, err := git.PlainOpen(endpoint.URL)
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", githost.ErrMissing, endpoint.URL, err)
	}
	at := &transport.Endpoint{}
	return server.NewClient(server.MapLoader{at.String(): source.Storer}).NewUploadPackSession(at, nil)
}

// remoteSession speaks protocol v0, the only one that go-git knows.
type remoteSession struct {
	endpoint *githost.Endpoint
	stream   io.ReadWriteCloser // unless over HTTP
}

func (s *remoteSession) AdvertisedReferencesContext(ctx context.Context) (_ *packp.AdvRefs, err error) {
	if !s.endpoint.IsHTTP() {
		if s.stream, err = s.endpoint.Connect(ctx, 0); err != nil {
			return nil, err
		}
	}
	answer, err := s.exchange(ctx, http.MethodGet, "/info/refs?service=git-upload-pack", nil)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	advertised := packp.NewAdvRefs()
	return advertised, advertised.Decode(answer)
}

func (s *remoteSession) UploadPack(ctx context.Context, request *packp.UploadPackRequest) (*packp.UploadPackResponse, error) {
	var body bytes.Buffer
	if err := request.UploadRequest.Encode(&body); err != nil {
		return nil, err
	}
	answer, err := s.exchange(ctx, http.MethodPost, "/git-upload-pack", append(body.Bytes(), "0009done\n"...))
	if err != nil {
		return nil, err
	}
	response := packp.NewUploadPackResponse(request)
	if err := response.Decode(answer); err != nil {
		return nil, errors.Join(err, answer.Close())
	}
	return response, nil
}

func (s *remoteSession) exchange(ctx context.Context, method, service string, body []byte) (io.ReadCloser, error) {
	if s.stream != nil {
		_, err := io.Copy(s.stream, bytes.NewReader(body))
		return io.NopCloser(s.stream), err
	}
	req, err := http.NewRequestWithContext(ctx, method, s.endpoint.URL+service, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/x-git-upload-pack-request")
	resp, err := s.endpoint.Do(req)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

func (s *remoteSession) Close() error {
	if s.stream == nil {
		return nil
	}
	return s.stream.Close()
}
