package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

const revisionsMethod = `Two registries hold the same skills, one with one revision of each and one with ten, and are asked in turn over HTTP.
The eight imports are different incompressible zips, sent at once; the memory is the registry's peak.`

func raceRevisions(l *lab) error {
	size := int64(l.few(client.MaxImportBytes - 8192))
	imports := l.onEachDatabase(corpus.Generate(20, feedSkillSize), func(r *servedRegistry) (measure.Sample, error) {
		return r.importAtOnce(8, size)
	})
	table := l.Race("Eight imports of "+measure.Bytes(size)+" at once", 1, imports...)
	for _, row := range imports {
		table.Memory(row, 300e6)
	}
	err := l.raceHistory(sqlite)
	if l.missing(postgres) != "" {
		return err
	}
	return errors.Join(err, l.raceHistory(postgres))
}

func (r *servedRegistry) importAtOnce(count int, size int64) (measure.Sample, error) {
	agent, err := client.New(client.Config{URL: r.url, Token: r.AgentToken, WorkDir: r.dir})
	if err != nil {
		return measure.Sample{}, err
	}
	requests := make([]client.ImportRequest, count)
	for i := range requests {
		request := &requests[i]
		request.File = fmt.Sprint(i, ".zip")
		if request.SkillID, err = r.create(fmt.Sprint("imported-", i)); err != nil {
			return measure.Sample{}, err
		}
		// Equal files would be stored once.
		if err := writeZip(filepath.Join(r.dir, request.File), size+int64(i)); err != nil {
			return measure.Sample{}, err
		}
	}
	return measure.InParallel(count, func(i int) error {
		skill, err := agent.Import(r.lab.ctx, requests[i])
		if err != nil {
			return err
		}
		return contains(fmt.Sprint(skill.Files), fmt.Sprint("data.bin ", size+int64(i)))
	})
}

func (l *lab) raceHistory(db database) error {
	held, note := l.capped(2000, 20, 2, "skills")
	all := corpus.Generate(held, feedSkillSize)
	return l.withRegistry(db, all, func(one *servedRegistry) error {
		return l.withRegistry(db, all, func(ten *servedRegistry) error {
			if err := ten.revise(9); err != nil {
				return err
			}
			for _, c := range []struct {
				name string
				make func(*servedRegistry, int, corpus.Skill) call
			}{
				{"list", (*servedRegistry).listCall},
				{"get", (*servedRegistry).getCall},
				{"an unchanged poll", (*servedRegistry).pollCall},
			} {
				before, after := one.httpRow("1 revision a skill", c.make), ten.httpRow("10 revisions a skill", c.make)
				title := fmt.Sprintf("%s on %s (%s skills%s)", c.name, db, count(held), note)
				l.Race(title, l.quickRuns(), after, before).Within(after, before, 1.1)
			}
			return nil
		})
	})
}

// revise gives every skill this many more revisions.
func (r *servedRegistry) revise(times int) error {
	list := make([]skills.Skill, r.Len)
	for round := range times {
		for i := range list {
			skill := r.At(i)
			text := fmt.Sprintln(skill.Text, round)
			list[i] = skills.Skill{Name: skill.Name, Description: skill.Description, Content: onlyText{text: text}}
		}
		done, problems, err := r.admin.Publish(r.lab.ctx, subscription, list)
		if len(done) != r.Len || done[0].Outcome != registry.Updated {
			return errors.Join(err, fmt.Errorf("not every skill got a revision: %.300s", fmt.Sprint(problems)))
		}
	}
	return nil
}

// pollCall has an error's text as what it wants, if the version cannot be found.
func (r *servedRegistry) pollCall(int, corpus.Skill) call {
	version, err := r.latestVersion()
	if err != nil {
		return call{webRequest: pollSince(0), want: err.Error()}
	}
	return call{webRequest: pollSince(version), want: `"has_more":false,"removed_ids":[],"skills":[]`}
}

func (r *servedRegistry) httpRow(name string, makeCall func(*servedRegistry, int, corpus.Skill) call) *measure.Row {
	var calls []call
	for i, skill := range r.Sample(100) {
		calls = append(calls, makeCall(r, i, skill))
	}
	web := r.lab.webClient(r.url, r.AgentToken)
	return &measure.Row{Name: name, Run: func(round int) (measure.Sample, error) {
		c := calls[round%len(calls)]
		answer, sample, err := web.timed(c)
		return sample, c.check(answer, err)
	}}
}
