package gitsource

import (
	"context"
	"errors"

	"github.com/skilldriver/skilldriver/globalskills/internal/source"
	"github.com/skilldriver/skilldriver/internal/gitwire"
	"github.com/skilldriver/skilldriver/internal/parallel"
)

// A downloader is a fetcher that is also a [source.Downloader].
type downloader struct {
	*fetcher
	// whole has all the objects of a commit, if the host would not send fewer.
	whole *gitwire.Store
}

func (f *downloader) Close() {
	f.dropWhole()
	f.fetcher.Close()
}

// deliverTree hands over the commit's tree, in place of skills.
func (d *download) deliverTree() *source.Delivery {
	tree := &source.Tree{FS: d.tree, ContentID: gitwire.BlobID, Unsearched: d.Unsearched()}
	return &source.Delivery{Tree: tree}
}

// HasAll implements [source.Downloader].
func (f *downloader) HasAll() bool { return f.whole != nil }

// keepWhole holds on to all the objects of a commit, until the fetcher is closed.
func (f *downloader) keepWhole(store *gitwire.Store) {
	f.dropWhole()
	f.whole = store
}

func (f *downloader) dropWhole() {
	if f.whole != nil {
		f.whole.Close()
		f.whole = nil
	}
}

// Download implements [source.Downloader].
func (f *downloader) Download(
	ctx context.Context, query source.Query, ids []string, put func(source.Blob) error,
) source.Reply {
	commit, _ := gitwire.ParseHash(query.Revision.ID)
	hashes := make([]gitwire.Hash, len(ids))
	for i, id := range ids {
		hashes[i], _ = gitwire.ParseHash(id)
	}
	if f.whole != nil && f.whole.Has(commit) {
		return source.Reply{Err: putBlobs(f.whole, hashes, put)}
	}
	store := &gitwire.Store{}
	err := f.connect(ctx, query.Silence)
	if err == nil {
		f.Logger.DebugContext(ctx, "fetching files", "repo", f.repo.Name, "count", len(ids))
		err = f.remote.FetchBlobs(ctx, commit, hashes, store)
	}
	if err == nil && store.Has(commit) {
		f.keepWhole(store) // the host gives no single blobs
	} else {
		defer store.Close()
	}
	if err != nil {
		return replyOf(err)
	}
	if err := putBlobs(store, hashes, put); err != nil {
		return source.Reply{Err: err}
	}
	return replyOf(nil)
}

func putBlobs(store *gitwire.Store, ids []gitwire.Hash, put func(source.Blob) error) error {
	return parallel.Try(len(ids), func(i int) error {
		content, err := store.Read(ids[i])
		tooLarge := errors.Is(err, gitwire.ErrTooLarge)
		if err != nil && !tooLarge {
			return err
		}
		return put(source.Blob{ID: ids[i].String(), Content: content, TooLarge: tooLarge})
	})
}
