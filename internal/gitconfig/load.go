package gitconfig

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
)

// A repository's configuration may have come with a download, so reading is bounded.
const (
	maxIncludeDepth = 10 // git's own limit
	maxFiles        = 1000
	maxFileBytes    = 4 << 20
	maxTotalBytes   = 16 << 20
)

// Load returns the configuration outside any repository: the system's and the
// user's files with what they include, GIT_CONFIG_COUNT and GIT_CONFIG_PARAMETERS.
// With an error it still returns all the settings that it could read.
func Load(env Env) (Settings, error) {
	l := loader{env: env}
	return l.load()
}

// LoadFor is [Load] for git in a work tree. It also follows includeIf, and reads
// the repository's own files, which its author controls.
func LoadFor(env Env, workTree string) (Settings, error) {
	if absolute, err := filepath.Abs(workTree); err == nil {
		workTree = absolute
	}
	repo := &repository{}
	repo.gitDir, repo.commonDir = GitDirs(workTree)
	first := loader{env: env, repo: repo}
	settings, err := first.load()
	if !repo.needsRemoteURLs {
		return settings, err
	}
	// A condition on the remotes also sees those that stand after it.
	for _, setting := range settings {
		if _, isURL := setting.Subsection("remote", "url"); isURL {
			repo.remoteURLs = append(repo.remoteURLs, setting.Value)
		}
	}
	second := loader{env: env, repo: repo}
	return second.load()
}

// ReadFile returns one of git's small files. As git goes on without a file that
// it cannot read, the result is "" for one that is missing, not regular or over 4 MiB.
func ReadFile(name string) string {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxFileBytes {
		return ""
	}
	file, err := os.Open(name)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, info.Size())) // a file of /proc has the size 0, and may never end
	return string(data)
}

type loader struct {
	env  Env
	repo *repository // nil outside one

	settings     Settings
	err          error // the first
	files, bytes int
}

func (l *loader) load() (Settings, error) {
	for _, file := range l.env.configFiles() {
		l.readFile(file, 0)
	}
	if l.repo != nil {
		l.readFile(filepath.Join(l.repo.commonDir, "config"), 0)
		if l.settings.Bool("extensions.worktreeconfig", false) {
			l.readFile(filepath.Join(l.repo.gitDir, "config.worktree"), 0)
		}
	}
	l.readVariables()
	l.readParameters()
	return l.settings, l.err
}

func (l *loader) fail(err error) { l.err = cmp.Or(l.err, err) }

func (l *loader) readFile(file string, depth int) {
	switch {
	case depth > maxIncludeDepth:
		l.fail(errors.New("git's configuration includes files more than 10 deep; look for a cycle at " + file))
		return
	case l.files >= maxFiles || l.bytes >= maxTotalBytes:
		l.fail(errors.New("git's configuration includes more than 1000 files or 16 MiB, before " + file))
		return
	}
	text := ReadFile(file)
	l.files++
	l.bytes += len(text)
	settings, err := Parse(text)
	if err != nil {
		l.fail(fmt.Errorf("git's configuration %s: %w", file, err))
	}
	for _, setting := range settings {
		l.add(setting, file, depth)
	}
}

func (l *loader) readVariables() {
	for i := range l.env.configCount() {
		key, isKey := canonicalKey(l.env.Get("GIT_CONFIG_KEY_" + strconv.Itoa(i)))
		if !isKey {
			l.fail(fmt.Errorf("GIT_CONFIG_COUNT is set, but GIT_CONFIG_KEY_%d is not a key", i))
			return
		}
		l.add(Setting{key, l.env.Get("GIT_CONFIG_VALUE_" + strconv.Itoa(i))}, "", 0)
	}
}

// add appends a setting of a file, and then the settings that it includes.
func (l *loader) add(setting Setting, file string, depth int) {
	l.settings = append(l.settings, setting)
	includes := setting.Key == "include.path"
	if condition, isConditional := setting.Subsection("includeif", "path"); isConditional && l.repo != nil {
		includes = l.repo.meets(condition, l.env, file)
	}
	if !includes {
		return
	}
	if included := l.env.ExpandHome(setting.Value); included != "" {
		l.readFile(pathFrom(filepath.Dir(file), included), depth+1)
	}
}
