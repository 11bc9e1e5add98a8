package catalog

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/feed"
)

// HTTPConfig configures an [HTTPClient].
type HTTPConfig struct {
	// URL is where the registry listens, without /api/v1. If it is empty the
	// client only says whose token it holds, for reading a catalog offline.
	URL string
	// Token is sent as a bearer token, to URL only.
	Token string
	// Timeout is how long the registry may be silent, before or within an
	// answer. The default is 10 seconds.
	Timeout time.Duration
	// Transport makes the requests. The default is a copy of http.DefaultTransport.
	Transport http.RoundTripper
}

// HTTPClient is a [Client] for the sync feed over HTTP.
type HTTPClient struct {
	cfg HTTPConfig
}

// NewHTTPClient checks the configuration. It makes no request.
func NewHTTPClient(cfg HTTPConfig) (client *HTTPClient, err error) {
	if cfg.URL != "" {
		if cfg.URL, err = feed.BaseURL(cfg.URL); err != nil {
			return nil, err
		}
	}
	cfg.Token = strings.TrimSpace(cfg.Token)
	cfg.Timeout = cmp.Or(cfg.Timeout, 10*time.Second)
	if standard, ok := http.DefaultTransport.(*http.Transport); ok && cfg.Transport == nil {
		cfg.Transport = standard.Clone()
	}
	return &HTTPClient{cfg}, nil
}

// CloseIdleConnections closes those of the transport. [Catalog.Close] calls it.
func (h *HTTPClient) CloseIdleConnections() {
	(&http.Client{Transport: h.cfg.Transport}).CloseIdleConnections()
}

// Account implements [Client].
func (h *HTTPClient) Account() Account {
	account := Account{Registry: h.cfg.URL, Claim: feed.TokenHolder(h.cfg.Token)}
	if h.cfg.Token != "" {
		account.TokenDigest = fmt.Sprintf("%x", sha256.Sum256([]byte("skilldriver catalog\n"+h.cfg.Token)))
	}
	return account
}

// WhoAmI implements [Client].
func (h *HTTPClient) WhoAmI(ctx context.Context) (feed.WhoAmI, error) {
	var who feed.WhoAmI
	body, err := h.get(ctx, feed.WhoAmIPath)
	if answer, ok := errors.AsType[*StatusError](err); ok && answer.Status == http.StatusNotFound {
		return who, nil
	}
	if err != nil {
		return who, err
	}
	if err := json.Unmarshal(body, &who); err != nil {
		return who, h.malformed(err)
	}
	return who, nil
}

// Fetch implements [Client].
func (h *HTTPClient) Fetch(ctx context.Context, subscription string, since int64) (*feed.Page, error) {
	path := feed.SkillsPath(subscription)
	if since != Everything {
		path += "?since_version=" + strconv.FormatInt(since, 10)
	}
	body, err := h.get(ctx, path)
	if err != nil {
		return nil, err
	}
	page, err := decodePage(body)
	if err != nil {
		return nil, h.malformed(err)
	}
	return page, nil
}

func (h *HTTPClient) malformed(err error) error {
	return fmt.Errorf("the registry's answer is malformed: %.200s", h.redact(err.Error()))
}

// redact removes the token from text that the registry wrote, since errors are
// logged and stored.
func (h *HTTPClient) redact(text string) string {
	if len(h.cfg.Token) < 4 {
		return text
	}
	return strings.ReplaceAll(text, h.cfg.Token, "[token]")
}

func (h *HTTPClient) get(ctx context.Context, path string) ([]byte, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(h.cfg.Timeout, func() { cancel(fmt.Errorf("it was silent for %s", h.cfg.Timeout)) })
	defer silence.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, h.cfg.URL+path, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	if h.cfg.Token != "" {
		request.Header.Set("Authorization", "Bearer "+h.cfg.Token)
	}
	client := http.Client{
		Transport:     h.cfg.Transport,
		Timeout:       maxPageTime,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, h.unreachable(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, h.statusError(response)
	}
	return h.readBody(response, func() { silence.Reset(h.cfg.Timeout) })
}

func (h *HTTPClient) readBody(response *http.Response, progress func()) ([]byte, error) {
	tooLarge := fmt.Errorf("the registry's answer is larger than %d MiB; it must page its feed", feed.MaxPageBytes>>20)
	if response.ContentLength > feed.MaxPageBytes {
		return nil, tooLarge
	}
	body, err := io.ReadAll(io.LimitReader(progressReader{response.Body, progress}, feed.MaxPageBytes+1))
	if err != nil {
		return nil, h.unreachable(err)
	}
	if len(body) > feed.MaxPageBytes {
		return nil, tooLarge
	}
	return body, nil
}

type progressReader struct {
	io.Reader
	progress func()
}

func (r progressReader) Read(p []byte) (int, error) {
	defer r.progress()
	return r.Reader.Read(p)
}

func (h *HTTPClient) unreachable(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err
	}
	return fmt.Errorf("no whole answer from the registry at %s: %w", h.cfg.URL, err)
}

func (h *HTTPClient) statusError(response *http.Response) error {
	var problem struct{ Detail string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&problem) // the status is enough without it
	failure := &StatusError{Status: response.StatusCode, Detail: h.redact(problem.Detail)}
	pause := response.Header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(pause, 10, 32); err == nil {
		failure.RetryAfter = time.Duration(seconds) * time.Second
	} else if until, err := http.ParseTime(pause); err == nil {
		failure.RetryAfter = time.Until(until)
	}
	return failure
}
