// Package cli is the skilldriver command: flags, output and signals around the
// root package.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/skilldriver/skilldriver"
	"github.com/skilldriver/skilldriver/internal/settings"
)

// app is what the commands share.
type app struct {
	version string
	stdin   io.Reader
	// stdout and stderr are unfiltered. Text for people goes through print,
	// note or log, which make control characters visible.
	stdout, stderr io.Writer
	// queue lies behind stderr in a command that keeps running.
	queue *logQueue

	json, verbose bool
	flags         []*pflag.Flag  // one for each setting
	given         settings.Layer // what those flags were given
	// config and log are set once the command line has parsed.
	config skilldriver.Config
	log    *slog.Logger
}

// Main runs the command line of this process and returns its exit status.
func Main(version string) int {
	ctx, stop := catchSignals()
	defer stop()
	a := &app{
		version: version, given: settings.Layer{}, stdin: os.Stdin,
		stdout: &stoppableWriter{out: os.Stdout, stop: ctx}, stderr: &stoppableWriter{out: os.Stderr, stop: ctx},
	}
	defer a.flushLog()
	a.flags = settingFlags(a.given)
	cmd, err := a.rootCommand(os.Args[1:]).ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	if isClosedStream(err) {
		return 1 // as after `list | head`, where a message would only be noise
	}
	cause := context.Cause(ctx)
	interrupted := cause != nil && (errors.Is(err, context.Canceled) || errors.Is(err, cause))
	if interrupted {
		a.note("skilldriver: stopped: %v", cause) // whichever step noticed first is not at fault
		return 1
	}
	a.note("skilldriver: %v", err)
	_, wrongUsage := errors.AsType[usageError](err)
	neverBegan := a.log == nil
	if wrongUsage || neverBegan {
		a.note("Run '%s --help' for usage.", cmd.CommandPath())
		return 2
	}
	return 1
}

// exitStatus ends the process with this status and no further message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// usageError is a wrong command line, which exits with 2.
type usageError = skilldriver.ConfigError

func usagef(format string, args ...any) error { return usageError{Err: fmt.Errorf(format, args...)} }

func (a *app) rootCommand(args []string) *cobra.Command {
	root := &cobra.Command{
		Use:   "skilldriver",
		Short: "Equip an AI agent at start-up: fetch its skills, clone its repos, serve it all over MCP",
		Example: `  skilldriver serve --skill acme/kit:deploy --repo acme/app
  skilldriver list --dir ./skills
  skilldriver why deploy`,
		Version:           a.version,
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: a.begin,
	}
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	root.SetVersionTemplate("skilldriver {{.Version}}\n")
	flags := root.PersistentFlags()
	flags.BoolVar(&a.json, "json", false, "print the result as JSON")
	flags.BoolVarP(&a.verbose, "verbose", "v", false, "log each step to standard error")
	root.AddCommand(a.commandsFor(args)...)
	return root
}

// commandsFor builds only the command that the arguments begin with, if they do: all of them take a millisecond.
func (a *app) commandsFor(args []string) (built []*cobra.Command) {
	builders := map[string]func() *cobra.Command{
		"serve": a.serveCommand, "list": a.listCommand, "search": a.searchCommand, "show": a.showCommand,
		"prompt": a.promptCommand, "why": a.whyCommand, "validate": a.validateCommand, "run": a.runCommand,
		"export": a.exportCommand, "lock": a.lockCommand, "catalog": a.catalogCommand, "skill": a.skillCommand,
		"registry": a.registryCommand, "cache": a.cacheCommand, "prepare": a.prepareCommand,
	}
	switch {
	case len(args) > 0 && builders[args[0]] != nil:
		return []*cobra.Command{builders[args[0]]()}
	case slices.Equal(args, []string{"--version"}):
		return nil
	}
	for _, build := range builders { // cobra sorts them
		built = append(built, build())
	}
	return built
}

// begin runs before every command, once its flags and arguments have parsed.
func (a *app) begin(cmd *cobra.Command, _ []string) error {
	if err := a.configure(cmd); err != nil {
		return err
	}
	if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
		return err
	}
	a.setLogLevel(slog.LevelWarn)
	return nil
}

func (a *app) setLogLevel(level slog.Level) {
	a.log = a.logger(level)
	a.config.Logger = a.log
}

// logger logs to standard error from this level up, or all with --verbose.
func (a *app) logger(level slog.Level) *slog.Logger {
	if a.verbose {
		level = slog.LevelDebug
	}
	return slog.New(slog.NewTextHandler(a.stderr, &slog.HandlerOptions{Level: level}))
}

// group returns a command that only holds others.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs}
	cmd.RunE = func(*cobra.Command, []string) error { return usagef("%s needs a subcommand", cmd.CommandPath()) }
	cmd.AddCommand(commands...)
	return cmd
}
