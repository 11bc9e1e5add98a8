package gitfiles

import (
	"os"
	"path/filepath"
	"testing"
)

func TestExcludes(t *testing.T) {
	for _, name := range []string{"XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"} {
		t.Setenv(name, "") // restores it after the test
		os.Unsetenv(name)
	}
	const setting = "[Core]\n\texcludesFile = ~/mine\n"
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"the default file":            {nil, "default"},
		"the user's setting":          {map[string]string{".gitconfig": setting}, "mine"},
		"after a dotted section":      {map[string]string{".gitconfig": "[a.b]\n\tc = d\n" + setting}, "mine"},
		"through include":             {map[string]string{".gitconfig": "[include]\n\tpath = more\n", "more": setting}, "mine"},
		"through includeIf":           {map[string]string{".gitconfig": "[includeIf \"gitdir:repo/\"]\n\tpath = more\n", "more": setting}, "mine"},
		"the repo's own setting wins": {map[string]string{".gitconfig": "[core]\nexcludesFile = ~/other\n", "repo/.git/config": setting}, "mine"},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			write(t, home, map[string]string{".config/git/ignore": "default", "mine": "mine", "repo/.git/HEAD": "ref: refs/heads/main"})
			write(t, home, c.files)
			if got := New(home).Excludes(filepath.Join(home, "repo")); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}
