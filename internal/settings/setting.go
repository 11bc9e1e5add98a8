// Package settings fills a struct from configuration files, variables and
// flags. The tags of a field are the whole declaration of a setting:
//
//	MaxStale time.Duration `flag:"max-stale" help:"serve no copy that is older than this <TIME>"`
//
// gives the flag --max-stale, the variable SKILLDRIVER_MAX_STALE and the key
// max-stale. The help marks the name of the value with < and >.
//
// A field is a string, a bool, a [time.Duration], an int (a count), an int64 (a size
// in bytes), a []string, or a [][]string, which keeps the list of each file, variable
// and flag apart. These options may follow the name, after commas:
//
//	path     a file or directory: ~/ is expanded, and a file's is relative to that file
//	repo     a repo, which is relative to the file if it starts with ./ or ../
//	spec     a skill spec, whose repo is treated likewise
//	lines    the variable's values are separated by line breaks, and not by commas
//	anytext  YAML's true and false are text too
//	policy   every file, variable and flag holds; none replaces another
//	restart  a running agent cannot take up a change
//
// A field with the tag env:"NAME,OTHER_NAME" is a [Secret]. It has no flag and
// no key, and comes from the first of these variables that is set.
package settings

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Setting is a field that has a flag, a variable and a key.
type Setting struct {
	Name, Help string

	field   reflect.StructField
	options []string
}

// Files is the setting that names the configuration files. It has no key, and no field.
var Files = Setting{
	Name:    "config",
	Help:    "read settings from this YAML <FILE>",
	field:   reflect.StructField{Type: reflect.TypeFor[[]string]()},
	options: []string{"path", "policy"},
}

// Of returns the settings of the struct T, in the order of its fields.
func Of[T any]() []Setting {
	var all []Setting
	for field := range reflect.TypeFor[T]().Fields() {
		if tag, ok := field.Tag.Lookup("flag"); ok {
			words := strings.Split(tag, ",")
			all = append(all, Setting{Name: words[0], Help: field.Tag.Get("help"), field: field, options: words[1:]})
		}
	}
	return all
}

// Variable returns the name of the variable that stands for a flag.
func Variable(flag string) string {
	return "SKILLDRIVER_" + strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
}

// IsList reports whether the setting takes several values.
func (s Setting) IsList() bool { return s.field.Type.Kind() == reflect.Slice }

// IsBool reports whether the setting is true or false.
func (s Setting) IsBool() bool { return s.field.Type.Kind() == reflect.Bool }

func (s Setting) has(option string) bool { return slices.Contains(s.options, option) }

// Check returns what is wrong with a value, if anything.
func (s Setting) Check(text string) error {
	if _, err := s.parse(text); err != nil {
		return errors.New("write " + s.expectation())
	}
	return nil
}

// parse converts one value to the field's type, or to a string if the field is a list.
func (s Setting) parse(text string) (any, error) {
	switch s.field.Type {
	case reflect.TypeFor[bool]():
		return parseBool(text)
	case reflect.TypeFor[time.Duration]():
		duration, err := time.ParseDuration(text)
		if duration < 0 {
			return nil, errors.New("the duration is negative")
		}
		return duration, err
	case reflect.TypeFor[int]():
		count, err := strconv.ParseUint(text, 10, 31)
		return int(count), err
	case reflect.TypeFor[int64]():
		size, err := humanize.ParseBytes(text)
		return int64(min(size, math.MaxInt64)), err
	}
	if s.has("path") {
		return ExpandHome(text), nil
	}
	return text, nil
}

// expectation says in words what the setting takes.
func (s Setting) expectation() string {
	switch s.field.Type {
	case reflect.TypeFor[bool]():
		return "true or false"
	case reflect.TypeFor[time.Duration]():
		return "a duration such as 30s, 5m or 24h"
	case reflect.TypeFor[int]():
		return "a whole number such as 1 or 50"
	case reflect.TypeFor[int64]():
		return "a size such as 500MB"
	case reflect.TypeFor[string]():
		return "a string"
	}
	return "a string or a list of strings"
}

func parseBool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "yes", "on":
		return true, nil
	case "no", "off":
		return false, nil
	}
	return strconv.ParseBool(text)
}

// ExpandHome does for "~/" what a shell would: MCP clients and configuration
// files pass arguments without one.
func ExpandHome(name string) string {
	if name != "~" && !strings.HasPrefix(filepath.ToSlash(name), "~/") {
		return name
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return name
	}
	return filepath.Join(home, name[1:])
}

// Split returns the values in a variable. Those of a list are separated by
// commas or line breaks.
func Split(variable string, isList bool) []string {
	if isList {
		return split(variable, ",\n")
	}
	return split(variable, "")
}

func split(variable, separators string) []string {
	var values []string
	isSeparator := func(r rune) bool { return strings.ContainsRune(separators, r) }
	for field := range strings.FieldsFuncSeq(variable, isSeparator) {
		if value := strings.TrimSpace(field); value != "" {
			values = append(values, value)
		}
	}
	return values
}
