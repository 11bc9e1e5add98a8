package registry

import (
	"context"
	"strings"

	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// Everyone stands for all the agents of the workspace in Entitle and Withdraw.
const Everyone = "everyone"

type (
	membershipInput struct {
		Subscription string `json:"subscription"`
		Skill        string `json:"skill"`
	}
	entitlementInput struct {
		Subscription string `json:"subscription"`
		Subject      string `json:"subject" doc:"An agent, a human or everyone."`
	}
)

var (
	subscriptionsOp      = listing("subscription.list", "List the subscriptions", (*store.Tx).Subscriptions)
	addSubscriptionOp    = action("subscription.add", "Make an empty subscription", addSubscription)
	removeSubscriptionOp = action("subscription.remove", "Revoke a subscription for all", removeSubscription)
	includeOp            = action("subscription.include", "Put a skill into a subscription", include)
	excludeOp            = action("subscription.exclude", "Take a skill out of a subscription", exclude)
	entitleOp            = action("subscription.entitle", "Let agents sync a subscription", entitle)
	withdrawOp           = action("subscription.withdraw", "Undo an entitlement", withdraw)
)

// Subscriptions lists them by id.
func (a *Admin) Subscriptions(ctx context.Context) ([]Subscription, error) {
	return subscriptionsOp.call(ctx, a, none{})
}

// AddSubscription makes an empty subscription, to which nobody is entitled yet.
// One that exists is left as it is.
func (a *Admin) AddSubscription(ctx context.Context, id string) error {
	return addSubscriptionOp.do(ctx, a, idInput{id})
}

func addSubscription(tx *store.Tx, in idInput) error {
	if err := checkSubscriptionID(in.ID); err != nil {
		return err
	}
	if exists, err := tx.HasSubscription(in.ID); exists || err != nil {
		return err
	}
	return tx.AddSubscription(in.ID)
}

func checkSubscriptionID(id string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyz0123456789-_."
	startsPlainly := id != "" && !strings.ContainsAny(id[:1], "-_.")
	wellFormed := startsPlainly && len(id) <= maxNameLength && strings.Trim(id, allowed) == ""
	// An agent's own subscription is named by its id.
	if !wellFormed || strings.HasPrefix(id, "ag_") {
		return skills.Errorf(skills.CodeInvalidParameter,
			"a subscription's id is up to %d lower-case letters, digits, dots, hyphens and underscores; "+
				"it begins with a letter or digit, and not with ag_", maxNameLength)
	}
	return nil
}

// RemoveSubscription revokes a subscription for all. Its skills stay in the registry.
func (a *Admin) RemoveSubscription(ctx context.Context, id string) error {
	return removeSubscriptionOp.do(ctx, a, idInput{id})
}

func removeSubscription(tx *store.Tx, in idInput) error {
	if err := checkSubscription(tx, in.ID); err != nil {
		return err
	}
	err := changeAll(tx, store.Subscribers(in.ID), func(s *Skill) error {
		s.Leave(in.ID)
		return nil
	})
	if err != nil {
		return err
	}
	return tx.RemoveSubscription(in.ID)
}

// Include puts a skill into a subscription. From then on, changing it needs a grant.
func (a *Admin) Include(ctx context.Context, subscription, skill string) error {
	return includeOp.do(ctx, a, membershipInput{subscription, skill})
}

// Exclude takes a skill out of a subscription. It stays out until Include, even if it is published there again.
func (a *Admin) Exclude(ctx context.Context, subscription, skill string) error {
	return excludeOp.do(ctx, a, membershipInput{subscription, skill})
}

func include(tx *store.Tx, in membershipInput) error { return setMembership(tx, in, true) }
func exclude(tx *store.Tx, in membershipInput) error { return setMembership(tx, in, false) }

func setMembership(tx *store.Tx, in membershipInput, isMember bool) error {
	return changeSkill(tx, in.Skill, func(s *Skill) error {
		if isMember {
			s.Join(in.Subscription)
		} else {
			s.Leave(in.Subscription)
		}
		if s.Namespace == string(store.Subscribers(in.Subscription)) {
			s.Excluded = !isMember
		}
		return checkSubscription(tx, in.Subscription)
	})
}

// Entitle lets agents sync a subscription. subject is an agent, a human (whichever agents they
// own at the time of a sync) or Everyone.
func (a *Admin) Entitle(ctx context.Context, subscription, subject string) error {
	return entitleOp.do(ctx, a, entitlementInput{subscription, subject})
}

func entitle(tx *store.Tx, in entitlementInput) error {
	id, err := subjectID(tx, in)
	if err != nil {
		return err
	}
	return tx.Entitle(in.Subscription, id)
}

// Withdraw undoes one Entitle. Agents that are entitled in no other way get a revocation.
func (a *Admin) Withdraw(ctx context.Context, subscription, subject string) error {
	return withdrawOp.do(ctx, a, entitlementInput{subscription, subject})
}

func withdraw(tx *store.Tx, in entitlementInput) error {
	id, err := subjectID(tx, in)
	if err != nil {
		return err
	}
	found, err := tx.Withdraw(in.Subscription, id)
	if err == nil && !found {
		return skills.Errorf(skills.CodeNotFound,
			"%s has no entitlement of its own to %s; `registry subscription list` shows who has",
			in.Subject, in.Subscription)
	}
	return err
}

func subjectID(tx *store.Tx, in entitlementInput) (string, error) {
	isEveryone := in.Subject == Everyone || in.Subject == tx.WorkspaceID()
	if err := checkSubscription(tx, in.Subscription); err != nil || isEveryone {
		return tx.WorkspaceID(), err
	}
	found, err := member(tx, in.Subject)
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
