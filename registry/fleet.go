package registry

import (
	"context"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/registry/internal/fleet"
	"github.com/skilldriver/skilldriver/registry/internal/store"
	"github.com/skilldriver/skilldriver/skills"
)

const maxReasonLength = 500

type (
	// Block withholds the skills that match its pattern from every agent of the workspace.
	Block = store.Block
	// Usage tells which agent has which revision, and what is loaded.
	Usage = fleet.Usage
	// SkillUsage is one skill of a Usage.
	SkillUsage = fleet.SkillUsage
)

// UsageQuery narrows a Usage to one of the registry's skills, to one agent, or to both.
type UsageQuery struct {
	Skill string `json:"skill,omitempty"`
	Agent string `json:"agent,omitempty"`
}

type specsInput struct {
	Agent  string   `json:"agent"`
	Skills []string `json:"skills,omitempty"`
}

type blockInput struct {
	Pattern string `json:"pattern"`
	Reason  string `json:"reason,omitempty"`
}

var (
	specsOp    = query("agent.skills", "List an agent's global skills", specsOf)
	setSpecsOp = action("agent.set-skills", "Replace an agent's global skills", setSpecs)
	blocksOp   = listing("block.list", "List the blocks", (*store.Tx).Blocks)
	blockOp    = action("block.add", "Withhold skills from every agent", addBlock)
	unblockOp  = action("block.remove", "Lift a block", removeBlock)
	usageOp    = query("usage", "Tell which agent has which revision, and what is loaded", usageOf)
)

// AgentSkills returns the specs of an agent's global skills.
func (a *Admin) AgentSkills(ctx context.Context, agent string) ([]string, error) {
	return specsOp.call(ctx, a, specsInput{Agent: agent})
}

// SetAgentSkills replaces the global skills that an agent gets at each start, and a running one at its
// next sync. Each spec needs an owner or a URL, and none may name a local path.
func (a *Admin) SetAgentSkills(ctx context.Context, agent string, specs []string) error {
	return setSpecsOp.do(ctx, a, specsInput{agent, specs})
}

func specsOf(tx *store.Tx, in specsInput) ([]string, error) {
	agent, err := must("agent", in.Agent, tx.Agent)
	if err != nil {
		return nil, err
	}
	return tx.Specs(agent.ID)
}

func setSpecs(tx *store.Tx, in specsInput) error {
	agent, err := must("agent", in.Agent, tx.Agent)
	if err != nil {
		return err
	}
	if len(in.Skills) > feed.MaxSpecs {
		return skills.Errorf(skills.CodeInvalidParameter, "an agent may have at most %d specs", feed.MaxSpecs)
	}
	specs := []string{}
	for _, text := range in.Skills {
		if err := globalskills.CheckRemote(text); err != nil {
			return skills.Errorf(skills.CodeInvalidParameter, "%s", skills.ProblemOf(err, "", "").Message)
		}
		// Agents report a spec in this spelling.
		spec, _ := globalskills.ParseSpec(strings.TrimSpace(text))
		if !slices.Contains(specs, spec.String()) {
			specs = append(specs, spec.String())
		}
	}
	return tx.SetSpecs(agent.ID, specs)
}

// Blocks lists them, oldest first.
func (a *Admin) Blocks(ctx context.Context) ([]Block, error) { return blocksOp.call(ctx, a, none{}) }

// Block withholds the skills that match a name, an id, a repo or a digest (see [skills.Block]), from
// whatever source an agent has them. Every agent is told the pattern and the reason, which may be empty.
func (a *Admin) Block(ctx context.Context, pattern, reason string) error {
	return blockOp.do(ctx, a, blockInput{pattern, reason})
}

// Unblock lifts the block with exactly this pattern.
func (a *Admin) Unblock(ctx context.Context, pattern string) error {
	return unblockOp.do(ctx, a, blockInput{Pattern: pattern})
}

func addBlock(tx *store.Tx, in blockInput) error {
	pattern, reason := strings.TrimSpace(in.Pattern), strings.Join(strings.Fields(in.Reason), " ")
	if _, err := skills.BlockRules([]skills.Block{{Pattern: pattern}}); err != nil {
		return skills.Errorf(skills.CodeInvalidParameter, "%w", err)
	}
	if len(reason) > maxReasonLength {
		return skills.Errorf(skills.CodeInvalidParameter, "a reason has at most %d bytes", maxReasonLength)
	}
	blocks, err := tx.Blocks()
	if err != nil {
		return err
	}
	if len(blocks) >= feed.MaxBlocks && !hasBlock(blocks, pattern) {
		return skills.Errorf(skills.CodeConflict, "a workspace may have at most %d blocks; lift one", feed.MaxBlocks)
	}
	return tx.PutBlock(pattern, reason)
}

func removeBlock(tx *store.Tx, in blockInput) error {
	pattern := strings.TrimSpace(in.Pattern)
	blocks, err := tx.Blocks()
	if err != nil {
		return err
	}
	if !hasBlock(blocks, pattern) {
		return skills.Errorf(skills.CodeNotFound,
			"no block has the pattern %.200q; `registry blocks` lists them", pattern)
	}
	return tx.RemoveBlock(pattern)
}

func hasBlock(blocks []Block, pattern string) bool {
	return slices.ContainsFunc(blocks, func(block Block) bool { return block.Pattern == pattern })
}

// Usage tells what the agents have reported.
func (a *Admin) Usage(ctx context.Context, q UsageQuery) (Usage, error) {
	return usageOp.call(ctx, a, q)
}

func usageOf(tx *store.Tx, q UsageQuery) (Usage, error) {
	var filter fleet.Filter
	if q.Agent != "" {
		agent, err := must("agent", q.Agent, tx.Agent)
		if err != nil {
			return Usage{}, err
		}
		filter.AgentID = agent.ID
	}
	if q.Skill != "" {
		skill, err := findPastSkill(tx, q.Skill)
		if err != nil {
			return Usage{}, err
		}
		filter.SkillID = skill.ID
	}
	return fleet.UsageOf(tx, filter)
}
