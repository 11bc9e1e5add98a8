package environment_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/githost"
)

func TestParseRepos(t *testing.T) {
	local := filepath.Join(t.TempDir(), "job@2", "app")
	must(t, os.MkdirAll(local, 0o755))
	for text, want := range map[string]string{
		"acme/app":                               "acme/app",
		"acme/app@team/q3/try":                   "acme/app@team/q3/try",
		"acme/app@pkg@1.2":                       "acme/app@pkg@1.2",
		"acme/app@HEAD":                          "acme/app",
		"git@github.com:acme/app.git":            "acme/app",
		"git@github.com:acme/app.git@v1":         "acme/app@v1",
		"https://me:p@ss@git.invalid/a/app@v1":   "git.invalid/a/app@v1",
		"ssh://git@git.invalid:2222/a/app.git@x": "git.invalid/a/app@x",
		local:                                    "app",
		local + "@v1":                            "app@v1",
	} {
		repos, err := environment.ParseRepos([]string{" " + text + "\r\n"}, githost.Config{})
		must(t, err)
		equal(t, fmt.Sprint(repos), "["+want+"]")
	}
}

func TestParseReposCollapsesDuplicates(t *testing.T) {
	repos, err := environment.ParseRepos([]string{
		"acme/web", "acme/app", "ACME/App", "git@github.com:acme/web.git",
	}, githost.Config{})
	must(t, err)
	equal(t, fmt.Sprint(repos), "[acme/web acme/app]")
}

func TestParseReposRefuses(t *testing.T) {
	for text, want := range map[string]string{
		"acme/app,fork/App":                     `both be cloned into the directory "App"`,
		"acme/app,acme/app@v1":                  "acme/app and acme/app@v1",
		"app":                                   "write OWNER/REPO",
		"acme/app@":                             "must follow the @",
		"acme/app@--force":                      "not a valid branch",
		"acme/app@main:other":                   "not a valid branch",
		"acme/app@a..b":                         "not a valid branch",
		"acme/app@" + strings.Repeat("x", 1025): "longer than 1024",
		"https://me:hunter2/x@git.invalid/a/app@v1": "%2F",
		"me:hunter2@git.invalid/a/app":              "URL with its scheme",
		"https://github.com/acme/app/tree/main":     "web page",
	} {
		_, err := environment.ParseRepos(strings.Split(text, ","), githost.Config{})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80s gave %v, want %q", text, err, want)
		}
	}
}

func FuzzParseRepos(f *testing.F) {
	for _, seed := range []string{
		"acme/app@v1", "git@host:a/b.git@x/y", "https://u:p@host:8443/a/b", "./a@b", "acme/app@-x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		repos, err := environment.ParseRepos([]string{text}, githost.Config{})
		if err != nil {
			return
		}
		repo := repos[0]
		if dir := repo.Dir(); !filepath.IsLocal(dir) || filepath.Base(dir) != dir || dir == "." || dir == ".git" ||
			strings.HasPrefix(repo.Ref, "-") || strings.HasPrefix(repo.URL, "-") {
			t.Fatalf("%q gave the directory %q, the URL %q and the ref %q", text, dir, repo.URL, repo.Ref)
		}
	})
}
