package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

const fetchMethod = `One named skill from git http-backend on loopback, behind a link that adds 40 ms to each request and carries 100 Mbit/s,
without TLS. skilldriver is timed from process start until the skill is listed, and its rivals until they exit with the skill on disk.
Hand-tuned git is depth 1, blob:none and a sparse checkout, and is told the skill's path. Requests side by side are one round trip.`

func raceFetch(l *lab) error {
	return l.withHost(func(h *gitHost) error {
		for _, race := range []func() error{h.raceSkillsRepo, h.raceMonorepo, h.raceCollection, h.raceTenRepos} {
			if err := race(); err != nil {
				return err
			}
		}
		return nil
	})
}

// coldRace is the table of one cold fetch, with the rows that targets name.
type coldRace struct {
	*measure.Table
	ours, clone, sparse *measure.Row
}

func (h *gitHost) named(repos ...repo) start {
	s := start{gitBase: h.URL}
	for _, r := range repos {
		s.skills = append(s.skills, r.spec())
	}
	return s
}

func (h *gitHost) raceCold(kind string, r repo) coldRace {
	l, url, main := h.lab, h.CloneURL(r.name), r.skillDir+"/SKILL.md"
	shallow := []string{"git", "clone", "-q", "--depth=1", "--filter=blob:none", "--no-tags", url, "."}
	sparse := l.commands("hand-tuned git", []string{main},
		append(slices.Clip(shallow), "--sparse"), []string{"git", "sparse-checkout", "set", r.skillDir})
	sparser := l.commands("hand-tuned git, without the root's files", []string{main},
		append(slices.Clip(shallow), "--no-checkout"), []string{"git", "sparse-checkout", "set", "--no-cone", "/" + r.skillDir + "/"}, []string{"git", "checkout", "-q"})
	npm := l.npmRow(l.commands("npm `skills add`", []string{".agents/skills/" + r.skill.Name + "/SKILL.md"},
		[]string{l.npm, "add", url, "--skill", r.skill.Name, "--agent", "codex", "--yes"}))
	if npm.Minor = true; r.skills > 20_000 {
		npm.Skipped = "too slow at this size"
	}
	ours, clone := l.startRows(h.named(r), listAll(1, r.skill.Name)), h.clone(r)
	clone.Minor = l.scale > 1
	table := h.race(fmt.Sprintf("Cold, from %s (%s)", kind, r.about), append(ours, clone, sparse, sparser, npm, h.roundTrips(r, 3))...)
	table.Count(ours[0], "round trips", ours[0].RoundTrips, 3)
	return coldRace{table, ours[0], clone, sparse}
}

// roundTrips is the floor of n requests, each of which starts git on the host.
func (h *gitHost) roundTrips(r repo, n int) *measure.Row {
	return &measure.Row{Name: fmt.Sprintf("floor: %s", english.Plural(n, "round trip", "")), Run: func(int) (measure.Sample, error) {
		web := h.lab.webClient(h.CloneURL(r.name), "")
		defer web.CloseIdleConnections()
		web.header = http.Header{"Git-Protocol": {"version=2"}}
		return measure.Timed(func() (err error) {
			for i := 0; i < n && err == nil; i++ {
				_, _, err = web.do(webRequest{method: http.MethodGet, uri: "/info/refs?service=git-upload-pack"})
			}
			return err
		})
	}}
}

func (h *gitHost) raceSkillsRepo() error {
	r, err := h.create("acme/kit", h.lab.skillsRepo())
	if err != nil {
		return err
	}
	cold := h.raceCold("a skills repo", r)
	cold.Faster(cold.ours, cold.clone, 4)
	cold.Faster(cold.ours, cold.sparse, 1.6)
	return h.raceRepeatedStarts(r)
}

// raceRepeatedStarts has the starts that a cache or a lock file shortens.
func (h *gitHost) raceRepeatedStarts(r repo) error {
	l, q := h.lab, listAll(1, r.skill.Name)
	warm, locked := h.named(r), h.named(r)
	warm.workDir, warm.cacheDir, locked.lock = l.dir, l.newPath(), l.newPath()
	lockedWarm := warm
	lockedWarm.lock = locked.lock
	lock := []string{"lock", "--skill", r.spec(), "--lock", locked.lock, "--git-base", h.URL, "--cache-dir", l.newPath()}
	if _, _, err := l.exec(l.dir, l.skilldriver(lock)...); err != nil {
		return err
	}
	for _, s := range []start{warm, lockedWarm} {
		if _, err := l.firstAnswer(cliFace, s, q); err != nil {
			return err
		}
	}

	rows := l.startRows(warm, q)
	h.race("Cached and unchanged", append(rows, h.roundTrips(r, 1))...).Count(rows[0], "round trips", rows[0].RoundTrips, 1)

	rows = l.startRows(locked, q)
	h.race("Locked, cold", append(rows, h.roundTrips(r, 2))...).Count(rows[0], "round trips", rows[0].RoundTrips, 2)

	rows = l.startRows(lockedWarm, q)
	version := l.prints("`skilldriver --version`", "skilldriver", l.dir, l.skilldriver([]string{"--version"})...)
	handOver := l.prints("`skilldriver run`, until a command has read the skill", r.skill.Opening(), l.dir, l.skilldriver(
		[]string{"run", "--harness", "claude"}, lockedWarm.flags(), []string{"--", "cat", ".claude/skills/" + r.skill.Name + "/SKILL.md"})...)
	table := l.Race("Locked and cached", l.quickRuns()/10+1, h.counted(append(rows, handOver, version))...)
	table.Count(rows[0], "requests", rows[0].Requests, 0)
	table.Within(rows[0], version, 2)
	table.Within(rows[1], version, 2)
	return nil
}

