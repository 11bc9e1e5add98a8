package catalog

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/skills"
)

// searcher drives two processes on one catalog, and compares their searches with those of a directory.
type searcher struct {
	*machine
	dir      string
	managers []*skills.Manager
}

func drawWords(t *rapid.T, least, most int) string {
	words := []string{"bill", "billing", "pdf", "merge", "the", "c++", "发票", "deploy", "deployed", "invoice", "invocie"}
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), least, most).Draw(t, "words"), " ")
}

func (s *searcher) drawIDs(t *rapid.T, subscription string) (ids []string) {
	first := rapid.IntRange(0, 12).Draw(t, "first")
	for i := range rapid.SampledFrom([]int{1, 1, 2, 12}).Draw(t, "count") {
		ids = append(ids, fmt.Sprint(subscription, "-", first+i))
	}
	return ids
}

func (s *searcher) Publish(t *rapid.T) {
	subscription, model := s.pick(t)
	for _, id := range s.drawIDs(t, subscription) {
		text := fmt.Sprintf("---\nname: %s\ndescription: %s\nwhen_to_use: %q\ntags: [%s]\n---\n%s",
			id, drawWords(t, 1, 4), drawWords(t, 0, 2), drawWords(t, 0, 1), drawWords(t, 0, 20))
		model.remote[id] = feed.Skill{ID: id, Content: text}
		s.Put(subscription, model.remote[id])
	}
	s.Sync(t)
}

func (s *searcher) Withdraw(t *rapid.T) {
	subscription, model := s.pick(t)
	for _, id := range s.drawIDs(t, subscription) {
		delete(model.remote, id)
		s.Remove(subscription, id)
	}
	s.Sync(t)
}

// Sync may stop short of the index, as the sync of a start does.
func (s *searcher) Sync(t *rapid.T) {
	if rapid.Bool().Draw(t, "with the index") {
		s.tick(s.c)
	} else {
		s.c.syncDue(t.Context(), always)
	}
	for _, model := range s.subs {
		model.local, model.localOff = maps.Clone(model.remote), model.remoteOff
	}
}

func (s *searcher) Restart(t *rapid.T) {
	s.machine.Restart(t)
	s.managers[0] = skills.NewManager(s.c)
}

func (s *searcher) Damage(t *rapid.T) {
	how, which := rapid.IntRange(0, 2).Draw(t, "how"), rapid.IntRange(0, 9).Draw(t, "which")
	percent := rapid.IntRange(0, 99).Draw(t, "where")
	var listed []segment
	s.must(s.c.read(t.Context(), func(t *tx) { listed = t.segments() }))
	if len(listed) == 0 {
		return
	}
	path := filepath.Join(s.c.index.dir(), listed[which%len(listed)].name)
	data, _ := os.ReadFile(path)
	if len(data) == 0 {
		return
	}
	switch at := len(data) * percent / 100; how {
	case 0:
		data[at] ^= 1
		s.must(os.WriteFile(path, data, 0o600))
	case 1:
		s.must(os.Truncate(path, int64(at)))
	default:
		s.must(os.Remove(path))
	}
}

func (s *searcher) Check(t *rapid.T) {
	s.must(os.RemoveAll(s.dir))
	s.must(os.Mkdir(s.dir, 0o700))
	for _, model := range s.subs {
		if model.hidden || model.localOff {
			continue
		}
		for id, skill := range model.local {
			s.must(os.Mkdir(filepath.Join(s.dir, id), 0o700))
			s.must(os.WriteFile(filepath.Join(s.dir, id, skills.MainFile), []byte(skill.Content), 0o600))
		}
	}
	directory := skills.NewManager(skills.Scan(t.Context(), skills.ScanConfig{Dir: s.dir, Layout: skills.Collection}))
	// The other process misses some states.
	for _, m := range s.managers[:rapid.IntRange(1, 2).Draw(t, "processes")] {
		query := drawWords(t, 1, 3)
		s.wantFound(m, query, s.search(directory, query))
	}
}

func TestACatalogRanksAsADirectoryDoes(outer *testing.T) {
	outer.Parallel()
	rapid.Check(outer, func(t *rapid.T) {
		m := &machine{world: worldIn(t, outer.TempDir(), 200), subs: map[string]*modelled{}}
		for _, id := range modelSubscriptions {
			m.subs[id] = &modelled{remote: map[string]feed.Skill{}}
		}
		m.c = m.tick(m.open("token", modelSubscriptions...))
		s := &searcher{machine: m, dir: outer.TempDir()}
		s.managers = []*skills.Manager{skills.NewManager(m.c), skills.NewManager(m.open("token", modelSubscriptions...))}
		t.Repeat(map[string]func(*rapid.T){
			"publish": s.Publish, "publish more": s.Publish, "withdraw": s.Withdraw, "sync": s.Sync, "entitle": s.Entitle,
			"revoke or restore": s.Toggle, "restart": s.Restart, "damage": s.Damage, "": s.Check,
		})
	})
}
