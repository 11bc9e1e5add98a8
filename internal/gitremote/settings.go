package gitremote

import (
	"path"
	"slices"
	"strings"
)

// httpSettings returns the values of http.NAME and http.URL.NAME that git would
// apply to the endpoint, in order: each that fits it no worse than those before.
func (e *Endpoint) httpSettings(name string) []string {
	var values []string
	best := 0
	for _, setting := range e.settings {
		pattern, matches := setting.Subsection("http", name)
		if !matches || name == "extraheader" && pattern == "" && !e.trusts(e.address) {
			continue
		}
		if fit := urlFit(pattern, e.address); fit >= best {
			values, best = append(values, setting.Value), fit
		}
	}
	return values
}

func (e *Endpoint) httpSetting(name string) (value string, isSet bool) {
	values := e.httpSettings(name)
	if len(values) == 0 {
		return "", false
	}
	return values[len(values)-1], true
}

// extraHeaders returns the lines of http.extraHeader. An empty one drops those before it.
func (e *Endpoint) extraHeaders() []string {
	lines := e.httpSettings("extraheader")
	for i, line := range slices.Backward(lines) {
		if line == "" {
			return lines[i+1:]
		}
	}
	return lines
}

// urlFit scores a pattern by the length of its host, then of its path. It is
// negative if the pattern does not match.
func urlFit(pattern string, target address) int {
	if pattern == "" {
		return 0
	}
	scope, err := parseURL(pattern)
	if err != nil || scope.scheme != target.scheme || scope.port != target.port {
		return -1
	}
	sameUser := scope.login == nil || scope.login.Username() == target.login.Username()
	// A * stands for one label.
	labels := func(host string) string { return strings.ReplaceAll(strings.ToLower(host), ".", "/") }
	sameHost, _ := path.Match(labels(scope.host), labels(target.host))
	prefix := strings.TrimRight(scope.path, "/") + "/"
	if !sameUser || !sameHost || !strings.HasPrefix(target.path+"/", prefix) {
		return -1
	}
	return len(scope.host)*maxAddress + len(prefix)
}
