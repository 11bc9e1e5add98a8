package githost_test

import (
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

func basic(user, password string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+password))
}

// demanding answers 401 to a request that lacks the header.
func demanding(name, value string) gittest.Fault {
	lacksIt := func(r *http.Request) bool { return r.Header.Get(name) != value }
	return gittest.Status(http.StatusUnauthorized).When(lacksIt)
}

// demandingDigest takes only Digest authentication, which stands for all schemes that only git has.
func demandingDigest(w http.ResponseWriter, r *http.Request, git http.Handler) {
	sum := func(parts ...string) string { return fmt.Sprintf("%x", md5.Sum([]byte(strings.Join(parts, ":")))) }
	response := sum(sum("me", "git", token), "n0nce", sum(r.Method, r.URL.RequestURI()))
	if strings.Contains(r.Header.Get("Authorization"), response) {
		git.ServeHTTP(w, r)
		return
	}
	w.Header().Set("WWW-Authenticate", `Digest realm="git", nonce="n0nce"`)
	w.WriteHeader(http.StatusUnauthorized)
}

const helper = "[credential]\nhelper = \"!f() { echo username=me; echo password=" + token + "; }; f\"\n"

func TestWhateverLetsGitInLetsSkillsIn(t *testing.T) {
	t.Parallel()
	asMe, withCookie := demanding("Authorization", basic("me", token)), demanding("Cookie", "o="+token)
	header := "Authorization: " + basic("me", token)
	const cookies = "[http]\ncookieFile = ~/cookies\n"
	for name, c := range map[string]struct {
		host  gittest.Fault
		files gittest.Files // in the home directory
		env   string
	}{
		"helper": {host: asMe, files: gittest.Files{".gitconfig": helper}},
		"Digest": {host: demandingDigest, files: gittest.Files{".gitconfig": helper}},
		"netrc": {host: asMe, files: gittest.Files{".netrc": "# Logins\n" +
			"machine other.invalid login a password b stray\n\n" +
			"machine 127.0.0.1\r\n  login me\r\n  password " + token + "\r\ndefault login c password d\n"}},
		"netrc's default": {host: asMe, files: gittest.Files{".netrc": "default login me password " + token + "\n"}},
		"git -c":          {host: asMe, env: "GIT_CONFIG_PARAMETERS='http.extraHeader'='" + header + "'"},
		"an older git -c": {host: asMe, env: "GIT_CONFIG_PARAMETERS='a.b=it'\\''s' 'http.extraHeader=" + header + "'"},
		"cookie": {host: withCookie, files: gittest.Files{".gitconfig": cookies, "cookies": "# Cookies\n" +
			"#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\to\t" + token + "\t\n" +
			"127.0.0.1\tFALSE\t/\tFALSE\t1\texpired\tx\n127.0.0.1\tFALSE\t/other\tFALSE\t0\telsewhere\tx\n" +
			".other.invalid\tTRUE\t/\tFALSE\t0\tforeign\tx\n"}},
		"cookie header": {host: withCookie, files: gittest.Files{
			".gitconfig": cookies, "cookies": "Set-Cookie: o=" + token + "; domain=127.0.0.1; path=/\n",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host, home := serveKit(t, gittest.Options{Fault: c.host}), t.TempDir()
			for file, content := range c.files {
				gittest.WriteFile(t, home, file, content)
			}
			cfg := settings(t, host.URL, "HOME="+home, c.env)
			out, _ := shell(t, home, cfg.GitEnv, "git ls-remote "+host.CloneURL("acme/kit"))
			contains(t, out, "refs/heads/main")
			equal(t, fetch(t, cfg, "acme/kit:deploy"), deploy("one"))
			equal(t, clone(t, cfg, "acme/kit"), both("one"))

			// Whoever lacks the login is refused, which does not bind its owner.
			stranger := cfg
			stranger.GitEnv = gittest.Environ()
			equal(t, fetch(t, stranger, "acme/kit:deploy").codes, "repo_denied")
			cfg.Offline = true
			equal(t, fetch(t, cfg, "acme/kit:deploy").skills, deploy("one").skills)
		})
	}
}

func TestAURLsUserChoosesTheEntryInNetrc(t *testing.T) {
	t.Parallel()
	host, home := serveKit(t, gittest.Options{Fault: demanding("Authorization", basic("me", token))}), t.TempDir()
	gittest.WriteFile(t, home, ".netrc",
		"machine 127.0.0.1 login a password b\nmachine 127.0.0.1 login me password "+token)
	cfg := settings(t, strings.Replace(host.URL, "://", "://me@", 1), "HOME="+home)
	equal(t, fetch(t, cfg, "acme/kit:deploy"), deploy("one"))
}

func TestAHelperThatAnswersWithABearerToken(t *testing.T) {
	// Helpers can do that since git 2.46. Gitea's package brings a git of its own.
	t.Setenv("PATH", filepath.Dir(needGitea(t))+string(filepath.ListSeparator)+"/usr/bin:/bin")
	if exec.Command("git", "credential", "capability").Run() != nil {
		t.Skip("git is older than 2.46")
	}
	host := serveKit(t, gittest.Options{Fault: demanding("Authorization", "Bearer "+token)})
	cfg := settings(t, host.URL)
	cfg.GitEnv = gittest.Configured(t, "[credential]\nhelper = \"!f() { echo 'capability[]=authtype'; "+
		"echo authtype=Bearer; echo credential="+token+"; }; f\"\n")
	equal(t, fetch(t, cfg, "acme/kit:deploy"), deploy("one"))
	equal(t, clone(t, cfg, "acme/kit"), both("one"))
}

