//go:build linux

package clients

import (
	"cmp"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/server"

	"github.com/skilldriver/skilldriver/internal/gittest"
)

// skill returns the files of a skill in dir, each of which has a word of its own.
func skill(dir, header string) map[string]string {
	name := filepath.Base(dir)
	return map[string]string{
		dir + "/SKILL.md": "---\nname: " + name + "\ndescription: Summary of " + name + ".\n" + header + "---\n" +
			"Read notes.md, then run: sh ${CLAUDE_SKILL_DIR}/go.sh\n",
		dir + "/notes.md": "Notes of " + name + ".\n",
		dir + "/go.sh":    "echo Output of " + name + ".\n",
	}
}

func (m *machine) push(repo string, groups ...map[string]string) {
	files := map[string]string{}
	for _, group := range groups {
		maps.Copy(files, group)
	}
	m.host.Push(repo, gittest.Commit{Files: files})
}

// namedDir returns the directory of the script that a loaded skill names.
func namedDir(loaded string) string {
	if match := regexp.MustCompile(`sh (/\S+)/go.sh`).FindStringSubmatch(loaded); match != nil {
		return match[1]
	}
	return "/the-skill-names-no-script"
}

// overMCP follows the skill "deploy" to its end, and returns the first request.
func (m *machine) overMCP(line, serverName string) string {
	m.t.Helper()
	first, results := m.converse(line,
		always(m.mcp(serverName, "get_skill", object{"skill_id": "deploy"})),
		always(m.mcp(serverName, "read_skill_file", object{"skill_id": "deploy", "path": "notes.md"})),
		func(results []string) call { return m.shell("sh " + namedDir(results[0]) + "/go.sh") },
	)
	m.wantIn("the loaded skill", results[0], "Read notes.md")
	m.wantIn("the supporting file", results[1], "Notes of deploy.")
	if m.harness == "gemini" {
		// It asks a person before it runs a script whose path it learned from a server. The manual says so.
		m.wantIn("the script's refusal", results[2], "denied by policy")
	} else {
		m.wantIn("the script's output", results[2], "Output of deploy.")
	}
	return first
}

// wantListedOnce counts descriptions, since a listing also has the name in a path.
// Codex shows only names here, so there it counts the lines that have one.
func (m *machine) wantListedOnce(first string, names ...string) {
	m.t.Helper()
	for _, name := range names {
		if m.harness != "codex" {
			m.wantCount("the first request", first, "Summary of "+name, 1)
		} else if lines := regexp.MustCompile(`.*\b`+name+`\b.*`).FindAllString(first, -1); len(lines) != 1 {
			m.t.Errorf("the first request has %s in %q", name, lines)
		}
	}
}

func TestRunWithCopies(t *testing.T) {
	forEachClient(t, func(m *machine) {
		m.push("acme/kit", skill("skills/deploy", ""), skill("skills/wipe", "disable-model-invocation: true\n"))
		linked := skill("skills/pruning", "")
		linked["skills/pruning/SKILL.md"] = "---\nname: pruning\ndescription: Summary of pruning.\n---\nRead notes.md.\n"
		linked["skills/pruning/go.sh"] = `test -L "${0%/*}" && echo "status: $(git status --porcelain)."`
		m.push("acme/app", linked)
		copies := filepath.Join(m.work, "app", m.skillDir)
		load := func(name string) step {
			if m.load == nil {
				return always(m.read(copies + "/" + name + "/SKILL.md"))
			}
			return always(m.load(name))
		}
		first, results := m.converse(
			"skilldriver run --harness "+m.harness+" --skill 'acme/kit:*' --repo acme/app -- "+m.command,
			load("deploy"),
			always(m.read(copies+"/deploy/notes.md")),
			func(results []string) call { return m.shell("sh " + namedDir(results[0]) + "/go.sh") },
			load("pruning"),
			always(m.read(copies+"/pruning/notes.md")),
			always(m.shell("sh "+copies+"/pruning/go.sh")))
		m.wantListedOnce(first, "deploy", "pruning")
		m.wantCount("the first request", first, "wipe/SKILL.md", 0)
		m.wantCount("the first request", first, "Summary of wipe", 0)
		if m.harness == "gemini" || m.harness == "opencode" {
			m.wantIn("the skill's list of files", strings.Replace(results[0], "Read notes.md", "", 1), "notes.md")
		}
		m.wantIn("the supporting file", results[1], "Notes of deploy.")
		m.wantIn("the script's output", results[2], "Output of deploy.")
		m.wantIn("the linked skill", results[3], "Read notes.md.")
		m.wantIn("its supporting file", results[4], "Notes of pruning.")
		m.wantIn("git's answer", results[5], "status: .")
	})
}

