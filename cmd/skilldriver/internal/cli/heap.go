package cli

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"sync"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/skills"
)

// A large catalog is most of the heap, and none of it is garbage. Left alone, the collector
// would go over it at each doubling while it loads, and afterwards let the heap double again.

const (
	// The runtime first collects at firstCollection, if the percent is the usual one.
	firstCollection = 4 << 20
	usualPercent    = 100
	// fileToHeap is about how many times larger a catalog's file is than its listing.
	fileToHeap = 5
	// mostUncollected bounds the garbage if the file is large for another reason.
	mostUncollected = 128 << 20

	// From manySkills on, a server collects at tightPercent.
	manySkills   = 50_000
	tightPercent = 33
)

// restoreCollector ends a postponement, once.
var restoreCollector sync.Once

// postponeCollection lets the heap grow to the size of the catalog's listing before it is first collected.
func postponeCollection(cfg skilldriver.Config) {
	heap := min(catalogSize(cfg)/fileToHeap, mostUncollected)
	if heap <= firstCollection || os.Getenv("GOGC") != "" {
		return
	}
	debug.SetGCPercent(int(usualPercent * heap / firstCollection))
	type unreachable struct{ _ *int }
	runtime.AddCleanup(new(unreachable), collectAt, usualPercent)
}

func collectAt(percent int) { restoreCollector.Do(func() { debug.SetGCPercent(percent) }) }

// catalogSize is 0 if there is none. The start reports a bad setting.
func catalogSize(cfg skilldriver.Config) int64 {
	if cfg.Registry == "" && cfg.Catalog == "" {
		return 0
	}
	catalog, err := cfg.CatalogConfig()
	if err != nil {
		return 0
	}
	file, _ := catalog.File()
	info, err := os.Stat(file)
	if err != nil {
		return 0
	}
	return info.Size()
}

// limitHeap keeps a server's memory near what its skills need.
func limitHeap(ctx context.Context, agent *skilldriver.Agent) {
	if os.Getenv("GOGC") == "" && agent.Skills().View(ctx, skills.Filter{}).Len() >= manySkills {
		restoreCollector.Do(func() {}) // which must not undo this
		debug.SetGCPercent(tightPercent)
	}
}
