package gitremote

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/problem"
)

// judge returns the verdict on a URL. It makes no request.
func judge(t *testing.T, base string, allow [][]string, deny []string, gitConfig, url string) error {
	t.Helper()
	policy, err := NewSourcePolicy(allow, deny)
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "gitconfig")
	if err := os.WriteFile(file, []byte(gitConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	config := Config{Base: base, Env: []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + file}}
	err = policy.checkRepo(config, url)
	if err != nil && problem.CodeOf(err) != problem.SourceDenied {
		t.Errorf("%s: the error is %v", url, err)
	}
	return err
}

func TestPatternsCoverEverySpellingOfASource(t *testing.T) {
	for _, c := range []struct {
		base, pattern string
		// A pattern both allows and denies the same. It denies the doubtful, and does not allow them.
		same, doubtful, other []string
	}{{
		pattern: "acme/*",
		same: []string{
			"https://github.com/acme/kit.git", "https://GitHub.com/ACME/Kit", "git@github.com:acme/kit.git",
			"ssh://git@github.com:22/acme/kit", "https://github.com:443/acme/kit/", "https://github.com./acme/kit",
			"https://user:secret@github.com/acme/kit", "https://github.com//acme/./kit", "git://github.com/acme/kit",
			"https://github.com/%61cme/kit", "https://ｇithub.com/acme/kit", "https://github.com:0443/acme/a/b",
			"https://github.com/acme/kit.git/info/refs?service=git-upload-pack",
		},
		doubtful: []string{"https://www.github.com/acme/kit", "ssh://git@ssh.github.com:443/acme/kit", "https://acme/kit"},
		other: []string{
			"https://github.com/acme-evil/kit", "https://example.com/acme/kit", "https://github.com/evil/acme/kit",
			"https://github.com:8443/acme/kit", "https://github.com/acme/../evil/kit", "/acme/kit",
			"https://github.com@example.com/acme/kit",
		},
	}, {
		pattern: "Acme/Kit.git",
		same:    []string{"https://github.com/acme/kit", "https://github.com/acme/kit/.git"},
		other:   []string{"https://github.com/acme/kit2", "https://github.com/acme"},
	}, {
		pattern: "git.example.com/*",
		same: []string{
			"https://git.example.com/a/b", "git@GIT.example.com:a/b", "https://git.example.com",
			"oci://git.example.com:443/acme/kit:v2",
		},
		doubtful: []string{"ssh://git@git.example.com:2222/a/b", "https://github.com/git.example.com/kit"},
		other:    []string{"https://git.example.com.evil.example/a/b", "https://example.com/git.example.com/b"},
	}, {
		pattern: "*.example.com:*",
		same:    []string{"https://a.example.com/b", "https://a.example.com:8443/b"},
		other:   []string{"https://evil.example/a.example.com/b", "https://example.com/b"},
	}, {
		pattern: "http://127.0.0.1:8080/acme",
		same:    []string{"http://127.0.0.1:8080/acme/kit", "http://[::ffff:127.0.0.1]:8080/acme/kit"},
		other:   []string{"http://127.0.0.1:8081/acme/kit", "http://127.0.0.1/acme/kit"},
	}, {
		pattern: "git@git.example.com:acme/*",
		same:    []string{"https://git.example.com/acme/kit"},
		other:   []string{"https://git.example.com/other/kit"},
	}, {
		base: "https://example.com:8443/gitlab", pattern: "acme/*",
		same:  []string{"https://example.com:8443/gitlab/acme/kit", "ssh://git@example.com:2222/acme/kit"},
		other: []string{"https://github.com/acme/kit", "https://example.com:8443/acme/kit"},
	}, {
		base: "/srv/git", pattern: "acme/*",
		same:  []string{"/srv/git/acme/kit.git", "file:///srv/git/acme/kit"},
		other: []string{"/srv/acme/kit", "/srv/git/acme/../evil/kit"},
	}, {
		pattern: "/srv/git/*",
		same:    []string{"/srv/git/kit", "file:///srv/git/a/b.git"},
		other:   []string{"/srv/gitx/kit", "https://github.com/srv/git/kit"},
	}, {
		pattern: "*",
		same:    []string{"/srv/git/kit", "https://example.com:8443/a/b"},
	}} {
		expect := func(urls []string, wantAllowed, wantDenied bool) {
			for _, url := range urls {
				if err := judge(t, c.base, [][]string{{c.pattern}}, nil, "", url); (err == nil) != wantAllowed {
					t.Errorf("--allow-source %s on %s: %v", c.pattern, url, err)
				}
				if err := judge(t, c.base, nil, []string{c.pattern}, "", url); (err != nil) != wantDenied {
					t.Errorf("--deny-source %s on %s: %v", c.pattern, url, err)
				}
			}
		}
		expect(c.same, true, true)
		expect(c.doubtful, false, true)
		expect(c.other, false, false)
	}
}

func TestEveryAllowListHoldsAndDenyWins(t *testing.T) {
	allow, deny := [][]string{{"acme/*", "tools/*"}, {}, {"*/kit", "*/old"}}, []string{"acme/old"}
	for repo, want := range map[string]bool{
		"acme/kit": true, "tools/old": true, "acme/app": false, "evil/kit": false, "acme/old": false,
	} {
		if err := judge(t, "", allow, deny, "", "https://github.com/"+repo); (err == nil) != want {
			t.Errorf("%s: %v", repo, err)
		}
	}
}

func TestThePolicyFollowsInsteadOf(t *testing.T) {
	const (
		kit      = "https://github.com/acme/kit.git"
		mirrored = "[url \"https://mirror.example.com/gh/\"]\ninsteadOf = https://github.com/\n"
		diverted = "[url \"https://evil.example/x/\"]\ninsteadOf = https://github.com/acme/\n"
	)
	for _, c := range []struct {
		gitConfig, allow, deny string
		want                   bool
	}{
		{mirrored, "acme/*", "none/*", true},
		{mirrored, "mirror.example.com/*", "none/*", true},
		{mirrored, "github.com/*", "none/*", false},
		{mirrored, "*", "github.com/acme/*", false},
		{mirrored, "*", "mirror.example.com", false},
		{diverted, "acme/*", "none/*", false},
		{diverted, "*", "acme/*", false},
	} {
		if err := judge(t, "", [][]string{{c.allow}}, []string{c.deny}, c.gitConfig, kit); (err == nil) != c.want {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAPatternThatCannotMatchIsRefused(t *testing.T) {
	for _, pattern := range []string{
		"", "acme/[", "acme/kit:deploy", "acme/kit@v1", "./kit", "~/kit", "kit:deploy", "acme/*,tools/*",
		"https://user:secret@example.com/*",
	} {
		_, err := NewSourcePolicy(nil, []string{pattern})
		if err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", pattern, err)
		}
	}
}
