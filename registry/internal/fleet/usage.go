package fleet

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/skilldriver/skilldriver/registry/internal/library"
	"github.com/skilldriver/skilldriver/registry/internal/store"
)

// Filter narrows a Usage to one skill, to one agent, or to one human's agents. Each field may be empty.
type Filter struct{ SkillID, AgentID, OwnerID string }

// Usage tells which agent has which revision, and what is loaded.
type Usage struct {
	// Skills has the most loaded first. A deleted skill stays for as long as an agent has it.
	Skills []SkillUsage `json:"skills"`
	Agents []AgentUsage `json:"agents"`
}

// SkillUsage is about one of the registry's skills, which has an ID, or one that an agent's Spec selected.
type SkillUsage struct {
	ID   string `json:"id,omitempty"`
	Spec string `json:"spec,omitempty"`
	Name string `json:"name"`
	// Revision is the registry's latest.
	Revision string `json:"revision,omitempty"`
	Deleted  bool   `json:"deleted,omitempty"`
	Loads    int64  `json:"loads"`
	// LastLoadedAt is when the last load was reported.
	LastLoadedAt time.Time `json:"last_loaded_at,omitzero"`
	// Agents counts those that have the skill, and Revisions counts them for each revision.
	Agents    int             `json:"agents"`
	Revisions []RevisionUsage `json:"revisions"`
	// Holders names them, if one skill or one agent was asked for, or the fleet is small.
	Holders []Holder `json:"holders,omitempty"`
}

// RevisionUsage counts the agents that have one revision.
type RevisionUsage struct {
	Revision string `json:"revision"`
	Agents   int    `json:"agents"`
}

// Holder is an agent that has a skill.
type Holder struct {
	AgentID    string    `json:"agent_id"`
	Name       string    `json:"name"`
	Revision   string    `json:"revision"`
	Loads      int64     `json:"loads"`
	LastSeenAt time.Time `json:"last_seen_at,omitzero"`
}

// AgentUsage tells when an agent last synced, and when it last told what it has.
type AgentUsage struct {
	ID         string    `json:"id"`
	Name       string    `json:"name"`
	OwnerID    string    `json:"owner_id"`
	LastSeenAt time.Time `json:"last_seen_at,omitzero"`
	ReportedAt time.Time `json:"reported_at,omitzero"`
}

// smallFleet is the most agents that are named for every skill.
const smallFleet = 20

// skillKey has an id, or else a spec and a name.
type skillKey struct{ id, spec, name string }

// tally adds up a Usage.
type tally struct {
	filter Filter
	agents []store.SeenAgent
	skills map[skillKey]*SkillUsage
	// loads is by skill and agent. It is nil unless the holders are named.
	loads map[agentsSkill]int64
}

type agentsSkill struct {
	skillKey
	agentID string
}

// UsageOf adds up the reports. It lists skills whoever may see them.
func UsageOf(tx *store.Tx, filter Filter) (Usage, error) {
	agents, err := tx.SeenAgents(filter.AgentID)
	if err != nil {
		return Usage{}, err
	}
	if filter.OwnerID != "" {
		agents = slices.DeleteFunc(agents, func(a store.SeenAgent) bool { return a.OwnerID != filter.OwnerID })
	}
	t := &tally{filter: filter, agents: agents, skills: map[skillKey]*SkillUsage{}}
	if filter.SkillID != "" || len(agents) <= smallFleet {
		t.loads = map[agentsSkill]int64{}
	}
	for _, step := range []func(*store.Tx) error{t.addSkills, t.addLoads, t.addSubscribers} {
		if err := step(tx); err != nil {
			return Usage{}, err
		}
	}
	t.addNamed()
	return t.result(), nil
}

func (t *tally) addSkills(tx *store.Tx) error {
	list, err := skillsOf(tx, t.filter.SkillID)
	for _, s := range list {
		t.skills[skillKey{id: s.ID}] = &SkillUsage{
			ID: s.ID, Name: s.Name, Revision: strconv.FormatInt(s.Revision, 10), Deleted: s.Deleted,
		}
	}
	return err
}

