package main

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"path"
	"path/filepath"

	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

const environmentMethod = `Environment repos over the link of the group fetch, from process start until their skills are listed; the checkout's commit and
last file are checked afterwards. Cold starts fill an empty cache. A warm start has a new working directory, and the host has one new commit.
The incompressible files make the wire the bound of a cold clone.`

func raceEnvironment(l *lab) error {
	return l.withHost(func(h *gitHost) error { return errors.Join(h.raceClone(), h.raceOverlap()) })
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

func (h *gitHost) raceClone() error {
	l := h.lab
	r, err := h.create("acme/mono", l.monorepo())
	if err != nil {
		return err
	}
	q := listAll(r.skills, r.skill.Name)
	cold, clone := h.checksOut(stdioFace.name, stdioFace, h.named(), q, &r), h.clone(r)
	h.race(fmt.Sprintf("Cold, while filling the cache (%s)", r.about), cold, clone, h.download(r)).Within(cold, clone, 1.05)

	warm := h.named()
	warm.cacheDir = l.newPath()
	h.Set(func(o *gittest.Options) { o.Bandwidth = 0 }) // only to fill the cache sooner
	_, err = h.checksOut("", cliFace, warm, q, &r).Run(0)
	h.Set(func(o *gittest.Options) { o.Bandwidth = gittest.WAN().Bandwidth })
	if err != nil {
		return err
	}
	var rows []*measure.Row
	changes := 1000
	for i, f := range allFaces {
		row := h.checksOut(f.name, f, warm, q, &r)
		row.Minor = i > 0
		run := row.Run
		row.Run = func(round int) (_ measure.Sample, err error) {
			changes++
			if r.head, err = h.change(r.name, changes); err != nil {
				return measure.Sample{}, err
			}
			return run(round)
		}
		rows = append(rows, row)
	}
	local := l.commands("floor: `git clone` from a local path", []string{r.last}, []string{"git", "-c", "checkout.workers=0", "clone", "-q", h.Dir(r.name), "."})
	local.Minor = true
	h.race("Warm, in a new working directory", append(rows, local)...).Faster(rows[0], clone, 10)
	return nil
}

// download is the floor of a cold clone.
func (h *gitHost) download(r repo) *measure.Row {
	return &measure.Row{Name: "floor: download the pack and discard it", Minor: true, Run: func(int) (measure.Sample, error) {
		web := h.lab.webClient(h.CloneURL(r.name), "")
		defer web.CloseIdleConnections()
		web.header = http.Header{"Content-Type": {"application/x-git-upload-pack-request"}}
		return measure.Timed(func() error {
			body, _, err := web.do(webRequest{http.MethodPost, "/git-upload-pack", "0032want " + r.head + "\n00000009done\n"})
			if err == nil && !bytes.HasPrefix(body, []byte("0008NAK\nPACK")) {
				err = fmt.Errorf("the answer is no pack: %.80q", body)
			}
			return err
		})
	}}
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
	both := h.checksOut("all five", stdioFace, h.named(globals...), listAll(own+len(globals), globals[0].skill.Name), &app, &api)
	alone := h.checksOut("the environment repos alone", stdioFace, h.named(), listAll(own, app.skill.Name), &app, &api)
	title := fmt.Sprintf("3 global repos and 2 environment repos of %s each, cold%s", measure.Bytes(int64(files)*10_000), note)
	h.race(title, both, alone).Within(both, alone, 1.1)
	return nil
}
