package store

// Human owns agents and skills, and approves deletes.
type Human struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Administrator lets the human's tokens administer the workspace over HTTP.
	Administrator bool `json:"administrator"`
}

// Permission says which of the six commands an agent may use.
type Permission string

// The permissions.
const (
	ReadOnly Permission = "read_only"
	Mutation Permission = "agent_scoped_mutation"
)

// Agent acts as its current owner, within its permission.
type Agent struct {
	ID         string     `json:"id"`
	Name       string     `json:"name"`
	OwnerID    string     `json:"owner_id"`
	Permission Permission `json:"permission"`
}

func humanColumns(h *Human) []any { return []any{&h.ID, &h.Name, &h.Administrator} }
func agentColumns(a *Agent) []any { return []any{&a.ID, &a.Name, &a.OwnerID, &a.Permission} }

const (
	selectHumans = `SELECT id, name, administrator FROM humans WHERE workspace_id = $1 `
	selectAgents = `SELECT id, name, owner_id, permission FROM agents WHERE workspace_id = $1 `
	byIDOrName   = `AND (id = $2 OR name = $2)`
)

// Humans lists them by name.
func (t *Tx) Humans() ([]Human, error) {
	return all(t, humanColumns, selectHumans+`ORDER BY name`, t.workspace)
}

// Human finds one by id or name.
func (t *Tx) Human(ref string) (*Human, error) {
	return one(t, humanColumns, selectHumans+byIDOrName, t.workspace, ref)
}

// AddHuman stores a new human.
func (t *Tx) AddHuman(h Human) error {
	t.Audit("human.add", "human", h.ID, "name", h.Name, "administrator", h.Administrator)
	return t.exec(`INSERT INTO humans VALUES ($1, $2, $3, $4)`, h.ID, t.workspace, h.Name, h.Administrator)
}

// SetAdministrator gives or takes a human's right to administer the workspace.
func (t *Tx) SetAdministrator(id string, administrator bool) error {
	t.Audit("human.update", "human", id, "administrator", administrator)
	return t.exec(`UPDATE humans SET administrator = $3 WHERE workspace_id = $1 AND id = $2`,
		t.workspace, id, administrator)
}

// RemoveHuman deletes a human who owns nothing, with their tokens and entitlements.
func (t *Tx) RemoveHuman(id string) error {
	t.Audit("human.remove", "human", id)
	if err := t.keepRemovedTokens(id); err != nil {
		return err
	}
	if err := t.dropEntitlements(id); err != nil {
		return err
	}
	return t.exec(`DELETE FROM humans WHERE workspace_id = $1 AND id = $2`, t.workspace, id)
}

// Agents lists them by name.
func (t *Tx) Agents() ([]Agent, error) {
	return all(t, agentColumns, selectAgents+`ORDER BY name`, t.workspace)
}

// Agent finds one by id or name.
func (t *Tx) Agent(ref string) (*Agent, error) {
	return one(t, agentColumns, selectAgents+byIDOrName, t.workspace, ref)
}

// AddAgent stores a new agent.
func (t *Tx) AddAgent(a Agent) error {
	t.Audit("agent.add", "agent", a.ID, "name", a.Name, "owner", a.OwnerID, "permission", a.Permission)
	return t.exec(`INSERT INTO agents VALUES ($1, $2, $3, $4, $5)`,
		a.ID, t.workspace, a.Name, a.OwnerID, string(a.Permission))
}

// UpdateAgent changes an agent's owner and permission, and brings its own feed in line.
func (t *Tx) UpdateAgent(old, a Agent) error {
	t.Audit("agent.update", "agent", a.ID, "owner", a.OwnerID, "permission", a.Permission)
	if old.OwnerID != a.OwnerID {
		if err := t.recordNewOwner(a.ID, old.OwnerID, a.OwnerID); err != nil {
			return err
		}
		if err := t.outdateApprovalsOfAgent(a.ID); err != nil {
			return err
		}
	}
	return t.exec(`UPDATE agents SET owner_id = $3, permission = $4 WHERE workspace_id = $1 AND id = $2`,
		t.workspace, a.ID, a.OwnerID, string(a.Permission))
}

// RemoveAgent deletes an agent with its tokens, entitlements and undecided requests.
func (t *Tx) RemoveAgent(id string) error {
	t.Audit("agent.remove", "agent", id)
	if err := t.keepRemovedTokens(id); err != nil {
		return err
	}
	for _, statement := range []string{
		`DELETE FROM delete_approvals WHERE workspace_id = $1 AND agent_id = $2 AND status = 'pending'`,
		`DELETE FROM changes WHERE workspace_id = $1 AND audience = $2`,
		`DELETE FROM agents WHERE workspace_id = $1 AND id = $2`,
	} {
		if err := t.exec(statement, t.workspace, id); err != nil {
			return err
		}
	}
	return t.dropEntitlements(id)
}
