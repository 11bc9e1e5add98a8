package store

import (
	"slices"
	"strings"
)

// Audience names a stream of changes. A skill is a member of those that can see it: the two
// constants, each of its subscriptions, and the id of its owner and of each human with a grant.
// An agent's id names a stream without members, which only says "look at this skill again".
//
// A feed is the union of a few streams, so a change costs a few rows however many agents follow it.
type Audience string

// The audiences that every workspace has.
const (
	// Everything holds every skill.
	Everything Audience = "all"
	// Everyone holds the skills that the whole workspace can see.
	Everyone Audience = "workspace"
)

// Subscribers returns the audience of a subscription.
func Subscribers(subscriptionID string) Audience { return Audience(subscribersPrefix + subscriptionID) }

const subscribersPrefix = "subscription:"

// AudiencesOf returns those whose members an agent gets in a subscription. The agent's id names its own.
func (a Agent) AudiencesOf(subscriptionID string) []Audience {
	if subscriptionID == a.ID {
		return []Audience{Everyone, Audience(a.OwnerID)}
	}
	return []Audience{Subscribers(subscriptionID)}
}

// IsPublished reports whether the skill came from a publish, and has no owner.
func (s *Skill) IsPublished() bool { return strings.HasPrefix(s.Namespace, subscribersPrefix) }

// Audiences returns those of which the skill is a member. A nil skill has none.
func (s *Skill) Audiences() []Audience {
	if s == nil {
		return nil
	}
	list := []Audience{Everything}
	if s.Visibility == Shared {
		list = append(list, Everyone)
	}
	if s.OwnerID != "" {
		list = append(list, Audience(s.OwnerID))
	}
	for humanID := range s.Grants {
		if humanID != s.OwnerID {
			list = append(list, Audience(humanID))
		}
	}
	for _, id := range s.Subscriptions {
		list = append(list, Subscribers(id))
	}
	return list
}

// Change says that a skill changed, came or went. Within a workspace, a version belongs to one skill.
type Change struct {
	SkillID string
	Version int64
}

// Changes returns up to limit of an audience's changes after a version, oldest first.
// A reader who holds nothing yet sets membersOnly, to skip the removals.
func (t *Tx) Changes(audience Audience, after int64, limit int, membersOnly bool) ([]Change, error) {
	columns := func(c *Change) []any { return []any{&c.SkillID, &c.Version} }
	return all(t, columns, `SELECT skill_id, version FROM changes
		WHERE workspace_id = $1 AND audience = $2 AND version > $3 AND (member OR NOT $5) ORDER BY version LIMIT $4`,
		t.workspace, string(audience), after, limit, membersOnly)
}

// recordChange tells each audience that gains or loses the skill and, if its content or its repo
// changed, each that keeps it.
func (t *Tx) recordChange(skillID string, old, current *Skill) error {
	version := t.nextVersion()
	before, after := old.Audiences(), current.Audiences()
	for _, audience := range after {
		hasItAlready := slices.Contains(before, audience) &&
			old.Revision == current.Revision && old.Source == current.Source
		if audience != Everything && hasItAlready {
			continue
		}
		if err := t.record(audience, skillID, version, true); err != nil {
			return err
		}
	}
	for _, audience := range before {
		if slices.Contains(after, audience) {
			continue
		}
		if err := t.record(audience, skillID, version, false); err != nil {
			return err
		}
	}
	return nil
}

// recordNewOwner makes an agent look again at the skills of both owners. The old owner's past
// removals count too: the agent leaves that stream, and may not have read them yet.
func (t *Tx) recordNewOwner(agentID, oldOwner, newOwner string) error {
	t.nextVersion() // entitlements through an owner change as well
	ids, err := all(t, single[string], `SELECT skill_id FROM changes WHERE workspace_id = $1 AND audience = $2
		UNION SELECT skill_id FROM changes WHERE workspace_id = $1 AND audience = $3 AND member`,
		t.workspace, oldOwner, newOwner)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := t.record(Audience(agentID), id, t.nextVersion(), false); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tx) record(audience Audience, skillID string, version int64, member bool) error {
	return t.exec(`INSERT INTO changes VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (skill_id, audience) DO UPDATE SET version = $4, member = $5`,
		t.workspace, string(audience), skillID, version, member)
}
