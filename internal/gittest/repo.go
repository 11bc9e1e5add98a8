// Package gittest builds git repositories and serves them on loopback with the
// real git and sshd, for tests, benchmarks and examples.
package gittest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Files maps slash-separated paths to their content.
type Files map[string]string

// Commit describes a change on top of a branch. Dates and names are fixed, so
// equal histories have equal hashes.
type Commit struct {
	Branch      string // default "main", which is also HEAD
	From        string // the parent; default the branch's tip, else main's
	Tag         string // an annotated tag to put on the commit
	Files       Files
	Executables Files
	Links       map[string]string // path to target
	Submodules  []Submodule       // also writes .gitmodules
	Remove      []string          // files or directories
}

// Submodule is a gitlink and its entry in .gitmodules.
type Submodule struct{ Path, URL, Commit string }

const signature = "Fixture <fixture@example.com> 1700000000 +0000"

// Write adds c to the bare repository at dir, which it creates if needed, and
// returns the commit's hash.
func Write(dir string, c Commit) (string, error) {
	if _, err := os.Stat(filepath.Join(dir, "HEAD")); err != nil {
		if _, err := Git("", "init", "--quiet", "--bare", "--template=", "--initial-branch=main", dir); err != nil {
			return "", err
		}
	}
	branch := "refs/heads/" + cmp.Or(c.Branch, "main")
	parent := c.From
	for _, ref := range []string{branch, "refs/heads/main"} {
		if _, err := os.Stat(filepath.Join(dir, ref)); parent == "" && err == nil {
			parent = ref
		}
	}
	return run(dir, c.script(branch, parent), "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--force")
}

// script is the commit in git fast-import's language.
func (c Commit) script(branch, parent string) io.Reader {
	var b bytes.Buffer
	fmt.Fprintf(&b, "commit %s\nmark :1\ncommitter %s\ndata 7\nchange\n", branch, signature)
	if parent != "" {
		fmt.Fprintf(&b, "from %s^0\n", parent)
	}
	for _, path := range c.Remove {
		fmt.Fprintf(&b, "D %s\n", quote(path))
	}
	writeBlobs(&b, "100644", c.Files)
	writeBlobs(&b, "100755", c.Executables)
	writeBlobs(&b, "120000", c.Links)
	modules := Files{}
	for _, s := range c.Submodules {
		fmt.Fprintf(&b, "M 160000 %s %s\n", s.Commit, quote(s.Path))
		modules[".gitmodules"] += fmt.Sprintf("[submodule %q]\n\tpath = %s\n\turl = %s\n", s.Path, s.Path, s.URL)
	}
	writeBlobs(&b, "100644", modules)
	if c.Tag != "" {
		fmt.Fprintf(&b, "\ntag %s\nfrom :1\ntagger %s\ndata 4\ntag\n", c.Tag, signature)
	}
	b.WriteString("\nget-mark :1\n")
	return &b
}

func writeBlobs(b *bytes.Buffer, mode string, files Files) {
	for _, path := range slices.Sorted(maps.Keys(files)) {
		fmt.Fprintf(b, "M %s inline %s\ndata %d\n%s\n", mode, quote(path), len(files[path]), files[path])
	}
}

func quote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path) + `"`
}

// Git runs git in dir with [Environ] and returns its trimmed output.
func Git(dir string, args ...string) (string, error) { return run(dir, nil, args...) }

func run(dir string, stdin io.Reader, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("git", args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = dir, Environ(), stdin, &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", strings.Join(args, " "), err, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

// Environ returns an environment with a git identity and none of the user's
// home, git configuration, proxies or tokens, followed by extra.
func Environ(extra ...string) []string {
	return append([]string{
		"PATH=" + os.Getenv("PATH"), "SYSTEMROOT=" + os.Getenv("SYSTEMROOT"),
		"HOME=" + filepath.Join(os.DevNull, "home"), "GIT_CONFIG_NOSYSTEM=1", "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=Fixture", "GIT_AUTHOR_EMAIL=fixture@example.com",
		"GIT_COMMITTER_NAME=Fixture", "GIT_COMMITTER_EMAIL=fixture@example.com",
	}, extra...)
}
