package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/internal/settings"
)

// Most settings, which skilldriver.Config declares, belong to every command that
// starts up. These belong only to those that keep running, and only to serve.
var (
	runningOnly = []string{"no-watch", "refresh"}
	serveOnly   = []string{"http", "no-auth", "allow-host"}
)

// The annotations of flags.
const (
	// configMark is on a flag that sets a field of the configuration.
	configMark = "config"
	// settingMark is on a command's own flag, if a variable can set it too.
	settingMark = "setting"
)

// settingFlags returns a flag for each setting. Their values go to given.
func settingFlags(given settings.Layer) []*pflag.Flag {
	backquote := strings.NewReplacer("<", "`", ">", "`")
	var flags []*pflag.Flag
	for _, setting := range append(settings.Of[skilldriver.Config](), settings.Files) {
		flag := &pflag.Flag{
			Name:        setting.Name,
			Usage:       backquote.Replace(setting.Help),
			Value:       settingValue{setting, given},
			Annotations: map[string][]string{configMark: nil},
		}
		if setting.IsList() {
			flag.Usage += " (repeatable)"
		}
		if setting.IsBool() {
			flag.NoOptDefVal = "true"
		}
		flags = append(flags, flag)
	}
	return flags
}

// settingValue keeps a flag's values as they were typed, for each reading of the configuration.
type settingValue struct {
	setting settings.Setting
	given   settings.Layer
}

func (v settingValue) Set(text string) error {
	v.given[v.setting.Name] = append(v.given[v.setting.Name], text)
	return v.setting.Check(text)
}

func (v settingValue) String() string { return strings.Join(v.given[v.setting.Name], ",") }

func (v settingValue) Type() string {
	switch {
	case v.setting.IsBool():
		return "bool"
	case v.setting.IsList():
		return "stringArray"
	}
	return "string"
}

// accept gives cmd --config and the named settings. It can be called again with more.
func (a *app) accept(cmd *cobra.Command, names ...string) *cobra.Command {
	for _, flag := range a.flags {
		isWanted := flag.Name == settings.Files.Name || slices.Contains(names, flag.Name)
		if isWanted && cmd.Flags().Lookup(flag.Name) == nil {
			cmd.Flags().AddFlag(flag)
		}
	}
	return cmd
}

// acceptAllBut gives cmd every setting that is not named.
func (a *app) acceptAllBut(cmd *cobra.Command, names ...string) *cobra.Command {
	for _, flag := range a.flags {
		if !slices.Contains(names, flag.Name) {
			cmd.Flags().AddFlag(flag)
		}
	}
	return cmd
}

// ignore lets cmd be given settings that do not concern it, so that one list of
// arguments does for it and for the agent's serve. They are not in its help.
func (a *app) ignore(cmd *cobra.Command, names ...string) *cobra.Command {
	for _, flag := range a.flags {
		if slices.Contains(names, flag.Name) {
			hidden := *flag
			hidden.Hidden, hidden.Annotations = true, nil
			cmd.Flags().AddFlag(&hidden)
		}
	}
	return cmd
}

// configure fills a.config with the settings that cmd accepts, and cmd's own
// flags from their variables.
func (a *app) configure(cmd *cobra.Command) (err error) {
	loader := &settings.Loader[skilldriver.Config]{Flags: a.given, Getenv: os.Getenv, Only: []string{}}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, ok := flag.Annotations[configMark]; ok {
			loader.Only = append(loader.Only, flag.Name)
		}
		if _, ok := flag.Annotations[settingMark]; ok && !flag.Changed && err == nil {
			err = setFromVariable(flag)
		}
	})
	if err != nil {
		return err
	}
	a.config, err = loader.Load()
	a.config.Reload, a.config.Version = loader.Load, a.version
	return err
}

func setFromVariable(flag *pflag.Flag) error {
	name := settings.Variable(flag.Name)
	_, isList := flag.Value.(pflag.SliceValue)
	for _, value := range settings.Split(os.Getenv(name), isList) {
		if err := flag.Value.Set(value); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		flag.Changed = true
	}
	return nil
}

// pathValue is a command's own flag that names a file.
type pathValue string

func (p *pathValue) Set(value string) error {
	*p = pathValue(settings.ExpandHome(value))
	return nil
}

func (p *pathValue) String() string { return string(*p) }
func (p *pathValue) Type() string   { return "path" }
