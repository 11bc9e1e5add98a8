// Bench times each feature of skilldriver through each interface, beside the
// alternatives and the floors, and prints the results as Markdown:
//
//	go run ./bench
//	go run ./bench -scale 10
//	go run ./bench -groups local,mcp -skills ~/skills -json results.json
//
// It builds the real binary, generates its inputs from a fixed seed in a
// temporary folder, and reaches only servers that it started on loopback. It
// needs Go, git and a Unix shell. Every timed answer is checked: a wrong one
// makes the exit status 1, and a missed target does not.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// group is a set of races that share their inputs.
type group struct {
	name, method string
	run          func(*lab) error
}

var groups = []group{
	{"fetch", fetchMethod, raceFetch},
	{"tls", tlsMethod, raceTLS},
	{"plugin", pluginMethod, racePlugin},
	{"site", siteMethod, raceSite},
	{"oci", ociMethod, raceOCI},
	{"collection", collectionMethod, raceWholeCollection},
	{"environment", environmentMethod, raceEnvironment},
	{"local", localMethod, raceLocal},
	{"handover", handoverMethod, raceHandover},
	{"checkout", checkoutMethod, raceCheckout},
	{"mcp", mcpMethod, raceMCP},
	{"directory", directoryMethod, raceDirectory},
	{"catalog", catalogMethod, raceCatalog},
	{"registry", registryMethod, raceRegistry},
	{"postgres", postgresMethod, racePostgres},
	{"fleet", fleetMethod, raceFleet},
	{"revisions", revisionsMethod, raceRevisions},
	{"commands", commandsMethod, raceCommands},
}

type options struct {
	groups                  []group
	runs                    int
	scale                   float64
	patience                time.Duration
	skillsDir, npm, jsonOut string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	status := command(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(status)
}

func command(ctx context.Context, args []string, stdout, stderr io.Writer) (status int) {
	opts, err := parseOptions(args, stderr)
	if errors.Is(err, flag.ErrHelp) {
		return 0
	} else if err != nil {
		return 2
	}
	if err := run(ctx, opts, stdout, stderr); err != nil {
		fmt.Fprintln(stderr, "bench:", err)
		return 1
	}
	return 0
}

func parseOptions(args []string, stderr io.Writer) (options, error) {
	opts := options{groups: groups}
	flags := flag.NewFlagSet("bench", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Func("groups", "run only these `NAMES`, with commas between: "+groupNames(), opts.setGroups)
	flags.IntVar(&opts.runs, "runs", 0, "how often each contender runs (default 5, or 3 above scale 1); quick ones run up to 200 times as often")
	flags.Float64Var(&opts.scale, "scale", 1, "the size of the inputs: 10 is ten times the usual, and 0.002 only checks the answers")
	flags.DurationVar(&opts.patience, "patience", 20*time.Second, "repeat a contender no more once it has taken this long; a tenth of it for the minor ones")
	flags.StringVar(&opts.skillsDir, "skills", "", "use the real skills in this `DIR` for the groups local, handover, mcp and commands")
	flags.StringVar(&opts.npm, "npm-skills", "skills", "the `PROGRAM` of the npm package skills; its rows are left out if it is empty or not on PATH")
	flags.StringVar(&opts.jsonOut, "json", "", "also write the results to this `FILE`")
	if err := flags.Parse(args); err != nil {
		return opts, err
	}
	if flags.NArg() > 0 || opts.runs < 0 || !(opts.scale > 0 && opts.scale <= 100) {
		err := errors.New("bench takes no arguments, -runs of at least 1, and -scale above 0 and up to 100")
		fmt.Fprintln(stderr, err)
		return opts, err
	}
	if opts.scale > 1 {
		opts.runs = cmp.Or(opts.runs, 3)
	}
	opts.runs = cmp.Or(opts.runs, 5)
	return opts, nil
}

func (o *options) setGroups(names string) error {
	o.groups = nil
	for name := range strings.SplitSeq(names, ",") {
		i := slices.IndexFunc(groups, func(g group) bool { return g.name == strings.TrimSpace(name) })
		if i < 0 {
			return fmt.Errorf("there is no group %q, only %s", name, groupNames())
		}
		o.groups = append(o.groups, groups[i])
	}
	return nil
}

func groupNames() string {
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	return strings.Join(names, ", ")
}
