package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/internal/document"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/internal/text"
	"github.com/skilldriver/skilldriver/internal/yamlnode"
	"github.com/skilldriver/skilldriver/render"
	"github.com/skilldriver/skilldriver/skills"
)

// A policy is the set of ways in which an agent learns that only a person may invoke a skill.
type policy int

const (
	inFrontmatter policy = 1 << iota // disable-model-invocation
	inPolicyFile                     // agents/openai.yaml
)

// A format says how a copy differs from its source. In the zero format it does not.
type format struct {
	// forAgent makes the frontmatter fit for strict parsers, and fills in path placeholders.
	forAgent bool
	policy   policy
	// published is true for a copy that lasts for one run, on this machine.
	published bool
	// mayLink lets a link stand in for the copy of a local skill.
	mayLink bool
	// readsWithin, if set, is the real directory beyond which the agent reads no supporting file.
	readsWithin string
}

var (
	errNoPolicy = errors.New("only a person may invoke it, which this agent cannot be told, so it is withheld; " +
		"with --mcp it is a prompt")
	errNativePolicy = errors.New("only a person may invoke it, but this agent finds it by itself and offers it " +
		"to its model; move it out of the agent's own directories")
)

func (f format) mainFile(skill skills.Skill, doc *skills.Document) string {
	if !f.forAgent {
		return doc.Raw
	}
	main := strictMainFile(doc)
	if f.policy&inFrontmatter == 0 || !skill.ModelHidden || doc.ModelHidden {
		return main
	}
	fields := withField(document.Fields(doc), "disable-model-invocation", boolNode(true))
	header, _ := yaml.Marshal(fields.Mapping()) // parsed nodes always encode
	return skills.Compose(doc.Name, doc.Description, nil, "---\n"+string(header)+"---\n"+doc.Body)
}

// strictMainFile returns SKILL.md as plain UTF-8 with valid frontmatter, since agents
// drop without a word the files that [skills.Parse] repairs.
func strictMainFile(doc *skills.Document) string {
	if len(doc.Faults) == 0 && strings.HasPrefix(doc.Raw, "---") {
		return doc.Raw
	}
	decoded, err := text.Decode(doc.Raw)
	if err != nil {
		return doc.Raw
	}
	if len(doc.Faults) > 0 {
		// Compose rewrites only frontmatter that it has to change.
		decoded = skills.Compose(doc.Name, "", nil, strings.ToValidUTF8(decoded, "\uFFFD"))
	}
	return skills.Compose(doc.Name, doc.Description, nil, decoded)
}

// withPolicyFile adds to the files, or to their policy file, what keeps the skill from Codex's model.
func (f format) withPolicyFile(skill skills.Skill, files []skillfs.File) ([]skillfs.File, error) {
	if f.policy&inPolicyFile == 0 || !skill.ModelHidden {
		return files, nil
	}
	var fields yamlnode.Fields
	for _, file := range files {
		if file.Path != document.PolicyFile {
			continue
		}
		raw, err := textOf(file)
		if err != nil {
			return nil, err
		}
		var parsed yaml.Node
		// Codex passes over a file that is not YAML, so nothing of it is worth keeping.
		if yaml.Unmarshal([]byte(raw), &parsed) == nil && len(parsed.Content) > 0 {
			fields = yamlnode.FieldsOf(parsed.Content[0])
		}
	}
	rules := withField(yamlnode.FieldsOf(fields.Value("policy")), "allow_implicit_invocation", boolNode(false))
	data, err := yaml.Marshal(withField(fields, "policy", rules.Mapping()).Mapping())
	return withText(files, document.PolicyFile, string(data)), err
}

func withField(fields yamlnode.Fields, key string, value *yaml.Node) yamlnode.Fields {
	others := slices.DeleteFunc(slices.Clone(fields), func(field yamlnode.Field) bool { return field.Key == key })
	return append(others, yamlnode.Field{Key: key, Value: value})
}

func boolNode(value bool) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: fmt.Sprint(value)}
}

// mainAt returns SKILL.md for a copy whose skill directory is the absolute path dir.
func (s *preparedSkill) mainAt(dir string) string {
	if !s.format.forAgent {
		return s.main
	}
	if s.usesLiveFiles() {
		dir = s.skill.Dir
	}
	return render.FillPaths(s.main, s.listing, dir)
}

// format returns that of the harness's copies.
func (h Harness) format(workDir string) format {
	f := format{forAgent: true, policy: h.policy, published: true}
	if h.confined {
		f.readsWithin, _ = skillfs.RealPath(workDir) // without the directory, nothing is published
	}
	return f
}

// withholds reports whether the skill gets no copy, since the harness would offer it to its model.
func (h Harness) withholds(skill skills.Skill) bool {
	return skill.ModelHidden && h.policy == 0 && !h.NoCopies
}

// policyProblems warns of each skill whose invocation policy the harness cannot follow.
func (h Harness) policyProblems(workDir string, list []skills.Skill) (problems []skills.Problem) {
	isNative := sync.OnceValue(func() func(skills.Skill) bool { return h.Finds(workDir) })
	for _, skill := range list {
		if !skill.ModelHidden || skill.ShadowedBy != "" {
			continue
		}
		var cause error
		switch {
		case isNative()(skill) && !h.policy.isStatedBy(skill):
			cause = errNativePolicy
		case !isNative()(skill) && h.withholds(skill):
			cause = errNoPolicy
		default:
			continue
		}
		problems = append(problems, problemOf(skill, skills.CodePublishFailed, skills.SeverityWarning, cause))
	}
	return problems
}

// isStatedBy reports whether a skill on disk says in one of these ways that only a person may invoke it.
func (p policy) isStatedBy(skill skills.Skill) bool {
	if p&inPolicyFile != 0 {
		data, _ := os.ReadFile(filepath.Join(skill.Dir, document.PolicyFile)) // no file says nothing
		return document.ForbidsImplicitUse(data)
	}
	doc, err := skill.Content.Document(context.Background())
	return p&inFrontmatter != 0 && err == nil && doc.ModelHidden
}
