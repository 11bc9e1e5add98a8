//go:build linux

package faults

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/skilldriver/skilldriver/skills"
)

// served is what an agent found: the edition of each source, and the problems.
type served struct {
	editions editions
	problems string
}

// visit starts a server, reads all of it, and ends it.
func (m machine) visit(flags string) (served, error) {
	// Unlike list_skills, the report has the warnings too.
	file := filepath.Join(m.t.TempDir(), "report.json")
	a, err := m.connect(flags + " --report " + file)
	if err != nil {
		return served{}, err
	}
	found, err := a.read()
	if err = errors.Join(err, a.close()); err != nil {
		return served{}, err
	}
	var report struct{ Problems []skills.Problem }
	text, err := os.ReadFile(file)
	err = errors.Join(err, json.Unmarshal(text, &report))
	got := served{editions: found}
	for _, problem := range report.Problems {
		got.problems += "\n" + problem.String()
	}
	return got, err
}

// slowHost matches what a start reports when it gives up on a host, which it
// does within seconds if it has a copy. A busy machine can cause that.
var slowHost = regexp.MustCompile(`timed out|has not ended yet`)

// serves is a visit that must succeed. It is repeated if a host was slow.
func (m machine) serves(flags string) verdict {
	m.t.Helper()
	got := m.servesOnce(flags)
	for tries := 0; tries < 3 && slowHost.MatchString(got.problems); tries++ {
		m.t.Log("again, after", got.problems)
		got = m.servesOnce(flags)
	}
	return got
}

func (m machine) servesOnce(flags string) verdict {
	m.t.Helper()
	got, err := m.visit(flags)
	must(m.t, err)
	return verdict{got, m}
}

// attend returns an agent that stays until the test ends.
func (m machine) attend(flags string) *agent {
	m.t.Helper()
	a, err := m.connect(flags)
	must(m.t, err)
	m.t.Cleanup(func() { _, _ = a.server.wait() }) // the test's context has killed it
	_, err = a.read()
	must(m.t, err)
	return a
}

type verdict struct {
	served
	m machine
}

// has checks that the source is in one of these editions.
func (v verdict) has(s source, allowed ...edition) verdict {
	v.m.t.Helper()
	if !slices.Contains(allowed, v.editions[s]) {
		v.m.t.Fatalf("the %s skills are in edition %d, want one of %v; problems: %s", s, v.editions[s], allowed, v.problems)
	}
	return v
}

// reports checks that the problems hold each of the texts.
func (v verdict) reports(texts ...string) {
	v.m.t.Helper()
	mentions(v.m.t, v.problems, texts...)
}

// recovers checks that the next start has the sources in this edition, and no problem.
func (m machine) recovers(flags string, want edition, sources ...source) {
	m.t.Helper()
	got := m.serves(flags)
	for _, s := range sources {
		got.has(s, want)
	}
	if got.problems != "" {
		m.t.Fatalf("problems: %s", got.problems)
	}
}
