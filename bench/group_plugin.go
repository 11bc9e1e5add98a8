package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

const pluginMethod = `One named skill of a plugin that a marketplace pins in another repo, on the link of the
fetch group. npm skills is told the plugin's own repo, which spares it the marketplace. Requests side by side are one
round trip, whichever repo they go to.`

func racePlugin(l *lab) error {
	return l.withHost(func(h *gitHost) error {
		r, err := h.create("acme/ops", l.skillsRepo())
		if err != nil {
			return err
		}
		listed := l.few(286)
		if err := h.createMarketplace("acme/market", listed, r); err != nil {
			return err
		}
		return h.racePluginStarts(r, listed)
	})
}

// createMarketplace lists r as the plugin ops, among others that nobody asks for.
func (h *gitHost) createMarketplace(name string, plugins int, r repo) error {
	const entry = `{"name": %q, "description": %q, "source": {"source": "url", "url": %q, "sha": %q}}`
	entries := []string{fmt.Sprintf(entry, "ops", r.about, h.CloneURL(r.name), r.head)}
	for i := 1; i < plugins; i++ {
		other := fmt.Sprint("other", i)
		about := strings.Repeat("What "+other+" is for. ", 20)
		entries = append(entries, fmt.Sprintf(entry, other, about, h.CloneURL("acme/"+other), r.head))
	}
	market := `{"plugins": [` + strings.Join(entries, ",\n") + `]}`
	_, err := h.Commit(name, gittest.Commit{Files: gittest.Files{".claude-plugin/marketplace.json": market}})
	return err
}

func (h *gitHost) racePluginStarts(r repo, listed int) error {
	l, q := h.lab, listAll(1, r.skill.Name)
	cold := start{gitBase: h.URL, skills: []string{"acme/market:ops/" + r.skill.Name}}
	npm := l.npmRow(l.commands("npm `skills add`, told the plugin's repo",
		[]string{".agents/skills/" + r.skill.Name + "/SKILL.md"},
		[]string{l.npm, "add", h.CloneURL(r.name), "--skill", r.skill.Name, "--agent", "codex", "--yes"}))
	rows := h.acrossRepos(l.startRows(cold, q))
	title := fmt.Sprintf("Cold, through a marketplace of %d plugins (%s)", listed, r.about)
	h.race(title, append(rows, npm, h.roundTrips(r, 5))...).Count(rows[0], "round trips", rows[0].RoundTrips, 5)

	warm := cold
	warm.workDir, warm.cacheDir = l.dir, l.newPath()
	locked := warm
	locked.lock = l.newPath()
	lock := []string{"lock", "--skill", cold.skills[0], "--lock", locked.lock, "--git-base", h.URL,
		"--cache-dir", l.newPath()}
	if _, _, err := l.exec(l.dir, l.skilldriver(lock)...); err != nil {
		return err
	}
	for _, s := range []start{warm, locked} {
		if _, err := l.firstAnswer(cliFace, s, q); err != nil {
			return err
		}
	}
	rows = h.acrossRepos(l.startRows(warm, q))
	cached := h.race("Cached and unchanged", append(rows, h.roundTrips(r, 1))...)
	cached.Count(rows[0], "round trips", rows[0].RoundTrips, 1)
	rows = l.startRows(locked, q)
	h.race("Locked and cached", rows...).Count(rows[0], "requests", rows[0].Requests, 0)
	return nil
}

// acrossRepos has the rows' round trips counted as one chain, since one repo's answer leads to the other.
func (h *gitHost) acrossRepos(rows []*measure.Row) []*measure.Row {
	for _, row := range rows {
		run := row.Run
		row.Run = func(round int) (measure.Sample, error) {
			sample, err := run(round)
			h.mu.Lock()
			defer h.mu.Unlock()
			all := slices.Concat(slices.Collect(maps.Values(h.arrivals))...)
			slices.SortFunc(all, time.Time.Compare)
			h.arrivals = map[string][]time.Time{"": all}
			return sample, err
		}
	}
	return rows
}
