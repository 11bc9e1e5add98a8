package ocisource

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"sync/atomic"
	"time"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote/auth"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/urlguard"
	"github.com/skilldriver/skilldriver/internal/webclient"
)

// The two endpoints that are read.
const (
	manifests = "manifests"
	blobs     = "blobs"
)

const manifestTypes = ocispec.MediaTypeImageManifest + ", " + ocispec.MediaTypeImageIndex + ", " +
	"application/vnd.docker.distribution.manifest.v2+json, application/vnd.docker.distribution.manifest.list.v2+json"

// A repository makes the requests for one repository of a registry. It is safe for concurrent use.
type repository struct {
	source.Settings
	ref    registry.Reference
	web    *webclient.Client
	logins *logins

	tokens    auth.Cache
	challenge challenge
	// isPlain is set for a registry on this machine, until it turns out to speak TLS.
	isPlain atomic.Bool
	// answered is set once the registry has given something.
	answered atomic.Bool
}

func newRepository(
	settings source.Settings, ref registry.Reference, web *webclient.Client, logins *logins,
) *repository {
	r := &repository{Settings: settings, ref: ref, web: web, logins: logins, tokens: auth.NewCache()}
	r.challenge.cache, r.challenge.key = settings.Cache, urlOf(ref)+" challenge v1"
	address := url.URL{Host: ref.Host()}
	r.isPlain.Store(urlguard.IsLoopback(address.Hostname()) && address.Port() != "443")
	return r
}

func (r *repository) base() *url.URL {
	if r.isPlain.Load() {
		return &url.URL{Scheme: "http", Host: r.ref.Host()}
	}
	return &url.URL{Scheme: "https", Host: r.ref.Host()}
}

// A request asks for a manifest by its tag or digest, or for a blob.
type request struct {
	method, endpoint, reference string
	silence                     time.Duration
}

// do gives read an answer with the status 200. After a failure that may pass, it starts again a few times.
func (r *repository) do(ctx context.Context, request request, read func(*http.Response) error) error {
	login := r.logins.to(ctx, r.ref)
	err := giterr.Retry(ctx, func() error {
		resp, err := r.send(ctx, request, login)
		if errors.Is(err, errNeedsTLS) || err != nil && r.challenge.dropOutdated() {
			resp, err = r.send(ctx, request, login)
		}
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		r.answered.Store(true)
		r.challenge.save()
		return read(resp)
	})
	if giterr.IsRefusal(err) {
		return r.explainRefusal(err, login)
	}
	return err
}

func (r *repository) send(ctx context.Context, request request, login login) (*http.Response, error) {
	ctx = auth.AppendRepositoryScope(ctx, r.ref, auth.ActionPull)
	address := r.base().JoinPath("v2", r.ref.Repository, request.endpoint, request.reference)
	req, err := http.NewRequestWithContext(ctx, request.method, address.String(), nil)
	if err != nil {
		return nil, err
	}
	if request.endpoint == manifests {
		req.Header.Set("Accept", manifestTypes)
	} else {
		req.Header.Set("Accept-Encoding", "identity") // stores mislabel a gzipped layer as compressed for the way
	}
	guarded := r.web.HTTP()
	guarded.Transport = transport{r, request, r.base(), login.Credential}
	client := auth.Client{
		Client: guarded, Cache: r.tokens, ClientID: "skilldriver",
		Credential:           auth.StaticCredential(r.ref.Host(), login.Credential),
		BlockedRealmPrefixes: []netip.Prefix{}, // webclient judges every address
	}
	resp, err := client.Do(req)
	switch {
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return nil, webclient.StatusError(req.URL, http.StatusUnauthorized, nil)
	case err != nil:
		return nil, webclient.Explain(err)
	case resp.StatusCode != http.StatusOK:
		return nil, failureOf(resp, request.endpoint, r.base())
	}
	return resp, nil
}

// explainRefusal says what to do. With no login to be had, the registry has refused nobody.
func (r *repository) explainRefusal(err error, login login) error {
	switch {
	case login.err != nil:
		return login.err
	case login.Credential == auth.EmptyCredential:
		return fmt.Errorf("%w; check the name, or run `docker login %s`", err, r.ref.Registry)
	}
	return fmt.Errorf("%w; check the name, and that Docker's login to %s may pull it", err, r.ref.Registry)
}
