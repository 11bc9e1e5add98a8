package gitfiles

import (
	"os"
	"path/filepath"
	"testing"
)

func TestUserExcludes(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GIT_CONFIG_GLOBAL", "")
	home := t.TempDir()
	// Each file is added to those before it.
	for _, c := range []struct{ name, text, want string }{
		{"mine", "*.key", ""},
		{".config/git/ignore", ".env", ".env"},
		{".gitconfig", "[Core]\n\texcludesFile = ~/mine\n", "*.key"},
	} {
		name := filepath.Join(home, c.name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(c.text), 0o644); err != nil {
			t.Fatal(err)
		}
		if got := New(home).Excludes(t.TempDir()); got != c.want {
			t.Errorf("with %s: got %q, want %q", c.name, got, c.want)
		}
	}
}