// skillsOf returns one skill, or all if id is empty, also if they are deleted.
func skillsOf(tx *store.Tx, id string) ([]store.Skill, error) {
	if id == "" {
		current, err := tx.SkillsOf(store.Everything)
		deleted, deletedErr := tx.DeletedSkills()
		return append(current, deleted...), cmp.Or(err, deletedErr)
	}
	found, err := library.Find(tx, id)
	if found == nil {
		return nil, err
	}
	return []store.Skill{*found}, nil
}

// skill returns nil for one that was purged.
func (t *tally) skill(key skillKey) *SkillUsage {
	if t.skills[key] == nil && key.id == "" {
		t.skills[key] = &SkillUsage{Spec: key.spec, Name: key.name}
	}
	return t.skills[key]
}

func (t *tally) addLoads(tx *store.Tx) error {
	chosen := map[string]bool{}
	for _, agent := range t.agents {
		chosen[agent.ID] = true
	}
	ofAllAgents := t.filter.AgentID == "" && t.filter.OwnerID == "" // also of those that were removed
	rows, err := tx.Loads(t.filter.SkillID)
	for _, row := range rows {
		if !ofAllAgents && !chosen[row.AgentID] {
			continue
		}
		key := skillKey{row.ID, row.Spec, row.Name}
		skill := t.skill(key)
		if skill == nil {
			continue
		}
		skill.Loads += row.Count
		if row.ReportedAt.After(skill.LastLoadedAt) {
			skill.LastLoadedAt = row.ReportedAt
		}
		if t.loads != nil {
			t.loads[agentsSkill{key, row.AgentID}] = row.Count
		}
	}
	return err
}

func (t *tally) addNamed() {
	if t.filter.SkillID != "" {
		return
	}
	for i, agent := range t.agents {
		for _, named := range agent.Holdings.Named {
			key := skillKey{spec: named.Spec, name: named.Name}
			t.addHolder(key, t.skill(key), i, named.Revision)
		}
	}
}

func (t *tally) addHolder(key skillKey, skill *SkillUsage, agentIndex int, revision string) {
	skill.Agents++
	at := slices.IndexFunc(skill.Revisions, func(r RevisionUsage) bool { return r.Revision == revision })
	if at < 0 {
		at, skill.Revisions = len(skill.Revisions), append(skill.Revisions, RevisionUsage{Revision: revision})
	}
	skill.Revisions[at].Agents++
	if t.loads != nil {
		agent := &t.agents[agentIndex]
		skill.Holders = append(skill.Holders, Holder{
			AgentID: agent.ID, Name: agent.Name, Revision: revision,
			Loads: t.loads[agentsSkill{key, agent.ID}], LastSeenAt: agent.SeenAt,
		})
	}
}

func (t *tally) result() Usage {
	usage := Usage{Skills: []SkillUsage{}, Agents: []AgentUsage{}}
	for _, skill := range t.skills {
		isUnused := skill.Agents == 0 && skill.Loads == 0
		if skill.Deleted && skill.Agents == 0 || t.filter.AgentID != "" && isUnused {
			continue
		}
		skill.Revisions = append([]RevisionUsage{}, skill.Revisions...)
		slices.SortFunc(skill.Revisions, func(a, b RevisionUsage) int {
			return cmp.Or(b.Agents-a.Agents, cmp.Compare(a.Revision, b.Revision))
		})
		slices.SortFunc(skill.Holders, func(a, b Holder) int { return cmp.Compare(a.Name, b.Name) })
		usage.Skills = append(usage.Skills, *skill)
	}
	slices.SortFunc(usage.Skills, func(a, b SkillUsage) int {
		return cmp.Or(cmp.Compare(b.Loads, a.Loads), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID+a.Spec, b.ID+b.Spec))
	})
	for _, a := range t.agents {
		usage.Agents = append(usage.Agents, AgentUsage{a.ID, a.Name, a.OwnerID, a.SeenAt, a.ReportedAt})
	}
	return usage
}
