package launch

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/skilldriver/skilldriver/internal/stringmap"
)

// forClaude uses flags in the form --flag=VALUE, since those that take lists would also take the prompt.
func (p *Plan) forClaude() error {
	var flags []string
	servers := object{}
	for name, server := range p.serversByName(false) {
		if server.Permitted {
			flags = append(flags, "--allowedTools=mcp__"+name)
		}
		if server.Command == "" {
			headers := stringmap.Map(server.Headers, p.refer)
			servers[name] = object{"type": server.remoteType(), "url": p.refer(server.URL), "headers": headers}
			continue
		}
		line := p.referToEach(p.commandLine(server))
		servers[name] = object{"command": line[0], "args": line[1:], "env": stringmap.Map(server.Env, p.refer)}
	}
	p.withFlags = func(args []string) ([]string, error) {
		args, err := p.withClaudeSwitches(p.withClaudeNote(args))
		return slices.Concat(flags, args), err
	}
	if len(servers) == 0 {
		return nil
	}
	file := filepath.Join(p.TempDir, "mcp.json")
	flags = append(flags, "--mcp-config="+file)
	return writeJSON(file, object{"mcpServers": servers})
}

// withClaudeNote adds the note to the user's own addition, if any, since Claude Code takes only one.
func (p *Plan) withClaudeNote(args []string) []string {
	const flag = "--append-system-prompt"
	if p.Note == "" {
		return args
	}
	given := optionsIn(args, flag, flag+"-file")
	if len(given) == 0 {
		return slices.Insert(args, 0, flag+"="+p.Note)
	}
	own := given[0]
	if own.flag != flag {
		data, err := os.ReadFile(p.fromWorkDir(own.value))
		if err != nil {
			return args // Claude Code will say what is wrong
		}
		own.value = string(data)
	}
	return slices.Replace(args, own.start, own.end, flag+"="+own.value+"\n\n"+p.Note)
}
