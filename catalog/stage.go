package catalog

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/parallel"
)

// A transaction of a full fetch takes at most this much, so that a revocation
// never waits long for the write lock.
const (
	batchRows = 1024
	batchSize = 8 << 20
)

// heldMetadataSize is how much metadata a full fetch keeps in memory. Of later
// skills it keeps the keys, and reads the rest back from their bodies.
const heldMetadataSize = 16 << 20

const (
	insertBody = `INSERT INTO bodies (generation, entry, opening, content) VALUES (?, CAST(? AS BLOB), '', ?)`
	insertFile = `INSERT INTO files VALUES (?, ?, ?, coalesce(?, x''))`
	putSkill   = `REPLACE INTO skills VALUES (?, ?, CAST(? AS BLOB), ?)`
)

var errTooManyChanges = fmt.Errorf(
	"one sync may bring at most %d changes in %d pages, %d MiB of metadata and %d GiB in all",
	maxChanges, maxPages, maxMetadataSize>>20, maxSyncSize>>30)

// batch is a page of the feed, checked and ready to store.
type batch struct {
	removed []string
	skills  []incoming
}

// checkPage refuses a page that cannot be applied at all. since is what was asked for.
func checkPage(page *feed.Page, since int64) error {
	switch {
	case page.LatestVersion < 0:
		return errors.New("the registry's answer is malformed: its latest_version is negative")
	case page.LatestVersion < since:
		return errRewound
	case page.HasMore && page.LatestVersion == since:
		return errors.New("the registry's answer is malformed: it has more, but its latest_version does not grow")
	case slices.ContainsFunc(page.Skills, func(s feed.Skill) bool { return s.ID == "" || len(s.ID) > maxIDSize }):
		return fmt.Errorf("the registry's answer is malformed: every skill needs an id of 1 to %d bytes", maxIDSize)
	}
	return nil
}

func batchOf(page *feed.Page) batch {
	b := batch{removed: page.RemovedIDs, skills: make([]incoming, len(page.Skills))}
	parallel.Each(len(page.Skills), func(i int) { b.skills[i] = checkSkill(&page.Skills[i]) })
	return b
}

// stage gathers the pages of one sync. Bodies go to the file as they come,
// where no reader can reach them yet. Metadata waits, to be written once and
// in order.
type stage struct {
	c          *Catalog
	generation int64
	full       bool
	// changes holds each skill's new record, or nil for one that was removed.
	changes  map[string]*record
	lastBody int64

	pages, count       int
	metadataSize, size int64
}

func (s *stage) add(ctx context.Context, b batch) error {
	s.pages++
	s.count += len(b.removed) + len(b.skills)
	if s.count > maxChanges || s.pages > maxPages {
		return errTooManyChanges
	}
	for len(b.removed)+len(b.skills) > 0 {
		if err := s.c.write(ctx, func(t *tx) { s.storeSome(t, &b) }); err != nil {
			return err
		}
		if s.metadataSize > maxMetadataSize || s.size > maxSyncSize {
			return errTooManyChanges
		}
	}
	return nil
}

// storeSome takes from the batch as much as one transaction may hold.
func (s *stage) storeSome(t *tx, b *batch) {
	sizeLimit := s.size + batchSize
	for rows := 0; rows < batchRows && s.size < sizeLimit; rows++ {
		switch {
		case len(b.removed) > 0:
			s.put(t, b.removed[0], nil)
			b.removed = b.removed[1:]
		case len(b.skills) > 0:
			s.store(t, b.skills[0])
			b.skills = b.skills[1:]
		default:
			return
		}
	}
}

func (s *stage) store(t *tx, in incoming) {
	if in.valid {
		in.record.body, _ = t.exec(insertBody, s.generation, in.record.summary, in.content)
		s.lastBody = in.record.body
		s.size += int64(t.insertLayout(in.record.body, in.layout))
	}
	for _, file := range in.files {
		t.exec(insertFile, in.record.body, file.Path, file.Executable, file.Data)
		s.size += int64(len(file.Path) + len(file.Data))
	}
	s.metadataSize += int64(len(in.record.summary))
	s.size += int64(len(in.record.summary) + len(in.content))
	if s.full && in.valid && s.metadataSize > heldMetadataSize {
		in.record.summary = ""
	}
	s.put(t, in.id, in.record)
}

func (s *stage) put(t *tx, id string, r *record) {
	if earlier := s.changes[id]; earlier != nil {
		t.exec(`DELETE FROM bodies WHERE id = ?`, earlier.body)
	}
	s.changes[id] = r
	s.metadataSize += int64(len(id))
}

// list writes the metadata of a full fetch, whose generation is not live yet.
func (s *stage) list(ctx context.Context) error {
	maps.DeleteFunc(s.changes, func(_ string, r *record) bool { return r == nil })
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(s.changes)), 4*batchRows) {
		err := s.c.write(ctx, func(t *tx) {
			for _, id := range ids {
				t.exec(putSkill, s.generation, id, s.changes[id].key, s.changes[id].body)
			}
		})
		if err != nil {
			return err
		}
	}
	records := slices.Collect(maps.Values(s.changes))
	sortRecords(records)
	for chunk := range slices.Chunk(records, 4*batchRows) {
		if err := s.c.write(ctx, func(t *tx) { t.insertBlocks(s.generation, t.withMetadata(chunk)) }); err != nil {
			return err
		}
	}
	return nil
}

// withMetadata returns copies of the records, with the metadata that was not held.
func (t *tx) withMetadata(records []*record) []*record {
	whole := make([]*record, len(records))
	for i, held := range records {
		r := *held
		if r.summary == "" {
			t.get([]any{&r.summary}, `SELECT entry FROM bodies WHERE id = ?`, r.body)
		}
		whole[i] = &r
	}
	return whole
}

// merge applies a delta to its live generation.
func (s *stage) merge(t *tx) {
	edits := map[string]*record{}
	removesSkill := false
	for id, r := range s.changes {
		var old record
		const selectOld = `SELECT sort_key, body FROM skills WHERE generation = ? AND id = ?`
		if t.get([]any{&old.key, &old.body}, selectOld, s.generation, id) {
			t.exec(`DELETE FROM bodies WHERE id = ?`, old.body)
			t.outdate(s.generation, old.body)
			edits[old.key] = nil
			removesSkill = removesSkill || r == nil || r.body == 0
		}
		if r == nil {
			t.exec(`DELETE FROM skills WHERE generation = ? AND id = ?`, s.generation, id)
			continue
		}
		t.exec(putSkill, s.generation, id, r.key, r.body)
		edits[r.key] = r
	}
	t.editBlocks(s.generation, edits)
	if removesSkill {
		t.expireOutdated(s.generation)
	}
}
