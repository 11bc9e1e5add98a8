package main

import (
	"context"
	"errors"
	"time"

	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/driver"
	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/skills"
)

// apiSession is a harness that embeds the driver, and follows edits as serve does.
type apiSession struct {
	ctx     context.Context
	run     *driver.Run
	catalog *catalog.Catalog // may be nil
	started time.Time
}

func openAPI(l *lab, s start) (_ session, err error) {
	api := &apiSession{ctx: l.ctx, started: time.Now()}
	cfg := driver.Config{
		WorkDir: s.workDir, CacheDir: s.cacheDir, NoHome: true, Watch: true,
		Host: githost.Config{Base: s.gitBase}, GlobalSkills: s.skills, LockFile: s.lock, Dirs: s.dirs,
		Environment: environment.Config{Repos: s.repos},
	}
	if s.catalog != "" {
		if api.catalog, err = s.openCatalog(l.ctx); err != nil {
			return nil, err
		}
		cfg.Sources = []skills.Source{api.catalog}
	}
	api.run = driver.Begin(l.ctx, cfg)
	return api, nil
}

func (s start) openCatalog(ctx context.Context) (*catalog.Catalog, error) {
	client, err := catalog.NewHTTPClient(catalog.HTTPConfig{URL: s.registry})
	if err != nil {
		return nil, err
	}
	return catalog.Open(ctx, catalog.Config{Path: s.catalog, Client: client, Subscriptions: []string{subscription}})
}

func (s *apiSession) ask(q question) (a answer, err error) {
	if err := s.run.Wait(); err != nil {
		return a, err
	}
	a.sent = time.Now()
	view := s.run.Skills().View(s.ctx, skills.Filter{ForModel: true})
	var found []skills.Skill
	switch q.tool {
	case listTool:
		found, a.Total = firstPage(view, q.args.Limit), view.Len()
	case searchTool:
		found, a.Total = view.Search(s.ctx, q.args.Query, q.args.Limit)
	default:
		a.Text, err = s.body(view, q.args.SkillID)
	}
	a.received = time.Now()
	for _, skill := range found {
		a.Skills = append(a.Skills, listed{skill.Name, skill.Description})
	}
	return a, err
}

func firstPage(view *skills.View, limit int) (page []skills.Skill) {
	for skill := range view.All() {
		if page = append(page, skill); len(page) == limit {
			break
		}
	}
	return page
}

func (s *apiSession) body(view *skills.View, name string) (string, error) {
	skill, err := view.Get(name)
	if err != nil {
		return "", err
	}
	doc, err := skill.Content.Document(s.ctx)
	if err != nil {
		return "", err
	}
	return doc.Body, nil
}

func (s *apiSession) close() (usage, error) {
	err := s.run.Close()
	if s.catalog != nil {
		err = errors.Join(err, s.catalog.Close())
	}
	return usage{start: s.started}, err
}
