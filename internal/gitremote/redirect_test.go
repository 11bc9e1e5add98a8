package gitremote

import (
	"context"
	"testing"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

func TestGitFollowsARedirectOnlyWhereThePolicyAllows(t *testing.T) {
	server, host := serve(t, gittest.Options{}, secret)
	server.Push("new/acme/kit", gittest.Commit{})
	server.SetFault(gittest.Redirect(server.URL + "/new").For("acme/kit"))
	host.Env = gittest.Configured(t, "[http \""+server.URL+"\"]\nfollowRedirects = true")
	listRemote := func(deny string) (err error) {
		host.Sources, err = NewSourcePolicy(nil, []string{deny})
		must(t, err)
		repo, err := host.Repo("acme/kit")
		must(t, err)
		e, err := Open(t.Context(), host, repo)
		must(t, err)
		defer e.Close()
		_, err = e.Git(t.Context(), Call{Dir: t.TempDir(), Args: []string{"ls-remote", repo.URL}})
		return err
	}
	for _, host.Token = range []func(context.Context, Repo) (string, error){host.Token, nil} {
		server.Reset()
		if err := listRemote("new/*"); !giterr.IsForbidden(err) {
			t.Errorf("got %v, want the policy's error", err)
		}
		if asked := server.Stats("new/acme/kit").Requests; asked > 0 {
			t.Errorf("the denied repository got %d requests", asked)
		}
		must(t, listRemote("old/*"))
	}
}
