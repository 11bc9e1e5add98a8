package gittest

import (
	"os"
	"os/exec"
	"path/filepath"
)

// TB is the part of testing.TB that fixtures need.
type TB interface {
	Helper()
	Fatal(args ...any)
	Skip(args ...any)
	Cleanup(func())
	TempDir() string
}

// Fixture is a [Server] that lives as long as a test, and fails it on an error.
type Fixture struct {
	*Server
	t TB
}

// Start serves an empty directory until the test ends.
func Start(t TB, options Options) *Fixture {
	t.Helper()
	server, err := NewServer(t.TempDir(), options)
	check(t, err)
	t.Cleanup(server.Close)
	return &Fixture{server, t}
}

// Push adds c to "owner/repo", which it creates if needed, and returns the hash.
func (f *Fixture) Push(repo string, c Commit) string {
	f.t.Helper()
	hash, err := f.Commit(repo, c)
	check(f.t, err)
	return hash
}

// MustGit is [Git] for a command that has to succeed.
func MustGit(t TB, dir string, args ...string) string {
	t.Helper()
	out, err := Git(dir, args...)
	check(t, err)
	return out
}

// WriteFile makes an executable file, and its directory, and returns its path.
func WriteFile(t TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	_ = os.Remove(path) // it may be read-only
	check(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

// Configured is an [Environ] in which git has this configuration.
func Configured(t TB, config string, extra ...string) []string {
	t.Helper()
	return append(Environ(extra...), "GIT_CONFIG_GLOBAL="+WriteFile(t, t.TempDir(), "config", config))
}

// Need returns the path of the first of the programs that is installed.
// Without one it skips the test, or fails it when CI is set.
func Need(t TB, programs ...string) string {
	t.Helper()
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatal(programs[0], "is not installed")
	}
	t.Skip(programs[0], "is not installed")
	return ""
}

func check(t TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
