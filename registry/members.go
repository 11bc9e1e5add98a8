package registry

import (
	"cmp"
	"context"

	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

type (
	humanInput struct {
		Human         string `json:"human"`
		Administrator bool   `json:"administrator,omitempty"`
	}
	removeHumanInput struct {
		Human string `json:"human"`
		Heir  string `json:"heir,omitempty"`
	}
	agentInput struct {
		Agent      string     `json:"agent"`
		Owner      string     `json:"owner,omitempty"`
		Permission Permission `json:"permission,omitempty"`
	}
)

var (
	humansOp      = listing("human.list", "List the humans", (*store.Tx).Humans)
	addHumanOp    = change("human.add", "Add a human, and get their token", addHuman)
	setHumanOp    = action("human.set", "Say whether a human is an administrator", setHuman)
	removeHumanOp = action("human.remove", "Remove a human with their tokens and grants", removeHuman)
	agentsOp      = listing("agent.list", "List the agents", (*store.Tx).Agents)
	addAgentOp    = change("agent.add", "Add an agent, and get its token", addAgent)
	setAgentOp    = action("agent.set", "Change an agent's owner or permission", changeAgent)
	removeAgentOp = action("agent.remove", "Remove an agent with its tokens", removeAgent)
)

// Humans lists them by name.
func (a *Admin) Humans(ctx context.Context) ([]Human, error) { return humansOp.call(ctx, a, none{}) }

// Agents lists them by name.
func (a *Admin) Agents(ctx context.Context) ([]Agent, error) { return agentsOp.call(ctx, a, none{}) }

// AddHuman adds a human and returns their first token.
func (a *Admin) AddHuman(ctx context.Context, name string) (Token, error) {
	return addHumanOp.call(ctx, a, humanInput{Human: name})
}

// AddAdministrator is AddHuman for a human who may administer the workspace over HTTP.
func (a *Admin) AddAdministrator(ctx context.Context, name string) (Token, error) {
	return addHumanOp.call(ctx, a, humanInput{Human: name, Administrator: true})
}

func addHuman(tx *store.Tx, in humanInput) (Token, error) {
	if err := checkFreeName(tx, in.Human); err != nil {
		return Token{}, err
	}
	human := Human{ID: store.NewID("hu"), Name: in.Human, Administrator: in.Administrator}
	if err := tx.AddHuman(human); err != nil {
		return Token{}, err
	}
	return tx.IssueToken(Token{HumanID: human.ID})
}

// SetAdministrator gives or takes a human's right to administer the workspace over HTTP.
func (a *Admin) SetAdministrator(ctx context.Context, human string, administrator bool) error {
	return setHumanOp.do(ctx, a, humanInput{human, administrator})
}

func setHuman(tx *store.Tx, in humanInput) error {
	human, err := must("human", in.Human, tx.Human)
	if err != nil {
		return err
	}
	return tx.SetAdministrator(human.ID, in.Administrator)
}

// AddAgent adds an agent and returns its first token.
func (a *Admin) AddAgent(ctx context.Context, name, owner string, permission Permission) (Token, error) {
	return addAgentOp.call(ctx, a, agentInput{name, owner, permission})
}

func addAgent(tx *store.Tx, in agentInput) (Token, error) {
	if err := checkFreeName(tx, in.Agent); err != nil {
		return Token{}, err
	}
	agent := Agent{ID: store.NewID("ag"), Name: in.Agent}
	if err := setAgent(tx, &agent, in.Owner, in.Permission); err != nil {
		return Token{}, err
	}
	if err := tx.AddAgent(agent); err != nil {
		return Token{}, err
	}
	return tx.IssueToken(Token{AgentID: agent.ID})
}

func setAgent(tx *store.Tx, agent *Agent, owner string, permission Permission) error {
	human, err := must("human", owner, tx.Human)
	if err != nil {
		return err
	}
	agent.OwnerID, agent.Permission = human.ID, permission
	return checkChoice("permission", permission, ReadOnly, AgentScopedMutation)
}

// member finds a human or an agent, and returns it as the holder of a token.
func member(tx *store.Tx, ref string) (*Token, error) {
	if human, err := tx.Human(ref); err != nil {
		return nil, err
	} else if human != nil {
		return &Token{HumanID: human.ID}, nil
	}
	agent, err := must("human or agent", ref, tx.Agent)
	if err != nil {
		return nil, err
	}
	return &Token{AgentID: agent.ID}, nil
}

// checkFreeName keeps names unique among humans and agents together, so that one names either.
func checkFreeName(tx *store.Tx, name string) error {
	switch _, err := member(tx, name); {
	case err == nil || name == Everyone:
		return skills.Errorf(skills.CodeConflict, "the name %q is taken; choose another", name)
	case skills.CodeOf(err) != skills.CodeNotFound:
		return err
	}
	return checkName(name)
}

// SetAgent changes an agent's owner, its permission or both. An empty value keeps the old one.
func (a *Admin) SetAgent(ctx context.Context, agent, owner string, permission Permission) error {
	return setAgentOp.do(ctx, a, agentInput{agent, owner, permission})
}

func changeAgent(tx *store.Tx, in agentInput) error {
	old, err := must("agent", in.Agent, tx.Agent)
	if err != nil {
		return err
	}
	changed := *old
	if err := setAgent(tx, &changed, cmp.Or(in.Owner, old.OwnerID), cmp.Or(in.Permission, old.Permission)); err != nil {
		return err
	}
	return tx.UpdateAgent(*old, changed)
}

// RemoveAgent deletes an agent with its tokens and undecided requests. Its skills are its owner's, and stay.
func (a *Admin) RemoveAgent(ctx context.Context, agent string) error {
	return removeAgentOp.do(ctx, a, idInput{agent})
}

func removeAgent(tx *store.Tx, in idInput) error {
	found, err := must("agent", in.ID, tx.Agent)
	if err != nil {
		return err
	}
	return tx.RemoveAgent(found.ID)
}

// RemoveHuman deletes a human with their tokens and grants. heir takes over their agents and
// skills, and may be empty if they own none.
func (a *Admin) RemoveHuman(ctx context.Context, human, heir string) error {
	return removeHumanOp.do(ctx, a, removeHumanInput{human, heir})
}

func removeHuman(tx *store.Tx, in removeHumanInput) error {
	leaving, err := must("human", in.Human, tx.Human)
	if err != nil {
		return err
	}
	heirID := func() (string, error) {
		found, err := tx.Human(in.Heir)
		if err == nil && (found == nil || found.ID == leaving.ID) {
			err = skills.Errorf(skills.CodeConflict,
				"%s owns agents or skills; name another human of the workspace as the heir", leaving.Name)
		}
		return cmp.Or(found, &Human{}).ID, err
	}
	if err := bequeathAgents(tx, leaving.ID, heirID); err != nil {
		return err
	}
	if err := bequeathSkills(tx, leaving.ID, heirID); err != nil {
		return err
	}
	return tx.RemoveHuman(leaving.ID)
}

func bequeathAgents(tx *store.Tx, humanID string, heirID func() (string, error)) error {
	agents, err := tx.Agents()
	if err != nil {
		return err
	}
	for _, old := range agents {
		if old.OwnerID != humanID {
			continue
		}
		agent := old
		if agent.OwnerID, err = heirID(); err != nil {
			return err
		}
		if err := tx.UpdateAgent(old, agent); err != nil {
			return err
		}
	}
	return nil
}

func bequeathSkills(tx *store.Tx, humanID string, heirID func() (string, error)) error {
	return changeAll(tx, store.Audience(humanID), func(s *Skill) error {
		delete(s.Grants, humanID)
		if s.OwnerID != humanID {
			return nil
		}
		id, err := heirID()
		if err != nil {
			return err
		}
		return setOwner(tx, s, id)
	})
}
