package githost_test

import (
	"testing"
	"time"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// requests are what a start makes, on a host that the cache has met.
type requests struct{ cold, cached, locked, cloneCold, cloneWarm int }

// checkServer is the matrix: every way to name a skill or a repo, with the same results on every server.
func checkServer(t *testing.T, s server, want requests) {
	first := kit("one")
	first.Tag = "v1"
	old := s.commit(first)
	untagged := s.commit(kit("two"))
	s.commit(kit("three"))

	// emptied returns settings whose cache knows only the host's habits.
	base := withToken(settings(t, s.base, s.env...), s.token)
	equal(t, fetch(t, base, "acme/kit:review").codes, "")
	emptied := func() skilldriver.Config {
		_, err := base.Cache().Prune(t.Context(), cache.Policy{All: true})
		must(t, err)
		return base
	}
	check := func(what string, run func() outcome, result outcome, count int) {
		t.Helper()
		if s.requests != nil {
			s.requests.Store(0)
		}
		began := time.Now()
		if got := run(); got != result {
			t.Errorf("%s: got %+v, want %+v", what, got, result)
		}
		if s.requests == nil {
			return
		}
		got := int(s.requests.Load())
		wasProbed := what == "clone, warm" && got == count+1 && time.Since(began) > time.Second // as a slow host is
		if got != count && !wasProbed {
			t.Errorf("%s: %d requests, want %d", what, got, count)
		}
	}
	for spec, result := range map[string]outcome{
		"acme/kit:deploy": deploy("three"), "acme/kit:skills/deploy": deploy("three"), "acme/kit:*": both("three"),
		"acme/kit@v1:deploy": deploy("one"),
	} {
		cfg := emptied()
		check(spec, func() outcome { return fetch(t, cfg, spec) }, result, want.cold)
		check(spec+", cached", func() outcome { return fetch(t, cfg, spec) }, result, want.cached)
	}
	for commit, version := range map[string]string{old: "one", untagged: "two", untagged[:10]: "two"} {
		equal(t, fetch(t, emptied(), "acme/kit@"+commit+":deploy"), deploy(version))
	}

	pinned := locked(t, base, "acme/kit:deploy")
	emptied()
	check("locked", func() outcome { return fetch(t, pinned, "acme/kit:deploy") }, deploy("three"), want.locked)
	s.commit(kit("four"))
	check("locked, cached", func() outcome { return fetch(t, pinned, "acme/kit:deploy") }, deploy("three"), 0)

	cfg := emptied()
	check("clone", func() outcome { return clone(t, cfg, "acme/kit") }, both("four"), want.cloneCold)
	check("clone, warm", func() outcome { return clone(t, cfg, "acme/kit") }, both("four"), want.cloneWarm)
	equal(t, clone(t, cfg, "acme/kit@v1"), both("one"))
}

func TestGit(t *testing.T) {
	t.Parallel()
	checkServer(t, startGit(t, gittest.Options{}), requests{3, 1, 2, 3, 1})
}

func TestGitOverVersion0(t *testing.T) {
	t.Parallel()
	checkServer(t, startGit(t, gittest.Options{V0Only: true}), requests{3, 1, 3, 5, 1})
}

func TestDulwich(t *testing.T) {
	t.Parallel()
	checkServer(t, startDulwich(t), requests{2, 1, 2, 3, 1})
}

func TestGitea(t *testing.T) {
	t.Parallel()
	g := startGitea(t)
	overHTTP := func(t *testing.T) skilldriver.Config { return withToken(settings(t, g.url), g.token) }
	overSSH := func(t *testing.T) skilldriver.Config { return settings(t, g.sshBase, "GIT_SSH_COMMAND="+g.sshCommand) }

	t.Run("HTTP", func(t *testing.T) {
		s := server{base: g.url, token: g.token, commit: g.newRepo("kit")}
		checkServer(t, counted(t, s), requests{3, 1, 2, 3, 1})
		equal(t, fetch(t, settings(t, g.url), "acme/kit:deploy").codes, "repo_denied")
		equal(t, fetch(t, overHTTP(t), g.url+"/acme/kit/src/tag/v1/skills/deploy"), deploy("one"))
		g.call("DELETE", "/repos/acme/kit", "")
	})
	t.Run("SSH", func(t *testing.T) {
		s := server{base: g.sshBase, env: []string{"GIT_SSH_COMMAND=" + g.sshCommand}, commit: g.newRepo("kit")}
		checkServer(t, s, requests{})
	})
	t.Run("a renamed repo", func(t *testing.T) {
		g.newRepo("before")(kit("one"))
		g.call("PATCH", "/repos/acme/before", `{"name": "after"}`)
		equal(t, fetch(t, overHTTP(t), "acme/before:deploy"), deploy("one"))
		equal(t, clone(t, overHTTP(t), "acme/before"), both("one"))
	})
	t.Run("withdrawn access", func(t *testing.T) {
		g.newRepo("lent")(kit("one"))
		ways := []skilldriver.Config{overHTTP(t), overSSH(t)}
		for _, cfg := range ways {
			equal(t, fetch(t, cfg, "acme/lent:deploy"), deploy("one"))
			equal(t, clone(t, cfg, "acme/lent"), both("one"))
		}
		g.call("DELETE", "/repos/acme/lent/collaborators/agent", "")
		for _, cfg := range ways {
			equal(t, clone(t, cfg, "acme/lent").codes, "repo_denied")
			got := fetch(t, cfg, "acme/lent:deploy")
			equal(t, got.codes, "repo_denied")
			equal(t, got.skills, "")
		}
	})
	t.Run("a child's LFS and submodules", func(t *testing.T) { checkChild(t, g) })
}
