package settings_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/internal/settings"
)

type config struct {
	Name    string          `flag:"name"`
	Quiet   bool            `flag:"quiet"`
	Wait    time.Duration   `flag:"max-wait"`
	Size    int64           `flag:"size"`
	Port    string          `flag:"port,restart"`
	Dirs    []string        `flag:"dir,path"`
	Repos   []string        `flag:"repo,repo"`
	Specs   []string        `flag:"spec,spec"`
	Setup   []string        `flag:"setup,lines,anytext"`
	Tags    []string        `flag:"tag"`
	Deny    []string        `flag:"deny,policy"`
	Allow   [][]string      `flag:"allow,policy"`
	Token   settings.Secret `env:"FIRST_TOKEN,SECOND_TOKEN"`
	Program string
}

func save(t *testing.T, dir, name, content string) string {
	t.Helper()
	file := filepath.Join(dir, name)
	if err := os.WriteFile(file, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return file
}

func loaderOf(variables map[string]string, files ...string) *settings.Loader[config] {
	getenv := func(name string) string { return variables[name] }
	return &settings.Loader[config]{Flags: settings.Layer{"config": files}, Getenv: getenv}
}

func wantConfig(t rapid.TB, loader *settings.Loader[config], want config) {
	t.Helper()
	got, err := loader.Load()
	if err != nil {
		t.Fatal(err)
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	const clean = `name: café
QUIET: yes
max_wait: 90s
size: 2 KiB
dirs: &both [skills]
repo: [./app, acme/app]
---
spec: ["../kit:a/../b", ./plain]
setup: [true]
tag: *both
deny:
`
	dir := t.TempDir()
	want := config{
		Name: "café", Quiet: true, Wait: 90 * time.Second, Size: 2048,
		Dirs:  []string{filepath.Join(dir, "skills")},
		Repos: []string{filepath.Join(dir, "app"), "acme/app"},
		Specs: []string{filepath.Join(dir, "..", "kit") + ":a/../b", "./plain"},
		Setup: []string{"true"}, Tags: []string{"skills"},
	}
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string]string{
		"clean": clean, "BOM": "\uFEFF" + clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "UTF-16": utf16,
	} {
		t.Run(name, func(t *testing.T) { wantConfig(t, loaderOf(nil, save(t, dir, name, content)), want) })
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for content, want := range map[string]string{
		"\nnaem: a":                  `c.yaml:2: unknown key "naem"; did you mean name?`,
		"config: other.yaml":         `unknown key "config"; the keys are allow, deny,`,
		"name: true":                 `"name" must be a string`,
		"name: [a]":                  `"name" must be a string`,
		"max-wait: -1s":              `"max-wait" must be a duration`,
		"size: big":                  `"size" must be a size`,
		"tag: a\ntags: b":            `c.yaml:2: "tag" is set twice`,
		"- name":                     "must hold `key: value` lines",
		"name:\u00a0a":               "line 1 has a no-break space",
		"```\nname: a\n```":          "remove the ``` lines",
		"name: caf\xe9":              "not UTF-8",
		strings.Repeat("#\n", 1<<20): "larger than 1 MiB",
	} {
		_, err := loaderOf(nil, save(t, t.TempDir(), "c.yaml", content)).Load()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %q", content, err, want)
		}
	}
}

func TestVariables(t *testing.T) {
	loader := loaderOf(map[string]string{
		"SKILLDRIVER_NAME":     "a, b",
		"SKILLDRIVER_TAG":      "a, b\r\nc,",
		"SKILLDRIVER_SETUP":    "echo a, b\nmake",
		"SKILLDRIVER_MAX_WAIT": "soon",
		"FIRST_TOKEN":          " ",
		"SECOND_TOKEN":         "hush\n",
	})
	if _, err := loader.Load(); err == nil || !strings.Contains(err.Error(), "SKILLDRIVER_MAX_WAIT must be") {
		t.Errorf("got %v", err)
	}
	loader.Only = []string{"name", "tag", "setup"}
	wantConfig(t, loader, config{
		Name: "a, b", Tags: []string{"a", "b", "c"}, Setup: []string{"echo a, b", "make"},
		Token: settings.NewSecret("hush"),
	})
}

// Each source gives the same words to a single value, a list and both kinds of policy.
func TestHowSourcesAddUp(t *testing.T) {
	dir := t.TempDir()
	words := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 0, 3)
	rapid.Check(t, func(r *rapid.T) {
		var want config
		expect := func(list []string, replaces bool) {
			if len(list) == 0 {
				return
			}
			if replaces {
				want.Tags = nil
			}
			want.Name = list[0]
			want.Tags = append(want.Tags, list...)
			want.Deny = append(want.Deny, list...)
			want.Allow = append(want.Allow, list)
		}
		var files []string
		for i, list := range rapid.SliceOfN(words, 0, 3).Draw(r, "files") {
			first := strings.Join(list[:min(len(list), 1)], "")
			content := fmt.Sprintf("name: %s\ntag: [%s]\ndeny: [%[2]s]\nallow: [%[2]s]", first, strings.Join(list, ","))
			files = append(files, save(t, dir, fmt.Sprint(i), content))
			expect(list, false)
		}
		variables := map[string]string{}
		loader := loaderOf(variables, files...)
		variable, flag := words.Draw(r, "variable"), words.Draw(r, "flag")
		variables["SKILLDRIVER_NAME"] = strings.Join(variable[:min(len(variable), 1)], "")
		loader.Flags["name"] = flag[:min(len(flag), 1)]
		for _, name := range []string{"tag", "deny", "allow"} {
			variables[settings.Variable(name)] = strings.Join(variable, ",")
			loader.Flags[name] = flag
		}
		expect(variable, true)
		expect(flag, true)
		wantConfig(r, loader, want)
	})
}

