package catalog

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/skills"
)

// blockSize is the most skills in a block. A delta rewrites a whole block, and
// a start reads a row for each.
const blockSize = 256

// record is what a block holds of one skill. The column entries has each
// record's body and summary.
type record struct {
	key     string
	body    int64
	summary string
}

func sortRecords(records []*record) {
	slices.SortFunc(records, func(a, b *record) int { return strings.Compare(a.key, b.key) })
}

// insertBlocks stores sorted records in blocks of equal size.
func (t *tx) insertBlocks(generation int64, records []*record) {
	if len(records) == 0 {
		return
	}
	blocks := (len(records) + blockSize - 1) / blockSize
	var entries []byte
	for chunk := range slices.Chunk(records, (len(records)+blocks-1)/blocks) {
		entries = entries[:0]
		for _, r := range chunk {
			entries = appendText(binary.AppendUvarint(entries, uint64(r.body)), r.summary)
		}
		t.exec(`INSERT INTO blocks (generation, first_key, size, entries) VALUES (?, ?, ?, ?)`,
			generation, []byte(chunk[0].key), len(chunk), entries)
	}
}

// takeBlock removes a block and returns its records by key.
func (t *tx) takeBlock(id int64) map[string]*record {
	records := map[string]*record{}
	var entries unpacker
	t.get([]any{&entries.rest}, `SELECT entries FROM blocks WHERE id = ?`, id)
	t.exec(`DELETE FROM blocks WHERE id = ?`, id)
	for entries.rest != "" {
		r := &record{body: int64(entries.number()), summary: entries.text()}
		var skill skills.Skill
		extra := entries.summary(r.summary, &skill)
		r.key = sortKey(&skill, extra.precedence)
		records[r.key] = r
	}
	t.fail(entries.err)
	return records
}

// editBlocks puts each record of edits at its key, and removes the keys whose
// record is nil. It rewrites only the blocks concerned.
func (t *tx) editBlocks(generation int64, edits map[string]*record) {
	byBlock := map[int64][]string{}
	for key := range edits {
		id := t.blockFor(generation, key)
		byBlock[id] = append(byBlock[id], key)
	}
	for id, keys := range byBlock {
		records := t.takeBlock(id)
		for _, key := range keys {
			if edits[key] == nil {
				delete(records, key)
			} else {
				records[key] = edits[key]
			}
		}
		kept := slices.Collect(maps.Values(records))
		sortRecords(kept)
		t.insertBlocks(generation, kept)
	}
}

// blockFor returns the id of the block in which a key belongs, or 0 in an empty generation.
func (t *tx) blockFor(generation int64, key string) (id int64) {
	const blocks = `SELECT id FROM blocks WHERE generation = ? `
	if !t.get([]any{&id}, blocks+`AND first_key <= ? ORDER BY first_key DESC LIMIT 1`, generation, []byte(key)) {
		t.get([]any{&id}, blocks+`ORDER BY first_key LIMIT 1`, generation)
	}
	return id
}
