package main

import (
	"errors"
	"fmt"
	"net/http"
	"os/exec"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/sitetest"
)

const siteMethod = `One named skill of six files, from a static web server behind the link of the group "fetch". skilldriver is timed until
the skill is listed, and its rivals until they exit with the skill on disk.`

// A siteHost is a web server in the place of a git host.
type siteHost struct {
	*gitHost
	// name is that of the skill that is asked for.
	name string
}

func raceSite(l *lab) error {
	list := corpus.Generate(l.scaled(20, 2), 8000)
	skills, tree := map[string]gittest.Commit{}, gittest.Files{}
	for _, skill := range list.Sample(list.Len) {
		files := gittest.Files{"SKILL.md": skill.Text}.Fill("references", 5, 10_000)
		skills[skill.Name] = gittest.Commit{Files: files}
		for name, content := range files {
			tree["kit-main/skills/"+skill.Name+"/"+name] = content
		}
	}
	return l.withHost(func(git *gitHost) error {
		h := siteHost{gitHost: git, name: list.Sample(1)[0].Name}
		about := fmt.Sprintf("%d skills", list.Len)
		return errors.Join(
			h.serving(func(s *sitetest.Site) { s.Publish(sitetest.V2, skills) }).raceIndex("A site of "+about),
			h.serving(func(s *sitetest.Site) { s.Publish(sitetest.V1, skills) }).raceIndex("A site with the older index"),
			h.serving(func(s *sitetest.Site) { s.Put("/kit.tar.gz", sitetest.TarGz(gittest.Commit{Files: tree})) }).
				raceArchive("An archive of "+about))
	})
}

// serving replaces the site. All its requests count as those of one repo.
func (h siteHost) serving(publish func(*sitetest.Site)) siteHost {
	site := &sitetest.Site{}
	publish(site)
	h.SetFault(func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
		counted := r.Clone(r.Context())
		counted.URL.Path = "/"
		h.answer(w, counted, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { site.ServeHTTP(w, r) }))
	})
	return h
}

func (h siteHost) raceIndex(what string) error {
	l, spec := h.lab, h.URL+":"+h.name
	npm := l.npmRow(l.commands("npm `skills add`", []string{".agents/skills/" + h.name + "/SKILL.md"},
		[]string{l.npm, "add", h.URL, "--skill", h.name, "--agent", "codex", "--yes"}))
	ours := l.startRows(start{skills: []string{spec}}, listAll(1, h.name))
	table := h.race(what+", cold", append(ours, npm)...)
	table.Faster(ours[0], npm, 3)
	table.Count(ours[0], "round trips", ours[0].RoundTrips, 2)
	return h.raceCached(what, spec, listAll(1, h.name))
}

func (h siteHost) raceArchive(what string) error {
	l, url := h.lab, h.URL+"/kit.tar.gz"
	dir := "kit-main/skills/" + h.name
	curl := l.commands("curl into tar", []string{dir + "/SKILL.md"},
		[]string{"sh", "-c", `curl -fsS "$0" | tar -xzf - "$1"`, url, dir})
	if _, err := exec.LookPath("curl"); err != nil {
		curl.Skipped = "curl is not installed"
	}
	ours := l.startRows(start{skills: []string{url + ":" + h.name}}, listAll(1, h.name))
	h.race(what+", cold", append(ours, curl)...).Count(ours[0], "round trips", ours[0].RoundTrips, 1)
	return h.raceCached(what, url+":"+h.name, listAll(1, h.name))
}

// raceCached has the starts that a cache or a lock file shortens, for a spec of any kind.
func (h *gitHost) raceCached(what, spec string, q question) error {
	l := h.lab
	warm := start{skills: []string{spec}, workDir: l.dir, cacheDir: l.newPath()}
	locked := warm
	locked.lock = l.newPath()
	lock := []string{"lock", "--skill", spec, "--lock", locked.lock, "--cache-dir", l.newPath()}
	if _, _, err := l.exec(l.dir, l.skilldriver(lock)...); err != nil {
		return err
	}
	for _, s := range []start{warm, locked} {
		if _, err := l.firstAnswer(cliFace, s, q); err != nil {
			return err
		}
	}
	rows := l.startRows(warm, q)
	h.race(what+", cached and unchanged", rows...).Count(rows[0], "round trips", rows[0].RoundTrips, 1)
	rows = l.startRows(locked, q)
	h.race(what+", locked and cached", rows...).Count(rows[0], "requests", rows[0].Requests, 0)
	return nil
}
