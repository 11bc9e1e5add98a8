package launch

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/internal/jsonc"
	"github.com/skilldriver/skilldriver/internal/stringmap"
)

func (p *Plan) forOpencode() error { return errors.Join(p.opencodeSettings(), p.opencodeSwitches()) }

// opencodeSwitches denies the skills in the variable that opencode merges last, since the last rule
// that matches decides. For the same reason the user's own rules there are kept as text, in their order.
func (p *Plan) opencodeSwitches() error {
	const variable = "OPENCODE_PERMISSION"
	// This pattern matches the permission "skill". That key itself would replace the user's "skill": "ask".
	const permission = "skill *"
	if len(p.Off) == 0 {
		return nil
	}
	own := cmp.Or(strings.TrimSpace(os.Getenv(variable)), "{}")
	var rules map[string]json.RawMessage
	if err := json.Unmarshal([]byte(own), &rules); err != nil || rules == nil {
		return fmt.Errorf("%s is not a JSON object", variable)
	}
	var denied []string
	if outer := rules[permission]; len(outer) > 2 && outer[0] == '{' {
		denied = append(denied, string(outer[1:len(outer)-1])) // of a run within which this one is
	}
	for _, skill := range p.Off {
		denied = append(denied, quote(skill.Name)+`:"deny"`)
	}
	value := strings.TrimSuffix(own, "}")
	if len(rules) > 0 {
		value += ","
	}
	value += quote(permission) + ":{" + strings.Join(denied, ",") + "}}"
	p.Env = append(p.Env, variable+"="+value)
	return p.checkLength(value)
}

// opencodeSettings uses the variable that holds settings, which opencode merges into the user's.
func (p *Plan) opencodeSettings() error {
	const variable = "OPENCODE_CONFIG_CONTENT"
	if len(p.Servers) == 0 && p.Note == "" {
		return nil
	}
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
