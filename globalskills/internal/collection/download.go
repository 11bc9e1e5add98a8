package collection

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/skilldriver/skilldriver/globalskills/internal/selection"
	"github.com/skilldriver/skilldriver/globalskills/internal/source"
)

const (
	// batchSize is how many blobs one request asks for. A run that ends early keeps the batches that have arrived.
	batchSize = 2500
	// maxUnwritten bounds the bytes that wait in memory for their turn at the disk.
	maxUnwritten = 32 << 20
)

// download stores these blobs, and adds their bytes to total. One batch is written while the next arrives.
func (s *store) download(ctx context.Context, download Download, ids []string, total *atomic.Int64) (err error) {
	writes, writing := errgroup.WithContext(ctx)
	memory, turns := semaphore.NewWeighted(maxUnwritten), make(chan struct{}, runtime.GOMAXPROCS(0))
	put := func(blob source.Blob) error {
		size := int64(len(blob.Content))
		if total.Add(size) > selection.MaxBytes {
			return selection.ErrTooLarge()
		}
		size = min(size, maxUnwritten)
		if memory.Acquire(writing, size) != nil {
			return context.Cause(writing)
		}
		writes.Go(func() error {
			turns <- struct{}{}
			defer func() { <-turns }()
			defer memory.Release(size)
			if writing.Err() != nil {
				return context.Cause(writing)
			}
			return s.put(ctx, blob)
		})
		return nil
	}
	for batch := range slices.Chunk(ids, batchSize) {
		if err = download(ctx, batch, put); err != nil {
			break
		}
	}
	return cmp.Or(writes.Wait(), err)
}
