package skilldriver

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/mcpserver"
	"github.com/skilldriver/skilldriver/skills"
)

// To add a setting, add a field: its tags give it a flag, a variable and a key,
// and say how they add up. Package internal/settings describes the tags.

// Config describes an agent. The zero value serves the skills of the current
// directory and of the user's home.
//
// A field with a flag tag is the command's setting of that name, and the key of
// that name in a file. The fields after those are for Go programs alone.
type Config struct {
	WorkDir string `flag:"workdir,path,restart" help:"the agent's existing working <DIR> (default: the current one)"`

	Skills []string `flag:"skill,spec" help:"a global skill, as <[[OWNER/]REPO[@REF]:]SKILL> or URL:SKILL"`

	Require []string `flag:"require,spec" help:"a global skill <SPEC> without which the start fails"`

	SkillsFrom string `flag:"skills-from,path" help:"take more global skills from an npm skills-lock.json <FILE>"`

	Repos []string `flag:"repo,repo" help:"an environment repo to clone, as <OWNER/REPO[@REF]> or a clone URL"`

	Depth  int      `flag:"depth" help:"clone only the last <N> commits of each environment repo (default: all)"`
	Sparse []string `flag:"sparse,spec" help:"check out only <OWNER/REPO:PATH>, the root's files and the repo's skills"`

	Setup []string `flag:"setup,lines,anytext" help:"a shell <COMMAND> to run in the working directory after cloning"`

	NoSetup      bool          `flag:"no-setup" help:"skip the setup commands"`
	SetupTimeout time.Duration `flag:"setup-timeout" help:"the <TIME> that each setup command may take (default 30m)"`

	Dirs   []string `flag:"dir,path" help:"a local <DIR> of skills"`
	NoHome bool     `flag:"no-home" help:"skip the home directory's skills"`

	// Include has a list for each file, variable and flag. A skill must match a pattern of every list.
	Include [][]string `flag:"include,policy" help:"offer only skills that match a <PATTERN> such as pdf-* or acme/*"`
	Exclude []string   `flag:"exclude,policy" help:"hide skills whose name, id or repo matches a <PATTERN>"`
	Tools   []string   `flag:"tool" help:"the <NAME> of a tool that the agent has, for flow templates"`

	GitBase string `flag:"git-base,repo" help:"the git host's <URL> (default GitHub); token: SKILLDRIVER_GIT_TOKEN"`

	// AllowSources has a list for each file, variable and flag. A source must match a pattern of every list.
	AllowSources [][]string `flag:"allow-source,policy" help:"ask only sources that match a <PATTERN> such as acme/*"`
	DenySources  []string   `flag:"deny-source,policy" help:"ask no source that matches a <PATTERN>; this wins"`

	FetchTimeout time.Duration `flag:"fetch-timeout" help:"the <TIME> that one source's skills may take to fetch"`

	CacheDir     string `flag:"cache-dir,path,restart" help:"the cache <DIR> (default: in the user's cache directory)"`
	CacheMaxSize int64  `flag:"cache-max-size" help:"keep the cache within this <SIZE> (default 5 GiB)"`
	Lock         string `flag:"lock,path" help:"the lock <FILE> that pins each global skill; alone, it also names them"`
	Offline      bool   `flag:"offline" help:"make no request; use the cache and the catalog as they are"`

	MaxStale time.Duration `flag:"max-stale" help:"serve no last good copy older than this <TIME> (default: any age)"`

	Registry string `flag:"registry" help:"the registry's <URL>; its token is SKILLDRIVER_REGISTRY_TOKEN"`
	Catalog  string `flag:"catalog,path" help:"the SQLite catalog <FILE> (default: one per identity, in the cache)"`
	Webhook  string `flag:"webhook,restart" help:"take sync pushes at <ADDR>; the secret is SKILLDRIVER_WEBHOOK_SECRET"`

	Subscriptions []string      `flag:"subscription,anytext" help:"the <ID> of a subscription to sync"`
	SyncInterval  time.Duration `flag:"sync-interval" help:"the <TIME> between polls of the registry (default 1m)"`
	NoUsage       bool          `flag:"no-usage" help:"do not tell the registry which of its skills the agent has and loads"`

	Report string `flag:"report,path" help:"write the start-up report to this JSON <FILE>"`
	Strict bool   `flag:"strict" help:"fail on any problem of severity error"`

	HTTP   string `flag:"http,restart" help:"serve at http://<ADDR>/mcp; the bearer token is SKILLDRIVER_HTTP_TOKEN"`
	NoAuth bool   `flag:"no-auth,restart" help:"serve HTTP without a token; only on a loopback address"`

	AllowHosts []string `flag:"allow-host,restart" help:"a <NAME> by which clients reach the server, as behind a proxy"`

	NoWatch bool          `flag:"no-watch" help:"do not follow edits to local skills"`
	Refresh time.Duration `flag:"refresh" help:"read the settings and the lock, and fetch again, after each <TIME>"`

	// GitToken goes only to the host of GitBase, and GitHubToken only to github.com.
	GitToken      Secret `env:"SKILLDRIVER_GIT_TOKEN"`
	GitHubToken   Secret `env:"GH_TOKEN,GITHUB_TOKEN"`
	RegistryToken Secret `env:"SKILLDRIVER_REGISTRY_TOKEN"`
	// SiteTokens has pairs such as https://docs.example.com=TOKEN for sites and archives, with
	// spaces or commas between them. Each token goes only to its origin.
	SiteTokens Secret `env:"SKILLDRIVER_SITE_TOKENS"`
	// HTTPToken is the bearer token that callers over HTTP must send. It is read only at the start.
	HTTPToken Secret `env:"SKILLDRIVER_HTTP_TOKEN"`
	// WebhookSecret signs the pushes to Webhook.
	WebhookSecret Secret `env:"SKILLDRIVER_WEBHOOK_SECRET"`

	// Visible, if set, says whether a caller may have a skill, on every interface.
	// Over HTTP, [Caller] names the caller. The start, its report and the copies
	// for another harness have no caller. Visible is called from several
	// goroutines, and maybe for every skill in one request.
	Visible func(context.Context, *Skill) bool `json:"-"`
	// Authenticate takes the place of HTTPToken. It names the caller of a request, or refuses it.
	Authenticate func(*http.Request) (caller string, err error) `json:"-"`
	// SkillsFunc gives more specs, such as a service account's, at the start and at each refresh.
	SkillsFunc func(context.Context) ([]string, error) `json:"-"`
	// Sources come last in precedence. The caller closes them, after the agent.
	Sources []skills.Source `json:"-"`
	// Reload gives the settings and tokens for each refresh. [LoadConfig] sets it.
	Reload func() (Config, error) `json:"-"`
	// OneShot is for a program that asks and exits. The agent then does not watch,
	// poll, refresh or listen.
	OneShot bool

	// Home defaults to the user's home directory.
	Home string
	// GitTokenFunc takes the place of GitToken and GitHubToken. See [githost.Config.Token].
	GitTokenFunc func(context.Context, githost.Repo) (string, error) `json:"-"`
	// SiteTokenFunc takes the place of SiteTokens. It is given an origin such as https://docs.example.com,
	// also one that a site leads to, and returns "" for all but its own.
	SiteTokenFunc func(ctx context.Context, origin string) (string, error) `json:"-"`
	// GitEnv replaces the process's environment, for git's settings and for running git and ssh.
	GitEnv []string `json:"-"`

	// OnStep is told as each step of the start begins, advances and ends. It must not block.
	OnStep func(driver.Event) `json:"-"`
	// OnProblems is told the problems of the start, and later those that a refresh
	// or a [Handover] adds. Calls do not overlap, and must not wait for the agent.
	OnProblems func([]Problem) `json:"-"`
	// OnUse is told of each search, load and read over MCP, and of each [Agent.Prompt], from several goroutines.
	OnUse func(context.Context, mcpserver.Event) `json:"-"`
	// SetupOutput gets what the setup commands print. Nil discards it.
	SetupOutput io.Writer `json:"-"`
	// Logger may be nil.
	Logger *slog.Logger `json:"-"`
	// Version is what the MCP server reports of itself.
	Version string

	// loaded is what LoadConfig returned, before the program edited it.
	loaded *Config
}
