package githost

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// write makes an executable file and returns its path.
func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// configured is an environment in which git has this configuration.
func configured(t *testing.T, config string, env ...string) []string {
	return gittest.Environ(append(env, "GIT_CONFIG_GLOBAL="+write(t, t.TempDir(), "config", config))...)
}

// FuzzParseConfig compares the parser with git's own.
func FuzzParseConfig(f *testing.F) {
	for _, seed := range []string{
		"\ufeff[Core]\r\n\tAskPass = a b  c ; comment\r\n\tbare\r\n",
		"[url \"https://H/a\\\"b\"] insteadOf = \"x # y \"\n[a.B]\nc=\n",
		"[alias]\nl = \"!f() { \\\n echo \\\"\\t\\n\\\\\\\"; }; f\"",
		"[a]\nb = \"open\n", "[a]\nb = \\q", "[a\nb", "[a]\nb c",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseConfig(text)
		out, gitErr := gittest.Git("", "config", "--list", "-z", "--file", write(t, t.TempDir(), "config", text))
		if gitErr != nil || strings.Contains(text, "\x00") {
			return
		}
		var want []setting
		for entry := range strings.SplitSeq(out, "\x00") {
			if key, value, hasValue := strings.Cut(entry, "\n"); hasValue {
				want = append(want, setting{key, value})
			} else if key != "" {
				want = append(want, setting{key, "true"})
			}
		}
		// Versions of git differ on a tab or a carriage return inside a value.
		blank := strings.NewReplacer("\t", " ", "\r", " ")
		same := func(a, b setting) bool { return a.key == b.key && blank.Replace(a.value) == blank.Replace(b.value) }
		if err != nil || !slices.EqualFunc(got, want, same) {
			t.Fatalf("%q gave %q, %v; git reads %q", text, got, err, want)
		}
	})
}

func TestSettingsComeFromWhereGitLooks(t *testing.T) {
	home := t.TempDir()
	rule := func(to, from string) string {
		return "[url \"https://" + to + "/\"]\ninsteadOf = https://github.com/" + from + "\n"
	}
	write(t, home, ".config/git/config", rule("xdg", "a/"))
	write(t, home, ".gitconfig", rule("home", "")+"[include]\npath = ~/more/one\npath = missing\n")
	write(t, home, "more/one", "[include]\npath = two\n")
	write(t, home, "more/two", rule("included", "b/"))
	host := Config{Env: []string{
		"HOME=" + home, "GIT_CONFIG_SYSTEM=" + write(t, home, "system", rule("system", "c/")),
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=URL.https://u:p@Env/.insteadOf", "GIT_CONFIG_VALUE_0=https://github.com/d/",
	}}
	for name, want := range map[string]string{"a/x": "xdg/x", "b/x": "included/x", "c/x": "system/x", "d/x": "Env/x", "e/x": "home/e/x"} {
		repo, _ := host.Repo(name)
		if got, err := host.Resolve(repo); got.URL != "https://"+want+".git" {
			t.Errorf("%s gave %q, %v", name, got.URL, err)
		}
	}
}

func TestBadSettingsNameTheCause(t *testing.T) {
	for config, want := range map[string]string{
		"[http]\n\nextraHeader = \"hunter2\n":                         "line 3",
		"[include]\npath = config":                                    "more than 10 deep",
		"[url \"ext::hunter2 \"]\ninsteadOf = \"https://github.com\"": "insteadOf",
	} {
		host := Config{Env: configured(t, config)}
		repo, _ := host.Repo("a/b")
		if _, err := host.Endpoint(t.Context(), repo); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %q", config, err, want)
		}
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
	file := write(t, t.TempDir(), "config", config)
	list, err := parseConfig(config)
	must(t, err)
	for _, url := range []string{
		"https://git.example.com/acme/kit", "https://git.example.com/acmetoo/kit", "https://GIT.example.com:443/x",
		"https://git.example.com:8443/acme/kit", "https://b.example.com/x", "https://a.b.example.com/x", "http://git.example.com/x",
	} {
		at, _ := parseAddress(url)
		want := gittest.MustGit(t, "", "config", "--file", file, "--get-urlmatch", "http.proxy", url)
		if got, _ := settings(list).http(at, "proxy"); got != want {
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
		e, err := Config{Env: configured(t, c.config, strings.Fields(c.env)...)}.route(Repo{URL: "https://git.example.com/a/b"})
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
