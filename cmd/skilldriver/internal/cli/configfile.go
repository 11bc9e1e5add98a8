package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/skills"
)

const maxConfigSize = 1 << 20

// configFile holds the values of a configuration file by flag name, as they
// would be typed on the command line.
type configFile map[string][]string

func readConfig(name string) (configFile, error) {
	mapping, err := decodeConfig(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	dir, err := filepath.Abs(filepath.Dir(name))
	if err != nil {
		return nil, err
	}
	file, trial := configFile{}, new(settings).flagSet()
	var errs []error
	for pair := range slices.Chunk(mapping.Content, 2) {
		if line, err := file.add(trial, dir, pair[0], pair[1]); err != nil {
			errs = append(errs, fmt.Errorf("%s:%d: %w", name, line, err))
		}
	}
	return file, errors.Join(errs...)
}

func decodeConfig(name string) (*yaml.Node, error) {
	source, err := os.Open(name)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer source.Close()
	data, err := io.ReadAll(io.LimitReader(source, maxConfigSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxConfigSize {
		return nil, fmt.Errorf("the file is larger than %d MiB", maxConfigSize>>20)
	}
	text, err := skills.DecodeText(data)
	if err != nil || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return nil, errors.New("the file is not UTF-8 text; save it as UTF-8")
	}
	merged := &yaml.Node{Kind: yaml.MappingNode}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return merged, nil
		} else if err != nil {
			return nil, fmt.Errorf("%w; %s", err, syntaxHint(text))
		}
		if top := document.Content[0]; top.Kind == yaml.MappingNode {
			merged.Content = append(merged.Content, top.Content...)
		} else if top.Tag != "!!null" {
			return nil, fmt.Errorf("line %d: the file must hold `key: value` lines; %s", top.Line, syntaxHint(text))
		}
	}
}

// syntaxHint names the likeliest cause of invalid YAML.
func syntaxHint(text string) string {
	if before, _, found := strings.Cut(text, "\u00a0"); found {
		return fmt.Sprintf("line %d has a no-break space, as text copied from a web page does; retype it", strings.Count(before, "\n")+1)
	}
	if strings.HasPrefix(strings.TrimSpace(text), "```") {
		return "remove the ``` lines around the settings"
	}
	return `put a space after each colon, indent with spaces, and quote values that hold ": " or start with *`
}

// add checks one entry against the trial flags and keeps it. The line is that
// of the fault.
func (file configFile) add(trial *pflag.FlagSet, dir string, key, value *yaml.Node) (line int, err error) {
	flag := lookupKey(trial, key.Value)
	if flag == nil {
		return key.Line, unknownKey(trial, key.Value)
	}
	if _, twice := file[flag.Name]; twice {
		return key.Line, fmt.Errorf("%q is set twice; to give several values, write a list", flag.Name)
	}
	file[flag.Name] = nil
	items := []*yaml.Node{resolved(value)}
	if repeatable(flag) && items[0].Kind == yaml.SequenceNode {
		items = items[0].Content
	}
	for _, item := range items {
		if item = resolved(item); item.Tag == "!!null" {
			continue
		}
		if item.Kind == yaml.MappingNode {
			return item.Line, fmt.Errorf("%q must be %s, not a mapping; quote a value that holds \": \"", key.Value, expectation(flag))
		}
		text := anchor(flag, dir, plainBool(flag, item.Value))
		isText := flag.Name == "setup" || flag.Name == "subscription" || flag.Value.Type() == "bool" || item.Tag != "!!bool"
		if item.Kind != yaml.ScalarNode || !isText || flag.Value.Set(text) != nil {
			return item.Line, fmt.Errorf("%q must be %s", key.Value, expectation(flag))
		}
		file[flag.Name] = append(file[flag.Name], text)
	}
	return 0, nil
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// lookupKey finds the flag of a key, which may have underscores for hyphens
// and, for a list, be in the plural.
func lookupKey(flags *pflag.FlagSet, key string) *pflag.Flag {
	key = strings.ToLower(strings.ReplaceAll(key, "_", "-"))
	if flag := flags.Lookup(strings.TrimSuffix(key, "s")); flag != nil && repeatable(flag) {
		return flag
	}
	if key == "config" {
		return nil
	}
	return flags.Lookup(key)
}

func unknownKey(flags *pflag.FlagSet, key string) error {
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "config" {
			names = append(names, flag.Name)
		}
	})
	if near := skills.NearNames(key, slices.Values(names)); len(near) > 0 {
		return fmt.Errorf("unknown key %q%s", key, skills.DidYouMean(near[:1]))
	}
	return fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(names, ", "))
}

// anchor makes a relative path relative to dir, the file's directory.
func anchor(flag *pflag.Flag, dir, value string) string {
	if strings.HasPrefix(flag.Value.Type(), "path") {
		if value = expandHome(value); value != "" && !filepath.IsAbs(value) {
			return filepath.Join(dir, value)
		}
		return value
	}
	// A local repo is written with ./ or ../, and what follows may be no path.
	local := strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../")
	switch repo, skill, qualified := strings.Cut(value, ":"); {
	case local && (flag.Name == "repo" || flag.Name == "git-base"):
		return filepath.Join(dir, value)
	case local && qualified && (flag.Name == "skill" || flag.Name == "require"):
		return filepath.Join(dir, repo) + ":" + skill
	}
	return value
}
