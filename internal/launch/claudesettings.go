package launch

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/jsonc"
)

// withClaudeSwitches adds to the user's own --settings, if any, since Claude Code takes only the last.
func (p *Plan) withClaudeSwitches(args []string) ([]string, error) {
	const flag = "--settings"
	if len(p.Off) == 0 {
		return args, nil
	}
	var own option // without one, ours goes first
	if given := optionsIn(args, flag); len(given) > 0 {
		own = given[len(given)-1]
	}
	settings, err := p.claudeSettings(own.value)
	if err != nil {
		return nil, fmt.Errorf("hidden skills cannot be turned off in the command's %s: %w", flag, err)
	}
	for _, skill := range p.Off {
		child(settings, "skillOverrides")[skill.Name] = "off"
	}
	if isInline(own.value) {
		data, err := json.Marshal(settings)
		return slices.Replace(args, own.start, own.end, flag+"="+string(data)), err
	}
	file, err := os.CreateTemp(p.TempDir, "settings-*.json")
	if err != nil {
		return nil, err
	}
	err = errors.Join(json.NewEncoder(file).Encode(settings), file.Close())
	return slices.Replace(args, own.start, own.end, flag+"="+file.Name()), err
}

func isInline(settings string) bool { return strings.HasPrefix(strings.TrimSpace(settings), "{") }

// claudeSettings reads the value of --settings, which is JSON, a file or empty.
func (p *Plan) claudeSettings(value string) (settings object, err error) {
	data, isFile := []byte(value), value != "" && !isInline(value)
	if isFile {
		if data, err = os.ReadFile(p.fromWorkDir(value)); err != nil {
			return nil, err
		}
	}
	settings = object{}
	if err := jsonc.Unmarshal(data, &settings); err != nil || settings == nil {
		return nil, errors.New("it is not a JSON object") // err could quote a secret
	}
	if isFile {
		anchorRules(settings, filepath.Dir(p.fromWorkDir(value)))
	}
	return settings, nil
}

var ruleFromSettingsDir = regexp.MustCompile(`^(Read|Edit|Write|NotebookEdit|Glob)\((/[^/].*)$`)

// anchorRules keeps the meaning of a rule such as Read(/secrets/**) in a copy of the settings.
// One slash stands for the directory of the settings file, and two for the root.
func anchorRules(settings object, dir string) {
	permissions, _ := settings["permissions"].(object)
	for _, list := range permissions {
		rules, _ := list.([]any)
		for i, rule := range rules {
			text, _ := rule.(string)
			if match := ruleFromSettingsDir.FindStringSubmatch(text); match != nil {
				rules[i] = match[1] + "(//" + strings.TrimPrefix(filepath.ToSlash(dir)+match[2], "/")
			}
		}
	}
}
