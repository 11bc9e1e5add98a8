package launch

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	p.withFlags = func(args []string) []string { return slices.Concat(flags, withClaudeNote(args, p.Note)) }
	if len(servers) == 0 {
		return nil
	}
	file := filepath.Join(p.TempDir, "mcp.json")
	flags = append(flags, "--mcp-config="+file)
	return writeJSON(file, object{"mcpServers": servers})
}

// withClaudeNote adds the note to the user's own addition, if any, since Claude Code takes only one.
func withClaudeNote(args []string, note string) []string {
	const flag = "--append-system-prompt"
	if note == "" {
		return args
	}
	for i, arg := range args {
		name, value, isJoined := strings.Cut(arg, "=")
		end := i + 1
		if name != flag && name != flag+"-file" || !isJoined && end == len(args) {
			continue
		}
		if !isJoined {
			value, end = args[i+1], i+2
		}
		if name != flag {
			data, err := os.ReadFile(value)
			if err != nil {
				return args // Claude Code will say what is wrong
			}
			value = string(data)
		}
		return slices.Replace(args, i, end, flag+"="+value+"\n\n"+note)
	}
	return slices.Insert(args, 0, flag+"="+note)
}
