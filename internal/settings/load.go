package settings

import (
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
)

// Layer is what one file, the variables or the flags say: the values of each
// setting, by its name, as they would be typed on a command line.
type Layer map[string][]string

// Loader builds the struct T from its sources, as often as it is asked to. It is
// safe for concurrent use.
type Loader[T any] struct {
	// Flags must have passed [Setting.Check]. They include those of [Files].
	Flags Layer
	// Getenv gives the variables and the secrets. If it is nil there are none.
	Getenv func(string) string
	// Only, unless it is nil, names the settings that count, [Files] among them. A file
	// may still hold the others.
	Only []string

	mu    sync.Mutex
	files []*file // nil until the first Load
}

// Load reads the sources. Lists add up across the files, and a later file's
// single value wins. A variable beats the files, and a flag beats both, unless
// the setting is a policy.
func (l *Loader[T]) Load() (T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var config T
	all := Of[T]()
	files, err := l.readFiles(all)
	if err != nil {
		return config, err
	}
	fields := reflect.ValueOf(&config).Elem()
	for _, setting := range all {
		lists, err := l.valuesOf(setting, files)
		if err != nil {
			return config, err
		}
		setting.assign(fields.FieldByIndex(setting.field.Index), lists)
	}
	if l.Getenv != nil {
		fillSecrets(fields, l.Getenv)
	}
	return config, nil
}

func (l *Loader[T]) readFiles(all []Setting) ([]Layer, error) {
	if l.files == nil {
		if err := l.findFiles(); err != nil {
			return nil, err
		}
	}
	layers := make([]Layer, len(l.files))
	errs := make([]error, len(l.files))
	for i, file := range l.files {
		layers[i], errs[i] = file.read(all)
	}
	return layers, errors.Join(errs...)
}

// findFiles fixes where the files are, so that a later change of directory does
// not move them. A file that is named twice counts once, at its later place.
func (l *Loader[T]) findFiles() error {
	lists, err := l.valuesOf(Files, nil)
	if err != nil {
		return err
	}
	files := []*file{}
	for _, name := range slices.Concat(lists...) {
		if name == "" {
			continue
		}
		path, err := filepath.Abs(ExpandHome(name))
		if err != nil {
			return err
		}
		files = slices.DeleteFunc(files, func(earlier *file) bool { return earlier.path == path })
		files = append(files, &file{name: name, path: path})
	}
	l.files = files
	return nil
}

// valuesOf returns the lists of values that count for a setting, weakest first.
func (l *Loader[T]) valuesOf(s Setting, files []Layer) ([][]string, error) {
	if l.Only != nil && !slices.Contains(l.Only, s.Name) {
		return nil, nil
	}
	isPolicy := s.has("policy")
	flag := l.Flags[s.Name]
	if len(flag) > 0 && !isPolicy {
		return [][]string{flag}, nil
	}
	variable, err := l.variableOf(s)
	if err != nil {
		return nil, err
	}
	if len(variable) > 0 && !isPolicy {
		return [][]string{variable}, nil
	}
	var lists [][]string
	for _, file := range files {
		lists = append(lists, file[s.Name])
	}
	lists = append(lists, variable, flag)
	return slices.DeleteFunc(lists, func(list []string) bool { return len(list) == 0 }), nil
}

func (l *Loader[T]) variableOf(s Setting) ([]string, error) {
	if l.Getenv == nil {
		return nil, nil
	}
	name := Variable(s.Name)
	values := Split(l.Getenv(name), s.IsList())
	if s.has("lines") {
		values = split(l.Getenv(name), "\n")
	}
	for _, value := range values {
		if s.Check(value) != nil {
			return nil, fmt.Errorf("%s must be %s, not %q", name, s.expectation(), value)
		}
	}
	return values, nil
}

// assign puts checked values in the setting's field.
func (s Setting) assign(field reflect.Value, lists [][]string) {
	for _, list := range lists {
		target := field
		if field.Type() == reflect.TypeFor[[][]string]() {
			field.Set(reflect.Append(field, reflect.ValueOf([]string(nil))))
			target = field.Index(field.Len() - 1)
		}
		for _, text := range list {
			parsed, _ := s.parse(text)
			value := reflect.ValueOf(parsed)
			if s.IsList() {
				value = reflect.Append(target, value)
			}
			target.Set(value)
		}
	}
}
