package githost

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// maxIncludeDepth is git's own limit.
const maxIncludeDepth = 10

// settings are git's configuration outside any repository, weakest first. They
// are read here, as asking git would cost every start a process. A repository's
// own configuration is never read: it may have come with a clone.
type settings []setting

func loadSettings(env environment) (settings, error) {
	var all settings
	for _, file := range configFiles(env) {
		if err := all.read(env, file, 0); err != nil {
			return nil, err
		}
	}
	for i := range configCount(env) {
		key, ok := env.lookup("GIT_CONFIG_KEY_" + strconv.Itoa(i))
		first, last := strings.Index(key, "."), strings.LastIndex(key, ".")
		if !ok || first < 0 {
			return nil, fmt.Errorf("GIT_CONFIG_COUNT is set, but GIT_CONFIG_KEY_%d is not a key", i)
		}
		key = strings.ToLower(key[:first]) + key[first:last] + strings.ToLower(key[last:])
		all = append(all, setting{key, env.get("GIT_CONFIG_VALUE_" + strconv.Itoa(i))})
	}
	return all, nil
}

func configCount(env environment) int {
	count, _ := strconv.Atoi(env.get("GIT_CONFIG_COUNT"))
	return count
}

func configFiles(env environment) []string {
	var files []string
	if !isTrue(env.get("GIT_CONFIG_NOSYSTEM")) {
		files = append(files, cmp.Or(env.get("GIT_CONFIG_SYSTEM"), systemConfig(env)))
	}
	if global, ok := env.lookup("GIT_CONFIG_GLOBAL"); ok {
		return append(files, global)
	}
	xdg := cmp.Or(env.get("XDG_CONFIG_HOME"), env.expandHome("~/.config"))
	return append(files, filepath.Join(xdg, "git", "config"), env.expandHome("~/.gitconfig"))
}

func systemConfig(env environment) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(env.get("ProgramFiles"), "Git", "etc", "gitconfig")
	}
	return "/etc/gitconfig"
}

func (s *settings) read(env environment, file string, depth int) error {
	if depth > maxIncludeDepth {
		return errors.New("git's configuration includes files more than 10 deep; look for a cycle at " + file)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil // git too goes on without a file that is missing or closed to it
	}
	list, err := parseConfig(string(data))
	if err != nil {
		return fmt.Errorf("git's configuration %s: %w", file, err)
	}
	for _, entry := range list {
		if entry.key != "include.path" {
			*s = append(*s, entry)
			continue
		}
		included := env.expandHome(entry.value)
		if !filepath.IsAbs(included) {
			included = filepath.Join(filepath.Dir(file), included)
		}
		if err := s.read(env, included, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func isTrue(value string) bool {
	return !slices.Contains([]string{"", "0", "false", "no", "off"}, strings.ToLower(value))
}

func (s settings) get(key string) string {
	for _, entry := range slices.Backward(s) {
		if entry.key == key {
			return entry.value
		}
	}
	return ""
}

// subsection returns SUB if the key is section.SUB.name, and "" if it is section.name.
func (s setting) subsection(section, name string) (string, bool) {
	rest, inSection := strings.CutPrefix(s.key, section+".")
	if rest == name {
		return "", inSection
	}
	sub, named := strings.CutSuffix(rest, "."+name)
	return sub, inSection && named
}

// rewrite applies the longest url.BASE.insteadOf that matches.
func (s settings) rewrite(url string) string {
	rewritten, longest := url, -1
	for _, entry := range s {
		base, ok := entry.subsection("url", "insteadof")
		if rest, matches := strings.CutPrefix(url, entry.value); ok && matches && len(entry.value) > longest {
			rewritten, longest = base+rest, len(entry.value)
		}
	}
	return rewritten
}

// httpValues returns the values of http.NAME and http.URL.NAME that git would
// apply to an address, in order: each that fits it no worse than those before.
func (s settings) httpValues(at address, name string) []string {
	var values []string
	best := 0
	for _, entry := range s {
		if pattern, ok := entry.subsection("http", name); ok {
			if fit := urlFit(pattern, at); fit >= best {
				values, best = append(values, entry.value), fit
			}
		}
	}
	return values
}

func (s settings) http(at address, name string) (string, bool) {
	values := s.httpValues(at, name)
	if len(values) == 0 {
		return "", false
	}
	return values[len(values)-1], true
}

// urlFit scores a pattern by the length of its host, then of its path. It is
// negative if the pattern does not match.
func urlFit(pattern string, at address) int {
	if pattern == "" {
		return 0
	}
	want, err := parseURL(pattern)
	if err != nil || want.scheme != at.scheme || want.port != at.port ||
		want.login != nil && want.login.Username() != at.login.Username() {
		return -1
	}
	// A * stands for one label.
	labels := func(host string) string { return strings.ReplaceAll(strings.ToLower(host), ".", "/") }
	sameHost, _ := path.Match(labels(want.host), labels(at.host))
	prefix := strings.TrimRight(want.path, "/") + "/"
	if !sameHost || !strings.HasPrefix(at.path+"/", prefix) {
		return -1
	}
	return len(want.host)*maxAddress + len(prefix)
}
