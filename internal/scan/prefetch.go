package scan

import (
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// prefetch reads the tree on all cores, so that the ordered walk that follows runs in memory.
func (w *walk) prefetch() {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	var count atomic.Int64
	var read func(realPath string, depth int)
	read = func(realPath string, depth int) {
		if count.Add(1) > MaxDirectories || depth > skillfs.MaxDepth || w.ctx.Err() != nil {
			return
		}
		listed := w.Dir(realPath)
		if depth > 0 && (w.isCodeRepo && w.IsCheckout(realPath) || w.contentExclusion(realPath, listed) != "") {
			return
		}
		for _, entry := range listed.Entries {
			if !entry.Type.IsDir() || skillfs.IsDebris(entry.Name) {
				continue
			}
			below := skillfs.Join(realPath, entry.Name)
			if w.Skip[below] || w.nameExclusion(below) != "" {
				continue
			}
			if !group.TryGo(func() error { read(below, depth+1); return nil }) {
				read(below, depth+1)
			}
		}
	}
	group.Go(func() error { read(w.Root, 0); return nil })
	_ = group.Wait() // no task fails
}
