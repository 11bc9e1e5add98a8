package render_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/render"
	"github.com/skilldriver/skilldriver/skills"
)

// repo maps paths to contents. A file that starts with #! is executable.
type repo map[string]string

func skill(name, body string, fields ...string) string {
	return "---\nname: " + name + "\ndescription: Does it.\n" + strings.Join(append(fields, "---\n"), "\n") + body
}

func (r repo) fs() fstest.MapFS {
	files := fstest.MapFS{}
	for name, text := range r {
		files[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
		if strings.HasPrefix(text, "#!") {
			files[name].Mode = 0o755
		}
	}
	return files
}

// fetched returns skills that have no directory.
func (r repo) fetched(t *testing.T) *skills.Set {
	return skills.Scan(t.Context(), skills.ScanConfig{FS: r.fs(), Layout: skills.Collection})
}

func (r repo) local(t *testing.T) *skills.Set {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, r.fs()))
	return skills.Scan(t.Context(), skills.ScanConfig{Dir: dir, Layout: skills.Collection})
}

// A run has a temporary directory of its own.
type run struct {
	*render.Renderer
	t             *testing.T
	manager       *skills.Manager
	temp, workDir string
}

func start(t *testing.T, set *skills.Set) *run {
	r := &run{t: t, manager: skills.NewManager(set), temp: t.TempDir(), workDir: t.TempDir()}
	t.Setenv("TMPDIR", r.temp)
	t.Setenv("TMP", r.temp)
	r.Renderer = render.New(render.Config{Skills: r.manager, WorkDir: r.workDir})
	t.Cleanup(func() { check(t, r.Close()) })
	return r
}

var directoryLine = regexp.MustCompile(`(?m)^Directory: (.*) \(relative`)

func (r *run) load(name string, request render.Request) (text, dir string) {
	r.t.Helper()
	found, err := r.manager.View(r.t.Context(), skills.Filter{Visible: request.Visible}).Get(name)
	check(r.t, err)
	text, err = r.Render(r.t.Context(), found, request)
	check(r.t, err)
	if match := directoryLine.FindStringSubmatch(text); match != nil {
		dir = match[1]
	}
	return text, dir
}

// bodyOf returns the instructions in a rendered skill.
func bodyOf(text string) string {
	_, body, _ := strings.Cut(text, "\n\n")
	body, _, _ = strings.Cut(body, "\n---\n")
	return strings.TrimSuffix(body, "\n")
}

// read returns "" for a missing file.
func read(parts ...string) string {
	data, _ := os.ReadFile(filepath.Join(parts...))
	return string(data)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}
