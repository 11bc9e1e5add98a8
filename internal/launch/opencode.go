package launch

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/internal/jsonc"
	"github.com/skilldriver/skilldriver/internal/stringmap"
)

// forOpencode uses the variable that holds settings, which opencode merges into the user's.
func (p *Plan) forOpencode() error {
	const variable = "OPENCODE_CONFIG_CONTENT"
	settings := object{}
	if err := jsonc.Unmarshal([]byte(os.Getenv(variable)), &settings); err != nil || settings == nil {
		return fmt.Errorf("%s is not a JSON object", variable)
	}
	for name, server := range p.serversByName(true) {
		if _, isOneRule := settings["permission"].(string); server.Permitted && !isOneRule {
			child(settings, "permission")[name+"_*"] = "allow"
		}
		if server.Command == "" {
			headers := stringmap.Map(server.Headers, p.referInJSON)
			address := p.referInJSON(server.URL)
			child(settings, "mcp")[name] = object{"type": "remote", "url": address, "headers": headers}
			continue
		}
		line := p.commandLine(server)
		for i := range line {
			line[i] = p.referInJSON(line[i])
		}
		env := stringmap.Map(server.Env, p.referInJSON)
		child(settings, "mcp")[name] = object{"type": "local", "command": line, "environment": env}
	}
	if p.Note != "" {
		file := filepath.Join(p.TempDir, "repos.md")
		if err := os.WriteFile(file, []byte(p.Note), 0o600); err != nil {
			return err
		}
		own, _ := settings["instructions"].([]any)
		settings["instructions"] = append(own, file)
	}
	data, err := json.Marshal(settings)
	p.Env = append(p.Env, variable+"="+string(data))
	return err
}

// referInJSON is for opencode, which puts a variable's value into the JSON text
// as it is, and then replaces each {file:PATH} with that file.
func (p *Plan) referInJSON(value string) string {
	quoted := strings.ReplaceAll(quote(value), "{", `\u007b`)
	return "{env:" + p.hide(quoted[1:len(quoted)-1]) + "}"
}
