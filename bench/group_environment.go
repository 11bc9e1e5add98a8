package main

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

const environmentMethod = `Environment repos over the link of the group fetch, from process start until the start is over and the skills are listed; the
checkout's commit and last file are checked afterwards. "Listed" is the first answer of list_skills, while the clone goes on. Cold starts fill an empty
cache, and a warm start has a new working directory. The incompressible files make the wire the bound of a cold clone.`

func raceEnvironment(l *lab) error {
	return l.withHost(func(h *gitHost) error {
		return errors.Join(h.raceHistory(), h.raceSmall(), h.raceLarge(), h.raceOverlap())
	})
}

// readyFace is MCP over stdio, with more flags, once the start is over. Loading a skill by its name waits for that.
func readyFace(r repo, flags ...string) face {
	name := strings.TrimSpace(stdioFace.name + " " + strings.Join(flags, " "))
	return face{name, func(l *lab, s start) (session, error) {
		opened, err := l.dialStdio(l.skilldriver(append([]string{"serve"}, flags...), s.flags())...)
		if err != nil {
			return nil, err
		}
		if _, err := opened.ask(getOf(r.skill)); err != nil {
			_, closed := opened.close()
			return nil, errors.Join(err, closed)
		}
		return opened, nil
	}}
}

// ready is a contender with r as its whole environment.
func (h *gitHost) ready(s start, r *repo, flags ...string) *measure.Row {
	f := readyFace(*r, flags...)
	return h.checksOut(f.name, f, s, listAll(r.skills, r.skill.Name), r)
}

// listed is a contender that does not wait for the clone.
func (h *gitHost) listed(r repo) *measure.Row {
	s, q := h.named(), listAll(r.skills, r.skill.Name)
	s.repos = []string{r.name}
	return &measure.Row{Name: "MCP stdio, listed", Run: h.lab.inNewDir(func(dir string) (measure.Sample, error) {
		opened, err := openStdio(h.lab, s.in(dir))
		if err != nil {
			return measure.Sample{}, err
		}
		a, err := opened.ask(q)
		used, closed := opened.close()
		used.end = a.received
		return used.sample(), errors.Join(err, q.check(a), closed)
	})}
}

// checksOut is a contender that starts with repos as its environment, besides
// what s has.
func (h *gitHost) checksOut(name string, f face, s start, q question, repos ...*repo) *measure.Row {
	for _, r := range repos {
		s.repos = append(s.repos, r.name)
	}
	return &measure.Row{Name: name, Run: h.lab.inNewDir(func(dir string) (measure.Sample, error) {
		sample, err := h.lab.firstAnswer(f, s.in(dir), q)
		for i := 0; i < len(repos) && err == nil; i++ {
			err = repos[i].checkedOut(filepath.Join(dir, path.Base(repos[i].name)))
		}
		return sample, err
	})}
}

func (r repo) checkedOut(dir string) error {
	head, err := gittest.Git(dir, "rev-parse", "HEAD")
	return errors.Join(err, contains(head, r.head), exist(dir, r.last))
}

func (h *gitHost) raceHistory() error {
	r, err := h.createHistory("acme/history")
	if err != nil {
		return err
	}
	cold, shallow, clone := h.ready(h.named(), &r), h.ready(h.named(), &r, "--depth", "1"), h.clone(r)
	table := h.race(fmt.Sprintf("Cold, a long history (%s)", r.about), cold, shallow, clone)
	table.Faster(cold, clone, 1.5)
	table.Faster(shallow, clone, 2.5)
	_, err = h.raceWarm("a long history", &r)
	return err
}

func (h *gitHost) raceSmall() error {
	r, err := h.create("acme/small", h.lab.skillsRepo())
	if err != nil {
		return err
	}
	cold, clone := h.ready(h.named(), &r), h.clone(r)
	h.race(fmt.Sprintf("Cold, a small repo (%s)", r.about), cold, clone).Faster(cold, clone, 1.4)
	_, err = h.raceWarm("a small repo", &r)
	return err
}

func (h *gitHost) raceLarge() error {
	r, err := h.create("acme/mono", h.lab.monorepo())
	if err != nil {
		return err
	}
	cold, listed, clone := h.ready(h.named(), &r), h.listed(r), h.clone(r)
	sparse := h.ready(h.named(), &r, "--sparse", r.name+":"+path.Dir(r.last))
	table := h.race(fmt.Sprintf("Cold, a large repo (%s)", r.about), cold, sparse, listed, clone)
	table.Within(cold, clone, 1)
	table.Faster(sparse, clone, 15)
	table.Faster(listed, clone, 15)

	warm, err := h.raceWarm("a large repo", &r)
	if err != nil {
		return err
	}
	changed, changes := h.ready(warm, &r), 1000
	run := changed.Run
	changed.Run = func(round int) (_ measure.Sample, err error) {
		changes++
		if r.head, err = h.change(r.name, changes); err != nil {
			return measure.Sample{}, err
		}
		return run(round)
	}
	h.race("Warm, a large repo with one new commit", changed).Faster(changed, clone, 10)
	return nil
}

// raceWarm fills a cache, older trees included, and returns the start that uses it.
func (h *gitHost) raceWarm(what string, r *repo) (start, error) {
	warm := h.named()
	warm.cacheDir = h.lab.newPath()
	if err := h.prepare(*r, warm.cacheDir); err != nil {
		return warm, err
	}
	floor := h.lab.commands("`git clone --shared` from a local copy, plus one round trip", []string{r.last},
		[]string{"git", "clone", "-q", "--shared", h.Dir(r.name), "."})
	clone := floor.Run
	floor.Run = func(round int) (measure.Sample, error) {
		sample, err := clone(round)
		sample.Time += h.latency
		return sample, err
	}
	row := h.ready(warm, r)
	h.race("Warm, "+what, row, floor).Within(row, floor, 1.2)
	return warm, nil
}

func (h *gitHost) prepare(r repo, cacheDir string) error {
	h.Set(func(o *gittest.Options) { o.Bandwidth = 0 }) // only to fill the cache sooner
	defer h.Set(func(o *gittest.Options) { o.Bandwidth = gittest.WAN().Bandwidth })
	cloner := environment.Cloner{Host: githost.Config{Base: h.URL}, Cache: cache.Open(cacheDir)}
	repos, err := environment.ParseRepos([]string{r.name}, cloner.Host)
	if err == nil {
		_, err = cloner.Prepare(h.lab.ctx, repos[0])
	}
	return err
}

func (h *gitHost) raceOverlap() error {
	l := h.lab
	globals, err := h.createMany("acme/kit", 3)
	if err != nil {
		return err
	}
	files, note := l.capped(500, 2, 3, "they are")
	// Equal skills would be listed once, so the repos have different sizes of skill.
	app, err1 := h.create("acme/app", shape{skillsDir: ".agents/skills", skills: 5, skillSize: 5000, files: files, fileSize: 10_000})
	api, err2 := h.create("acme/api", shape{skillsDir: ".agents/skills", skills: 1, skillSize: 6000, files: files, fileSize: 10_000})
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	own := app.skills + api.skills
	both := h.checksOut("all five", readyFace(app), h.named(globals...), listAll(own+len(globals), globals[0].skill.Name), &app, &api)
	alone := h.checksOut("the environment repos alone", readyFace(app), h.named(), listAll(own, app.skill.Name), &app, &api)
	title := fmt.Sprintf("3 global repos and 2 environment repos of %s each, cold%s", measure.Bytes(int64(files)*10_000), note)
	h.race(title, both, alone).Within(both, alone, 1.1)
	return nil
}
