package catalog

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/skills"
)

// The property test is quick and repeatable, unless -rapid.checks or -rapid.seed say otherwise.
func init() {
	_ = flag.Set("rapid.checks", "8")
	_ = flag.Set("rapid.seed", "1")
}

// modelled is what one subscription should be: at the registry, and as last synced.
type modelled struct {
	remote, local               map[string]feed.Skill
	remoteOff, localOff, hidden bool
}

// machine drives a catalog and its model side by side.
type machine struct {
	*world
	c       *Catalog
	subs    map[string]*modelled
	edition int
}

var modelSubscriptions = []string{"team", "ops"}

func (m *machine) pick(t *rapid.T) (string, *modelled) {
	id := rapid.SampledFrom(modelSubscriptions).Draw(t, "subscription")
	return id, m.subs[id]
}

// span draws ids: a few, or enough to split and empty blocks.
func (m *machine) span(t *rapid.T) (ids []string) {
	first, count := rapid.IntRange(0, 300).Draw(t, "first"), rapid.SampledFrom([]int{1, 1, 3, 300}).Draw(t, "count")
	for i := range count {
		ids = append(ids, fmt.Sprint(first+i))
	}
	return ids
}

func (m *machine) Publish(t *rapid.T) {
	subscription, model := m.pick(t)
	name := rapid.SampledFrom([]string{"a-%s", "B %s", "é%s", "same%.0s"}).Draw(t, "name")
	m.edition++
	for _, id := range m.span(t) {
		skill := feedtest.Skill(id, fmt.Sprint("edition ", m.edition))
		skill.Name, skill.Description = fmt.Sprintf(name, id), skill.Content
		skill.Precedence = int64(m.edition % 3)
		model.remote[id] = skill
		m.Put(subscription, skill)
	}
}

func (m *machine) Withdraw(t *rapid.T) {
	subscription, model := m.pick(t)
	for _, id := range m.span(t) {
		delete(model.remote, id)
		m.Remove(subscription, id)
	}
}

func (m *machine) Entitle(t *rapid.T) {
	subscription, model := m.pick(t)
	model.remoteOff = rapid.IntRange(0, 2).Draw(t, "off") == 2
	m.SetActive(subscription, !model.remoteOff)
}

func (m *machine) Toggle(t *rapid.T) {
	subscription, model := m.pick(t)
	change := m.c.Revoke
	if model.hidden = !model.hidden; !model.hidden {
		change = m.c.Restore
	}
	m.must(change(t.Context(), subscription))
}

// Sync lets one subscription fail at a drawn page, which it may never reach.
func (m *machine) Sync(t *rapid.T) {
	victim, _ := m.pick(t)
	var left atomic.Int32
	left.Store(rapid.Int32Range(1, 6).Draw(t, "failing page"))
	m.SetIntercept(func(w http.ResponseWriter, r *http.Request) bool {
		return strings.Contains(r.URL.Path, victim) && left.Add(-1) == 0 && feedtest.Status(500)(w, r)
	})
	err, failed := m.c.Tick(t.Context()), left.Load() <= 0
	if (err != nil) != failed {
		t.Fatalf("Tick = %v", err)
	}
	for id, model := range m.subs {
		if id != victim || !failed {
			model.local, model.localOff = maps.Clone(model.remote), model.remoteOff
		}
	}
}

func (m *machine) Restart(*rapid.T) {
	m.must(m.c.Close())
	m.c = m.open("token", modelSubscriptions...)
}

func (m *machine) Check(t *rapid.T) {
	want := map[string]feed.Skill{}
	count := 0
	for _, id := range slices.Backward(modelSubscriptions) {
		if model := m.subs[id]; !model.hidden && !model.localOff {
			maps.Copy(want, model.local)
			count += len(model.local)
		}
	}
	got := m.set(m.c).All()
	if len(got) != count {
		t.Fatalf("%d skills, want %d", len(got), count)
	}
	byNameThenSubscription := func(a, b *skills.Skill) int {
		place := func(s *skills.Skill) int { return slices.Index(modelSubscriptions, s.Subscription) }
		return cmp.Or(compareNames(a, b), place(a)-place(b))
	}
	if !slices.IsSortedFunc(got, byNameThenSubscription) {
		t.Fatalf("the skills are not in order")
	}
	for i, skill := range got {
		model := want[strings.TrimPrefix(skill.ID, idPrefix)]
		if skill.Name != model.Name || skill.Description != model.Description || i%64 == 0 && !strings.HasSuffix(m.file(skill, skills.MainFile), "\n"+model.Content) {
			t.Fatalf("got %+v, want %+v", skill, model)
		}
	}
}

func TestSyncAgreesWithAModel(outer *testing.T) {
	outer.Parallel()
	rapid.Check(outer, func(t *rapid.T) {
		m := &machine{world: worldIn(t, outer.TempDir(), 200), subs: map[string]*modelled{}}
		for _, id := range modelSubscriptions {
			m.subs[id] = &modelled{remote: map[string]feed.Skill{}}
		}
		m.c = m.open("token", modelSubscriptions...)
		t.Repeat(map[string]func(*rapid.T){
			"publish": m.Publish, "publish and sync": func(t *rapid.T) { m.Publish(t); m.Sync(t) }, "withdraw": m.Withdraw,
			"entitle": m.Entitle, "revoke or restore": m.Toggle, "sync": m.Sync, "restart": m.Restart, "": m.Check,
		})
	})
}
