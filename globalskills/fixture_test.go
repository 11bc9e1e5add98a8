package globalskills

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

func TestMain(m *testing.M) {
	if base := os.Getenv("FETCH_CHILD_BASE"); base != "" {
		os.Exit(childFetch(base, os.Getenv("FETCH_CHILD_CACHE")))
	}
	if file := os.Getenv("FETCH_CHILD_LOCK"); file != "" {
		childWritesLock(file)
	}
	kinds = slices.Insert(kinds, 0, source.Kind(memoryKind{}))
	goleak.VerifyTestMain(m)
}

const (
	kit = "acme/kit"
	// s is the best provider directory.
	s = ".agents/skills/"
)

func ok(name string) string { return gittest.Skill(name, "About "+name) }

// A world is a git host and a cache.
type world struct {
	*gittest.Fixture
	t   testing.TB
	cfg Config
}

func newWorld(t testing.TB, options gittest.Options) *world {
	host := gittest.Start(t, options)
	return &world{host, t, Config{Host: githost.Config{Base: host.URL, Env: gittest.Environ()}, Cache: cache.Open(t.TempDir())}}
}

// kitWith returns a world in which acme/kit has these files.
func kitWith(t *testing.T, files gittest.Files) *world {
	t.Parallel()
	w := newWorld(t, gittest.Options{})
	w.Push(kit, gittest.Commit{Files: files})
	return w
}

func (w *world) emptyCache() { w.cfg.Cache = cache.Open(w.t.TempDir()) }

func (w *world) requests(specs ...string) []Request {
	w.t.Helper()
	requests, local, problems := Resolve(specs, w.cfg.Host)
	if len(local)+len(problems) > 0 {
		w.t.Fatalf("Resolve(%q): local %v, problems %v", specs, local, problems)
	}
	return requests
}

// fetch makes one start. The specs must name one repo and ref.
func (w *world) fetch(specs ...string) outcome {
	w.t.Helper()
	w.Reset()
	result := Fetch(w.t.Context(), w.cfg, w.requests(specs...)[0])
	w.t.Cleanup(func() { _ = result.Close() })
	return outcome{result, w.t, w.Stats("")}
}

type outcome struct {
	*Result
	t     testing.TB
	stats gittest.Stats
}

// has checks the names of the skills and the codes of the problems, each list separated by spaces.
func (o outcome) has(names, codes string) outcome {
	o.t.Helper()
	var gotNames, gotCodes []string
	for _, skill := range o.Set.All() {
		gotNames = append(gotNames, skill.Name)
	}
	for _, problem := range o.Set.Problems() {
		gotCodes = append(gotCodes, string(problem.Code))
		if problem.Spec == "" || problem.Repo == "" {
			o.t.Errorf("a problem lacks its spec or repo: %+v", problem)
		}
	}
	if strings.Join(gotNames, " ") != names || strings.Join(gotCodes, " ") != codes {
		o.t.Fatalf("got skills %q and problems %q; want %q and %q", gotNames, o.Set.Problems(), names, codes)
	}
	return o
}

func (o outcome) took(requests int) outcome {
	o.t.Helper()
	if o.stats.Requests != requests {
		o.t.Errorf("made %d requests, want %d", o.stats.Requests, requests)
	}
	return o
}

func (o outcome) says(parts ...string) outcome {
	o.t.Helper()
	for _, part := range parts {
		if !slices.ContainsFunc(o.Set.Problems(), func(p skills.Problem) bool { return strings.Contains(p.String(), part) }) {
			o.t.Errorf("no problem says %q: %q", part, o.Set.Problems())
		}
	}
	return o
}

func (o outcome) failed() outcome {
	o.t.Helper()
	if !slices.ContainsFunc(o.Set.Problems(), isError) {
		o.t.Errorf("no problem is an error: %+v", o.Set.Problems())
	}
	return o
}

func (o outcome) first() *skills.Skill { return o.Set.All()[0] }

func (o outcome) at(path string) outcome {
	o.t.Helper()
	if o.first().Path != path {
		o.t.Errorf("the skill is at %s, want %s", o.first().Path, path)
	}
	return o
}

// lists checks the files of the first skill, separated by spaces.
func (o outcome) lists(want string) outcome {
	o.t.Helper()
	files, err := o.first().Content.Files(o.t.Context())
	var names []string
	for _, file := range files {
		names = append(names, file.Path)
	}
	if got := strings.Join(names, " "); err != nil || got != want {
		o.t.Errorf("the skill's files are %q (%v), want %q", got, err, want)
	}
	return o
}

// reads checks a file of the first skill, through its Content and on disk.
func (o outcome) reads(name, want string) outcome {
	o.t.Helper()
	if data, err := os.ReadFile(filepath.Join(o.first().Dir, name)); err != nil || string(data) != want {
		o.t.Errorf("%s on disk is %.200q (%v), want %.200q", name, data, err, want)
	}
	if strings.HasPrefix(name, "../") {
		return o
	}
	file, err := o.first().Content.Open(o.t.Context(), name)
	must(o.t, err)
	defer file.Close()
	if data, _ := io.ReadAll(file); string(data) != want {
		o.t.Errorf("%s is served as %.200q, want %.200q", name, data, want)
	}
	return o
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func filesUnder(t testing.TB, dir string) (files []string) {
	must(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, name)
		}
		return err
	}))
	return files
}

// cacheHolds reports whether any file of the cache contains text.
func (w *world) cacheHolds(text string) bool {
	return slices.ContainsFunc(filesUnder(w.t, w.cfg.Cache.Path()), func(name string) bool {
		data, _ := os.ReadFile(name)
		return strings.Contains(string(data), text)
	})
}

// requested reports whether the last start asked for the blob at a path of acme/kit.
func (w *world) requested(path string) bool {
	id := gittest.MustGit(w.t, w.Dir(kit), "rev-parse", "main:"+path)
	return slices.ContainsFunc(w.Requests(kit), func(r gittest.Request) bool { return strings.Contains(r.Body, id) })
}

func overwrite(t testing.TB, name, text string) {
	must(t, os.Chmod(name, 0o644))
	must(t, os.WriteFile(name, []byte(text), 0o644))
}