// secret has what each client's own expansion might garble.
const secret = `s3cret"'\ {file:x}`

// pluginServer is a stdio server that notes how it was started.
const pluginServer = `echo "$1|$KEY|$PWD" >"$2"; exec skilldriver serve --no-home`

func TestRunWithServersAndTwoRepos(t *testing.T) {
	forEachClient(t, func(m *machine) {
		var remote recorder
		remote.next = server.NewStreamableHTTPServer(server.NewMCPServer("remote", "1"))
		web := httptest.NewServer(&remote)
		defer web.Close()
		m.push("acme/kit", skill("skills/deploy", ""))
		m.push("acme/app", map[string]string{
			"AGENTS.md": "Be kind.",
			".mcp.json": `{"mcpServers": { // a comment
				"web": {"type": "http", "url": "` + web.URL + `/mcp?key=s3cret", "headers": {"X-Key": "${KEY}"}}}}`,
		})
		m.push("acme/lib", map[string]string{
			"CLAUDE.md": "Be brief.", "plugins/p/.claude-plugin/plugin.json": "{}", "plugins/p/start.sh": pluginServer,
			"plugins/p/.mcp.json": `{"db": {"command": "sh", "cwd": ".", "env": {"KEY": "${KEY}"},
				"args": ["${CLAUDE_PLUGIN_ROOT}/start.sh", "${KEY}", "` + m.root + `/started"]}}`,
		})
		// Between skilldriver and the client, this keeps the arguments and the files that they can name.
		spy := gittest.WriteFile(m.t, m.root, "spy",
			"#!/bin/sh\n{ echo \"$@\"; find ~/.cache \\( -name mcp.json -o -name settings.json \\) -exec cat {} +; } >"+m.root+"/spied\nexec \"$@\"\n")
		m.env = append(m.env, "KEY="+secret)
		settingsBefore := m.settingsNow()

		first := m.overMCP("skilldriver run --harness "+m.harness+
			" --mcp --repo-mcp --skill acme/kit:deploy --repo acme/app --repo acme/lib -- "+spy+" "+m.command, "skilldriver")
		m.wantListedOnce(first, "deploy")
		m.wantIn("the first request", first, m.work+"/app/AGENTS.md")
		m.wantIn("the first request", first, m.work+"/lib/CLAUDE.md")
		if m.harness == "codex" || m.harness == "gemini" {
			m.wantIn("the first request", first, "The user's own words.")
		}
		m.wantIn("the plugin's server", m.readFile("started"), secret+"|"+secret+"|"+m.work+"/lib/plugins/p\n")
		m.wantIn("the remote server", remote.first(), "/mcp?key=s3cret "+secret)
		m.wantCount("the arguments and files", m.readFile("spied"), "s3cret", 0)
		if !maps.Equal(m.settingsNow(), settingsBefore) {
			m.t.Errorf("the user's settings are now %q", m.settingsNow())
		}
		if entries, _ := os.ReadDir(m.work); len(entries) != 2 {
			m.t.Errorf("the working directory has %v", entries)
		}
	})
}

func (m *machine) readFile(name string) string {
	data, err := os.ReadFile(filepath.Join(m.root, name))
	if err != nil {
		m.t.Error(err)
	}
	return string(data)
}

func (m *machine) settingsNow() map[string]string {
	texts := map[string]string{}
	for name := range m.settings {
		texts[name] = m.readFile("home/" + name)
	}
	return texts
}

// A recorder notes the address and key of the first POST.
type recorder struct {
	next http.Handler
	seen atomic.Pointer[string]
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Method == http.MethodPost {
		r.seen.CompareAndSwap(nil, new(request.RequestURI+" "+request.Header.Get("X-Key")))
	}
	r.next.ServeHTTP(w, request)
}

func (r *recorder) first() string { return *cmp.Or(r.seen.Load(), new("no request")) }
