package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/catalog"
)

const catalogMethod = `Skills of 4 KB on average, from a feed on loopback that serves pages encoded beforehand. A warm start has the catalog file in the page
cache and a registry that answers at once. Every call checks for revocations. The floors are one plain table of modernc.org/sqlite,
on one thread of the benchmark's own process, so they include no process start.`

// synced is a feed and a catalog file for it, in a directory of their own.
type synced struct {
	start
	feed *recordedFeed
}

func (l *lab) withFeed(skills int, races func(synced) error) error {
	f, err := newRecordedFeed(skills)
	if err != nil {
		return err
	}
	defer f.Close()
	dir := l.newPath()
	defer os.RemoveAll(dir)
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return races(synced{start{workDir: dir, catalog: filepath.Join(dir, "catalog.db"), registry: f.URL}, f})
}

func raceCatalog(l *lab) error {
	skills, note := l.capped(100_000, 20, 3, "skills")
	return l.withFeed(skills, func(c synced) error {
		raw, err := l.openRawCatalog(c.workDir)
		if err != nil {
			return err
		}
		defer raw.Close()
		ours := l.fullSync(c.start, skills)
		floor := &measure.Row{Name: "floor: decode and insert", Minor: true, Run: func(int) (measure.Sample, error) {
			if _, err := raw.ExecContext(l.ctx, `DELETE FROM skills`); err != nil {
				return measure.Sample{}, err
			}
			return measure.Timed(func() error { return raw.sync(c.feed) })
		}}
		table := l.Race(fmt.Sprintf("A full sync of %s skills%s", count(skills), note), min(l.runs, 3), ours, floor)
		table.Rate(ours, skills, 10_000, "skills")
		table.Memory(ours, 300e6)
		if !ours.Measured() || !floor.Measured() {
			return errors.New("there is no catalog to query")
		}
		if err := l.raceWarmStart(c, raw); err != nil {
			return err
		}
		if err := l.raceCatalogCalls(c, raw); err != nil {
			return err
		}
		return l.withFeed(max(skills/100, 10), func(small synced) error { return l.raceDelta(c, small) })
	})
}

// fullSync is `catalog sync` from nothing, with the search index. Its last run leaves the catalog.
func (l *lab) fullSync(s start, skills int) *measure.Row {
	return &measure.Row{Name: "`skilldriver catalog sync`", Run: func(int) (measure.Sample, error) {
		for _, suffix := range []string{"", "-wal", "-shm", ".index"} {
			if err := os.RemoveAll(s.catalog + suffix); err != nil {
				return measure.Sample{}, err
			}
		}
		out, used, err := l.exec(l.dir, l.skilldriver([]string{"catalog", "sync", "--json"}, s.catalogFlags())...)
		if err != nil {
			return measure.Sample{}, err
		}
		var status struct{ Subscriptions []catalog.Status }
		whole := func(s catalog.Status) bool { return s.ID == subscription && s.Skills == skills }
		if json.Unmarshal([]byte(out), &status) != nil || !slices.ContainsFunc(status.Subscriptions, whole) {
			return measure.Sample{}, fmt.Errorf("it did not store %d skills: %.300s", skills, out)
		}
		return used.sample(), nil
	}}
}

func (l *lab) raceWarmStart(c synced, raw rawCatalog) error {
	floor := func() *measure.Row {
		row := raw.list("floor: read every name and description", c.feed.Len)
		row.Minor = true
		return row
	}
	rows := l.startRows(c.start, listAll(c.feed.Len, ""))
	l.Race("A warm start to the first listing", l.runs, append(rows, floor())...).Takes(rows[0], 150*time.Millisecond)

	mixed := c.start
	mixed.dirs, mixed.skills = []string{l.newPath()}, []string{c.feed.At(0).Name}
	others := corpus.Corpus{Len: 30, At: func(i int) corpus.Skill { return c.feed.At(c.feed.Len + i) }}
	if _, err := others.Write(mixed.dirs[0]); err != nil {
		return err
	}
	rows = l.startRows(mixed, listAll(c.feed.Len+others.Len, ""))
	l.Race("The same beside 30 local skills, and with a spec for one of the catalog's", l.runs, rows...)

	rows = l.startRows(c.start, searchFor(c.feed.Sample(1)[0]))
	table := l.Race("A warm start to the first search", l.runs, append(rows, floor())...)
	table.Takes(rows[0], 400*time.Millisecond)
	table.Memory(rows[0], 250e6)
	return nil
}

func (l *lab) raceCatalogCalls(c synced, raw rawCatalog) error {
	sample := c.feed.Sample(200)
	var tables []*measure.Table
	err := l.whileRunning(c.start, searchFor(sample[0]), func(all running) error {
		page := raw.list("floor: raw SQLite", min(pageSize, c.feed.Len))
		tables = []*measure.Table{
			l.Race("A page of the catalog's listing", l.quickRuns(), append(all.rows(listAll(c.feed.Len, "")), page)...),
			l.Race("One skill of the catalog", l.quickRuns(), append(all.rows(each(sample, getOf)...), raw.get(sample))...),
			l.Race("A keyword search of the catalog", l.quickRuns(), all.rows(each(sample, searchFor)...)...),
			l.Race("A search of the catalog by a task of 200 words", l.quickRuns(), all.rows(each(sample, searchByTask)...)...),
		}
		return nil
	})
	if err != nil {
		return err
	}
	page, get, search, task := tables[0], tables[1], tables[2], tables[3]
	page.Takes(page.Rows[0], 5*time.Millisecond)
	get.Takes(get.Rows[0], 5*time.Millisecond)
	search.Takes(search.Rows[0], 10*time.Millisecond)
	task.Takes(task.Rows[0], 10*time.Millisecond)
	task.Memory(task.Rows[0], 250e6)
	return nil
}

// raceDelta times a change of one skill in two catalogs: the sync alone, and
// with the calls that first see it.
func (l *lab) raceDelta(large, small synced) (err error) {
	if _, err := l.fullSync(small.start, small.feed.Len).Run(0); err != nil {
		return err
	}
	titles := []string{"A one-skill delta: Tick", "A one-skill delta: Tick, then get and search"}
	rows := make([][]*measure.Row, len(titles))
	for _, c := range []synced{large, small} {
		s, err := openAPI(l, c.in(l.newPath()))
		if err != nil {
			return err
		}
		defer s.close()
		if _, err := askAndCheck(s, searchFor(c.feed.At(0))); err != nil {
			return err
		}
		for i := range titles {
			rows[i] = append(rows[i], &measure.Row{Name: count(c.feed.Len) + " skills", Run: func(int) (measure.Sample, error) {
				tick, all, err := c.delta(s.(*apiSession))
				return []measure.Sample{tick, all}[i], err
			}})
		}
	}
	for i, title := range titles {
		l.Race(title, 4*l.runs, rows[i]...).Within(rows[i][0], rows[i][1], 2)
	}
	return nil
}

func (c synced) delta(s *apiSession) (tick, all measure.Sample, err error) {
	skill, err := c.feed.change()
	if err != nil {
		return tick, all, err
	}
	all, err = measure.Timed(func() error {
		if tick, err = measure.Timed(func() error { return s.catalog.Tick(s.ctx) }); err != nil {
			return err
		}
		_, got := askAndCheck(s, getOf(skill))
		_, found := askAndCheck(s, searchFor(skill))
		return errors.Join(got, found)
	})
	return tick, all, err
}