func TestSecondLoadRereadsFilesButNotStreams(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("a pipe has no path")
	}
	stream, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer stream.Close()
	fmt.Fprint(writer, "deny: piped")
	writer.Close()
	dir := t.TempDir()
	t.Chdir(dir)
	save(t, dir, "c.yaml", "deny: old")
	loader := loaderOf(nil, fmt.Sprintf("/dev/fd/%d", stream.Fd()), "c.yaml")
	wantConfig(t, loader, config{Deny: []string{"piped", "old"}})

	save(t, dir, "c.yaml", "")
	if _, err := loader.Load(); err == nil || !strings.Contains(err.Error(), "as during a save") {
		t.Errorf("a half-saved file: %v", err)
	}
	save(t, dir, "c.yaml", "deny: new")
	t.Chdir(t.TempDir())
	wantConfig(t, loader, config{Deny: []string{"piped", "new"}})
}

func TestRebaseKeepsTheProgramsEdits(t *testing.T) {
	loaded := config{Name: "old", Size: 1, Tags: []string{"a", "b", "c"}, Allow: [][]string{{"a"}}}
	edited := settings.Clone(loaded)
	edited.Size, edited.Program, edited.Token = 7, "own", settings.NewSecret("own")
	edited.Tags[1] = "own"
	edited.Allow = append(edited.Allow, []string{"own"})
	fresh := config{Name: "new", Size: 2, Tags: []string{"b", "c", "d"}, Allow: [][]string{{"b"}}}

	want := config{
		Name: "new", Size: 7, Tags: []string{"c", "d", "own"}, Allow: [][]string{{"b"}, {"own"}},
		Program: "own", Token: settings.NewSecret("own"),
	}
	if got := settings.Rebase(loaded, edited, fresh); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestKeepFixed(t *testing.T) {
	next := config{Name: "new", Port: "2"}
	differed := settings.KeepFixed(config{Name: "old", Port: "1"}, &next)
	if want := (config{Name: "new", Port: "1"}); !reflect.DeepEqual(next, want) {
		t.Errorf("got %+v", next)
	}
	if !slices.Equal(differed, []string{"port"}) {
		t.Errorf("named %q", differed)
	}
}
