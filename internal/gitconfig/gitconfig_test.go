package gitconfig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// FuzzParse compares the parser with git's own.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"\ufeff[Core]\r\n\tAskPass = a b  c ; comment\r\n\tbare\r\n",
		"[url \"https://H/a\\\"b\"] insteadOf = \"x # y \"\n[a.B]\nc=\n",
		"[alias]\nl = \"!f() { \\\n echo \\\"\\t\\n\\\\\\\"; }; f\"",
		"[a]\nb = \"open\n", "[a]\nb = \\q", "[a\nb", "[a]\nb c",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := Parse(text)
		file := gittest.WriteFile(t, t.TempDir(), "config", text)
		out, gitErr := gittest.Git("", "config", "--list", "-z", "--file", file)
		if gitErr != nil || strings.Contains(text, "\x00") {
			return
		}
		var want Settings
		for line := range strings.SplitSeq(out, "\x00") {
			if key, value, hasValue := strings.Cut(line, "\n"); hasValue {
				want = append(want, Setting{key, value})
			} else if key != "" {
				want = append(want, Setting{key, "true"})
			}
		}
		// Versions of git differ on a tab or a carriage return inside a value.
		blank := strings.NewReplacer("\t", " ", "\r", " ")
		same := func(a, b Setting) bool { return a.Key == b.Key && blank.Replace(a.Value) == blank.Replace(b.Value) }
		if err != nil || !slices.EqualFunc(got, want, same) {
			t.Fatalf("%q gave %q, %v; git reads %q", text, got, err, want)
		}
	})
}

func TestSettingsComeFromWhereGitLooks(t *testing.T) {
	home := t.TempDir()
	rule := func(to, from string) string { return fmt.Sprintf("[url %q]\ninsteadOf = host/%s\n", to+"/", from) }
	gittest.WriteFile(t, home, ".config/git/config", rule("xdg", "a/"))
	gittest.WriteFile(t, home, ".gitconfig", rule("home", "")+"[include]\npath = ~/more/one\npath = missing\n")
	gittest.WriteFile(t, home, "more/one", "[a.b]\n[include]\npath = two\n")
	gittest.WriteFile(t, home, "more/two", rule("included", "b/"))
	settings, err := Load(Env{
		"HOME=" + home, "GIT_CONFIG_SYSTEM=" + gittest.WriteFile(t, home, "system", rule("system", "c/")),
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=URL.Env/.insteadOf", "GIT_CONFIG_VALUE_0=host/d/",
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"a/x": "xdg/x", "b/x": "included/x", "c/x": "system/x", "d/x": "Env/x", "e/x": "home/e/x",
	} {
		if got := settings.RewriteURL("host/" + name); got != want {
			t.Errorf("%s became %q, want %q", name, got, want)
		}
	}
}

// askGit returns the value that git itself finds in dir.
func askGit(t *testing.T, env []string, dir, key string) string {
	cmd := exec.CommandContext(t.Context(), "git", "config", "--default=", key)
	cmd.Dir, cmd.Env = dir, append(slices.Clone(env), "PWD="+dir)
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(out))
}

func TestConditionalIncludesAgreeWithGit(t *testing.T) {
	home := filepath.Join(t.TempDir(), "home")
	repo, linked, link := filepath.Join(home, "Work", "app"), filepath.Join(home, "try"), filepath.Join(home, "link")
	gittest.MustGit(t, "", "init", "--initial-branch=topic/one", repo)
	gittest.MustGit(t, repo, "commit", "--allow-empty", "--message=first")
	gittest.MustGit(t, repo, "remote", "add", "origin", "https://git.example.com/acme/app.git")
	gittest.MustGit(t, repo, "worktree", "add", linked)
	if err := os.Symlink(repo, link); err != nil {
		t.Fatal(err)
	}
	conditions := []string{
		"gitdir:~/Work/", "gitdir:~/work/", "gitdir/i:~/work/", "gitdir:./Work/", "gitdir:Work/", "gitdir:ork/",
		"gitdir:app/.git", "gitdir:app/.git/", "gitdir:app", "gitdir:~/*/.git", "gitdir:~/**/a?p/", "gitdir:[!x]pp/",
		"gitdir:~/link/", "gitdir:/", "gitdir:~/try/", "onbranch:topic/", "onbranch:topic", "onbranch:t*", "other:x",
		"hasconfig:remote.*.url:https://git.example.com/acme/**", "hasconfig:remote.*.url:https://*/app.git",
	}
	var config strings.Builder
	for i, condition := range conditions {
		fmt.Fprintf(&config, "[includeIf %q]\npath = more/%d\n", condition, i)
		gittest.WriteFile(t, home, fmt.Sprint("more/", i), fmt.Sprintf("[met]\nc%d = yes\n", i))
	}
	gittest.WriteFile(t, home, ".gitconfig", config.String())
	env := gittest.Environ("HOME=" + home)
	for _, dir := range []string{repo, linked, link} {
		settings, err := LoadFor(env, dir)
		if err != nil {
			t.Fatal(err)
		}
		for i, condition := range conditions {
			key := fmt.Sprint("met.c", i)
			if got, want := settings.Get(key), askGit(t, env, dir, key); got != want {
				t.Errorf("%s in %s: got %q, and from git %q", condition, filepath.Base(dir), got, want)
			}
		}
	}
}

func TestExcludesFile(t *testing.T) {
	home, repo := t.TempDir(), t.TempDir()
	env := gittest.Environ("HOME=" + home)
	for _, step := range []struct{ dir, file, text, want string }{
		{home, ".gitconfig", "", filepath.Join(home, ".config/git/ignore")},
		{home, ".gitconfig", "[core]\nexcludesFile = ~/mine\n[broken", filepath.Join(home, "mine")},
		{repo, ".git/config", "[core]\nexcludesFile = ours", filepath.Join(repo, "ours")},
		{repo, ".git/config.worktree", "[core]\nexcludesFile =", filepath.Join(repo, "ours")},
		{repo, ".git/config", "[extensions]\nworktreeConfig", ""},
	} {
		gittest.WriteFile(t, step.dir, step.file, step.text)
		settings, _ := LoadFor(env, repo)
		if got := settings.ExcludesFile(env, repo); got != step.want {
			t.Errorf("after %q in %s: got %q, want %q", step.text, step.file, got, step.want)
		}
	}
	if got := (Settings{}).ExcludesFile(Env{}, repo); got != "" {
		t.Errorf("without a home: got %q", got)
	}
}

func TestBadConfigurationNamesTheCause(t *testing.T) {
	for config, want := range map[string]string{
		"[http]\n\nextraHeader = \"hunter2\n":                    "config: line 3 is not valid",
		"[include]\n" + strings.Repeat("path = config\n", 20):    "more than 10 deep",
		"[include]\n" + strings.Repeat("path = missing\n", 2000): "more than 1000 files",
	} {
		_, err := Load(gittest.Configured(t, config))
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %q", config, err, want)
		}
	}
}
