package skills

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const maxBlockLength = 500

// A Block stops a skill, whatever source has it. Pattern is an exclude pattern (see
// [PatternRules]) or a [Digest]. A repo also covers what was published from it to a catalog.
type Block struct{ Pattern, Reason string }

// BlockRules returns the rules that hide blocked skills. [View.Problems] reports each such skill
// with [CodeBlocked]. The error names the patterns that are not valid; the rules cover the others.
//
// No file is read unless a digest is blocked. Each skill is then hashed once.
func BlockRules(blocks []Block) ([]Rule, error) {
	var ofSkills, ofSources patterns
	var faults []error
	digests := &digestBlocks{reasons: map[string]string{}}
	for _, block := range blocks {
		text := strings.TrimSpace(block.Pattern)
		reason := fmt.Sprintf("it is blocked by the registry's pattern %q", text)
		if block.Reason != "" {
			reason += ": " + block.Reason
		}
		if digest, isDigest := asDigest(text); isDigest {
			digests.reasons[digest] = reason
			continue
		}
		spellings, err := parseBlock(text)
		faults = append(faults, err)
		for _, p := range spellings {
			p.reason = reason
			if p.wholeSource {
				ofSources = append(ofSources, p)
			} else {
				ofSkills = append(ofSkills, p)
			}
		}
	}

	var rules []Rule
	if len(ofSkills) > 0 {
		rules = append(rules, Rule{Hides: ofSkills.blocks, Fixed: true, AllCopies: true, isBlock: true})
	}
	if len(ofSources) > 0 {
		rules = append(rules, Rule{Hides: ofSources.blocks, Fixed: true, isBlock: true})
	}
	if len(digests.reasons) > 0 {
		rules = append(rules, Rule{Hides: digests.hides, Fixed: true, AllCopies: true, isBlock: true})
	}
	return rules, errors.Join(faults...)
}

// parseBlock returns a pattern for each way in which an agent may spell what text names. Agents with
// another git base know a repo by its host too.
func parseBlock(text string) (patterns, error) {
	hasSlash := strings.Contains(text, "/")
	switch {
	case text == "" || len(text) > maxBlockLength:
		return nil, fmt.Errorf("a pattern has 1 to %d bytes", maxBlockLength)
	case strings.HasPrefix(strings.ToLower(text), digestPrefix):
		return nil, fmt.Errorf("%q is not a digest: %s is followed by 64 hex digits", text, digestPrefix)
	case strings.Contains(text, "://") || hasSlash && strings.Contains(text, "@"):
		return nil, errors.New("a pattern has no URL and no ref; write the repo as a skill's id does, such as acme/kit")
	}
	spellings := []string{text}
	if hasSlash {
		repo := strings.TrimSuffix(strings.TrimRight(text, "/"), ".git")
		spellings = slices.Compact([]string{repo, strings.TrimPrefix(repo, "github.com/"), "*/" + repo})
		spellings = slices.DeleteFunc(spellings, func(s string) bool { return !strings.Contains(s, "/") })
	} else if !strings.ContainsAny(text, ":*?[") {
		spellings = append(spellings, string(SourceCatalog)+":"+text) // a registry shows ids without this prefix
	}
	if len(spellings) == 0 || !strings.HasPrefix(text, spellings[0]) {
		return nil, fmt.Errorf("%[1]q is not a repo; write OWNER/REPO, or OWNER/* for all of an owner's", text)
	}
	return parsePatterns(spellings)
}

// blocks also knows a skill by the id that it would have in its repo.
func (list patterns) blocks(ctx context.Context, skill *Skill) (reason string) {
	repo := cmp.Or(skill.Repo, skill.Publisher)
	if reason := list.excludes(ctx, skill); reason != "" || !strings.Contains(repo, "/") {
		return reason
	}
	return list.excludes(ctx, &Skill{ID: repo + ":" + skill.Name, Name: skill.Name})
}

// blockProblems reports the skills that nothing but a block hides. It is an error to lose one that a spec names.
func (g *fixedGate) blockProblems() []Problem {
	others := slices.DeleteFunc(slices.Clone(g.rules), func(rule Rule) bool { return rule.isBlock })
	if len(others) == len(g.rules) {
		return nil
	}
	unblocked := &gate{ctx: g.ctx, listing: g.listing, rules: others}
	var problems []Problem
	reported := map[string]bool{}
	for i, hidden := range g.hidden() {
		e := &g.listing.entries[i]
		if !hidden || reported[e.key().ID] || unblocked.reason(i) != "" {
			continue
		}
		reported[e.key().ID] = true
		severity := SeverityWarning
		if e.skill.Priority != PriorityFound {
			severity = SeverityError
		}
		problems = append(problems, Problem{
			Code: CodeBlocked, Severity: severity, Spec: e.skill.Spec, Message: blockedPrefix(e.key().ID) + g.reason(i),
		})
	}
	return problems
}

func blockedPrefix(id string) string { return id + " is withheld: " }
