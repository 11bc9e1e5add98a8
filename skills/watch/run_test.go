package watch

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/fsnotify/fsnotify"

	"github.com/skilldriver/skilldriver/skills"
)

func TestAddEditRenameRemove(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.put("oak", "1")
	p.follow(skills.ScanConfig{})
	oak := p.set().All()[0]

	p.put("a/b/elm", "1")
	p.expect("elm=1 oak=1")
	p.put("a/b/elm", "2")
	p.expect("elm=2 oak=1")
	p.write("a/b/elm/.SKILL.md.tmp", skillText("elm", "3"))
	p.move("a/b/elm/.SKILL.md.tmp", "a/b/elm/SKILL.md")
	p.expect("elm=3 oak=1")

	p.move("a", "z")
	p.await("the new path", func() bool { return p.set().All()[1].Path == "z/b/elm/SKILL.md" })
	p.put("z/b/elm", "4")
	p.expect("elm=4 oak=1")
	p.put("z/b/elm", "5")
	p.expect("elm=5 oak=1")
	p.remove("z")
	p.expect("oak=1")
	if p.set().All()[0] != oak {
		t.Error("a skill that did not change was loaded again")
	}
}

func TestEditsBeforeTheFirstWatchShow(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.put("oak", "1")
	p.put("ash", "1")
	before, err := os.Stat(p.at("oak/SKILL.md"))
	p.must(err)
	p.scan(skills.ScanConfig{})
	p.put("oak", "2")
	p.must(os.Chtimes(p.at("oak/SKILL.md"), before.ModTime(), before.ModTime()))
	p.put("new/elm", "1")
	p.remove("ash")
	p.start(realBackend)
	p.expect("elm=1 oak=2")
}

func TestHalfWrittenFileKeepsItsSkill(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.put("oak", "1")
	p.follow(skills.ScanConfig{})
	for i, half := range []string{"", "---\nname: oak\ndescri"} {
		whole := p.listing()
		p.write("oak/SKILL.md", half)
		p.await("a problem", func() bool { return p.hasProblem(skills.CodeInvalidSkill) })
		if p.listing() != whole {
			t.Errorf("after writing %q: %q", half, p.listing())
		}
		p.put("oak", fmt.Sprint(i+2))
		p.expect(fmt.Sprint("oak=", i+2))
	}
}

func TestProviderDirectoryAppears(t *testing.T) {
	t.Parallel()
	for _, layout := range []skills.Layout{skills.CodeRepo, skills.ProvidersOnly} {
		p := newPlace(t)
		p.follow(skills.ScanConfig{Layout: layout})
		p.put(".claude/skills/oak", "1")
		p.expect("oak=1")
		p.put(".config/opencode/skills/elm", "1")
		p.put(".claude/skills/oak", "2")
		p.expect("elm=1 oak=2")
	}
}

func TestLinks(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.put("v1/moss", "1")
	p.put("v2/moss", "3")
	p.write("docs/fern.md", skillText("fern", "1"))
	p.link("home/.agents/skills/moss", "v1/moss")
	p.link("home/.agents/skills/fern/SKILL.md", "docs/fern.md")
	p.follow(skills.ScanConfig{Dir: "home", Layout: skills.ProvidersOnly, FollowOutside: true})

	p.put("v1/moss", "2")
	p.expect("fern=1 moss=2")
	p.write("docs/fern.md", skillText("fern", "2"))
	p.expect("fern=2 moss=2")
	p.link("home/.agents/skills/moss", "v2/moss")
	p.expect("fern=2 moss=3")
	p.put("v2/moss", "4")
	p.expect("fern=2 moss=4")

	p.remove("v2")
	p.remove("docs")
	p.await("the links to dangle", func() bool { return !strings.Contains(p.listing(), "moss") && p.hasProblem(skills.CodeBadLink) })
	p.put("v2/moss", "5")
	p.write("docs/fern.md", skillText("fern", "3"))
	p.expect("fern=3 moss=5")
}

func TestScannedDirectoryIsALink(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.put("releases/1/oak", "1")
	p.put("releases/2/oak", "2")
	p.link("current", "releases/1")
	p.follow(skills.ScanConfig{Dir: "current"})
	p.link("current", "releases/2")
	p.expect("oak=2")
	p.put("releases/2/oak", "3")
	p.expect("oak=3")
}

func TestScannedDirectoryIsReplaced(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.put("live/oak", "1")
	p.put("next/oak", "2")
	p.follow(skills.ScanConfig{Dir: "live"})
	p.move("live", "old")
	p.move("next", "live")
	p.expect("oak=2")
	p.put("live/oak", "3")
	p.expect("oak=3")

	p.remove("live")
	p.await("a problem", func() bool { return p.hasProblem(skills.CodeSourceFailed) })
	p.put("live/elm", "1")
	p.expect("elm=1")
	p.put("live/elm", "2")
	p.expect("elm=2")
}

func TestGitCheckout(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	home := t.TempDir()
	git := func(args string) {
		cmd := exec.Command("git", strings.Fields("-c user.name=test -c user.email=test@example.com "+args)...)
		cmd.Dir, cmd.Env = p.dir, []string{"HOME=" + home, "GIT_CONFIG_NOSYSTEM=1", "PATH=" + os.Getenv("PATH")}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("git %s: %v: %s", args, err, out)
		}
	}
	git("init -b one")
	p.write("svc/pay/main.go", "package main")
	p.put(".agents/skills/oak", "1")
	git("add .")
	git("commit -m one")
	git("checkout -b two")
	p.put(".agents/skills/oak", "2")
	p.put("svc/pay/.agents/skills/refund", "1") // below directories that are not watched
	git("add .")
	git("commit -m two")
	git("checkout one")
	p.follow(skills.ScanConfig{Layout: skills.CodeRepo})
	for range 2 {
		git("checkout two")
		p.expect("oak=2 refund=1")
		git("checkout one")
		p.expect("oak=1")
	}
}

