package watch

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/skilldriver/skilldriver/skills"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A place is a temporary directory with a source over it.
type place struct {
	testing.TB
	dir     string
	source  *Source
	changed chan struct{}
}

func newPlace(tb testing.TB) *place {
	dir, err := filepath.EvalSymlinks(tb.TempDir())
	p := &place{TB: tb, dir: dir, changed: make(chan struct{}, 1)}
	p.must(err)
	return p
}

func (p *place) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *place) at(name string) string { return filepath.Join(p.dir, name) }

func (p *place) write(name, text string) {
	p.must(os.MkdirAll(filepath.Dir(p.at(name)), 0o755))
	p.must(os.WriteFile(p.at(name), []byte(text), 0o644))
}

func skillText(name, description string) string {
	return "---\nname: " + name + "\ndescription: " + description + "\n---\nSteps.\n"
}

// put writes a skill that is named after its directory.
func (p *place) put(dir, description string) {
	p.write(dir+"/SKILL.md", skillText(filepath.Base(dir), description))
}

func (p *place) move(from, to string) { p.must(os.Rename(p.at(from), p.at(to))) }
func (p *place) remove(name string)   { p.must(os.RemoveAll(p.at(name))) }

// link makes or retargets a link in one step.
func (p *place) link(name, target string) {
	p.must(os.MkdirAll(filepath.Dir(p.at(name)), 0o755))
	p.must(os.Symlink(p.at(target), p.at(name+".new")))
	p.move(name+".new", name)
}

// scan makes the source. cfg.Dir is relative to the place.
func (p *place) scan(cfg skills.ScanConfig) *place {
	cfg.Dir = p.at(cfg.Dir)
	scanner := skills.NewScanner(cfg)
	p.source = New(scanner, scanner.Scan(p.Context()), nil)
	p.source.Subscribe(func() {
		select {
		case p.changed <- struct{}{}:
		default:
		}
	})
	return p
}

// start runs sources until the test ends.
func (p *place) start(wrap func(backend) backend, others ...*Source) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- run(ctx, append(others, p.source), wrap) }()
	p.Cleanup(func() {
		cancel()
		p.must(<-done)
	})
}

func realBackend(b backend) backend { return b }

// follow scans and runs, and returns once the first catch-up is over, so that only
// a watch can reveal what the test does next.
func (p *place) follow(cfg skills.ScanConfig) {
	p.scan(cfg)
	marker := filepath.Join(cfg.Dir, ".marker")
	p.put(marker+"/skills/marker", "x")
	p.start(realBackend)
	has := func() bool { return strings.Contains(p.listing(), "marker=") }
	p.await("the marker", has)
	p.remove(marker)
	p.await("no marker", func() bool { return !has() })
}

func (p *place) set() *skills.Set { return p.source.served.Load() }

// listing gives the served skills as "name=description", sorted.
func (p *place) listing() string {
	var rows []string
	for _, s := range p.set().All() {
		rows = append(rows, s.Name+"="+s.Description)
	}
	slices.Sort(rows)
	return strings.Join(rows, " ")
}

func (p *place) hasProblem(code skills.Code) bool {
	return slices.ContainsFunc(p.set().Problems(), func(problem skills.Problem) bool { return problem.Code == code })
}

// await checks again only after a notification, so it also proves that those are sent.
func (p *place) await(what string, done func() bool) {
	p.Helper()
	timeout := time.After(20 * time.Second)
	for !done() {
		select {
		case <-p.changed:
		case <-timeout:
			p.Fatalf("waiting for %s: have %q with %v", what, p.listing(), p.set().Problems())
		}
	}
}

func (p *place) expect(listing string) {
	p.Helper()
	p.await(listing, func() bool { return p.listing() == listing })
}
