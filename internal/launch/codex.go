package launch

import (
	"crypto/rand"
	"crypto/subtle"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/BurntSushi/toml"

	"github.com/skilldriver/skilldriver/internal/agenthome"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
)

// forCodex uses -c, which is Codex's one way to take settings for a run. It expands no variables there.
func (p *Plan) forCodex() error {
	var flags []string
	for name, server := range p.serversByName(true) {
		if server.SSE {
			p.Warnings = append(p.Warnings, fmt.Errorf("the server %s is left out: Codex does not speak SSE", name))
			continue
		}
		fields, err := p.codexServer(server)
		if err != nil {
			return err
		}
		flags = append(flags, "-c", fmt.Sprintf("mcp_servers.%s={%s}", name, strings.Join(fields, ",")))
	}
	if p.Note != "" {
		var own struct {
			Instructions string `toml:"developer_instructions"`
		}
		// Codex will say what is wrong with the file.
		_, _ = toml.DecodeFile(filepath.Join(agenthome.Codex.Path(), "config.toml"), &own)
		flags = append(flags, "-c", "developer_instructions="+quote(strings.TrimSpace(own.Instructions+"\n\n"+p.Note)))
	}
	p.withFlags = func(args []string) ([]string, error) {
		const anyDirectory = "--skip-git-repo-check"
		exec := slices.IndexFunc(args, func(arg string) bool { return arg == "exec" || arg == "e" })
		if p.Note != "" && exec >= 0 && !slices.Contains(args, anyDirectory) {
			args = slices.Insert(args, exec+1, anyDirectory) // the directory above the repos is no repo
		}
		args, err := p.withCodexSwitches(args)
		return slices.Concat(flags, args), err
	}
	return nil
}

// withCodexSwitches turns skills off by their files. Codex adds these switches to those in the
// user's file, but takes only the last list among its arguments, so that one is repeated.
func (p *Plan) withCodexSwitches(args []string) ([]string, error) {
	if len(p.Off) == 0 {
		return args, nil
	}
	var switches []codexSwitch
	at := 0
	for _, given := range optionsIn(args, "-c", "--config") {
		var own struct {
			Skills struct{ Config []codexSwitch }
		}
		key, _, _ := strings.Cut(given.value, "=")
		if key = strings.TrimSpace(key); key != "skills" && key != "skills.config" {
			continue
		}
		if _, err := toml.Decode(given.value, &own); err != nil {
			return nil, fmt.Errorf("hidden skills cannot be turned off in the command's -c %s: %w", key, err)
		}
		switches, at = own.Skills.Config, given.end
	}
	for _, skill := range p.Off {
		if utf8.ValidString(skill.File) {
			switches = append(switches, codexSwitch{Path: skill.File})
		} else {
			switches = append(switches, codexSwitch{Name: skill.Name}) // TOML cannot hold that path
		}
	}
	var tables []string
	for _, s := range switches {
		tables = append(tables, s.table())
	}
	setting := "skills.config=[" + strings.Join(tables, ",") + "]"
	return slices.Insert(args, at, "-c", setting), p.checkLength(setting)
}

type codexSwitch struct {
	Name, Path string
	Enabled    bool
}

func (s codexSwitch) table() string {
	if s.Path == "" {
		return fmt.Sprintf("{name=%s,enabled=%t}", quote(s.Name), s.Enabled)
	}
	return fmt.Sprintf("{path=%s,enabled=%t}", quote(s.Path), s.Enabled)
}

// quote returns a TOML string. JSON's escapes are all TOML's too, and TOML needs one more.
func quote(text string) string {
	data, _ := json.Marshal(text) // a string always encodes
	return strings.ReplaceAll(string(data), "\x7f", `\u007f`)
}

// codexServer returns the fields of a TOML table.
func (p *Plan) codexServer(server Server) (fields []string, err error) {
	if server.Permitted {
		// Codex waits only for a required server before its first request.
		fields = []string{`default_tools_approval_mode="approve"`, "required=true"}
	}
	if server.Command != "" {
		script := p.hide(startScript(server))
		args := fmt.Sprintf(`args=["-c",%s]`, quote(`eval "$`+script+`"`))
		return append(fields, `command="sh"`, args, "env_vars=["+quote(script)+"]", "cwd="+quote(server.Cwd)), nil
	}
	if !regexp.MustCompile(`^https?://[^/@?]+(/(mcp|api|v\d+))*/?$`).MatchString(server.URL) {
		if server, err = p.relay(server); err != nil {
			return nil, err
		}
	}
	var headers []string
	for name, value := range server.Headers {
		headers = append(headers, quote(name)+"="+quote(p.hide(value)))
	}
	return append(fields, "url="+quote(server.URL), "env_http_headers={"+strings.Join(headers, ",")+"}"), nil
}

func startScript(server Server) string {
	var script strings.Builder
	for _, name := range slices.Sorted(maps.Keys(server.Env)) {
		fmt.Fprintf(&script, "export %s; ", gitsyntax.ShellQuote(name+"="+server.Env[name]))
	}
	script.WriteString("exec")
	for _, word := range append([]string{server.Command}, server.Args...) {
		script.WriteString(" " + gitsyntax.ShellQuote(word))
	}
	return script.String()
}

// relay stands in on loopback for a server whose URL may hold a secret.
func (p *Plan) relay(server Server) (Server, error) {
	const header = "X-Skilldriver-Relay"
	target, err := url.Parse(server.URL)
	if err != nil {
		return server, fmt.Errorf("the server %s has no valid URL", server.Name) // err would quote it
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return server, err
	}
	proxy := &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL, r.Out.Host = new(*target), ""
			r.Out.Header.Del(header)
			if password, ok := target.User.Password(); ok {
				r.Out.SetBasicAuth(target.User.Username(), password)
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	token := rand.Text()
	relay := &http.Server{ReadHeaderTimeout: time.Minute}
	relay.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/mcp" || subtle.ConstantTimeCompare([]byte(r.Header.Get(header)), []byte(token)) != 1 {
			http.NotFound(w, r)
			return
		}
		proxy.ServeHTTP(w, r)
	})
	go func() { _ = relay.Serve(listener) }() // it ends with Close
	p.closers = append(p.closers, relay.Close)

	headers := map[string]string{header: token}
	maps.Copy(headers, server.Headers)
	server.URL, server.Headers = "http://"+listener.Addr().String()+"/mcp", headers
	return server, nil
}
