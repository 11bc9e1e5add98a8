package skills

import (
	"cmp"
	"slices"
	"strings"
)

// providers are the agents' directories, in order of precedence. Each keeps
// its skills in a "skills" directory.
var providers = []string{
	".agents", ".warp", ".claude", ".codex", ".cursor", ".gemini", ".copilot", ".factory", ".github", ".opencode", ".kiro",
}

// nestedProviders keep "skills" one level further down. They, and any other
// ".name/skills", rank after the providers.
var nestedProviders = []string{".codeium/windsurf", ".config/agents", ".config/goose", ".config/opencode", ".gemini/antigravity", ".pi/agent"}

const skillsDir = "skills"

// providerRank places the directory that holds a "skills" directory, or
// returns -1 if it belongs to no agent.
func providerRank(dir string) int {
	base := dir[strings.LastIndex(dir, "/")+1:]
	if rank := slices.Index(providers, base); rank >= 0 {
		return rank
	}
	nested := func(p string) bool { return strings.HasSuffix(dir, p) && (dir == p || dir[len(dir)-len(p)-1] == '/') }
	if len(base) > 1 && base[0] == '.' || slices.ContainsFunc(nestedProviders, nested) {
		return len(providers)
	}
	return -1
}

// place is how a skill's path ranks, whatever its name. Lower wins.
type place struct{ provider, depth int }

func placeOf(file string) place {
	p := place{provider: len(providers) + 2, depth: strings.Count(file, "/")}
	if strings.HasPrefix(file, skillsDir+"/") {
		p.provider--
	}
	for at := 0; ; at++ {
		next := strings.Index(file[at:], "/"+skillsDir+"/")
		if next < 0 {
			return p
		}
		at += next
		if rank := providerRank(file[:at]); rank >= 0 {
			p.provider = rank
			return p
		}
	}
}

func (p place) compare(other place) int {
	return cmp.Or(cmp.Compare(p.provider, other.provider), cmp.Compare(p.depth, other.depth))
}

// Outranks reports whether the SKILL.md at path a takes a name from the one at
// path b by its place alone: a better provider directory, or else a shallower
// one. Between equals, the directory named like the skill wins, then the first
// path.
func Outranks(a, b string) bool { return placeOf(a).compare(placeOf(b)) < 0 }

func inProvider(file string) bool { return placeOf(file).provider <= len(providers) }
