package skilldriver

import (
	"fmt"

	"github.com/skilldriver/skilldriver/internal/settings"
)

// LoadConfig reads YAML files whose keys are the command's flags. Lists add up
// across the files, and a later file's single value wins.
//
// With [Config.Refresh], a running agent reads the files again. What the program
// has changed in the Config stays as the program left it.
func LoadConfig(files ...string) (Config, error) { return LoadConfigEnv(nil, files...) }

// LoadConfigEnv is [LoadConfig] with the command's variables, as getenv gives
// them: the tokens, the settings, and the files of SKILLDRIVER_CONFIG, which
// come before these files. Pass [os.Getenv].
func LoadConfigEnv(getenv func(string) string, files ...string) (Config, error) {
	loader := &settings.Loader[Config]{Flags: settings.Layer{settings.Files.Name: files}, Getenv: getenv}
	cfg, err := loader.Load()
	if err != nil {
		return Config{}, ConfigError{err}
	}
	cfg.loaded = new(settings.Clone(cfg))
	cfg.Reload = loader.Load
	return cfg, nil
}

// reloaded returns the configuration that a new start would have.
func (c Config) reloaded() (Config, error) {
	if c.Reload == nil {
		return c, nil
	}
	fresh, err := c.Reload()
	if err != nil {
		return Config{}, err
	}
	if c.loaded == nil {
		return settings.Rebase(c, c, fresh), nil
	}
	return settings.Rebase(*c.loaded, c, fresh), nil
}

// ConfigError is a mistake in the settings, which trying again cannot mend.
type ConfigError struct{ Err error }

func (e ConfigError) Error() string { return e.Err.Error() }
func (e ConfigError) Unwrap() error { return e.Err }

func configErrorf(format string, args ...any) error { return ConfigError{fmt.Errorf(format, args...)} }

// Secret is a token that no formatting, JSON or log shows. Its method Reveal
// returns the text. The zero value is no token.
type Secret = settings.Secret

// NewSecret makes a [Secret] of text, without the white space around it.
func NewSecret(text string) Secret { return settings.NewSecret(text) }
