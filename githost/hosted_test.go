package githost_test

// Hosted services are imitated here, by what their documents and their users report.

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

func bodyOf(r *http.Request) string {
	body, _ := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	return string(body)
}

func isPost(r *http.Request) bool { return r.Method == http.MethodPost }

// likeAzure takes NAME.git for another repository, and insists on multi-ack.
func likeAzure(w http.ResponseWriter, r *http.Request, git http.Handler) {
	switch {
	case strings.Contains(r.URL.Path, ".git/"):
		http.Error(w, "TF401019: The Git repository does not exist", http.StatusNotFound)
	case isPost(r) && !strings.Contains(bodyOf(r), "multi_ack"):
		http.Error(w, "TF401041: Clients must support multi-ack", http.StatusBadRequest)
	default:
		git.ServeHTTP(w, r)
	}
}

func TestAzure(t *testing.T) {
	const repo = "org/My Project/_git/kit"
	host := gittest.Start(t, gittest.Options{V0Only: true, NoFilters: true, Fault: likeAzure})
	host.Push(repo, kit("one"))
	cfg := settings(t, host.URL)
	equal(t, fetch(t, cfg, repo+":deploy"), deploy("one"))
	equal(t, fetch(t, cfg, host.URL+"/org/My%20Project/_git/kit?path=/skills/deploy&version=GBmain"), deploy("one"))
	equal(t, clone(t, cfg, repo), both("one"))

	t.Setenv("PATH", "")
	equal(t, clone(t, cfg, repo).skills, both("one").skills)
}

func TestGitHubsThrottleOfAnonymousFetchesIsAnOutage(t *testing.T) {
	isAnonymousPost := func(r *http.Request) bool { return isPost(r) && r.Header.Get("Authorization") == "" }
	limiting := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		const line = "ERR GitHub is temporarily limiting some unauthenticated downloads"
		w.Header().Set("Content-Type", "application/x-git-upload-pack-result")
		fmt.Fprintf(w, "%04x%s", len(line)+4, line)
	}
	t.Run("locked", func(t *testing.T) {
		for _, throttle := range []gittest.Fault{gittest.Status(http.StatusUnauthorized), limiting} {
			host := serveKit(t, gittest.Options{})
			cfg := settings(t, host.URL)
			pinned := locked(t, cfg, "acme/kit:deploy")
			equal(t, fetch(t, pinned, "acme/kit:deploy"), deploy("one"))
			host.Push("acme/kit", kit("two"))
			host.SetFault(throttle.When(isAnonymousPost))
			equal(t, fetch(t, cfg, "acme/kit:deploy").codes, "stale")

			host.Reset()
			equal(t, fetch(t, pinned, "acme/kit:deploy"), deploy("one"))
			equal(t, host.Stats("").Requests, 0)
			pinned.CacheDir = t.TempDir()
			equal(t, fetch(t, pinned, "acme/kit:deploy").codes, "fetch_failed")
			host.SetFault(nil)
			equal(t, fetch(t, pinned, "acme/kit:deploy"), deploy("one"))
		}
	})
	eachWay(t, func(t *testing.T, options gittest.Options, get func(skilldriver.Config) outcome) {
		host := serveKit(t, options)
		cfg := settings(t, host.URL)
		equal(t, get(cfg), both("one"))
		host.Push("acme/kit", kit("two"))
		for _, throttle := range []gittest.Fault{gittest.Status(http.StatusUnauthorized), limiting} {
			host.SetFault(throttle.When(isAnonymousPost))
			for _, cfg.Offline = range []bool{false, true} {
				got := get(cfg)
				equal(t, got.skills, both("one").skills)
				equal(t, got.codes, "stale")
			}
		}
		cfg.Offline = false
		equal(t, get(withToken(cfg, token)), both("two"))
	})
}

