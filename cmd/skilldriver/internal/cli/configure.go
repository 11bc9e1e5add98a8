package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// settingMark annotates the flags that a variable or the file can also set.
const settingMark = "setting"

// accept gives cmd --config and the named flags of a.settings.
func (a *app) accept(cmd *cobra.Command, names ...string) *cobra.Command {
	if a.flags == nil {
		a.flags = a.settings.flagSet()
	}
	for _, name := range slices.Concat(names, []string{"config"}) {
		flag := a.flags.Lookup(name)
		flag.Annotations = map[string][]string{settingMark: nil}
		cmd.Flags().AddFlag(flag)
	}
	return cmd
}

// configure fills in the settings that the command line left open: first from
// their variables, then from the configuration file.
func (a *app) configure(cmd *cobra.Command) error {
	var open []*pflag.Flag
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if _, ok := flag.Annotations[settingMark]; ok && !flag.Changed {
			open = append(open, flag)
		}
	})
	for _, flag := range open {
		if err := setFromVariable(flag); err != nil {
			return err
		}
	}
	if a.settings.config == "" {
		return nil
	}
	file, err := readConfig(a.settings.config)
	if err != nil {
		return err
	}
	for _, flag := range open {
		if !flag.Changed {
			for _, value := range file[flag.Name] {
				_ = flag.Value.Set(value) // readConfig has checked it
			}
		}
	}
	return nil
}

func setFromVariable(flag *pflag.Flag) error {
	name := "SKILLDRIVER_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
	separators := ""
	switch {
	case flag.Name == "setup": // a command may hold commas
		separators = "\n"
	case repeatable(flag):
		separators = "\n,"
	}
	for value := range strings.FieldsFuncSeq(os.Getenv(name), func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if value = strings.TrimSpace(value); value == "" {
			continue
		}
		if err := flag.Value.Set(plainBool(flag, value)); err != nil {
			return fmt.Errorf("%s must be %s, not %q", name, expectation(flag), value)
		}
		flag.Changed = true
	}
	return nil
}

func repeatable(flag *pflag.Flag) bool { return strings.HasSuffix(flag.Value.Type(), "Array") }

// plainBool turns the other words that people use for true and false into those.
func plainBool(flag *pflag.Flag, value string) string {
	if flag.Value.Type() == "bool" {
		switch strings.ToLower(value) {
		case "yes", "on":
			return "true"
		case "no", "off":
			return "false"
		}
	}
	return value
}

// expectation words what a flag takes.
func expectation(flag *pflag.Flag) string {
	switch kind := flag.Value.Type(); {
	case kind == "bool":
		return "true or false"
	case kind == "duration":
		return "a duration such as 30s, 5m or 24h"
	case kind == "size":
		return "a size such as 500MB"
	case repeatable(flag):
		return "a string or a list of strings"
	}
	return "a string"
}
