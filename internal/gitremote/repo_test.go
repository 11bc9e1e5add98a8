package gitremote

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

func TestRepo(t *testing.T) {
	for _, c := range []struct{ base, text, name, url, key string }{
		{"", " acme/Kit\n", "acme/Kit", "https://github.com/acme/Kit.git", "github.com/acme/kit"},
		{"", "github.com/acme/kit.git/", "acme/kit", "https://github.com/acme/kit.git", "github.com/acme/kit"},
		{"", "https://GitHub.com:443/acme/kit/", "acme/kit", "https://GitHub.com/acme/kit", "github.com/acme/kit"},
		{"", "git@github.com:acme/kit.git", "acme/kit", "git@github.com:acme/kit.git", "github.com/acme/kit"},
		{"", "ssh://git:pw@host:2222/a/kit", "host/a/kit", "ssh://git@host:2222/a/kit", "host:2222/a/kit"},
		{"", "git@[::1]:a/kit", "::1/a/kit", "git@[::1]:a/kit", "[::1]/a/kit"},
		{"", "https://org@host/org/My%20App/_git/kit", "host/org/My App/_git/kit", "https://host/org/My%20App/_git/kit",
			"host/org/my app/_git/kit"},
		{"", "file:///srv/Git/kit.git", "kit", "/srv/Git/kit.git", "/srv/Git/kit"},
		{"", "~/kit/.git", "kit", "/home/me/kit/.git", "/home/me/kit"},
		{"https://host:8443/git/", "group/sub/kit", "group/sub/kit", "https://host:8443/git/group/sub/kit.git",
			"host:8443/git/group/sub/kit"},
		{"git@host:", "acme/kit", "acme/kit", "git@host:acme/kit.git", "host/acme/kit"},
		{"/srv/git", "acme/kit", "acme/kit", "/srv/git/acme/kit", "/srv/git/acme/kit"},
	} {
		repo, err := Config{Base: c.base, Env: []string{"HOME=/home/me"}}.Repo(c.text)
		if err != nil || repo.Name != c.name || repo.URL != c.url || repo.Key() != c.key ||
			!strings.EqualFold(repo.Dir(), "kit") {
			t.Errorf("%q under %q gave %q, %q, %q, %q, %v", c.text, c.base, repo.Name, repo.URL, repo.Key(), repo.Dir(),
				err)
		}
	}
}

func TestRepoRefuses(t *testing.T) {
	for _, text := range []string{
		"", "kit", "acme/", "acme//kit", "acme/..", "acme/.git", "acme/k it", "-acme/kit", "--help",
		"ssh://-host/a/b", "ssh://-user@host/a/b", "-host:a/b", "host:-a/b", "ssh://a;b/c/d", "ext::helper",
		"ftp://host/a/b",
		"https://host", "https://host/a/../b", "https://host/a/b?token=hunter2", "https://host/a/b%0A",
		"file://relative/a",
		"https://me:hunter2#@host/a/b", "me:hunter2@host/a/b", "acme/" + strings.Repeat("k", maxAddress),
	} {
		if repo, err := (Config{}).Repo(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.80q gave %q, %v", text, repo.URL, err)
		}
	}
	if _, err := (Config{Base: "git.example.com"}).Repo("acme/kit"); err == nil ||
		!strings.Contains(err.Error(), "with its scheme") {
		t.Error(err)
	}
}

func TestATypedPasswordIsNeverShown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// With a bare @ and then a bare / it would be a good URL of another host.
		password := "Zq" + rapid.StringMatching(`[a-z0-9@:#?%! ]{0,8}|[a-z0-9/:#?%! ]{0,8}`).Draw(t, "middle") + "Qz"
		if rapid.Bool().Draw(t, "escaped") {
			password = url.PathEscape(password)
		}
		text := "https://me:" + password + "@host/acme/kit.git"
		repo, err := Config{}.Repo(text)
		encoded, _ := json.Marshal(repo)
		shown := fmt.Sprintf("%s %#v %+v %v %s %s", encoded, repo, struct{ r Repo }{repo}, err, repo.Key(),
			gitsyntax.Redact("clone "+text+" now"))
		if strings.Contains(shown, "Zq") || strings.Contains(shown, "Qz") {
			t.Fatal(shown)
		}
	})
}

func TestHostTokens(t *testing.T) {
	for _, c := range []struct{ base, url, want string }{
		{"https://git.example.com/scm", "https://GIT.example.com:443/a/b", "base"},
		{"https://git.example.com", "http://git.example.com/a/b", ""},
		{"https://git.example.com", "https://git.example.com:8443/a/b", ""},
		{"https://git.example.com", "https://sub.git.example.com/a/b", ""},
		{"https://git.example.com", "https://github.com/a/b", "github"},
		{"https://git.example.com", "http://github.com/a/b", ""},
		{"", "https://github.com/a/b", "base"},
		{"", "https://github.com.example.com/a/b", ""},
	} {
		got, err := HostTokens(c.base, "base\n", "github")(t.Context(), Repo{URL: c.url})
		if got != c.want || err != nil {
			t.Errorf("%s under %s got %q, %v", c.url, c.base, got, err)
		}
	}
}

func FuzzRepo(f *testing.F) {
	for _, seed := range []string{
		"acme/kit", "git@host:a/b.git", "https://u:p@[::1]:8443/a/b%20c", "file:///a/b", "./a", "0: /",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_ = gitsyntax.Redact(text)
		repo, err := Config{}.Repo(text)
		if err != nil {
			return
		}
		again, err := Config{}.Repo(repo.URL)
		if err != nil || again.Key() != repo.Key() || again.login != nil || strings.HasPrefix(repo.URL, "-") {
			t.Fatalf("%q gave %q, which gave %q, %v", text, repo.URL, again.URL, err)
		}
	})
}
