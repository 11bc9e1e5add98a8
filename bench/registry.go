package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

// servedRegistry is `skilldriver registry serve` on a new database that holds a corpus.
type servedRegistry struct {
	corpus.Corpus
	registry.Setup
	lab      *lab
	dir, url string
	ids      map[string]string // by name
	agent    *client.Client
	// admin works on the database from inside the benchmark.
	admin *registry.Admin
	// rows get the server's peak memory once it has stopped.
	rows []*measure.Row
}

const tokenVariable = "SKILLDRIVER_REGISTRY_TOKEN"

// onEachDatabase returns a row for SQLite and one for PostgreSQL. Each run gets a registry of its
// own, whose peak memory becomes the run's.
func (l *lab) onEachDatabase(all corpus.Corpus, run func(*servedRegistry) (measure.Sample, error)) []*measure.Row {
	var rows []*measure.Row
	for _, db := range []database{sqlite, postgres} {
		row := &measure.Row{Name: string(db), Skipped: l.missing(db)}
		row.Run = func(int) (sample measure.Sample, err error) {
			err = l.withRegistry(db, all, func(r *servedRegistry) (err error) {
				r.rows = append(r.rows, row)
				sample, err = run(r)
				return err
			})
			return sample, err
		}
		rows = append(rows, row)
	}
	return rows
}

func (l *lab) withRegistry(db database, all corpus.Corpus, races func(*servedRegistry) error) error {
	r := &servedRegistry{Corpus: all, lab: l, dir: l.newPath(), ids: map[string]string{}}
	if err := os.Mkdir(r.dir, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(r.dir)
	source, err := l.newDatabase(db, r.dir)
	if err != nil {
		return err
	}
	opened, err := registry.Open(l.ctx, registry.Config{DB: source})
	if err != nil {
		return err
	}
	defer opened.Close()
	if err := r.fill(opened); err != nil {
		return err
	}
	// This lets the agent list and get every skill. It stands in for a SetSkill of each, which would take minutes.
	if err := db.exec(l.ctx, source, `UPDATE skills SET visibility = 'workspace'`); err != nil {
		return err
	}
	return r.serve(source, races)
}

func (r *servedRegistry) serve(source string, races func(*servedRegistry) error) error {
	if err := os.Setenv(tokenVariable, r.AgentToken); err != nil {
		return err
	}
	defer os.Unsetenv(tokenVariable)
	args := []string{"registry", "serve", "--db", source, "--http", "127.0.0.1:0", "--rate-limit", "1000000"}
	server, err := r.lab.listen(r.lab.skilldriver(args)...)
	if err != nil {
		return err
	}
	r.url = server.url
	if r.agent, err = client.New(client.Config{URL: r.url, Token: r.AgentToken}); err == nil {
		err = races(r)
	}
	used, stopped := server.stop()
	for _, row := range r.rows {
		row.Peak = max(row.Peak, used.peak)
	}
	return errors.Join(err, stopped)
}

// fill publishes the corpus into the subscription.
func (r *servedRegistry) fill(opened *registry.Registry) (err error) {
	ctx := r.lab.ctx
	if r.Setup, err = opened.Init(ctx, registry.Names{}); err != nil {
		return err
	}
	if r.admin, err = opened.Admin(ctx, r.WorkspaceID); err != nil {
		return err
	}
	list := make([]skills.Skill, r.Len)
	for i := range list {
		skill := r.At(i)
		list[i] = skills.Skill{Name: skill.Name, Description: skill.Description, Content: onlyText{text: skill.Text}}
	}
	published, problems, err := r.admin.Publish(ctx, subscription, list)
	if len(published) != r.Len {
		return errors.Join(err, fmt.Errorf("%d skills of %d were published: %.300s", len(published), r.Len, fmt.Sprint(problems)))
	}
	for _, p := range published {
		r.ids[p.Slug] = p.ID
	}
	return r.admin.Entitle(ctx, subscription, registry.Everyone)
}

// onlyText is as much of a skill's content as publishing reads.
type onlyText struct {
	skills.Content
	text string
}

func (t onlyText) Files(context.Context) ([]skills.File, error) {
	return []skills.File{{Path: skills.MainFile, Size: int64(len(t.text))}}, nil
}

func (t onlyText) Open(context.Context, string) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(t.text)), nil
}

func (r *servedRegistry) route() string {
	return "/api/v1/workspaces/" + r.WorkspaceID + "/agents/" + r.AgentID + "/runtime/skills"
}

// cli returns the command line of one of the agent's commands.
func (r *servedRegistry) cli(args ...string) []string {
	return r.lab.skilldriver([]string{"skill"}, args, []string{"--json", "--registry", r.url, "--workdir", r.dir})
}
