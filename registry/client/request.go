package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/skills"
)

// The time for a whole request and its answer.
const (
	callTimeout   = time.Minute
	pageTimeout   = 10 * time.Minute
	importTimeout = 15 * time.Minute
)

type request struct {
	method, path string
	body         io.Reader
	contentType  string
	// steering is the value of feed.SteeringHeader, if any.
	steering string
	length   int64
	// timeout bounds the whole exchange, and idleTimeout each silence of the registry.
	// The default of both is callTimeout.
	timeout, idleTimeout time.Duration
}

func get(path string, query url.Values) request {
	if len(query) > 0 {
		path += "?" + query.Encode()
	}
	return request{method: http.MethodGet, path: path}
}

func post(path string, input any) request {
	body, _ := json.Marshal(input) // the request types hold only strings
	return request{
		method: http.MethodPost, path: path,
		body: bytes.NewReader(body), contentType: "application/json", length: int64(len(body)),
	}
}

// call sends a request and decodes its answer.
func call[T any](ctx context.Context, c *Client, r request) (*T, error) {
	body, err := c.send(ctx, r)
	if err != nil {
		return nil, err
	}
	var answer T
	if err := json.Unmarshal(body, &answer); err != nil {
		return nil, c.malformed(err)
	}
	return &answer, nil
}

// send returns the body of a 200 answer. Every request to a registry goes through it.
func (c *Client) send(ctx context.Context, r request) ([]byte, error) {
	timeout := cmp.Or(r.timeout, callTimeout)
	ctx, stop := context.WithTimeout(ctx, timeout)
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	idleTimeout := cmp.Or(r.idleTimeout, timeout)
	idle := time.AfterFunc(idleTimeout, func() { cancel(fmt.Errorf("it was silent for %s", idleTimeout)) })
	defer idle.Stop()

	req, err := http.NewRequestWithContext(ctx, r.method, c.url+r.path, r.body)
	if err != nil {
		return nil, err
	}
	req.ContentLength = r.length
	req.Header.Set("Accept", "application/json")
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	if r.contentType != "" {
		req.Header.Set("Content-Type", r.contentType)
	}
	if r.steering != "" {
		req.Header.Set(feed.SteeringHeader, r.steering)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, c.unreachable(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusUnauthorized {
		c.identity.Store(nil)
	}
	if resp.StatusCode != http.StatusOK {
		return nil, c.failure(resp)
	}
	return c.readBody(resp, func() { idle.Reset(idleTimeout) })
}

func (c *Client) readBody(resp *http.Response, progress func()) ([]byte, error) {
	if resp.ContentLength > feed.MaxPageBytes {
		return nil, errAnswerTooLarge()
	}
	body, err := io.ReadAll(io.LimitReader(progressReader{resp.Body, progress}, feed.MaxPageBytes+1))
	if err != nil {
		return nil, c.unreachable(err)
	}
	if len(body) > feed.MaxPageBytes {
		return nil, errAnswerTooLarge()
	}
	return body, nil
}

func errAnswerTooLarge() error {
	return skills.Errorf(skills.CodeUnavailable,
		"the registry's answer is larger than %d MiB; it must send smaller pages", feed.MaxPageBytes>>20)
}

// progressReader calls progress after each read.
type progressReader struct {
	io.Reader
	progress func()
}

func (r progressReader) Read(p []byte) (int, error) {
	defer r.progress()
	return r.Reader.Read(p)
}
