package main

import (
	"errors"

	"github.com/skilldriver/skilldriver/bench/internal/measure"
)

// start says where skills come from, for the command line and the Go API alike.
type start struct {
	workDir, cacheDir string
	gitBase, lock     string
	skills, repos     []string
	dirs              []string
	catalog, registry string
}

// subscription is the one that a start with a catalog holds.
const subscription = "team"

func (s start) flags() []string {
	args := []string{"--no-home"}
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				args = append(args, flag, value)
			}
		}
	}
	add("--workdir", s.workDir)
	add("--cache-dir", s.cacheDir)
	add("--git-base", s.gitBase)
	add("--lock", s.lock)
	add("--skill", s.skills...)
	add("--dir", s.dirs...)
	add("--repo", s.repos...)
	return append(args, s.catalogFlags()...)
}

func (s start) catalogFlags() []string {
	if s.catalog == "" {
		return nil
	}
	return []string{"--catalog", s.catalog, "--registry", s.registry, "--subscription", subscription}
}

// face is one of skilldriver's interfaces.
type face struct {
	name string
	open func(*lab, start) (session, error)
}

var (
	cliFace   = face{"CLI", openCLI}
	stdioFace = face{"MCP stdio", openStdio}
	httpFace  = face{"MCP HTTP", openHTTP}
	apiFace   = face{"Go API", openAPI}

	// The first of each list is the one that targets are held against.
	allFaces     = []face{stdioFace, cliFace, httpFace, apiFace}
	runningFaces = []face{stdioFace, httpFace, apiFace}
)

// firstAnswer times a start, from that of the process until q is answered.
func (l *lab) firstAnswer(f face, s start, q question) (measure.Sample, error) {
	opened, err := f.open(l, s)
	if err != nil {
		return measure.Sample{}, err
	}
	a, err := askAndCheck(opened, q)
	used, closed := opened.close()
	used.end = a.received
	return used.sample(), errors.Join(err, closed)
}

// startRows has firstAnswer for each face. A working directory or cache that s
// leaves out is a new, empty one in every run.
func (l *lab) startRows(s start, q question) (rows []*measure.Row) {
	for i, f := range allFaces {
		rows = append(rows, &measure.Row{Name: f.name, Minor: i > 0, Run: l.inNewDir(func(dir string) (measure.Sample, error) {
			return l.firstAnswer(f, s.in(dir), q)
		})})
	}
	return rows
}

// in puts what s leaves out into dir.
func (s start) in(dir string) start {
	if s.workDir == "" {
		s.workDir = dir
	}
	if s.cacheDir == "" {
		s.cacheDir = dir + "/.cache"
	}
	return s
}

// running is a set of sessions that stay open through several races.
type running []*runner

type runner struct {
	name string
	session
	rows []*measure.Row
}

// whileRunning starts s behind each running face, has each answer warmUp, and
// calls races. Afterwards it enters each session's peak memory in its rows.
func (l *lab) whileRunning(s start, warmUp question, races func(running) error) (err error) {
	var all running
	defer func() { err = errors.Join(err, all.close()) }()
	for _, f := range runningFaces {
		opened, err := f.open(l, s.in(l.newPath()))
		if err != nil {
			return err
		}
		all = append(all, &runner{name: f.name, session: opened})
		if _, err := askAndCheck(opened, warmUp); err != nil {
			return err
		}
	}
	return races(all)
}

func (all running) close() (err error) {
	for _, r := range all {
		used, closed := r.close()
		err = errors.Join(err, closed)
		for _, row := range r.rows {
			row.Peak = used.peak
		}
	}
	return err
}

// rows has, for each session, a contender that asks the questions in turn.
func (all running) rows(questions ...question) (rows []*measure.Row) {
	for _, r := range all {
		row := &measure.Row{Name: r.name, Run: func(round int) (measure.Sample, error) {
			a, err := askAndCheck(r, questions[round%len(questions)])
			return measure.Sample{Time: a.received.Sub(a.sent)}, err
		}}
		rows, r.rows = append(rows, row), append(r.rows, row)
	}
	return rows
}
