package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
)

const mcpMethod = `Calls to a running server, from the request's first byte to the answer's last, by a client that does next to nothing. The floor is a
process with one mcp-go tool that returns the same bytes from memory. skilldriver runs with its defaults, so it logs each load.`

const flowText = `parameters:
  - {name: text, type: string, required: true}
steps:
  - {tool_name: search_skills, args: {query: "{{text}}"}}
`

func raceMCP(l *lab) error {
	p, err := l.newProject(1000)
	if err != nil {
		return err
	}
	defer os.RemoveAll(p.workDir)
	sample := p.Sample(101)
	flow := sample[0].Name
	if err := corpus.WriteFile(filepath.Join(p.workDir, providerDir, flow, "SKILL.flow.yaml"), flowText); err != nil {
		return err
	}
	return l.whileRunning(p.start, p.list(), func(all running) error {
		if err := l.raceGet(all, each(sample, getOf), p.about); err != nil {
			return err
		}
		served := all[:2]
		l.Race("read_skill_file", l.quickRuns(), served.rows(each(sample, func(s corpus.Skill) question {
			return question{tool: "read_skill_file", args: arguments{SkillID: s.Name, Path: "SKILL.md"}, wantText: "description"}
		})...)...)
		l.Race("resolve_flow_template", l.quickRuns(), served.rows(question{
			tool: "resolve_flow_template", args: arguments{SkillID: flow, Params: map[string]string{"text": "refund"}}, wantText: `"query":"refund"`,
		})...)
		l.Race("A page of skills/list, with digests", l.quickRuns()/10+1, served.rows(question{tool: "skills/list", params: "{}", wantText: `"digest":"sha256:`})...)
		l.Race("A page of prompts/list", l.quickRuns()/10+1, served.rows(question{tool: "prompts/list", params: "{}", wantText: editedName})...)
		l.raceCrowd(p, all[1].session.(httpSession), slices.Concat(each(sample, getOf), each(sample, searchFor), []question{p.list()}))
		return nil
	})
}

// raceGet has the floor give the bytes that skilldriver gave.
func (l *lab) raceGet(all running, questions []question, about string) (err error) {
	answers := map[string]string{}
	for _, q := range questions {
		a, err := askAndCheck(all[0], q)
		if err != nil {
			return err
		}
		answers[q.args.SkillID] = a.Text
		if _, err := askAndCheck(all[1], q); err != nil {
			return err
		}
	}
	var floors running
	defer func() { err = errors.Join(err, floors.close()) }()
	for i, dial := range []func(...string) (session, error){l.dialStdio, l.dialHTTP} {
		transport := []string{"stdio", "http"}[i]
		args, err := l.bare(transport, answers)
		if err != nil {
			return err
		}
		floor, err := dial(args...)
		if err != nil {
			return err
		}
		floors = append(floors, &runner{name: "a bare mcp-go tool on " + transport, session: floor})
	}
	ours, bare := all.rows(questions...), floors.rows(questions...)
	table := l.Race("get_skill ("+about+")", 2*l.quickRuns(), slices.Concat(ours, bare)...)
	table.Within(ours[0], bare[0], 2)
	table.Within(ours[1], bare[1], 2)
	return nil
}

// raceCrowd has many clients call without a pause until several edits are
// listed. One error fails the row.
func (l *lab) raceCrowd(p *project, server httpSession, questions []question) {
	clients, note := l.capped(200, 4, 3, "clients")
	reloads := l.few(10)
	var calls atomic.Int64
	var done atomic.Bool
	call := func(client int) error {
		s, err := l.join(server.url, func() (usage, error) { return usage{}, nil })
		if err != nil {
			return err
		}
		defer s.close()
		for i := 7 * client; err == nil && (i == 7*client || !done.Load()); i++ {
			_, err = askAndCheck(s, questions[i%len(questions)])
			calls.Add(1)
		}
		return err
	}
	edit := func() (err error) {
		defer done.Store(true)
		for i := 0; i < reloads && err == nil; i++ {
			_, err = p.editAndWait(server)
		}
		return err
	}
	row := &measure.Row{Name: httpFace.name, Run: func(int) (measure.Sample, error) {
		sample, err := measure.InParallel(clients+1, func(i int) error {
			if i == clients {
				return edit()
			}
			return call(i)
		})
		sample.Requests = int(calls.Load())
		return sample, err
	}}
	l.Race(fmt.Sprintf("%d clients that get, search and list during %d reloads%s", clients, reloads, note), 1, row).NoError(row)
}