func TestOverlappingSourcesShareWatches(t *testing.T) {
	t.Parallel()
	outer := newPlace(t)
	inner := &place{TB: t, dir: outer.dir, changed: make(chan struct{}, 1)}
	outer.put("a/b/oak", "1")
	outer.scan(skills.ScanConfig{}).start(realBackend, inner.scan(skills.ScanConfig{Dir: "a/b"}).source)
	for _, description := range []string{"2", "3"} {
		outer.put("a/b/oak", description)
		outer.expect("oak=" + description)
		inner.expect("oak=" + description)
	}
	outer.move("a", "z")
	inner.expect("")
	outer.put("z/b/oak", "4")
	outer.expect("oak=4")
}

// scarce is a system with only so many watches left.
type scarce struct {
	backend
	left *atomic.Int64
	err  error
}

func (s scarce) Add(dir string) error {
	if s.left.Load() <= 0 {
		return s.err
	}
	s.left.Add(-1)
	return s.backend.Add(dir)
}

func (s scarce) Remove(dir string) error {
	s.left.Add(1)
	return s.backend.Remove(dir)
}

func TestOutOfWatches(t *testing.T) {
	t.Parallel()
	for _, cause := range []error{syscall.ENOSPC, syscall.EMFILE} {
		p := newPlace(t)
		p.put("ash", "1")
		p.put("oak", "1")
		var left atomic.Int64
		left.Store(2)
		p.scan(skills.ScanConfig{}).start(func(b backend) backend { return scarce{b, &left, cause} })
		p.await("a problem", func() bool { return p.hasProblem(skills.CodeWatchFailed) })
		p.put("oak", "2")
		p.expect("ash=1 oak=2")
		if cause == syscall.EMFILE { //nolint:errorlint // It is the test's own value.
			if left.Load() != 2 {
				t.Errorf("%d of 2 descriptors were given back", left.Load())
			}
			continue
		}
		left.Store(100)
		p.await("recovery", func() bool { return !p.hasProblem(skills.CodeWatchFailed) })
		p.put("oak", "3")
		p.expect("ash=1 oak=3")
	}
}

func TestMonorepoTakesFewWatches(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	for i := range 300 {
		p.write(fmt.Sprintf("src/p%d/main.go", i), "")
	}
	p.put(".agents/skills/oak", "1")
	var left atomic.Int64
	left.Store(8)
	p.scan(skills.ScanConfig{Layout: skills.CodeRepo})
	p.put(".agents/skills/oak", "2")
	p.start(func(b backend) backend { return scarce{b, &left, syscall.ENOSPC} })
	p.expect("oak=2")
	if p.hasProblem(skills.CodeWatchFailed) {
		t.Error("8 watches were not enough")
	}
}

// byHand returns a loop that has caught up, and gets only the batches that the test gives it.
func (p *place) byHand() *loop {
	watcher, err := fsnotify.NewBufferedWatcher(1000)
	p.must(err)
	p.Cleanup(func() { p.must(watcher.Close()) })
	l := newLoop(watcher, newQueue(), []*Source{p.scan(skills.ScanConfig{}).source})
	l.scanAll(p.Context(), l.followers[0])
	return l
}

func TestLostEventsMeanAFullScan(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.put("oak", "1")
	l := p.byHand()
	p.put("oak", "2")
	l.apply(t.Context(), batch{lost: true})
	p.expect("oak=2")
}

func TestDirectoryFoundBeforeItsMoveIsReported(t *testing.T) {
	t.Parallel()
	p := newPlace(t)
	p.put("a/b/c/oak", "1")
	l := p.byHand()
	p.write("x/notes.txt", "")
	p.move("a/b", "x/b")
	l.apply(t.Context(), batch{paths: map[string]bool{p.at("x"): true}})
	l.apply(t.Context(), batch{paths: map[string]bool{p.at("a/b"): true}})
	if watched := l.backend.WatchList(); !slices.Contains(watched, p.at("x/b/c/oak")) {
		t.Errorf("the moved skill is not among %q", watched)
	}
}

// Whatever storm of changes goes before, the source ends up agreeing with a fresh scan.
func TestRandomChangesConverge(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			p := newPlace(t)
			p.follow(skills.ScanConfig{})
			random := rand.New(rand.NewPCG(seed, 0))
			dir := func() string {
				name := fmt.Sprint("d", random.IntN(3))
				for range random.IntN(3) {
					name += fmt.Sprint("/d", random.IntN(3))
				}
				return name
			}
			for step := range 120 {
				switch random.IntN(6) {
				case 0:
					p.remove(dir())
				case 1, 2:
					_ = os.Rename(p.at(dir()), p.at(dir())) // Many pairs cannot be renamed.
				default:
					p.put(dir(), fmt.Sprint(step))
				}
				if step%10 == 9 {
					want := (&place{TB: t, dir: p.dir}).scan(skills.ScanConfig{}).listing()
					p.expect(want)
				}
			}
		})
	}
}
