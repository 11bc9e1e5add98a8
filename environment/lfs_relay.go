package environment

import (
	"cmp"
	"context"
	"slices"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitrelay"
	"github.com/skilldriver/skilldriver/internal/gitremote"
)

// lfsServerKeys matches the settings that name a server of Git LFS.
const lfsServerKeys = `^(lfs\.url|remote\..*\.lfsurl)$`

// runLFS runs a call in which Git LFS downloads the files of pointers. It does so through a
// tunnel where it must not have the token, or where the source policy must see each address.
func (j *job) runLFS(ctx context.Context, call gitremote.Call, pointers []pointer) error {
	run := func(ctx context.Context, call gitremote.Call) error {
		call.Stdin = nameList(pointers)
		_, err := j.runGit(ctx, call)
		return err
	}
	direct := func(ctx context.Context) error { return run(ctx, call) }
	if j.Host.Sources == nil && !j.hidesToken() {
		return j.retry(ctx, direct)
	}
	server, err := j.openLFSServer(ctx, call.Dir)
	if err != nil {
		return err
	}
	if server == nil {
		return j.retry(ctx, direct)
	}
	defer server.Close()
	tunnel, err := gitrelay.OpenTunnel(ctx, server)
	if err != nil {
		return err
	}
	defer tunnel.Close()
	relayed := call
	relayed.Settings = slices.Concat(call.Settings, tunnel.ForLFS())
	err = j.retry(ctx, func(ctx context.Context) error {
		if err := run(ctx, relayed); err != nil {
			return cmp.Or(tunnel.TakeFailure(), err)
		}
		return nil
	})
	if err == nil || gitremote.IsBarred(err) {
		return err
	}
	mayTryOwnLogin := j.Host.Sources == nil && giterr.IsRefusal(err)
	mayGetThrough := mayTryOwnLogin || server.OnlyGitCanLogIn() || j.hasOwnAccess(call.Dir)
	if mayGetThrough && j.retry(ctx, direct) == nil {
		return nil
	}
	return err
}

// openLFSServer finds the server as Git LFS does; see git-lfs-config(5). It is nil if only Git LFS can reach it.
func (j *job) openLFSServer(ctx context.Context, dir string) (*gitremote.Endpoint, error) {
	own := j.settingsLike(ctx, dir, lfsServerKeys)
	committed := j.settingsLike(ctx, dir, lfsServerKeys, "--file=.lfsconfig")
	ofRemote := "remote." + cmp.Or(j.remote, origin) + ".lfsurl"
	url := cmp.Or(own["lfs.url"], committed["lfs.url"], own[ofRemote], committed[ofRemote])
	if url == "" && j.hidesToken() && j.tunnel == nil {
		return nil, nil // git takes another way to the repository, and so does Git LFS
	}
	return j.endpoint.LFSServer(ctx, url)
}
