package gitwire

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/packfile"
)

// A packReader moves a pack into a store while it arrives.
type packReader struct {
	store    *Store
	scanner  *packfile.Scanner
	idAt     map[int64]Hash
	waitID   map[Hash][]delta  // deltas whose base has not arrived, by its id
	waitBase map[int64][]delta // deltas whose base is itself waiting, by its offset
}

type delta struct {
	offset int64
	patch  []byte
}

func (s *Store) readPack(ctx context.Context, r io.Reader) error {
	p := packReader{
		store: s, scanner: packfile.NewScanner(r),
		waitID: map[Hash][]delta{}, waitBase: map[int64][]delta{},
	}
	_, count, err := p.scanner.Header()
	if err != nil {
		return err
	}
	if count > MaxObjects {
		return fmt.Errorf("a pack of %d objects is %w: the limit is %d", count, ErrTooLarge, MaxObjects)
	}
	p.idAt = make(map[int64]Hash, min(count, 1<<14))
	if s.objects == nil {
		s.objects = make(map[Hash]object, min(count, 1<<14))
	}
	for range count {
		if err := p.next(ctx); err != nil {
			return err
		}
	}
	_, err = p.scanner.Checksum()
	return err
}

func (p *packReader) next(ctx context.Context) error {
	header, err := p.scanner.NextObjectHeader()
	if err != nil {
		return err
	}
	switch header.Type {
	case plumbing.OFSDeltaObject, plumbing.REFDeltaObject:
		return p.readDelta(ctx, header)
	case plumbing.CommitObject, plumbing.TreeObject, plumbing.BlobObject, plumbing.TagObject:
		id, err := p.store.add(header.Type, header.Length, p.inflate)
		if err != nil {
			return err
		}
		p.idAt[header.Offset] = id
		return p.apply(ctx, id, p.takeWaiting(id, header.Offset))
	}
	return fmt.Errorf("an object has the unknown type %d", header.Type)
}

func (p *packReader) inflate(w io.Writer) error {
	_, _, err := p.scanner.NextObject(w)
	return err
}

func (p *packReader) readDelta(ctx context.Context, header *packfile.ObjectHeader) error {
	base, known := header.Reference, p.store.Has(header.Reference)
	if header.Type == plumbing.OFSDeltaObject {
		base, known = p.idAt[header.OffsetReference]
	}
	if header.Length > MaxObjectBytes {
		p.store.skipped = true
		return errors.Join(p.store.charge(header.Length, false), p.inflate(io.Discard))
	}
	if err := p.store.charge(header.Length, !known); err != nil {
		return err
	}
	var patch bytes.Buffer
	if err := p.inflate(&patch); err != nil {
		return err
	}
	d := delta{header.Offset, patch.Bytes()}
	switch {
	case known:
		return p.apply(ctx, base, []delta{d})
	case header.Type == plumbing.OFSDeltaObject:
		p.waitBase[header.OffsetReference] = append(p.waitBase[header.OffsetReference], d)
	default:
		p.waitID[base] = append(p.waitID[base], d)
	}
	return nil
}

func (p *packReader) takeWaiting(id Hash, offset int64) []delta {
	deltas := append(p.waitID[id], p.waitBase[offset]...) //nolint:gocritic // both lists are dropped here
	delete(p.waitID, id)
	delete(p.waitBase, offset)
	return deltas
}

// apply resolves deltas against base, and then those that waited for the results.
func (p *packReader) apply(ctx context.Context, base Hash, deltas []delta) error {
	type job struct {
		base Hash
		delta
	}
	var jobs []job
	for {
		for _, d := range deltas {
			jobs = append(jobs, job{base, d})
		}
		if len(jobs) == 0 || ctx.Err() != nil {
			return ctx.Err()
		}
		j := jobs[0]
		jobs, deltas = jobs[1:], nil
		if p.store.objects[j.base].oversize || targetSize(j.patch) > MaxObjectBytes {
			p.store.skipped = true
			continue
		}
		id, err := p.patch(j.base, j.patch)
		if err != nil {
			return err
		}
		p.idAt[j.offset] = id
		base, deltas = id, p.takeWaiting(id, j.offset)
	}
}

func (p *packReader) patch(base Hash, patch []byte) (Hash, error) {
	source, err := p.store.read(base)
	if err != nil {
		return Hash{}, err
	}
	data, err := packfile.PatchDelta(source, patch)
	if err != nil {
		return Hash{}, err
	}
	return p.store.add(p.store.objects[base].kind, int64(len(data)), func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

// targetSize returns the size of a delta's result: the second of the two numbers that open it.
func targetSize(patch []byte) uint64 {
	_, n := binary.Uvarint(patch)
	if n <= 0 {
		return 0
	}
	size, _ := binary.Uvarint(patch[n:])
	return size
}
