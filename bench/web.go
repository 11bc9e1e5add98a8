package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
)

// webClient has connections of its own to one server.
type webClient struct {
	http.Client
	ctx    context.Context
	url    string
	header http.Header
}

type webRequest struct{ method, uri, body string }

func (l *lab) webClient(url, token string) *webClient {
	return &webClient{
		Client: http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}}, ctx: l.ctx, url: url,
		header: http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}},
	}
}

// do returns the body and header of a successful answer.
func (c *webClient) do(r webRequest) ([]byte, http.Header, error) {
	request, err := http.NewRequestWithContext(c.ctx, r.method, c.url+r.uri, strings.NewReader(r.body))
	if err != nil {
		return nil, nil, err
	}
	request.Header = c.header.Clone()
	response, err := c.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	var body bytes.Buffer
	if _, err = body.ReadFrom(response.Body); err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %.300s", r.method, r.uri, response.Status, &body)
	}
	return body.Bytes(), response.Header, err
}

// bare returns the command line of a server that gives these answers from memory.
func (l *lab) bare(transport string, answers map[string]string) ([]string, error) {
	data, err := json.Marshal(answers)
	if err != nil {
		return nil, err
	}
	file := l.newPath()
	return []string{l.program("bare"), transport, file}, os.WriteFile(file, data, 0o600)
}
