package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

const commandsMethod = `The commands, and the root package's calls, that no other group times: on 20 skills,
and on all. The first row of each table is its floor. The git host is on the link of the fetch group, and the registry
is SQLite on loopback.`

// A skillDir is a corpus on disk.
type skillDir struct {
	corpus.Corpus
	lab        *lab
	dir, about string
	skill      corpus.Skill
	size       int64
}

func raceCommands(l *lab) error {
	all, kind := l.real, "real"
	if all.Len == 0 {
		all, kind = corpus.Generate(l.scaled(2000, 5), corpus.RealSize), "generated"
	}
	sample := all.Sample(20)
	few := corpus.Corpus{Len: len(sample), At: func(i int) corpus.Skill { return sample[i] }}
	var reading *measure.Table
	for _, c := range []corpus.Corpus{few, all} {
		d := &skillDir{Corpus: c, lab: l, dir: l.newPath(), skill: c.Sample(1)[0]}
		var err error
		if d.size, err = c.Write(d.dir); err != nil {
			return err
		}
		d.about = fmt.Sprintf(" (%s %s skills, %s)", count(c.Len), kind, measure.Bytes(d.size))
		reading = d.raceReading()
		d.raceCopying()
		err = errors.Join(d.raceCalls(), l.withHost(d.racePinning), l.withRegistry(sqlite, c, d.raceRegistry))
		if err := errors.Join(err, os.RemoveAll(d.dir)); err != nil {
			return err
		}
	}
	reading.Within(reading.Rows[1], reading.Rows[0], 4)
	return nil
}

func (d *skillDir) race(title string, rows ...*measure.Row) *measure.Table {
	for _, row := range rows {
		row.Minor = true
	}
	return d.lab.Race(title+d.about, d.lab.runs, rows...)
}

// command is a contender that runs skilldriver in a new, empty directory.
func (d *skillDir) command(words, want string, args ...string) *measure.Row {
	return d.inNewDir("`"+words+"`", want, d.lab.skilldriver(strings.Fields(words), args)...)
}

func (d *skillDir) inNewDir(name, want string, args ...string) *measure.Row {
	return &measure.Row{Name: name, Run: d.lab.inNewDir(func(dir string) (measure.Sample, error) {
		return d.lab.prints(name, want, dir, args...).Run(0)
	})}
}

// script is a contender that runs a shell, which has the skills' directory as $0.
func (d *skillDir) script(name, want, script string) *measure.Row {
	return d.inNewDir(name, want, "sh", "-c", script, d.dir)
}

func (d *skillDir) cat() *measure.Row {
	return d.script("floor: `find` and `cat`", fmt.Sprint(d.size), `find "$0" -name SKILL.md -exec cat {} + | wc -c`)
}

func (d *skillDir) flags(args ...string) []string {
	return append(args, start{dirs: []string{d.dir}}.flags()...)
}

func (d *skillDir) raceReading() *measure.Table {
	name := d.skill.Name
	return d.race("Reading a directory", d.cat(),
		d.command("list", name, d.flags()...),
		d.command("search", name, d.flags(d.skill.Query())...),
		d.command("show", name, d.flags(name)...),
		d.command("prompt", name, d.flags(name)...),
		d.command("why", name+"/SKILL.md", d.flags(name)...),
		d.inNewDir("`validate`", "checked",
			"sh", "-c", `"$0" validate "$1" | tail -n 1`, d.lab.program("skilldriver"), d.dir),
		d.command("--version", "skilldriver"))
}

func (d *skillDir) raceCopying() {
	d.race("Copying a directory",
		d.script("floor: `cp -r`", d.skill.Name, `cp -r "$0" out && ls out`),
		d.command("export", fmt.Sprint(d.Len), d.flags("out")...),
		d.goRow("Start and `Agent.Export`", d.export))
}

