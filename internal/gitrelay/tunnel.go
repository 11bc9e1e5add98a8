package gitrelay

import (
	"context"
	"fmt"

	"github.com/skilldriver/skilldriver/internal/gitconfig"
	"github.com/skilldriver/skilldriver/internal/gitremote"
)

// tunnelRoute is the path of a tunnel's one repository.
const tunnelRoute = "/repo.git"

// A Tunnel is a relay for skilldriver's own git, to one HTTP endpoint. That git finds it
// by settings, so a tunnel needs no directory and no shell. It repeats no request.
type Tunnel struct {
	relay *Relay
	route *route
}

// OpenTunnel serves an endpoint, which must stay open until the tunnel is closed.
func OpenTunnel(ctx context.Context, endpoint *gitremote.Endpoint) (*Tunnel, error) {
	t := &Tunnel{relay: New(nil), route: &route{first: endpoint, latest: endpoint, isTunnel: true}}
	t.relay.routes[tunnelRoute] = t.route
	if err := t.relay.listen(ctx); err != nil {
		return nil, fmt.Errorf("git's requests cannot be relayed: %w", err)
	}
	t.relay.serve()
	return t, nil
}

func (t *Tunnel) origin() string { return "http://" + t.relay.listener.Addr().String() }

// Access returns the settings that let git in. They hold the key, so keep them out of files and arguments.
func (t *Tunnel) Access() gitconfig.Settings {
	return gitconfig.Settings{
		{Key: "http." + t.origin() + ".extraheader", Value: keyHeader + ": " + t.relay.key},
		{Key: "http." + t.origin() + ".proxy", Value: ""},
	}
}

// InsteadOf returns the setting that sends git's fetches from a URL through the tunnel.
func (t *Tunnel) InsteadOf(url string) gitconfig.Setting {
	return gitconfig.Setting{Key: "url." + t.origin() + tunnelRoute + ".insteadof", Value: url}
}

// ForLFS returns the settings that send the downloads of Git LFS through the tunnel.
func (t *Tunnel) ForLFS() gitconfig.Settings {
	return append(t.Access(),
		gitconfig.Setting{Key: "lfs.url", Value: t.origin() + tunnelRoute + "/info/lfs"},
		// Git LFS would repeat even what the source policy forbids, for half a minute.
		gitconfig.Setting{Key: "lfs.transfer.maxretries", Value: "1"})
}

// TakeFailure returns why the latest request failed, or nil if none has since the last call.
// Git's own message tells only of the tunnel.
func (t *Tunnel) TakeFailure() error {
	t.route.mu.Lock()
	defer t.route.mu.Unlock()
	failure := t.route.failure
	t.route.failure = nil
	return failure
}

// Close ends the requests that are under way.
func (t *Tunnel) Close() { t.relay.Close() }
