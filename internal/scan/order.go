package scan

import (
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/skilldriver/skilldriver/internal/plugin"
	"github.com/skilldriver/skilldriver/internal/skillfs"
)

// providers are the agents' directories, in order of precedence. Each keeps its skills in a "skills" directory.
var providers = []string{
	".agents", ".warp", ".claude", ".codex", ".cursor", ".gemini",
	".copilot", ".factory", ".github", ".opencode", ".kiro",
}

// twoLevelProviders keep "skills" one level further down. They, and any other
// ".name/skills", rank after the providers.
var twoLevelProviders = []string{
	".codeium/windsurf", ".config/agents", ".config/goose", ".config/opencode", ".gemini/antigravity", ".pi/agent",
}

const skillsDir = "skills"

// The tiers of a skill's place. Lower wins. Each provider has a tier of its own.
const (
	tierRootProvider   = 0
	tierRootSkills     = 100
	tierRootManifest   = 101
	tierRootFile       = 102
	tierNestedProvider = 200
	tierElsewhere      = 300
)

// providerRank places the directory that holds a "skills" directory, or returns -1 if it belongs to no agent.
func providerRank(dir string) int {
	name := dir[strings.LastIndexByte(dir, '/')+1:]
	if rank := slices.Index(providers, name); rank >= 0 {
		return rank
	}
	endsIn := func(provider string) bool {
		above, ok := strings.CutSuffix(dir, provider)
		return ok && (above == "" || strings.HasSuffix(above, "/"))
	}
	if len(name) > 1 && name[0] == '.' || slices.ContainsFunc(twoLevelProviders, endsIn) {
		return len(providers)
	}
	return -1
}

func isProvider(dir string) bool { return providerRank(dir) >= 0 }

// isTopProvider reports whether dir is a provider such as ".claude", with no directory above it.
func isTopProvider(dir string) bool {
	return isProvider(dir) && !strings.Contains(dir, "/") || slices.Contains(twoLevelProviders, dir)
}

// providerTier returns the tier of the innermost provider directory on a path, if there is one.
func providerTier(name string) (tier int, found bool) {
	for {
		end := strings.LastIndex(name, "/"+skillsDir+"/")
		if end < 0 {
			return 0, false
		}
		dir := name[:end]
		switch rank := providerRank(dir); {
		case rank < 0:
			name = name[:end+1]
		case isTopProvider(dir):
			return tierRootProvider + rank, true
		default:
			return tierNestedProvider + rank, true
		}
	}
}

// Order ranks the skills of one tree by their places.
type Order struct {
	// declared returns the directories that the root's plugin manifests name, or nil while those are not fetched.
	declared func() map[string]bool
	recorded map[string]int
}

// NewOrder returns the order of a tree. It reads the root's plugin manifests when a rank first depends on them.
func NewOrder(fsys fs.FS) *Order { return newOrder(skillfs.NewTree(fsys)) }

func newOrder(tree *skillfs.Tree) *Order {
	return &Order{declared: sync.OnceValue(func() map[string]bool {
		dirs := map[string]bool{}
		manifests := plugin.Reader{Tree: tree}
		for _, declared := range manifests.Declared(".") {
			for _, dir := range append(declared.SkillDirs, declared.Root) {
				dirs[dir] = true
			}
		}
		if manifests.Pending() {
			return nil
		}
		return dirs
	})}
}

// Rank places the SKILL.md at a path, whatever its name: the root's own places
// come first, and then the shallower. Lower wins. Between equals, the directory
// named like the skill wins, and then the first path.
func (o *Order) Rank(main string) int {
	if rank, ok := o.recorded[main]; ok {
		return rank
	}
	const maxDepth = 999
	return o.tier(main)*(maxDepth+1) + min(strings.Count(main, "/"), maxDepth)
}

func (o *Order) tier(main string) int {
	if tier, ok := providerTier(main); ok {
		return tier
	}
	switch {
	case strings.HasPrefix(main, skillsDir+"/"):
		return tierRootSkills
	case !strings.Contains(main, "/"):
		return tierRootFile
	case o.isDeclared(path.Dir(main)):
		return tierRootManifest
	}
	return tierElsewhere
}

// isRootPlace reports whether a directory is, or lies in, one of the root's own places.
func (o *Order) isRootPlace(dir string) bool { return o.tier(dir+"/") < tierNestedProvider }

func (o *Order) isDeclared(dir string) bool {
	declared := o.declared()
	if declared == nil {
		// The likely answer lets one batch of blobs bring the manifests and the right skills.
		return strings.Contains(dir, "/"+skillsDir+"/")
	}
	for ; len(declared) > 0 && dir != "."; dir = path.Dir(dir) {
		if declared[dir] {
			return true
		}
	}
	return false
}

// leadsToDeclared reports whether a directory lies above one that the root's manifests name.
func (o *Order) leadsToDeclared(dir string) bool {
	for declared := range o.declared() {
		if declared != dir && skillfs.Within(declared, dir) {
			return true
		}
	}
	return false
}