func TestAWebPageIsNoRepository(t *testing.T) {
	page := func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, "<html>Please sign in</html>")
	}
	signIn := func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		if r.URL.Path == "/login" {
			page(w, r, git)
			return
		}
		http.Redirect(w, r, "/login?return_to="+r.URL.RequestURI(), http.StatusFound)
	}
	eachWay(t, func(t *testing.T, options gittest.Options, get func(skilldriver.Config) outcome) {
		host := serveKit(t, options)
		host.SetFault(page)
		contains(t, get(settings(t, host.URL)).messages, "not git's protocol")
		host.SetFault(signIn)
		equal(t, get(settings(t, host.URL)).codes, "repo_denied")
	})
}

func TestARefusalShowsTheHostsWordsMadeSafe(t *testing.T) {
	const link = "https://sso.invalid/orgs/acme/sso?authorization_request=A1"
	eachWay(t, func(t *testing.T, options gittest.Options, get func(skilldriver.Config) outcome) {
		options.Token = token
		options.Fault = func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			http.Error(w, "\x1b[2JAuthorize \u202e"+token+" at\n"+link, http.StatusForbidden)
		}
		got := get(withToken(settings(t, serveKit(t, options).URL), token))
		equal(t, got.codes, "repo_denied")
		contains(t, got.messages, link)
		for _, unsafe := range []string{"\x1b", "\u202e", token} {
			lacks(t, got.messages, unsafe)
		}
	})
}

func TestADumbHost(t *testing.T) {
	t.Parallel()
	host := serveKit(t, gittest.Options{})
	gittest.MustGit(t, host.Dir("acme/kit"), "update-server-info")
	host.SetFault(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		http.FileServer(http.Dir(host.Root)).ServeHTTP(w, r)
	})
	cfg := settings(t, host.URL)
	contains(t, fetch(t, cfg, "acme/kit:deploy").messages, `"dumb" HTTP protocol`)
	equal(t, clone(t, cfg, "acme/kit"), both("one")) // as the message advises
}

// addsSuffix routes only URLs with .git, and redirects a GET of another, as GitLab does.
func addsSuffix(w http.ResponseWriter, r *http.Request, git http.Handler) {
	switch {
	case strings.Contains(r.URL.Path, ".git/"):
		git.ServeHTTP(w, r)
	case isPost(r):
		http.NotFound(w, r)
	default:
		http.Redirect(w, r, strings.Replace(r.URL.RequestURI(), "/info/", ".git/info/", 1), http.StatusMovedPermanently)
	}
}

func TestWhatIsRememberedOfAHostSavesItsRequests(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		host   gittest.Options
		config string
	}{
		"protocol": {host: gittest.Options{V0Only: true}},
		"redirect": {host: gittest.Options{Fault: addsSuffix}},
		"login":    {host: gittest.Options{Token: token}, config: helper},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host := serveKit(t, c.host)
			host.Push("acme/next", kit("next"))
			cfg := settings(t, host.URL)
			cfg.GitEnv = gittest.Configured(t, c.config)
			requests := func(repo, version string) int {
				host.Reset()
				equal(t, fetch(t, cfg, host.URL+"/"+repo+"/-/tree/main/skills/deploy"), deploy(version))
				return host.Stats("").Requests
			}
			equal(t, requests("acme/kit", "one") > 3, true)
			equal(t, requests("acme/kit", "one"), 1)
			equal(t, requests("acme/next", "next"), 3)

			// A memory that has become wrong is corrected.
			host.Set(func(o *gittest.Options) { *o = gittest.Options{Fault: gittest.Status(404).When(hasSuffix)} })
			requests("acme/kit", "one")
			equal(t, requests("acme/kit", "one"), 1)
		})
	}
}

func hasSuffix(r *http.Request) bool { return strings.Contains(r.URL.Path, ".git/") }

func TestANameThatIsUsedAgainAfterARenameMeansTheNewRepository(t *testing.T) {
	t.Parallel()
	host := serveKit(t, gittest.Options{})
	host.Push("new/acme/kit", kit("renamed"))
	host.SetFault(gittest.Redirect(host.URL + "/new").For("acme/kit"))
	cfg := withToken(settings(t, host.URL), token)
	equal(t, fetch(t, cfg, "acme/kit:deploy"), deploy("renamed"))
	host.SetFault(nil)
	equal(t, fetch(t, cfg, "acme/kit:deploy"), deploy("one"))
}

