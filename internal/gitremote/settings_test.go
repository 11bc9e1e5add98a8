package gitremote

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBadSettingsNameTheCause(t *testing.T) {
	for config, want := range map[string]string{
		"[http]\n\nextraHeader = \"hunter2\n":                         "line 3",
		"[url \"ext::hunter2 \"]\ninsteadOf = \"https://github.com\"": "insteadOf",
	} {
		host := Config{Env: gittest.Configured(t, config)}
		repo, _ := host.Repo("a/b")
		_, err := Open(t.Context(), host, repo)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %q", config, err, want)
		}
	}
}

func TestCredentialTellsLoginsApart(t *testing.T) {
	const https, ssh = "https://git.example.com/acme/kit", "git@git.example.com:acme/kit"
	credential := func(name, token, config string, env ...string) string {
		host := Config{Offline: true, Token: HostTokens(https, token, ""), Env: gittest.Configured(t, config, env...)}
		repo, err := host.Repo(name)
		must(t, err)
		e, err := Open(t.Context(), host, repo)
		must(t, err)
		return e.Credential()
	}
	const helper = "[credential]\nhelper = store"
	// Each row is one credential, in several spellings.
	rows := [][]string{
		{credential(https, "", ""), credential(https+".git", "", "[user]\nname = me", "HOME=/other")},
		{credential(https, "one", ""), credential(https, "one\n", "", "HOME=/other")},
		{credential(https, "two", "")},
		{credential("https://me:one@git.example.com/a/b", "", ""),
			credential("https://me:one@git.example.com/a/b", "two", "")},
		{credential("https://me:two@git.example.com/a/b", "", "")},
		{credential(https, "", "[http]\nextraHeader = Authorization: one")},
		{credential(https, "", "", "GIT_SSL_CERT=one.pem")},
		{credential(https, "", "", "GIT_ASKPASS=ask")},
		{credential(https, "", helper)},
		{credential(https, "", helper, "HOME=/other")},
		{credential(ssh, "", ""), credential(ssh, "one", helper, "SSH_AUTH_SOCK=/new")},
		{credential(ssh, "", "", "GIT_SSH_COMMAND=ssh -i one"), credential(ssh, "", "[core]\nsshCommand = ssh -i one")},
		{credential(ssh, "", "", "GIT_SSH_COMMAND=ssh -i two")},
	}
	rowOf := map[string]int{"": -1}
	for i, row := range rows {
		if other, taken := rowOf[row[0]]; taken {
			t.Errorf("rows %d and %d are both %q", other, i, row[0])
		}
		rowOf[row[0]] = i
		if len(slices.Compact(slices.Clone(row))) != 1 {
			t.Errorf("row %d has several digests: %q", i, row)
		}
	}
	if got := credential(https, "a\x00b", ""); got != "" {
		t.Errorf("without a usable token the credential is %q", got)
	}
}

func TestURLSettingsMatchAsInGit(t *testing.T) {
	const config = `[http "https://*.example.com"]
proxy = wildcard
[http "https://git.example.com/acme"]
proxy = path
[http "https://git.example.com"]
proxy = host
[http "https://git.example.com:8443/"]
proxy = port
[http]
proxy = any
`
	file := gittest.WriteFile(t, t.TempDir(), "config", config)
	for _, url := range []string{
		"https://git.example.com/acme/kit", "https://git.example.com/acmetoo/kit", "https://GIT.example.com:443/x",
		"https://git.example.com:8443/acme/kit", "https://b.example.com/x", "https://a.b.example.com/x",
		"http://git.example.com/x",
	} {
		e, err := route(Config{Env: gittest.Configured(t, config)}, Repo{URL: url})
		must(t, err)
		want := gittest.MustGit(t, "", "config", "--file", file, "--get-urlmatch", "http.proxy", url)
		if got, _ := e.httpSetting("proxy"); got != want {
			t.Errorf("%s got %q, and from git %q", url, got, want)
		}
	}
}

func TestProxyChoice(t *testing.T) {
	for _, c := range []struct{ config, env, want string }{
		{"", "HTTPS_PROXY=p:1 http_proxy=q", "http://p:1"},
		{"", "all_proxy=socks5://p", "socks5://p"},
		{"", "http_proxy=p", ""},
		{"[http]\nproxy = c", "https_proxy=p", "http://c"},
		{"[http]\nproxy =", "https_proxy=p", ""},
		{"[http]\nproxy = c", "NO_PROXY=other,.example.com", ""},
		{"", "https_proxy=p no_proxy=*", ""},
		{"", "https_proxy=p no_proxy=ample.com", "http://p"},
	} {
		host := Config{Env: gittest.Configured(t, c.config, strings.Fields(c.env)...)}
		e, err := route(host, Repo{URL: "https://git.example.com/a/b"})
		must(t, err)
		req, _ := http.NewRequest(http.MethodGet, e.URL, nil)
		got := ""
		if proxy, _ := e.proxy(req); proxy != nil {
			got = proxy.String()
		}
		if got != c.want {
			t.Errorf("%q with %s chose %s", c.config, c.env, cmp.Or(got, "none"))
		}
	}
}