// racePinning pins all the skills of a repo, in which one then changes.
func (d *skillDir) racePinning(h *gitHost) error {
	const repo = "acme/all"
	files := gittest.Files{}
	for i := range d.Len {
		files["skills/"+d.At(i).Name+"/SKILL.md"] = d.At(i).Text
	}
	if _, err := h.Commit(repo, gittest.Commit{Files: files}); err != nil {
		return err
	}
	cold := start{gitBase: h.URL, skills: []string{repo + ":*"}, cacheDir: "cache", lock: "skills.lock"}
	unpinned, warm := cold, cold
	unpinned.lock, warm.cacheDir, warm.lock = "", d.lab.newPath(), d.lab.newPath()
	d.race("Fetching a repo, cold",
		d.inNewDir("floor: `git clone --depth 1`", "", "git", "clone", "-q", "--depth", "1", h.URL+"/"+repo+".git"),
		d.command("lock", d.skill.Name, append(cold.flags(), "--json")...),
		d.command("prepare", "cache", unpinned.flags()...),
		d.goRow("`Lock`", cold.lockInGo), d.goRow("`Prepare`", unpinned.prepareInGo))

	_, err := d.command("lock", "", warm.flags()...).Run(0)
	const added = "One more line."
	edit := gittest.Files{"skills/" + d.skill.Name + "/SKILL.md": d.skill.Text + "\n" + added + "\n"}
	unchanged := d.command("lock --check", "", warm.flags()...)
	d.race("A filled cache", d.cat(), unchanged,
		d.command("list --offline", d.skill.Name, warm.flags()...),
		d.command("cache info", "total", "--cache-dir", warm.cacheDir),
		d.command("cache prune", "Left", "--cache-dir", warm.cacheDir))
	if err == nil {
		_, err = h.Commit(repo, gittest.Commit{Files: edit})
	}
	d.race("One skill has changed", d.cat(), d.command("lock --diff", added, warm.flags()...))
	return cmp.Or(err, remove(warm.cacheDir))
}

func (d *skillDir) raceRegistry(r *servedRegistry) error {
	l, db := d.lab, filepath.Join(r.dir, "published.db")
	publish := l.skilldriver([]string{"registry", "publish", subscription, d.dir, "--entitle", "everyone"})
	initAndPublish := func(db string) []string {
		return append([]string{"sh", "-c", `export SKILLDRIVER_DB="$0"; "$1" registry init && "$@"`, db}, publish...)
	}
	added := fmt.Sprint(d.Len, " added")
	if _, err := d.inNewDir("", added, initAndPublish(db)...).Run(0); err != nil {
		return err
	}
	held := start{catalog: filepath.Join(r.dir, "catalog.db"), registry: r.url}
	empty := start{catalog: "catalog.db", registry: r.url}
	d.race("Filling a database",
		d.script("floor: `tar` into a file, and `sync` of it", "", `tar -cf all.tar -C "$0" . && sync all.tar`),
		d.inNewDir("`registry init` and `registry publish`", added, initAndPublish("registry.db")...),
		d.inNewDir("`registry publish`, unchanged", fmt.Sprint(d.Len, " unchanged"), append(publish, "--db", db)...),
		d.command("catalog sync", subscription, empty.catalogFlags()...))

	if _, err := d.command("catalog sync", subscription, held.catalogFlags()...).Run(0); err != nil {
		return err
	}
	d.race("Asking a database", d.command("--version", "skilldriver"),
		d.command("catalog status", subscription, held.catalogFlags()...),
		d.command("catalog sync", subscription, held.catalogFlags()...),
		d.command("catalog revoke", "", append(held.catalogFlags(), subscription)...),
		d.command("catalog restore", "", append(held.catalogFlags(), subscription)...),
		d.command("registry skill list", d.skill.Name, "--db", db),
		d.command("registry skill history", "1", d.skill.Name, "--db", db),
		d.command("registry skill diff", d.skill.Name, d.skill.Name, "0", "1", "--db", db),
		d.command("registry subscription list", subscription, "--db", db),
		d.command("registry agent list", "agent", "--db", db),
		d.command("registry usage", d.skill.Name, "--db", db),
		d.command("registry audit", "subscription.entitle", "--db", db),
		d.command("registry block", "", d.skill.Name, "--db", db))
	return nil
}
