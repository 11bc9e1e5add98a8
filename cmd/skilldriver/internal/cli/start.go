package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/internal/proc"
	"github.com/skilldriver/skilldriver/mcpserver"
	"github.com/skilldriver/skilldriver/skills"
)

// session is a run that the source flags describe, with its catalog.
type session struct {
	*driver.Run
	app *app
	// filter applies --include, --exclude and --tool.
	filter       skills.Filter
	catalog      skills.Source
	closeCatalog io.Closer
	progress     *progress
}

// launch begins a start-up and returns at once. live is for a command that
// keeps running: it follows edits, syncs and refreshes. Close the result.
func (a *app) launch(ctx context.Context, live bool) (*session, error) {
	set := &a.settings
	visible, err := patternFilter(set.include, set.exclude)
	if err != nil {
		return nil, err
	}
	specs, err := a.globalSpecs(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{app: a, filter: skills.Filter{Visible: visible}, progress: newProgress(a.stderr, a.verbose)}
	tools := slices.Concat(set.tools, mcpserver.ToolNames())
	s.filter.HasTool = func(name string) bool { return slices.Contains(tools, name) }
	cfg := s.driverConfig(specs, live)
	if len(cfg.Environment.Setup) > 0 {
		proc.HideEnvironment() // the commands run a cloned repo's code, as this user
	}
	source, closer, err := a.catalogSource(live)
	if err != nil {
		s.progress.finish()
		return nil, err
	}
	if s.catalog, s.closeCatalog = source, closer; source != nil {
		cfg.Sources = []skills.Source{source}
	}
	s.Run = driver.Begin(ctx, cfg)
	return s, nil
}

func (s *session) driverConfig(specs []string, live bool) driver.Config {
	set := &s.app.settings
	cfg := driver.Config{
		WorkDir: set.workDir, RequiredSkills: set.required, LockFile: set.lock, GlobalSkills: specs,
		Environment: environment.Config{Repos: set.repos, SetupTimeout: set.setupTimeout, Output: s.progress},
		Dirs:        set.dirs, NoHome: set.noHome, Visible: s.filter.Visible,
		Host: set.host(), CacheDir: set.cacheDir, CacheMaxBytes: int64(set.cacheMaxSize), FetchTimeout: set.fetchTimeout, MaxStale: set.maxStale,
		Watch: live && !set.noWatch, Follow: live, OnEvent: s.progress.show, Logger: s.app.log,
	}
	if !set.noSetup {
		cfg.Environment.Setup = set.setup
	}
	if live && set.refresh > 0 {
		cfg.Refresh, cfg.GlobalSkills, cfg.GlobalSkillsFunc = set.refresh, nil, s.app.rereadSpecs(specs)
	}
	return cfg
}

// start is launch and wait. On an error there is nothing to close.
func (a *app) start(ctx context.Context, live bool) (*session, error) {
	s, err := a.launch(ctx, live)
	if err != nil {
		return nil, err
	}
	if err := s.announce(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// announce waits for the start, shows its problems and applies --strict.
func (s *session) announce(ctx context.Context) error {
	if err := s.wait(ctx); err != nil {
		return err
	}
	s.app.noteProblems(s.view(ctx).Problems())
	return s.strictly(ctx)
}

// wait waits for the start, and writes the --report, also of a failure.
func (s *session) wait(ctx context.Context) error {
	err := s.Wait()
	s.progress.finish()
	if file := s.app.settings.report; file != "" {
		var report bytes.Buffer
		// Not by rename: the file may be a pipe or /dev/stderr.
		if failed := errors.Join(writeJSON(&report, s.Report(context.WithoutCancel(ctx))), os.WriteFile(file, report.Bytes(), 0o644)); failed != nil {
			return errors.Join(err, fmt.Errorf("the report cannot be written: %w", failed))
		}
	}
	return err
}

// strictly applies --strict.
func (s *session) strictly(ctx context.Context) error {
	isError := func(p skills.Problem) bool { return p.Severity == skills.SeverityError }
	if s.app.settings.strict && slices.ContainsFunc(s.view(ctx).Problems(), isError) {
		return errors.New("something that was asked for is missing, and --strict is set")
	}
	return nil
}

func (s *session) view(ctx context.Context) *skills.View { return s.Skills().View(ctx, s.filter) }

// Close ends the run, then closes the catalog.
func (s *session) Close() error {
	defer s.progress.finish()
	return errors.Join(s.Run.Close(), s.closeCatalog.Close())
}

// query makes cmd start up, answer and exit. With --strict the answer is still
// printed.
func (a *app) query(cmd *cobra.Command, answer func(ctx context.Context, s *session, args []string) error) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		s, err := a.launch(ctx, false)
		if err != nil {
			return err
		}
		if err = s.wait(ctx); err == nil {
			err = errors.Join(answer(ctx, s, args), s.strictly(ctx))
		}
		return errors.Join(err, s.Close())
	}
	return a.accept(cmd, sourceFlags...)
}