func TestTheReposOfAHostShareOneConnection(t *testing.T) {
	t.Parallel()
	host := gittest.Start(t, gittest.Options{})
	var specs []string
	for i := range 5 {
		repo := fmt.Sprint("acme/kit", i)
		host.Push(repo, gittest.Commit{Files: gittest.Files{"SKILL.md": gittest.Skill(fmt.Sprint("s", i), "More.")}})
		specs = append(specs, repo+":*")
	}
	var connections atomic.Int32
	front := httptest.NewUnstartedServer(host)
	front.EnableHTTP2 = true
	front.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	front.StartTLS()
	defer front.Close()
	got := fetch(t, settings(t, front.URL, "GIT_SSL_NO_VERIFY=1"), specs...)
	equal(t, strings.Count(got.skills, "More."), len(specs))
	equal(t, connections.Load(), 1)
}

func TestAPastedPageLoadsOrItsAdviceDoes(t *testing.T) {
	t.Parallel()
	host := serveKit(t, gittest.Options{})
	host.Push("scm/P/kit", kit("one"))
	host.Push("acme/kit", gittest.Commit{Tag: "v1"})
	cfg := settings(t, host.URL)
	cfg.GitEnv = gittest.Configured(t, fmt.Sprintf("[url %q]\ninsteadOf = %s", host.URL, githost.DefaultBase))
	page := host.URL + "/acme/kit"
	for _, spec := range []string{
		page + "/blob/refs/heads/main/skills/deploy/SKILL.md", page + "/raw/refs/tags/v1/skills/deploy/SKILL.md",
		page + "/src/main/skills/deploy/", page + "/+/refs/heads/main/skills/deploy",
		host.URL + "/projects/P/repos/kit/browse/skills/deploy?at=refs%2Fheads%2Fmain",
		"https://raw.githubusercontent.com/acme/kit/refs/heads/main/skills/deploy/SKILL.md",
	} {
		equal(t, fetch(t, cfg, spec), deploy("one"))
	}
	suggestion := regexp.MustCompile(`(?:write|or) (\S+:[^\s,;]+)`)
	for _, spec := range []string{
		"acme/kit", "acme/kit/deploy", "acme/kit/skills/deploy", "acme/kit:deploy@v1", page, page + "?tab=readme#top",
	} {
		advice := suggestion.FindAllStringSubmatch(fetch(t, cfg, spec).messages, -1)
		equal(t, len(advice) > 0, true)
		for _, match := range advice {
			contains(t, fetch(t, cfg, strings.ReplaceAll(match[1], "SKILL", "deploy")).skills, deploy("one").skills)
		}
	}
}

func TestNpmsListWithASubpathOrASkillThatHasMoved(t *testing.T) {
	t.Parallel()
	host := serveKit(t, gittest.Options{})
	host.Push("acme/kit", gittest.Commit{Files: gittest.Files{"ja/review/SKILL.md": gittest.Skill("review", "Yomu.")}})
	cfg := settings(t, host.URL)
	cfg.SkillsFrom = filepath.Join(t.TempDir(), "skills-lock.json")
	must(t, os.WriteFile(cfg.SkillsFrom, []byte(`{"version": 1, "skills": {
		"deploy": {"source": "acme/kit/old", "sourceType": "github", "skillPath": "old/deploy/SKILL.md"},
		"review": {"source": "acme/kit", "sourceType": "github", "skillPath": "ja/review/SKILL.md"}}}`), 0o644))
	want := outcome{skills: deploy("one").skills + " review: Yomu."}
	equal(t, start(t, cfg), want)

	specs, err := cfg.ListedSkills()
	must(t, err)
	equal(t, start(t, locked(t, cfg, specs...)), want)
}
