package environment_test

import (
	"os"
	"testing"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// BenchmarkClone clones a monorepo of 6,000 files and 100 MB over the WAN link.
// The targets: cold takes at most 1.05 times as long as git, and warm a tenth.
// The floor is what git needs to write the work tree from local objects.
func BenchmarkClone(b *testing.B) {
	r := newRig(b, gittest.WAN())
	r.host.Push("acme/app", gittest.Commit{Files: gittest.Files{}.Fill("src", 6000, 16<<10)})
	run := func(name string, prepare, clone func()) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				must(b, os.RemoveAll(r.WorkDir))
				prepare()
				r.anew()
				b.StartTimer()
				clone()
			}
			b.ReportMetric(float64(r.host.Stats("").Requests), "requests")
			b.ReportMetric(float64(r.host.Stats("").Bytes)/1e6, "MB-moved")
		})
	}
	git := func(args ...string) func() { return func() { gittest.MustGit(b, r.WorkDir, args...) } }
	warm := func() { equal(b, r.clone("acme/app", "one").Method, environment.MethodCached) }
	fill := func() {
		r.anew().clone("acme/app", "one")
		must(b, os.RemoveAll(r.WorkDir))
	}
	changes := 0
	run("git-filter-tree0", func() {}, git("clone", "--quiet", "--filter=tree:0", r.host.CloneURL("acme/app")))
	run("cold", func() { r.Cache = cache.Open(b.TempDir()) }, func() { r.clone("acme/app", "one") })
	run("warm", fill, warm)
	run("warm-one-new-commit", func() {
		fill()
		changes++
		r.host.Push("acme/app", gittest.Commit{Files: gittest.Files{}.Fill("new", changes, 16<<10)})
	}, warm)
	run("floor-local-checkout", func() {},
		git("-c", "checkout.workers=0", "clone", "--quiet", "--shared", r.host.Dir("acme/app")))
}