func (h *gitHost) raceMonorepo() error {
	r, err := h.create("acme/mono", h.lab.monorepo())
	if err != nil {
		return err
	}
	cold := h.raceCold("a monorepo", r)
	cold.Faster(cold.ours, cold.clone, 40)
	cold.Faster(cold.ours, cold.sparse, 2)
	cold.Size(cold.ours, "moved", cold.ours.Bytes, 1e6)
	cold.Memory(cold.ours, 30e6)
	return nil
}

func (h *gitHost) raceCollection() error {
	r, err := h.create("acme/collection", h.lab.collection())
	if err != nil {
		return err
	}
	cold := h.raceCold("a collection", r)
	cold.Faster(cold.ours, cold.sparse, 1.5)
	others, err := h.otherSkillsFetched(r)
	if err == nil {
		cold.Count(cold.ours, "blobs of other skills asked for", others, 0)
	}
	return err
}

var wantLine = regexp.MustCompile(`want ([0-9a-f]{40})`)

// otherSkillsFetched starts once more, and reads what was asked of the host.
func (h *gitHost) otherSkillsFetched(r repo) (others int, err error) {
	h.Reset()
	if _, err := h.lab.startRows(h.named(r), listAll(1, r.skill.Name))[0].Run(0); err != nil {
		return 0, err
	}
	blobs, err := gittest.Git(h.Dir(r.name), "ls-tree", "-r", "HEAD", "skills")
	if err != nil {
		return 0, err
	}
	wanted := map[string]bool{}
	for _, request := range h.Requests(r.name) {
		body := []byte(request.Body)
		if unzipped, notZipped := gzip.NewReader(strings.NewReader(request.Body)); notZipped == nil {
			if body, err = io.ReadAll(unzipped); err != nil {
				return 0, err
			}
		}
		for _, match := range wantLine.FindAllSubmatch(body, -1) {
			wanted[string(match[1])] = true
		}
	}
	own := 0
	for line := range strings.Lines(blobs) {
		switch fields := strings.Fields(line); { // mode, type, id, path
		case !wanted[fields[2]]:
		case strings.HasPrefix(fields[3], r.skillDir+"/"):
			own++
		default:
			others++
		}
	}
	if own == 0 {
		return 0, fmt.Errorf("no request for %s names the skill's own blob, so those of others cannot be counted", r.name)
	}
	return others, nil
}

// createMany makes n small repos, whose skills differ.
func (h *gitHost) createMany(prefix string, n int) (repos []repo, err error) {
	repos = make([]repo, n)
	for i := 0; i < n && err == nil; i++ {
		s := shape{skillsDir: "skills", skills: h.lab.few(40) + 2*i, skillSize: 2000, files: h.lab.few(295), fileSize: 1000}
		repos[i], err = h.create(fmt.Sprint(prefix, i), s)
	}
	return repos, err
}

// raceTenRepos is run twice, because the host's git processes take more of the
// shared cores than skilldriver does, and a real host has cores of its own.
func (h *gitHost) raceTenRepos() error {
	repos, err := h.createMany("many/kit", h.lab.scaled(10, 2))
	if err != nil {
		return err
	}
	race := func(title string) {
		largest := repos[len(repos)-1]
		rows := h.lab.startRows(h.named(repos...), listAll(len(repos), ""))
		alone := h.lab.startRows(h.named(largest), listAll(1, largest.skill.Name))[0]
		alone.Name = "the largest alone"
		h.race(fmt.Sprintf(title, len(repos)), append(rows, alone)...).Within(rows[0], alone, 1.5)
	}
	race("Cold, from %d repos at once")
	h.replaying.Store(true)
	defer h.replaying.Store(false)
	if _, err := h.lab.startRows(h.named(repos...), listAll(len(repos), ""))[0].Run(0); err != nil {
		return err
	}
	race("Cold, from %d repos at once, of a host that replays its answers from memory")
	return nil
}
