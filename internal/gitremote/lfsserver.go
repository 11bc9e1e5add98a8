package gitremote

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/proc"
)

// LFSServer opens the server of Git LFS at a URL that e's repository names, or the repository's own
// for "". It has a login as a [Endpoint.Submodule] does. It is nil unless it can be reached over HTTP.
func (e *Endpoint) LFSServer(ctx context.Context, rawURL string) (*Endpoint, error) {
	switch {
	case rawURL == "" && e.IsHTTP():
		return e.Neighbour(e.URL), nil
	case rawURL == "":
		return e.lfsServerBySSH(ctx)
	}
	repo, err := e.config.Repo(rawURL)
	if err != nil {
		return nil, err
	}
	server, err := e.Submodule(ctx, repo)
	if err != nil {
		return nil, err
	}
	if !server.IsHTTP() {
		defer server.Close()
		return server.lfsServerBySSH(ctx)
	}
	server.isLFSServer = true
	return server, nil
}

// lfsServerBySSH asks an SSH host for its server and a login to it. It returns nil if the host names none.
func (e *Endpoint) lfsServerBySSH(ctx context.Context) (*Endpoint, error) {
	if e.address.scheme != "ssh" {
		return nil, nil
	}
	args := e.sshArgs("git-lfs-authenticate", "download")
	cmd := proc.Command(ctx, args[0], args[1:]...)
	cmd.Env = e.config.childEnv()
	answer, _ := output(ctx, cmd, new(proc.Tail), login{}) // Git LFS knows further ways, and reports their failure
	var named LFSDownload
	if json.Unmarshal([]byte(answer), &named) != nil {
		return nil, nil
	}
	config := e.config
	config.Token, config.Sources = nil, config.Sources.forStores()
	server, err := Open(ctx, config, Repo{Name: e.tokenFor.Name, URL: strings.TrimRight(named.URL, "/")})
	switch {
	case giterr.IsForbidden(err):
		return nil, err
	case err != nil:
		return nil, nil
	case !server.IsHTTP():
		server.Close()
		return nil, nil
	}
	for name, value := range named.Header {
		server.http.headers.Set(name, value)
	}
	server.isLFSServer = true
	return server, nil
}
