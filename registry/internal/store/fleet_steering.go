package store

import "time"

// Block withholds the skills that match its pattern from every agent of the workspace.
type Block struct {
	Pattern   string    `json:"pattern"`
	Reason    string    `json:"reason,omitempty"`
	CreatedAt time.Time `json:"created_at"`
}

// Blocks lists them, oldest first.
func (t *Tx) Blocks() ([]Block, error) {
	columns := func(b *Block) []any { return []any{&b.Pattern, &b.Reason, asMillis{&b.CreatedAt}} }
	return all(t, columns, `SELECT pattern, reason, created_at FROM blocks WHERE workspace_id = $1
		ORDER BY created_at, pattern`, t.workspace)
}

// PutBlock adds a block, or changes its reason. Like each change of the steering it takes a
// version, so that every replica notices and the webhooks are sent.
func (t *Tx) PutBlock(pattern, reason string) error {
	t.Audit("block.add", "pattern", pattern, "reason", reason)
	t.nextVersion()
	return t.exec(`INSERT INTO blocks VALUES ($1, $2, $3, $4)
		ON CONFLICT (workspace_id, pattern) DO UPDATE SET reason = $3`, t.workspace, pattern, reason, Now().UnixMilli())
}

// RemoveBlock lifts a block.
func (t *Tx) RemoveBlock(pattern string) error {
	t.Audit("block.remove", "pattern", pattern)
	t.nextVersion()
	return t.exec(`DELETE FROM blocks WHERE workspace_id = $1 AND pattern = $2`, t.workspace, pattern)
}

// Specs returns the global skills of one of the workspace's agents.
func (t *Tx) Specs(agentID string) ([]string, error) {
	columns := func(specs *[]string) []any { return []any{asJSON{specs}} }
	specs, err := one(t, columns, `SELECT specs FROM agent_specs WHERE agent_id = $1`, agentID)
	if specs == nil {
		return []string{}, err
	}
	return *specs, nil
}

// SetSpecs replaces them.
func (t *Tx) SetSpecs(agentID string, specs []string) error {
	t.Audit("agent.skills", "agent", agentID, "skills", specs)
	t.nextVersion()
	return t.exec(`INSERT INTO agent_specs VALUES ($1, $2) ON CONFLICT (agent_id) DO UPDATE SET specs = $2`,
		agentID, asJSON{specs})
}
