package fleet

import (
	"sort"
	"strconv"

	"github.com/skilldriver/skilldriver/registry/internal/store"
)

// An agent reports only the version to which it has synced each subscription. The revisions of
// its skills follow from that, so a report is small however many skills the agent has.

// follower is an agent that has an audience's skills as they were at a version.
type follower struct {
	agentIndex int
	version    int64
}

func (t *tally) followers() map[store.Audience][]follower {
	byAudience := map[store.Audience][]follower{}
	for i, agent := range t.agents {
		for _, position := range agent.Holdings.Subscriptions {
			for _, audience := range agent.AudiencesOf(position.ID) {
				byAudience[audience] = append(byAudience[audience], follower{i, position.Version})
			}
		}
	}
	return byAudience
}

// addSubscribers adds the agents that have a skill through a subscription. One that has it through
// several serves the newest revision.
func (t *tally) addSubscribers(tx *store.Tx) error {
	memberships, err := tx.Memberships(t.filter.SkillID)
	if err != nil {
		return err
	}
	releases, err := tx.Releases(t.filter.SkillID)
	if err != nil {
		return err
	}
	releasesOf := groupBy(releases, func(r store.Release) string { return r.SkillID })
	followers := t.followers()
	held := map[int]int64{}
	for id, ofSkill := range groupBy(memberships, func(m store.Membership) string { return m.SkillID }) {
		skill := t.skill(skillKey{id: id})
		if skill == nil {
			continue
		}
		clear(held)
		history := releasesOf[id]
		for _, membership := range ofSkill {
			for _, f := range followers[membership.Audience] {
				if revision := revisionAt(f.version, membership, history); revision > held[f.agentIndex] {
					held[f.agentIndex] = revision
				}
			}
		}
		for agentIndex, revision := range held {
			t.addHolder(skillKey{id: id}, skill, agentIndex, strconv.FormatInt(revision, 10))
		}
	}
	return nil
}

// revisionAt returns the revision of a skill that an audience had at a version, or 0 for none. Only
// the last change of a membership is stored, so a skill that has joined since and then changed
// again counts as if it had been there.
func revisionAt(version int64, last store.Membership, history []store.Release) int64 {
	released := sort.Search(len(history), func(i int) bool { return history[i].Version > version })
	if released == 0 || history[released-1].IsDelete {
		return 0
	}
	hadLeft := last.Version <= version && !last.IsMember
	joinedLater := last.Version > version && last.IsMember && released == len(history)
	if hadLeft || joinedLater {
		return 0
	}
	return history[released-1].Revision
}

func groupBy[T any](list []T, key func(T) string) map[string][]T {
	groups := map[string][]T{}
	for _, item := range list {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}
