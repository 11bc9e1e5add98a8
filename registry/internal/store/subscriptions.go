package store

// Subscription is a named set of skills.
type Subscription struct {
	ID string `json:"id"`
	// Skills is how many it carries.
	Skills int `json:"skills"`
	// Entitled holds the ids of agents, of humans (all their agents) and of the workspace (all agents).
	Entitled []string `json:"entitled"`
}

// Subscriptions lists them by id.
func (t *Tx) Subscriptions() ([]Subscription, error) {
	columns := func(s *Subscription) []any { return []any{&s.ID} }
	list, err := all(t, columns, `SELECT id FROM subscriptions WHERE workspace_id = $1 ORDER BY id`, t.workspace)
	if err != nil {
		return nil, err
	}
	for i := range list {
		s := &list[i]
		count, err := one(t, single[int], `SELECT COUNT(*) FROM changes
			WHERE workspace_id = $1 AND audience = $2 AND member`, t.workspace, string(Subscribers(s.ID)))
		if err != nil {
			return nil, err
		}
		s.Skills = *count
		s.Entitled, err = all(t, single[string], `SELECT subject_id FROM entitlements
			WHERE workspace_id = $1 AND subscription_id = $2 ORDER BY subject_id`, t.workspace, s.ID)
		if err != nil {
			return nil, err
		}
	}
	return list, nil
}

// HasSubscription reports whether one exists.
func (t *Tx) HasSubscription(id string) (bool, error) {
	found, err := one(t, single[string], `SELECT id FROM subscriptions WHERE workspace_id = $1 AND id = $2`,
		t.workspace, id)
	return found != nil, err
}

// AddSubscription stores a new, empty subscription.
func (t *Tx) AddSubscription(id string) error {
	t.Audit("subscription.add", "subscription", id)
	return t.exec(`INSERT INTO subscriptions VALUES ($1, $2)`, t.workspace, id)
}

// RemoveSubscription deletes one that carries no skill, with its entitlements. Its past changes
// stay, so that a subscriber is right again if the name comes back.
func (t *Tx) RemoveSubscription(id string) error {
	t.Audit("subscription.remove", "subscription", id)
	t.nextVersion()
	return t.exec(`DELETE FROM subscriptions WHERE workspace_id = $1 AND id = $2`, t.workspace, id)
}

// Entitle lets an agent, a human's agents or a workspace's agents sync a subscription.
func (t *Tx) Entitle(subscriptionID, subjectID string) error {
	t.Audit("subscription.entitle", "subscription", subscriptionID, "subject", subjectID)
	t.nextVersion()
	return t.exec(`INSERT INTO entitlements VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		t.workspace, subscriptionID, subjectID)
}

// Withdraw undoes Entitle, and reports whether there was such an entitlement.
func (t *Tx) Withdraw(subscriptionID, subjectID string) (bool, error) {
	t.Audit("subscription.withdraw", "subscription", subscriptionID, "subject", subjectID)
	t.nextVersion()
	found, err := one(t, single[string], `DELETE FROM entitlements
		WHERE workspace_id = $1 AND subscription_id = $2 AND subject_id = $3 RETURNING subject_id`,
		t.workspace, subscriptionID, subjectID)
	return found != nil, err
}

// Entitled reports whether an agent may sync a subscription.
func (t *Tx) Entitled(subscriptionID string, a Agent) (bool, error) {
	found, err := one(t, single[string], `SELECT subject_id FROM entitlements
		WHERE workspace_id = $1 AND subscription_id = $2 AND subject_id IN ($1, $3, $4) LIMIT 1`,
		t.workspace, subscriptionID, a.ID, a.OwnerID)
	return found != nil, err
}

// SubscriptionsOfHuman returns the ids of those to which one of a human's agents is entitled.
func (t *Tx) SubscriptionsOfHuman(humanID string) ([]string, error) {
	return all(t, single[string], `SELECT DISTINCT subscription_id FROM entitlements e WHERE workspace_id = $1
		AND EXISTS (SELECT 1 FROM agents a WHERE a.workspace_id = $1 AND a.owner_id = $2
			AND e.subject_id IN ($1, a.id, a.owner_id))`, t.workspace, humanID)
}

func (t *Tx) dropEntitlements(subjectID string) error {
	return t.exec(`DELETE FROM entitlements WHERE workspace_id = $1 AND subject_id = $2`, t.workspace, subjectID)
}
