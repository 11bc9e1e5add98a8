package freshness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/cache"
)

func TestDecide(t *testing.T) {
	now := time.Now()
	aged := func(age time.Duration) History { return History{HasCopy: true, Confirmed: now.Add(-age)} }
	locked := History{HasCopy: true, Locked: true}
	for name, c := range map[string]struct {
		outcome  Outcome
		past     History
		maxStale time.Duration
		want     Decision
	}{
		"an answer lifts a refusal":       {Answered, History{Verdict: Refused}, 0, Fresh},
		"a refusal beats a copy":          {Refused, aged(0), 0, Denied},
		"a refusal beats a lock":          {Refused, locked, 0, Denied},
		"a refusal stands in an outage":   {Outage, History{Verdict: Refused, HasCopy: true, Locked: true}, 0, Denied},
		"gone beats a copy":               {Gone, aged(0), 0, Removed},
		"gone stands in an outage":        {Outage, History{Verdict: Gone, HasCopy: true}, 0, Removed},
		"gone replaces a refusal":         {Gone, History{Verdict: Refused}, 0, Removed},
		"a lock beats gone":               {Gone, locked, 0, Fresh},
		"a lock does not age":             {Outage, locked, time.Second, Fresh},
		"a lock is no copy":               {Outage, History{Locked: true}, 0, Unavailable},
		"no limit":                        {Outage, History{HasCopy: true}, 0, Stale},
		"at the limit":                    {Outage, aged(time.Hour), time.Hour, Stale},
		"over the limit":                  {Outage, aged(time.Hour + 1), time.Hour, Expired},
		"never confirmed":                 {Outage, History{HasCopy: true}, time.Hour, Expired},
		"confirmed in the future":         {Outage, aged(-time.Minute), time.Hour, Expired},
		"the clock was set back a little": {Outage, aged(-time.Second), time.Hour, Stale},
	} {
		if got := (Policy{MaxStale: c.maxStale}).Decide(c.outcome, c.past, now); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

// memory is the verdicts of one source in a new cache.
type memory struct {
	Verdicts
	t   *testing.T
	dir *cache.Dir
}

func newMemory(t *testing.T) memory {
	dir := cache.Open(t.TempDir())
	return memory{Verdicts{Store: dir, Source: "git.example/acme/kit"}, t, dir}
}

func (m memory) record(credential string, outcome Outcome) {
	m.t.Helper()
	if err := m.Record(credential, outcome, errors.New("403 Forbidden")); err != nil {
		m.t.Error(err)
	}
}

func (m memory) expect(want Outcome, credentials ...string) {
	m.t.Helper()
	for _, credential := range credentials {
		if got, _ := m.Standing(func() string { return credential }); got != want {
			m.t.Errorf("the verdict on %q is %s, want %s", credential, got, want)
		}
	}
}

func (m memory) ledgerFile() string {
	files, _ := filepath.Glob(filepath.Join(m.dir.StorePath(), "records", "*_*"))
	if len(files) != 1 {
		m.t.Fatalf("the records are %q, want one", files)
	}
	return files[0]
}

func TestWhomARefusalBinds(t *testing.T) {
	m := newMemory(t)
	m.record("good", Answered)
	m.record("bad", Refused)
	m.expect(Refused, "bad", "new", "")
	m.expect(Outage, "good")

	m.record("good", Gone)
	m.record("bad", Outage)
	m.expect(Refused, "bad")
	m.expect(Outage, "good", "new", "")

	m.record("bad", Answered)
	m.record("good", Refused)
	m.expect(Outage, "bad")
	m.expect(Refused, "good")
}

func TestAWarmStartCostsNoWriteAndNoCredential(t *testing.T) {
	m := newMemory(t)
	m.record("a", Answered)
	m.record("b", Answered)
	before, _ := os.Stat(m.ledgerFile())
	m.record("a", Answered)
	after, _ := os.Stat(m.ledgerFile())
	if !os.SameFile(before, after) {
		t.Error("the record was written again")
	}
	m.Standing(func() string {
		t.Error("the credential was asked for")
		return ""
	})
}

func TestChangingTokensStayBoundedAndLiftNoRefusal(t *testing.T) {
	m := newMemory(t)
	m.record("secret-bad", Refused)
	for i := range 300 {
		m.record(fmt.Sprint("secret-", i), Answered)
	}
	m.expect(Refused, "secret-bad")
	data, _ := os.ReadFile(m.ledgerFile())
	if len(data) > 2<<10 {
		t.Errorf("the record has %d bytes", len(data))
	}
	if strings.Contains(string(data), "secret") {
		t.Errorf("a credential is in %s", data)
	}
}

func TestNoVerdictIsLostAmongWriters(t *testing.T) {
	m := newMemory(t)
	var refused []string
	var writers sync.WaitGroup
	for i := range 24 {
		credential := fmt.Sprint("token-", i)
		refused = append(refused, credential)
		own := memory{Verdicts{Store: cache.Open(m.dir.Path()), Source: m.Source}, t, m.dir}
		writers.Go(func() { own.record(credential, Refused) })
	}
	writers.Wait()
	m.record("good", Answered)
	m.expect(Refused, refused...)
}

func TestARefusalThatAnEarlierReleaseRecordedStands(t *testing.T) {
	m := newMemory(t)
	m.record("good", Answered)
	if err := m.dir.WriteRecord(m.Source+" refused", []byte("access denied")); err != nil {
		t.Fatal(err)
	}
	m.expect(Refused, "good", "new")
	m.record("good", Answered)
	m.expect(Outage, "good", "new")
}

func TestADamagedRecordLiftsNoRefusal(t *testing.T) {
	m := newMemory(t)
	m.record("bad", Refused)
	if err := os.Truncate(m.ledgerFile(), 0); err != nil {
		t.Fatal(err)
	}
	m.expect(Refused, "bad")
	m.record("good", Answered)
	m.expect(Outage, "good")
}
