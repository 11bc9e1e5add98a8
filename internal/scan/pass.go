package scan

import (
	"context"
	"sync"

	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// A pass is one look at many skills. They share a reader for each tree, so the
// directories and ignore rules above them are read once. The zero value is ready for use.
type pass struct {
	readers sync.Map // *skillfs.Reader, by *skillfs.Tree
}

type passKey struct{}

// OnePass returns a context for listing many skills at once. A listing that is
// made with it may miss what has changed since an earlier listing or scan with it.
func OnePass(ctx context.Context) context.Context {
	return context.WithValue(ctx, passKey{}, &pass{})
}

// passOf returns nil outside a pass.
func passOf(ctx context.Context) *pass {
	p, _ := ctx.Value(passKey{}).(*pass)
	return p
}

// readerOf returns a new reader if p is nil.
func (p *pass) readerOf(tree *skillfs.Tree) *skillfs.Reader {
	if p == nil {
		return skillfs.NewReader(tree)
	}
	reader, known := p.readers.Load(tree)
	if !known {
		reader, _ = p.readers.LoadOrStore(tree, skillfs.NewReader(tree))
	}
	return reader.(*skillfs.Reader)
}

// adopt lets the pass go on from what a scan has read. p may be nil.
func (p *pass) adopt(reader *skillfs.Reader) {
	if p != nil {
		p.readers.Store(reader.Tree, reader)
	}
}
