package cli

import (
	"os"
	"time"

	"github.com/spf13/pflag"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
)

// settings are the source flags. Each can also come from a SKILLDRIVER_*
// variable or from the configuration file.
type settings struct {
	config string

	workDir          string
	skills, required []string
	skillsFrom       string
	repos, setup     []string
	noSetup          bool
	setupTimeout     time.Duration
	dirs             []string
	noHome           bool
	include, exclude []string
	tools            []string

	gitBase      string
	fetchTimeout time.Duration
	cacheDir     string
	cacheMaxSize byteSize
	lock         string
	offline      bool
	maxStale     time.Duration

	catalog, registry string
	subscriptions     []string
	webhook           string
	syncInterval      time.Duration

	report string
	strict bool

	http         string
	allowedHosts []string
	noAuth       bool
	noWatch      bool
	refresh      time.Duration
}

// flagSet defines every setting, bound to s.
func (s *settings) flagSet() *pflag.FlagSet {
	f := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	f.Var((*pathValue)(&s.config), "config", "read settings from this YAML `FILE`")
	f.Var((*pathValue)(&s.workDir), "workdir", "the agent's working `DIR`, which must exist (default: the current one)")
	f.StringArrayVar(&s.skills, "skill", nil, "a global skill, as `[[OWNER/]REPO[@REF]:]SKILL` (repeatable)")
	f.StringArrayVar(&s.required, "require", nil, "a global skill `SPEC` without which the start fails (repeatable)")
	f.Var((*pathValue)(&s.skillsFrom), "skills-from", "take more global skills from an npm skills-lock.json `FILE`")
	f.StringArrayVar(&s.repos, "repo", nil, "an environment repo to clone, as `OWNER/REPO[@REF]` or a clone URL (repeatable)")
	f.StringArrayVar(&s.setup, "setup", nil, "a shell `COMMAND` to run in the working directory after cloning (repeatable)")
	f.BoolVar(&s.noSetup, "no-setup", false, "skip the setup commands")
	f.Var((*duration)(&s.setupTimeout), "setup-timeout", "the time that each setup command may take")
	f.Var((*pathList)(&s.dirs), "dir", "a local `DIR` of skills (repeatable)")
	f.BoolVar(&s.noHome, "no-home", false, "skip the home directory's skills")
	f.StringArrayVar(&s.include, "include", nil, "offer only skills whose name or id matches a `PATTERN` such as 'acme/*' (repeatable)")
	f.StringArrayVar(&s.exclude, "exclude", nil, "hide skills whose name or id matches a `PATTERN` (repeatable)")
	f.StringArrayVar(&s.tools, "tool", nil, "the `NAME` of a tool that the agent has, for flow templates (repeatable)")

	f.StringVar(&s.gitBase, "git-base", "https://github.com", "the `URL` of the host of OWNER/REPO; its token is SKILLDRIVER_GIT_TOKEN")
	f.Var((*duration)(&s.fetchTimeout), "fetch-timeout", "the time that fetching one repo's global skills may take")
	f.Var((*pathValue)(&s.cacheDir), "cache-dir", "the cache `DIR` (default: skilldriver in the user's cache directory)")
	f.Var(&s.cacheMaxSize, "cache-max-size", "keep the cache within this `SIZE` (default 5 GiB)")
	f.Var((*pathValue)(&s.lock), "lock", "the lock `FILE` with the commit and digest of each global skill")
	f.BoolVar(&s.offline, "offline", false, "make no request; use the cache and the catalog as they are")
	f.Var((*duration)(&s.maxStale), "max-stale", "serve no last good copy that is older than this (default: any age)")

	f.Var((*pathValue)(&s.catalog), "catalog", "the SQLite catalog `FILE` (default: in the cache, one per registry and identity)")
	f.StringVar(&s.registry, "registry", "", "the registry's `URL`; its token is SKILLDRIVER_REGISTRY_TOKEN")
	f.StringArrayVar(&s.subscriptions, "subscription", nil, "the `ID` of a subscription to sync (repeatable)")
	f.StringVar(&s.webhook, "webhook", "", "listen at `ADDR` for sync pushes; the secret is SKILLDRIVER_WEBHOOK_SECRET")
	f.Var((*duration)(&s.syncInterval), "sync-interval", "how often a running server polls the registry")

	f.Var((*pathValue)(&s.report), "report", "write the start-up report to this JSON `FILE`")
	f.BoolVar(&s.strict, "strict", false, "exit 1 on any problem of severity error")

	f.StringVar(&s.http, "http", "", "serve at http://`ADDR`/mcp, not on stdio; the bearer token is SKILLDRIVER_HTTP_TOKEN")
	f.BoolVar(&s.noAuth, "no-auth", false, "serve HTTP without a token; only on a loopback address")
	f.StringArrayVar(&s.allowedHosts, "allow-host", nil, "a `NAME` by which HTTP clients reach the server, as behind a proxy (repeatable)")
	f.BoolVar(&s.noWatch, "no-watch", false, "do not follow edits to local skills")
	f.Var((*duration)(&s.refresh), "refresh", "read the spec list and fetch global skills again at this interval (default: never)")
	return f
}

// sourceFlags are the settings of every command that starts up.
var sourceFlags = []string{
	"workdir", "skill", "require", "skills-from", "repo", "setup", "no-setup", "setup-timeout", "dir", "no-home", "include", "exclude", "tool",
	"git-base", "fetch-timeout", "cache-dir", "cache-max-size", "lock", "offline", "max-stale",
	"catalog", "registry", "subscription", "webhook", "sync-interval", "report", "strict",
}

func (s *settings) cache() *cache.Dir { return cache.Open(s.cacheDir) }

func (s *settings) host() githost.Config {
	github := os.Getenv("GITHUB_TOKEN")
	if github == "" {
		github = os.Getenv("GH_TOKEN")
	}
	return githost.Config{
		Base:    s.gitBase,
		Token:   githost.HostTokens(s.gitBase, os.Getenv("SKILLDRIVER_GIT_TOKEN"), github),
		Offline: s.offline,
	}
}
