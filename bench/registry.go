package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/skilldriver/skilldriver/bench/internal/corpus"
	"github.com/skilldriver/skilldriver/bench/internal/measure"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

// servedRegistry is `skilldriver registry serve` on a SQLite file that holds a corpus.
type servedRegistry struct {
	corpus.Corpus
	registry.Setup
	lab      *lab
	dir, url string
	ids      map[string]string // by name
	agent    *client.Client
	// rows get the server's peak memory once it has stopped.
	rows []*measure.Row
}

const tokenVariable = "SKILLDRIVER_REGISTRY_TOKEN"

func (l *lab) withRegistry(all corpus.Corpus, races func(*servedRegistry) error) error {
	r := &servedRegistry{Corpus: all, lab: l, dir: l.newPath(), ids: map[string]string{}}
	defer os.RemoveAll(r.dir)
	db := filepath.Join(r.dir, "registry.db")
	if err := errors.Join(r.fill(db), shareAll(l.ctx, db), os.Setenv(tokenVariable, r.AgentToken)); err != nil {
		return err
	}
	defer os.Unsetenv(tokenVariable)
	server, err := l.listen(l.skilldriver([]string{"registry", "serve", "--db", db, "--http", "127.0.0.1:0", "--rate-limit", "1000000"})...)
	if err != nil {
		return err
	}
	r.url = server.url
	if r.agent, err = client.New(client.Config{URL: r.url, Token: r.AgentToken}); err == nil {
		err = races(r)
	}
	used, stopped := server.stop()
	for _, row := range r.rows {
		row.Peak = used.peak
	}
	return errors.Join(err, stopped)
}

// fill publishes the corpus into the subscription.
func (r *servedRegistry) fill(db string) error {
	ctx := r.lab.ctx
	opened, err := registry.Open(ctx, registry.Config{DB: db})
	if err != nil {
		return err
	}
	defer opened.Close()
	if r.Setup, err = opened.Init(ctx, registry.Names{}); err != nil {
		return err
	}
	admin, err := opened.Admin(ctx, r.WorkspaceID)
	if err != nil {
		return err
	}
	list := make([]skills.Skill, r.Len)
	for i := range list {
		skill := r.At(i)
		list[i] = skills.Skill{Name: skill.Name, Description: skill.Description, Content: onlyText{text: skill.Text}}
	}
	published, problems, err := admin.Publish(ctx, subscription, list)
	if len(published) != r.Len {
		return errors.Join(err, fmt.Errorf("%d skills of %d were published: %.300s", len(published), r.Len, fmt.Sprint(problems)))
	}
	for _, p := range published {
		r.ids[p.Slug] = p.ID
	}
	return admin.Entitle(ctx, subscription, registry.Everyone)
}

// shareAll lets the agent list and get every skill. It stands in for a SetSkill
// of each, which would take minutes.
func shareAll(ctx context.Context, file string) error {
	db, err := sql.Open("sqlite", file)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, `UPDATE skills SET visibility = ?`, string(registry.VisibilityWorkspace))
	return errors.Join(err, db.Close())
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
