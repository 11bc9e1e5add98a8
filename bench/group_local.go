package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
)

const localMethod = `Skills in a project's .agents/skills, in the page cache. Generated ones have log-normal sizes and words drawn by Zipf's law, fitted
to public skills. Starts are timed from process start; the CLI prints every skill, and the others the first page. A search is a skill's
name and the first five words of its description, and must give that skill among the first ten.`

// project is a working directory with skills, and one more that gets edited.
type project struct {
	start
	corpus.Corpus
	about string
	size  int64
	edits int
}

const (
	providerDir = ".agents/skills"
	// editedName sorts before every other name.
	editedName = "0-0-0-edited"
)

func (l *lab) newProject(usual int) (p *project, err error) {
	p = &project{start: start{workDir: l.newPath()}, Corpus: l.real}
	kind := "real"
	if p.Len == 0 {
		p.Corpus, kind = corpus.Generate(l.scaled(usual, 5), corpus.RealSize), "generated"
	}
	if p.size, err = p.Write(filepath.Join(p.workDir, providerDir)); err != nil {
		return nil, err
	}
	p.about = fmt.Sprintf("%s %s skills, %s", count(p.Len), kind, measure.Bytes(p.size))
	_, err = p.edit()
	return p, err
}

func (p *project) list() question { return listAll(p.Len+1, editedName) }

// edit saves the edited skill as an editor does, and returns its description.
func (p *project) edit() (string, error) {
	p.edits++
	description := fmt.Sprintf("Edit %d.", p.edits)
	file := filepath.Join(p.workDir, providerDir, editedName, "SKILL.md")
	if err := corpus.WriteFile(file+"~", fmt.Sprintf("---\nname: %s\ndescription: %s\n---\nText.\n", editedName, description)); err != nil {
		return "", err
	}
	return description, os.Rename(file+"~", file)
}

// editAndWait times an edit until the session lists it.
func (p *project) editAndWait(s session) (measure.Sample, error) {
	return measure.Timed(func() error {
		description, err := p.edit()
		q := p.list()
		q.args.Limit = 1
		for deadline := time.Now().Add(30 * time.Second); err == nil; time.Sleep(2 * time.Millisecond) {
			var a answer
			if a, err = askAndCheck(s, q); err == nil && a.Skills[0].Description == description {
				break
			} else if time.Now().After(deadline) {
				return fmt.Errorf("%q was never listed", description)
			}
		}
		return err
	})
}

func raceLocal(l *lab) error {
	p, err := l.newProject(4000)
	if err != nil {
		return err
	}
	defer os.RemoveAll(p.workDir)
	skill := p.Sample(1)[0]

	rows, npm := l.startRows(p.start, p.list()), l.npmList(p)
	validate := l.prints("`skilldriver validate`", "checked", p.workDir, "sh", "-c", `"$0" validate . | tail -n 1`, l.program("skilldriver"))
	l.Race("Start to the first listing ("+p.about+")", l.runs, append(rows, npm, l.cat(p), validate)...).Faster(rows[0], npm, 5)

	rows, cat := l.startRows(p.start, searchFor(skill)), l.cat(p)
	table := l.Race("Start to the first search", l.runs, append(rows, cat)...)
	table.Within(rows[0], cat, 5)
	table.Memory(rows[0], 100e6)

	why := l.prints("`skilldriver why`", skill.Name+"/SKILL.md", p.workDir, l.skilldriver([]string{"why", skill.Name}, p.flags())...)
	l.Race("Start to the first skill", l.runs, append(l.startRows(p.start, getOf(skill)), why)...)
	return l.raceRunningProject(p)
}

func (l *lab) raceRunningProject(p *project) error {
	sample := p.Sample(200)
	var searches *measure.Table
	err := l.whileRunning(p.start, searchFor(sample[0]), func(all running) error {
		searches = l.Race("A keyword search in a running server", l.quickRuns(), all.rows(each(sample, searchFor)...)...)
		l.Race("A page of the listing in a running server", l.quickRuns(), all.rows(p.list())...)
		var rows []*measure.Row
		for _, r := range all {
			rows = append(rows, &measure.Row{Name: r.name, Run: func(int) (measure.Sample, error) { return p.editAndWait(r) }})
		}
		l.Race("An editor's save until it is listed", l.runs, rows...).Takes(rows[0], 300*time.Millisecond)
		return nil
	})
	if err == nil {
		searches.Takes(searches.Rows[0], time.Millisecond)
		searches.Memory(searches.Rows[0], 100e6)
	}
	return err
}

// cat is the floor of reading every file, on one thread.
func (l *lab) cat(p *project) *measure.Row {
	return l.prints("`find` and `cat`", fmt.Sprint(p.size), p.workDir, "sh", "-c",
		`find . -name SKILL.md ! -path '*/`+editedName+`/*' -exec cat {} + | wc -c`)
}

// npmList allows for the skills that npm skills cannot read, as some real ones are.
func (l *lab) npmList(p *project) *measure.Row {
	return l.npmRow(&measure.Row{Name: "npm `skills list`", Run: func(int) (measure.Sample, error) {
		file := l.newPath() // into a pipe, it exits before a long listing is written
		_, used, err := l.exec(p.workDir, "sh", "-c", `exec "$0" list --json >"$1"`, l.npm, file)
		if err != nil {
			return measure.Sample{}, err
		}
		out, err := os.ReadFile(file)
		var found []listed
		if err == nil {
			err = json.Unmarshal(out, &found)
		}
		if err == nil && len(found) < p.Len*9/10 {
			err = fmt.Errorf("it listed %d skills of %d", len(found), p.Len)
		}
		return used.sample(), err
	}})
}
