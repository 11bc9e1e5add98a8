package gateway

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/internal/webclient"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

const downloadTimeout = 5 * time.Minute

// importConfig keeps an agent's URL from reaching the registry's own network.
func importConfig(allowHosts []string) webclient.Config {
	return webclient.Config{PublicOnly: true, Allow: allowHosts}
}

// download receives the file at a URL that an agent chose.
func download(ctx context.Context, config webclient.Config, rawURL string) (upload *Upload, err error) {
	target, err := url.Parse(strings.TrimSpace(rawURL))
	if err != nil || target.Hostname() == "" {
		return nil, skills.Errorf(skills.CodeURLRefused, "the URL must begin with https:// or http:// and name a host")
	}
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	web := webclient.New(config)
	defer web.Close()
	request := webclient.Request{URL: target, MaxBytes: client.MaxImportBytes}
	err = web.Get(ctx, request, func(resp *http.Response) (err error) {
		upload, err = Receive(resp.Body, target.Path)
		return err
	})
	if _, coded := errors.AsType[*skills.Error](err); err != nil && !coded {
		err = skills.Errorf(skills.CodeFetchFailed,
			"the download from %s failed: %v; check the URL, or download the file and import that", target.Host, err)
	}
	return upload, err
}
