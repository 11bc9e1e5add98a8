package main

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/internal/gittest"
)

// gitHost is git http-backend behind the WAN link.
type gitHost struct {
	*gittest.Server
	lab     *lab
	latency time.Duration

	mu       sync.Mutex
	arrivals []time.Time
}

// withHost serves a new, empty host during races.
func (l *lab) withHost(races func(*gitHost) error) (err error) {
	link, root := gittest.WAN(), l.newPath()
	h := &gitHost{lab: l, latency: link.Latency}
	link.Fault = func(w http.ResponseWriter, r *http.Request, git http.Handler) {
		h.mu.Lock()
		h.arrivals = append(h.arrivals, time.Now())
		h.mu.Unlock()
		git.ServeHTTP(w, r)
	}
	if h.Server, err = gittest.NewServer(root, link); err != nil {
		return err
	}
	defer os.RemoveAll(root)
	defer h.Close()
	return races(h)
}

func (h *gitHost) race(title string, rows ...*measure.Row) *measure.Table {
	return h.lab.Race(title, h.lab.runs, h.counted(rows)...)
}

// counted adds the host's traffic to each run of the rows.
func (h *gitHost) counted(rows []*measure.Row) []*measure.Row {
	for _, row := range rows {
		run := row.Run
		row.Run = func(round int) (measure.Sample, error) {
			h.Reset()
			h.takeRoundTrips()
			sample, err := run(round)
			stats := h.Stats("")
			sample.Requests, sample.Bytes, sample.RoundTrips = stats.Requests, stats.Bytes, h.takeRoundTrips()
			return sample, err
		}
	}
	return rows
}

// takeRoundTrips returns the longest chain of requests, since the last call, in
// which each came late enough to have waited for the one before.
func (h *gitHost) takeRoundTrips() (trips int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	var last time.Time
	for _, arrival := range h.arrivals {
		if arrival.Sub(last) >= h.latency {
			trips, last = trips+1, arrival
		}
	}
	h.arrivals = nil
	return trips
}

// repo is a fixture on a gitHost, and the skill that is asked of it.
type repo struct {
	name, about string
	skills      int
	skill       corpus.Skill
	skillDir    string
	// last is a file that only a whole checkout has.
	last string
	head string
}

func (r repo) spec() string { return r.name + ":" + r.skill.Name }

// shape describes a repo: skills with two reference files each, unless bare,
// and incompressible files beside them.
type shape struct {
	skillsDir         string
	skills, skillSize int
	bare              bool
	files, fileSize   int
	laterCommits      int
	note              string
}

func (l *lab) skillsRepo() shape {
	return shape{skillsDir: "skills", skills: l.scaled(40, 2), files: l.scaled(295, 2), fileSize: 10_000, laterCommits: l.few(10)}
}

func (l *lab) monorepo() shape {
	files := l.scaled(6170, 20)
	size, note := l.capped(100e6, 1e5, 2, "bytes")
	return shape{skillsDir: ".agents/skills", skills: 20, files: files, fileSize: size / files, laterCommits: l.few(30), note: note}
}

func (l *lab) collection() shape {
	skills := l.scaled(6000, 10)
	size, note := l.capped(6000*corpus.RealSize, 1e5, 2, "bytes")
	return shape{skillsDir: "skills", skills: skills, skillSize: size / skills, bare: true, note: note}
}

// few is a number that does not grow with the scale.
func (l *lab) few(usual int) int { return min(usual, l.scaled(usual, 2)) }

func (s shape) content() (gittest.Files, corpus.Corpus) {
	files := gittest.Files{"README.md": "# Fixture\n"}.Fill("src", s.files, s.fileSize)
	all := corpus.Generate(s.skills, cmp.Or(s.skillSize, corpus.RealSize))
	for i := range all.Len {
		skill := all.At(i)
		dir := s.skillsDir + "/" + skill.Name
		files[dir+"/SKILL.md"] = skill.Text
		if !s.bare {
			files[dir+"/references/guide.md"], files[dir+"/references/forms.md"] = all.At(all.Len+2*i).Body, all.At(all.Len+2*i+1).Body
		}
	}
	return files, all
}

// create makes the repo, and repacks it as a host would have it.
func (h *gitHost) create(name string, s shape) (r repo, err error) {
	files, all := s.content()
	r = repo{name: name, skills: all.Len, skill: all.At(all.Len / 2)}
	r.skillDir = s.skillsDir + "/" + r.skill.Name
	var size int64
	var paths []string
	for path, text := range files {
		size, paths = size+int64(len(text)), append(paths, path)
	}
	slices.Sort(paths)
	r.last = paths[len(paths)-1]
	r.about = fmt.Sprintf("%s skills, %s files, %s%s", count(all.Len), count(len(files)), measure.Bytes(size), s.note)

	r.head, err = h.Commit(name, gittest.Commit{Files: files})
	for i := 0; i < s.laterCommits && err == nil; i++ {
		r.head, err = h.change(name, i)
	}
	if err == nil {
		_, err = gittest.Git(h.Dir(name), "repack", "-a", "-d", "-q", "--write-bitmap-index")
	}
	return r, err
}

// change commits one small file, somewhere below src.
func (h *gitHost) change(name string, n int) (commit string, err error) {
	return h.Commit(name, gittest.Commit{Files: gittest.Files{fmt.Sprintf("src/d%03d/changed.txt", n%7): fmt.Sprintln(n)}})
}

// commands is a contender that runs commands in a new directory, after which
// each of files must be there.
func (l *lab) commands(name string, files []string, commands ...[]string) *measure.Row {
	return &measure.Row{Name: name, Run: l.inNewDir(func(dir string) (total measure.Sample, err error) {
		for _, args := range commands {
			_, used, err := l.exec(dir, args...)
			if err != nil {
				return total, err
			}
			total.Time, total.Peak = total.Time+used.sample().Time, max(total.Peak, used.peak)
		}
		return total, exist(dir, files...)
	})}
}

func exist(dir string, files ...string) error {
	for _, file := range files {
		if _, err := os.Stat(filepath.Join(dir, file)); err != nil {
			return err
		}
	}
	return nil
}

// clone is the alternative that environments and global skills share.
func (h *gitHost) clone(r repo) *measure.Row {
	return h.lab.commands("`git clone --filter=tree:0`", []string{r.skillDir + "/SKILL.md", r.last},
		[]string{"git", "clone", "-q", "--filter=tree:0", h.CloneURL(r.name), "."})
}

// npmRow marks a row of npm skills as not run if the program is missing.
func (l *lab) npmRow(row *measure.Row) *measure.Row {
	if l.npm == "" {
		row.Skipped = "see -npm-skills"
	}
	return row
}
