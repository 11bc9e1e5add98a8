package settings

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/skilldriver/skilldriver/internal/text"
)

const maxFileSize = 1 << 20

// file is a configuration file.
type file struct {
	name, path string // as given, and absolute
	// streamed is what the file held, if it is a stream.
	streamed   Layer
	hadContent bool
}

// IsStream reports a pipe or device, which a second reading would find empty.
func IsStream(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.Mode().IsRegular()
}

// read returns the file's values, or all its faults with their lines.
func (f *file) read(all []Setting) (Layer, error) {
	if f.streamed != nil {
		return f.streamed, nil
	}
	content, err := text.ReadFile(f.path, maxFileSize)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	// A file that is saved in place is empty for a moment, which must not lift its policy.
	if content == "" && f.hadContent {
		return nil, fmt.Errorf("%s is empty now, as during a save; if that is meant, put a comment in it", f.name)
	}
	f.hadContent = content != ""
	entries, err := parseEntries(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.name, err)
	}
	layer := Layer{}
	var errs []error
	for entry := range slices.Chunk(entries, 2) {
		errs = append(errs, f.add(layer, all, entry[0], entry[1]))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if IsStream(f.path) {
		f.streamed = layer
	}
	return layer, nil
}

// parseEntries returns the keys and values of all the documents, in turns.
func parseEntries(content string) ([]*yaml.Node, error) {
	if !text.IsText(content) {
		return nil, errors.New("the file is not UTF-8 text; save it as UTF-8")
	}
	var entries []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(content))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return entries, nil
		}
		if err != nil {
			return nil, fmt.Errorf("%w; %s", err, syntaxHint(content))
		}
		top := document.Content[0]
		if top.Kind != yaml.MappingNode && top.Tag != "!!null" {
			return nil, fmt.Errorf("line %d: the file must hold `key: value` lines; %s", top.Line, syntaxHint(content))
		}
		entries = append(entries, top.Content...)
	}
}

// syntaxHint names the likeliest cause of invalid YAML.
func syntaxHint(content string) string {
	if at := strings.Index(content, "\u00a0"); at >= 0 {
		line := text.LineAt(content, at)
		return fmt.Sprintf("line %d has a no-break space, as text copied from a web page does; retype it", line)
	}
	if strings.HasPrefix(strings.TrimSpace(content), "```") {
		return "remove the ``` lines around the settings"
	}
	return `put a space after each colon, indent with spaces, and quote values that hold ": " or start with *`
}

// add checks one entry, and puts it in the layer.
func (f *file) add(layer Layer, all []Setting, key, value *yaml.Node) error {
	setting, err := settingOfKey(all, key.Value)
	if err != nil {
		return f.faultAt(key, "%w", err)
	}
	if _, twice := layer[setting.Name]; twice {
		return f.faultAt(key, "%q is set twice; to give several values, write a list", setting.Name)
	}
	layer[setting.Name] = nil
	for _, item := range itemsOf(setting, value) {
		if item.Kind == yaml.MappingNode {
			const format = `%q must be %s, not a mapping; quote a value that holds ": "`
			return f.faultAt(item, format, key.Value, setting.expectation())
		}
		// `lock: true` is more likely a mistake than the name of a file.
		strayBool := item.Tag == "!!bool" && !setting.IsBool() && !setting.has("anytext")
		if item.Kind != yaml.ScalarNode || strayBool || setting.Check(item.Value) != nil {
			return f.faultAt(item, "%q must be %s", key.Value, setting.expectation())
		}
		layer[setting.Name] = append(layer[setting.Name], f.anchor(setting, item.Value))
	}
	return nil
}

func (f *file) faultAt(node *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %w", f.name, node.Line, fmt.Errorf(format, args...))
}

// itemsOf returns a value, or the items of a list, without aliases and nulls.
func itemsOf(setting Setting, value *yaml.Node) []*yaml.Node {
	written := []*yaml.Node{value}
	if list := withoutAlias(value); setting.IsList() && list.Kind == yaml.SequenceNode {
		written = list.Content
	}
	var items []*yaml.Node
	for _, node := range written {
		if item := withoutAlias(node); item.Tag != "!!null" {
			items = append(items, item)
		}
	}
	return items
}

func withoutAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// settingOfKey allows underscores for hyphens and, for a list, the plural.
func settingOfKey(all []Setting, key string) (Setting, error) {
	name := strings.ToLower(strings.ReplaceAll(key, "_", "-"))
	var names []string
	for _, setting := range all {
		isPlural := setting.IsList() && name == setting.Name+"s"
		if name == setting.Name || isPlural {
			return setting, nil
		}
		names = append(names, setting.Name)
	}
	slices.Sort(names)
	if near := text.NearNames(key, slices.Values(names)); len(near) > 0 {
		return Setting{}, fmt.Errorf("unknown key %q%s", key, text.DidYouMean(near[:1]))
	}
	return Setting{}, fmt.Errorf("unknown key %q; the keys are %s", key, strings.Join(names, ", "))
}

// anchor makes a relative path relative to the file's directory.
func (f *file) anchor(setting Setting, value string) string {
	dir := filepath.Dir(f.path)
	if setting.has("path") {
		value = ExpandHome(value)
		if value == "" || filepath.IsAbs(value) {
			return value
		}
		return filepath.Join(dir, value)
	}
	if !strings.HasPrefix(value, "./") && !strings.HasPrefix(value, "../") {
		return value
	}
	if setting.has("repo") {
		return filepath.Join(dir, value)
	}
	if repo, skill, hasRepo := strings.Cut(value, ":"); hasRepo && setting.has("spec") {
		return filepath.Join(dir, repo) + ":" + skill
	}
	return value
}
