package registry

import (
	"cmp"
	"context"

	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

// Humans lists them by name.
func (a *Admin) Humans(ctx context.Context) ([]Human, error) { return read(ctx, a, (*store.Tx).Humans) }

// Agents lists them by name.
func (a *Admin) Agents(ctx context.Context) ([]Agent, error) { return read(ctx, a, (*store.Tx).Agents) }

// Tokens lists them without their secrets, oldest first.
func (a *Admin) Tokens(ctx context.Context) ([]Token, error) { return read(ctx, a, (*store.Tx).Tokens) }

// AddHuman adds a human and returns their first token.
func (a *Admin) AddHuman(ctx context.Context, name string) (Token, error) {
	return written(ctx, a, func(tx *store.Tx) (Token, error) { return addHuman(tx, name) })
}

// AddAgent adds an agent and returns its first token.
func (a *Admin) AddAgent(ctx context.Context, name, owner string, permission Permission) (Token, error) {
	return written(ctx, a, func(tx *store.Tx) (Token, error) { return addAgent(tx, name, owner, permission) })
}

func addHuman(tx *store.Tx, name string) (Token, error) {
	if err := checkFreeName(tx, name); err != nil {
		return Token{}, err
	}
	human := Human{ID: store.NewID("hu"), Name: name}
	if err := tx.AddHuman(human); err != nil {
		return Token{}, err
	}
	return tx.IssueToken(Token{HumanID: human.ID})
}

func addAgent(tx *store.Tx, name, owner string, permission Permission) (Token, error) {
	if err := checkFreeName(tx, name); err != nil {
		return Token{}, err
	}
	agent := Agent{ID: store.NewID("ag"), Name: name}
	if err := setAgent(tx, &agent, owner, permission); err != nil {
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
	return a.write(ctx, func(tx *store.Tx) error {
		old, err := must("agent", agent, tx.Agent)
		if err != nil {
			return err
		}
		changed := *old
		if err := setAgent(tx, &changed, cmp.Or(owner, old.OwnerID), cmp.Or(permission, old.Permission)); err != nil {
			return err
		}
		return tx.UpdateAgent(*old, changed)
	})
}

// RemoveAgent deletes an agent with its tokens and undecided requests. Its skills are its owner's, and stay.
func (a *Admin) RemoveAgent(ctx context.Context, agent string) error {
	return a.write(ctx, func(tx *store.Tx) error {
		found, err := must("agent", agent, tx.Agent)
		if err != nil {
			return err
		}
		return tx.RemoveAgent(found.ID)
	})
}

// RemoveHuman deletes a human with their tokens and grants. heir takes over their agents and
// skills, and may be empty if they own none.
func (a *Admin) RemoveHuman(ctx context.Context, human, heir string) error {
	return a.write(ctx, func(tx *store.Tx) error {
		leaving, err := must("human", human, tx.Human)
		if err != nil {
			return err
		}
		heirID := func() (string, error) {
			found, err := tx.Human(heir)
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
	})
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

// IssueToken makes another token for a human or an agent.
func (a *Admin) IssueToken(ctx context.Context, holder string) (Token, error) {
	return written(ctx, a, func(tx *store.Tx) (Token, error) {
		found, err := member(tx, holder)
		if err != nil {
			return Token{}, err
		}
		return tx.IssueToken(*found)
	})
}

// RevokeToken ends the token with this id, and the web sessions that it began.
func (a *Admin) RevokeToken(ctx context.Context, id string) error {
	return a.write(ctx, func(tx *store.Tx) error {
		found, err := tx.RevokeToken(id)
		if err == nil && !found {
			// The id is not quoted: it may be the secret, given by mistake.
			return skills.Errorf(skills.CodeNotFound,
				"no token has that id; an id begins with tk_, and `registry token list` shows them")
		}
		return err
	})
}