func TestATokensUserName(t *testing.T) {
	t.Parallel()
	host := serveKit(t, gittest.Options{})
	for secret, user := range map[string]string{
		"ghs_abc": "x-access-token", "glcbt-64_abc": "gitlab-ci-token", "the-jobs-own": "gitlab-ci-token",
		"ATATT3xabc": "x-bitbucket-api-token-auth",
	} {
		host.SetFault(demanding("Authorization", basic(user, secret)))
		cfg := withToken(settings(t, host.URL, "CI_JOB_TOKEN=the-jobs-own"), secret)
		equal(t, fetch(t, cfg, "acme/kit:deploy"), deploy("one"))
	}
}

func TestGHTokenComesBeforeGitHubToken(t *testing.T) {
	t.Parallel()
	env := map[string]string{"GH_TOKEN": "mine", "GITHUB_TOKEN": "the job's"}
	cfg, err := skilldriver.LoadConfigEnv(func(name string) string { return env[name] })
	must(t, err)
	equal(t, cfg.GitHubToken.Reveal(), "mine")
}

// eachWay runs a check for a fetch, a clone, and a clone that git makes all by itself.
func eachWay(t *testing.T, check func(t *testing.T, options gittest.Options, get func(skilldriver.Config) outcome)) {
	t.Parallel()
	asSkills := func(t *testing.T, cfg skilldriver.Config) outcome { return fetch(t, cfg, "acme/kit:*") }
	asRepo := func(t *testing.T, cfg skilldriver.Config) outcome { return clone(t, cfg, "acme/kit") }
	for name, way := range map[string]struct {
		get  func(*testing.T, skilldriver.Config) outcome
		host gittest.Options
	}{
		"skill": {get: asSkills}, "repo": {get: asRepo}, "repo by git": {asRepo, gittest.Options{V0Only: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(t, way.host, func(cfg skilldriver.Config) outcome { return way.get(t, cfg) })
		})
	}
}

func TestATokenIsSentAtOnce(t *testing.T) {
	eachWay(t, func(t *testing.T, options gittest.Options, get func(skilldriver.Config) outcome) {
		host := serveKit(t, options)
		equal(t, get(withToken(settings(t, host.URL), token)), both("one"))
		for _, request := range host.Requests("") {
			equal(t, request.Header.Get("Authorization"), basic("x-access-token", token))
		}
	})
}

func TestATokenWithoutAccessGivesWayToAHelperOrToNoLogin(t *testing.T) {
	eachWay(t, func(t *testing.T, options gittest.Options, get func(skilldriver.Config) outcome) {
		host := serveKit(t, options)
		cfg := withToken(settings(t, host.URL), "another-team's")
		hasToken := func(r *http.Request) bool { _, password, _ := r.BasicAuth(); return password == "another-team's" }
		host.SetFault(gittest.Status(http.StatusForbidden).When(hasToken))
		equal(t, get(cfg), both("one"))

		host.SetFault(func(w http.ResponseWriter, r *http.Request, git http.Handler) {
			if hasToken(r) {
				http.NotFound(w, r)
				return
			}
			demanding("Authorization", basic("me", token))(w, r, git)
		})
		refused := get(cfg)
		equal(t, refused.codes, "repo_denied")
		contains(t, refused.messages, "not found")
		cfg.GitEnv = gittest.Configured(t, helper)
		equal(t, get(cfg), both("one"))
	})
}

func TestASlowHelperRunsOnceForAHostAndIsNoOutage(t *testing.T) {
	t.Parallel()
	host := serveKit(t, gittest.Options{Token: token})
	var specs []string
	for i := range 3 {
		repo := fmt.Sprint("acme/more", i)
		host.Push(repo, gittest.Commit{Files: gittest.Files{"SKILL.md": gittest.Skill(fmt.Sprint("s", i), "More.")}})
		specs = append(specs, repo+":*")
	}
	dir := t.TempDir()
	program := gittest.WriteFile(t, dir, "helper", fmt.Sprintf(
		"#!/bin/sh\ntest $1 = get || exit 0\necho get >> %s/calls\ntest -e %[1]s/slow && sleep 4.5\n"+
			"echo username=me; echo password=%s\n", dir, token))
	cfg := settings(t, host.URL)
	cfg.GitEnv = gittest.Configured(t, "[credential]\nhelper = "+program)
	want := fetch(t, cfg, specs...)
	equal(t, clone(t, cfg, "acme/kit"), both("one"))

	gittest.WriteFile(t, dir, "slow", "")
	gittest.WriteFile(t, dir, "calls", "")
	host.Reset()
	equal(t, fetch(t, cfg, specs...), outcome{skills: want.skills})
	equal(t, strings.Count(read(t, dir, "calls"), "get"), 1)
	equal(t, host.Stats("").Requests, len(specs))
	equal(t, clone(t, cfg, "acme/kit"), both("one"))
}
