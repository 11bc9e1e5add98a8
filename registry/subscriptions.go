package registry

import (
	"context"
	"strings"

	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// Everyone stands for all the agents of the workspace in Entitle and Withdraw.
const Everyone = "everyone"

// Subscriptions lists them by id.
func (a *Admin) Subscriptions(ctx context.Context) ([]Subscription, error) {
	return read(ctx, a, (*store.Tx).Subscriptions)
}

// AddSubscription makes an empty subscription, to which nobody is entitled yet.
// One that exists is left as it is.
func (a *Admin) AddSubscription(ctx context.Context, id string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789-_."
	startsPlainly := id != "" && !strings.ContainsAny(id[:1], "-_.")
	wellFormed := startsPlainly && len(id) <= maxNameLength && strings.Trim(id, allowed) == ""
	// An agent's own subscription is named by its id.
	if !wellFormed || strings.HasPrefix(id, "ag_") {
		return skills.Errorf(skills.CodeInvalidParameter,
			"a subscription's id is up to %d lower-case letters, digits, dots, hyphens and underscores; "+
				"it begins with a letter or digit, and not with ag_", maxNameLength)
	}
	return a.write(ctx, func(tx *store.Tx) error {
		if exists, err := tx.HasSubscription(id); exists || err != nil {
			return err
		}
		return tx.AddSubscription(id)
	})
}

// RemoveSubscription revokes a subscription for all. Its skills stay in the registry.
func (a *Admin) RemoveSubscription(ctx context.Context, id string) error {
	return a.write(ctx, func(tx *store.Tx) error {
		if err := checkSubscription(tx, id); err != nil {
			return err
		}
		err := changeAll(tx, store.Subscribers(id), func(s *Skill) error {
			s.Leave(id)
			return nil
		})
		if err != nil {
			return err
		}
		return tx.RemoveSubscription(id)
	})
}

// Include puts a skill into a subscription. From then on, changing it needs a grant.
func (a *Admin) Include(ctx context.Context, subscription, skill string) error {
	return a.changeSkill(ctx, skill, func(tx *store.Tx, s *Skill) error {
		s.Join(subscription)
		return checkSubscription(tx, subscription)
	})
}

// Exclude takes a skill out of a subscription.
func (a *Admin) Exclude(ctx context.Context, subscription, skill string) error {
	return a.changeSkill(ctx, skill, func(tx *store.Tx, s *Skill) error {
		s.Leave(subscription)
		return checkSubscription(tx, subscription)
	})
}

// Entitle lets agents sync a subscription. subject is an agent, a human (whichever agents they
// own at the time of a sync) or Everyone.
func (a *Admin) Entitle(ctx context.Context, subscription, subject string) error {
	return a.write(ctx, func(tx *store.Tx) error {
		id, err := a.subjectID(tx, subscription, subject)
		if err != nil {
			return err
		}
		return tx.Entitle(subscription, id)
	})
}

// Withdraw undoes one Entitle. Agents that are entitled in no other way get a revocation.
func (a *Admin) Withdraw(ctx context.Context, subscription, subject string) error {
	return a.write(ctx, func(tx *store.Tx) error {
		id, err := a.subjectID(tx, subscription, subject)
		if err != nil {
			return err
		}
		found, err := tx.Withdraw(subscription, id)
		if err == nil && !found {
			return skills.Errorf(skills.CodeNotFound,
				"%s has no entitlement of its own to %s; `registry subscription list` shows who has",
				subject, subscription)
		}
		return err
	})
}

func (a *Admin) subjectID(tx *store.Tx, subscription, subject string) (string, error) {
	if err := checkSubscription(tx, subscription); err != nil || subject == Everyone || subject == a.ID {
		return a.ID, err
	}
	found, err := member(tx, subject)
	if err != nil {
		return "", err
	}
	return found.HolderID(), nil
}

func checkSubscription(tx *store.Tx, id string) error {
	exists, err := tx.HasSubscription(id)
	if err == nil && !exists {
		return skills.Errorf(skills.CodeNotFound, "the workspace has no subscription %q", id)
	}
	return err
}
