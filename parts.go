package skilldriver

import (
	"context"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/internal/webclient"
	"github.com/skilldriver/skilldriver/registry/client"
)

// Host returns the git host and its tokens. Like the methods below, it is for a
// program that uses a smaller package with the agent's settings. If a source pattern
// is not valid, which fails a start, the result denies every source.
func (c Config) Host() githost.Config {
	token := c.GitTokenFunc
	if token == nil {
		token = githost.HostTokens(c.GitBase, c.GitToken.Reveal(), c.GitHubToken.Reveal())
	}
	sources, err := c.sourcePolicy()
	if err != nil {
		sources, _ = githost.NewSourcePolicy(nil, []string{"*"})
	}
	siteToken, err := c.siteTokens()
	if err != nil {
		siteToken = func(context.Context, string) (string, error) { return "", err }
	}
	return githost.Config{
		Base: c.GitBase, Token: token, SiteToken: siteToken, Offline: c.Offline, Env: c.GitEnv, Sources: sources,
	}
}

func (c Config) siteTokens() (func(context.Context, string) (string, error), error) {
	if c.SiteTokenFunc != nil {
		return c.SiteTokenFunc, nil
	}
	tokens, err := webclient.ParseTokens(c.SiteTokens.Reveal())
	if err != nil {
		return nil, configErrorf("SKILLDRIVER_SITE_TOKENS: %w", err)
	}
	return tokens, nil
}

func (c Config) sourcePolicy() (*githost.SourcePolicy, error) {
	policy, err := githost.NewSourcePolicy(c.AllowSources, c.DenySources)
	if err != nil {
		return nil, ConfigError{err}
	}
	return policy, nil
}

// Cache returns the cache directory.
func (c Config) Cache() *cache.Dir { return cache.Open(c.CacheDir) }

// FetchConfig returns what fetching and locking global skills needs. It holds no lock.
func (c Config) FetchConfig() globalskills.Config {
	return globalskills.Config{Host: c.Host(), Cache: c.Cache(), Timeout: c.FetchTimeout, Logger: c.Logger}
}

// CatalogConfig returns what opening the agent's catalog needs.
func (c Config) CatalogConfig() (catalog.Config, error) {
	api, err := c.registryAPI()
	if err != nil {
		return catalog.Config{}, err
	}
	return c.catalogConfig(api), nil
}

func (c Config) catalogConfig(api *catalog.HTTPClient) catalog.Config {
	return catalog.Config{
		Path: c.Catalog, Cache: c.Cache(), Client: api, Subscriptions: c.Subscriptions,
		Offline: c.Offline, MaxStale: c.MaxStale, Interval: c.SyncInterval, Logger: c.Logger,
	}
}

// RegistryClient returns a client that calls the registry with RegistryToken.
func (c Config) RegistryClient() (*client.Client, error) {
	if c.Registry == "" {
		return nil, configErrorf("give the registry's URL with --registry or SKILLDRIVER_REGISTRY")
	}
	if c.RegistryToken.Reveal() == "" {
		return nil, configErrorf("put the token in SKILLDRIVER_REGISTRY_TOKEN")
	}
	api, err := c.registryAPI()
	if err != nil {
		return nil, err
	}
	return api.Registry(), nil
}

func (c Config) registryAPI() (*catalog.HTTPClient, error) {
	cfg := catalog.HTTPConfig{URL: c.Registry, Token: c.RegistryToken.Reveal(), WorkDir: c.WorkDir}
	api, err := catalog.NewHTTPClient(cfg)
	if err != nil {
		return nil, configErrorf("--registry: %w", err)
	}
	return api, nil
}
