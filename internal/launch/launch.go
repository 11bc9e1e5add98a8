// Package launch gives a coding agent MCP servers and a note, and turns skills off,
// for one run, by its own flags and variables. It changes none of the user's settings.
//
// Anything in a server's definition can be a secret. Such values travel in
// variables, to which arguments and files only refer.
package launch

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Server is an MCP server, with all variables expanded. It has a Command or a URL.
type Server struct {
	Name string
	// Repo is the short name of the repo that declares it, if any.
	Repo string
	// Permitted lets the agent call the tools without asking.
	Permitted bool

	Command string
	Args    []string
	Env     map[string]string
	Cwd     string

	URL     string
	Headers map[string]string
	SSE     bool
}

// A Skill is one that the agent finds by itself.
type Skill struct {
	// Name is what the agent calls it, and File is its SKILL.md.
	Name, File string
}

// A Request says what an agent is to get.
type Request struct {
	// Harness is "claude", "codex", "gemini" or "opencode".
	Harness string
	// WorkDir is where the agent runs. TempDir is private, and lasts until the plan is closed.
	WorkDir, TempDir string
	Servers          []Server
	// Note, if set, is added to the agent's instructions. It tells of the repos below WorkDir.
	Note string
	// Off are the skills to turn off, beside those that the user has.
	Off []Skill
}

// A Plan is how to start the agent. The zero value changes nothing.
type Plan struct {
	Request
	// Env is the variables to add.
	Env []string
	// Warnings name the servers that the agent cannot be given.
	Warnings []error

	// withFlags adds to the agent's own arguments.
	withFlags func(args []string) ([]string, error)
	closers   []func() error
}

// New returns a plan, which the caller must close after the agent has ended.
func New(request Request) (*Plan, error) {
	p := &Plan{Request: request}
	prepare := map[string]func() error{
		"claude": p.forClaude, "codex": p.forCodex, "gemini": p.forGemini, "opencode": p.forOpencode,
	}
	if err := prepare[p.Harness](); err != nil {
		return nil, errors.Join(fmt.Errorf("configure %s: %w", p.Harness, err), p.Close())
	}
	return p, nil
}

// Close ends what the plan has started.
func (p *Plan) Close() (err error) {
	for _, closer := range p.closers {
		err = errors.Join(err, closer())
	}
	p.closers = nil
	return err
}

// Command returns the command line with the agent's flags. They go to the word
// that names the agent, as in "npx @openai/codex exec". If no word does, the
// command may be a script that passes its arguments on, and known is false.
// It then gets the flags at its end, but only if servers depend on them.
func (p *Plan) Command(words []string) (withFlags []string, known bool, err error) {
	if p.withFlags == nil {
		return words, true, nil
	}
	end := slices.IndexFunc(words, p.namesAgent) + 1
	known = end > 0
	if !known && len(p.Servers) == 0 {
		return words, false, nil
	}
	if !known {
		end = len(words)
	}
	args, err := p.withFlags(slices.Clone(words[end:]))
	return slices.Concat(words[:end], args), known, err
}

// checkLength fails for switches that Linux would not pass in one argument or variable.
func (p *Plan) checkLength(switches string) error {
	const limit = 127 << 10
	if len(switches) > limit {
		return fmt.Errorf("%d hidden skills are more than %s can be told to turn off; move some out of its directories",
			len(p.Off), p.Harness)
	}
	return nil
}

func (p *Plan) namesAgent(word string) bool {
	name, _, _ := strings.Cut(filepath.Base(word), "@")
	if extension := filepath.Ext(name); slices.Contains([]string{".exe", ".cmd", ".js"}, extension) {
		name = strings.TrimSuffix(name, extension)
	}
	return name == p.Harness || name == p.Harness+"-code"
}

// hide puts a value in a new variable, and returns the variable's name.
func (p *Plan) hide(value string) string {
	name := fmt.Sprint("SKILLDRIVER_MCP_", len(p.Env)+1)
	p.Env = append(p.Env, name+"="+value)
	return name
}

// refer is hide for a settings file in which ${NAME} is expanded.
func (p *Plan) refer(value string) string { return "${" + p.hide(value) + "}" }

func (p *Plan) referToEach(values []string) []string {
	references := []string{}
	for _, value := range values {
		references = append(references, p.refer(value))
	}
	return references
}

// serversByName gives each server a name that every agent takes. A repo's server
// has the repo in its name if the name is taken, or if the agent would merge its
// definition with that of a namesake in the user's settings, credentials and all.
func (p *Plan) serversByName(agentMerges bool) map[string]Server {
	named := map[string]Server{}
	for _, server := range p.Servers {
		name := plainName(server.Name)
		if _, taken := named[name]; server.Repo != "" && (taken || agentMerges) {
			name = plainName(server.Repo) + "-" + name
		}
		for n, stem := 2, name; named[name].Name != ""; n++ {
			name = fmt.Sprint(stem, "-", n)
		}
		server.Name = name
		named[name] = server
	}
	return named
}

func plainName(name string) string {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(allowed, r) {
			return r
		}
		return '-'
	}, name)
}

// commandLine is for an agent that starts every server in its own directory.
func (p *Plan) commandLine(server Server) []string {
	line := append([]string{server.Command}, server.Args...)
	if server.Cwd == "" || server.Cwd == p.WorkDir {
		return line
	}
	return append([]string{"sh", "-c", `cd "$0" && exec "$@"`, server.Cwd}, line...)
}

func (s Server) remoteType() string {
	if s.SSE {
		return "sse"
	}
	return "http"
}

// object is settings in an agent's own schema, which may hold the user's too.
type object = map[string]any

// child returns the object under a key, which it makes if there is none.
func child(parent object, key string) object {
	found, ok := parent[key].(object)
	if !ok {
		found = object{}
		parent[key] = found
	}
	return found
}

func writeJSON(file string, settings object) error {
	data, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	return os.WriteFile(file, data, 0o600)
}
