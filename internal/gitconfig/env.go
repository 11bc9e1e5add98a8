package gitconfig

import (
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// Env is a list of NAME=value in which the last entry of a name wins.
type Env []string

// OrInherited returns the process's own environment in place of nil.
func (e Env) OrInherited() Env {
	if e == nil {
		return os.Environ()
	}
	return e
}

// Lookup returns a variable's value.
func (e Env) Lookup(name string) (value string, found bool) {
	for _, variable := range slices.Backward(e) {
		key, value, _ := strings.Cut(variable, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}

// Get returns the value of the first of the variables that is not empty.
func (e Env) Get(names ...string) string {
	for _, name := range names {
		if value, _ := e.Lookup(name); value != "" {
			return value
		}
	}
	return ""
}

// Home returns the user's home directory, or "".
func (e Env) Home() string { return e.Get("HOME", "USERPROFILE") }

// ExpandHome replaces a leading "~/" or "~USER/". It returns "" if that home is not known.
func (e Env) ExpandHome(path string) string {
	first, rest, hasSlash := strings.Cut(path, "/")
	name, hasTilde := strings.CutPrefix(first, "~")
	if !hasTilde || !hasSlash {
		return path
	}
	home := e.Home()
	if name != "" {
		account, err := user.Lookup(name)
		if err != nil {
			return ""
		}
		home = account.HomeDir
	}
	if home == "" {
		return ""
	}
	return strings.TrimSuffix(home, "/") + "/" + rest
}

// SettingVariables returns the variables that give git these settings, after those that e gives it.
func (e Env) SettingVariables(settings Settings) []string {
	var variables []string
	count := e.configCount()
	for _, setting := range settings {
		n := strconv.Itoa(count)
		variables = append(variables, "GIT_CONFIG_KEY_"+n+"="+setting.Key, "GIT_CONFIG_VALUE_"+n+"="+setting.Value)
		count++
	}
	return append(variables, "GIT_CONFIG_COUNT="+strconv.Itoa(count))
}

// ParameterVariable returns the variable that gives git these settings as -c does, after those that e gives it.
// Any git reads it, but no key may hold "=".
func (e Env) ParameterVariable(settings Settings) string {
	words := []string{e.Get("GIT_CONFIG_PARAMETERS")}
	for _, setting := range settings {
		words = append(words, gitsyntax.ShellQuote(setting.Key+"="+setting.Value))
	}
	return "GIT_CONFIG_PARAMETERS=" + strings.TrimSpace(strings.Join(words, " "))
}

// UserIncludes returns the settings with which another file stands in for the user's own.
func (e Env) UserIncludes() (includes Settings) {
	for _, file := range e.userFiles() {
		if file != "" {
			includes = append(includes, Setting{"include.path", file})
		}
	}
	return includes
}

func (e Env) configCount() int {
	count, _ := strconv.Atoi(e.Get("GIT_CONFIG_COUNT"))
	return count
}

// configFiles returns the system's and the user's files, weakest first. A name may be empty.
func (e Env) configFiles() []string { return append([]string{e.systemFile()}, e.userFiles()...) }

func (e Env) userFiles() []string {
	if global, isSet := e.Lookup("GIT_CONFIG_GLOBAL"); isSet {
		return []string{global}
	}
	return []string{e.xdgFile("config"), e.ExpandHome("~/.gitconfig")}
}

func (e Env) systemFile() string {
	file, isSet := e.Lookup("GIT_CONFIG_SYSTEM")
	switch {
	case IsTrue(e.Get("GIT_CONFIG_NOSYSTEM")):
		return ""
	case isSet:
		return file
	case runtime.GOOS == "windows":
		return filepath.Join(e.Get("ProgramFiles"), "Git", "etc", "gitconfig")
	}
	return "/etc/gitconfig"
}

func (e Env) xdgFile(name string) string {
	if dir := e.Get("XDG_CONFIG_HOME"); dir != "" {
		return filepath.Join(dir, "git", name)
	}
	return e.ExpandHome("~/.config/git/" + name)
}
