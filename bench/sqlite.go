package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"

	_ "modernc.org/sqlite" // the "sqlite" driver

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/feed"
)

// rawCatalog is the floor under the catalog: one plain SQLite table in this
// process, with no staging, revocation or search.
type rawCatalog struct {
	*sql.DB
	lab *lab
}

func (l *lab) openRawCatalog(dir string) (rawCatalog, error) {
	db, err := sql.Open("sqlite", filepath.Join(dir, "raw.db")+"?_pragma=journal_mode(wal)&_pragma=synchronous(normal)")
	if err != nil {
		return rawCatalog{}, err
	}
	if _, err := db.ExecContext(l.ctx, `CREATE TABLE IF NOT EXISTS skills (name TEXT PRIMARY KEY, description TEXT, content TEXT)`); err != nil {
		return rawCatalog{}, errors.Join(err, db.Close())
	}
	return rawCatalog{db, l}, nil
}

// sync downloads, decodes and inserts each page in turn.
func (c rawCatalog) sync(f *recordedFeed) error {
	web := c.lab.webClient(f.URL, "")
	defer web.CloseIdleConnections()
	for page := (feed.Page{HasMore: true}); page.HasMore; {
		body, _, err := web.do(webRequest{method: http.MethodGet, uri: fmt.Sprint(feed.SkillsPath(subscription), "?since_version=", page.LatestVersion)})
		if err != nil {
			return err
		}
		if err := json.Unmarshal(body, &page); err != nil {
			return err
		}
		if err := c.insert(page.Skills); err != nil {
			return err
		}
	}
	return nil
}

func (c rawCatalog) insert(list []feed.Skill) error {
	tx, err := c.BeginTx(c.lab.ctx, nil)
	if err != nil {
		return err
	}
	statement, err := tx.PrepareContext(c.lab.ctx, `INSERT INTO skills VALUES (?, ?, ?)`)
	for i := 0; i < len(list) && err == nil; i++ {
		_, err = statement.ExecContext(c.lab.ctx, list[i].Name, list[i].Description, list[i].Content)
	}
	if err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

// list reads the first names and descriptions, of which there must be limit.
func (c rawCatalog) list(name string, limit int) *measure.Row {
	return &measure.Row{Name: name, Run: func(int) (measure.Sample, error) {
		return measure.Timed(func() error {
			rows, err := c.QueryContext(c.lab.ctx, `SELECT name, description FROM skills ORDER BY name LIMIT ?`, limit)
			if err != nil {
				return err
			}
			defer rows.Close()
			read := 0
			for skill := (listed{}); err == nil && rows.Next(); read++ {
				err = rows.Scan(&skill.Name, &skill.Description)
			}
			if err = errors.Join(err, rows.Err()); err == nil && read != limit {
				return fmt.Errorf("it read %d skills of %d", read, limit)
			}
			return err
		})
	}}
}

func (c rawCatalog) get(sample []corpus.Skill) *measure.Row {
	return &measure.Row{Name: "floor: raw SQLite", Run: func(round int) (measure.Sample, error) {
		skill, content := sample[round%len(sample)], ""
		result, err := measure.Timed(func() error {
			return c.QueryRowContext(c.lab.ctx, `SELECT content FROM skills WHERE name = ?`, skill.Name).Scan(&content)
		})
		return result, errors.Join(err, contains(content, skill.Opening()))
	}}
}
