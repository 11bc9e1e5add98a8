package driver

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/globalskills"
	"github.com/skilldriver/skilldriver/skills"
)

// Prepared tells what [Prepare] left in the cache.
type Prepared struct {
	// Skills counts the fetched skills, and Repos names the environment's repos.
	Skills   int              `json:"skills"`
	Repos    []string         `json:"repos"`
	Problems []skills.Problem `json:"problems"`
}

// Prepare fills the cache with the global skills and the clone objects that an
// offline start with this configuration needs. It scans nothing, runs no setup
// and writes nothing in the working directory. It does all that it can, and
// fails if anything is then missing.
func Prepare(ctx context.Context, cfg Config) (Prepared, error) {
	cfg = withDefaults(cfg)
	checked, err := checkConfig(cfg)
	if err != nil {
		return Prepared{}, err
	}
	r := &Run{
		config: cfg, cache: cache.Open(cfg.CacheDir), manager: skills.NewManager(), steps: newJournal(cfg),
		state: &state{settings: checked},
	}
	s := r.newState(checked, r.state)
	r.listSpecs(ctx, s)
	r.sortSpecs(ctx, s)

	p := &preparation{Prepared: Prepared{Repos: []string{}, Problems: []skills.Problem{}}}
	p.Problems = append(append(p.Problems, s.listProblems...), s.specProblems...)
	var fetches, clones errgroup.Group
	fetches.SetLimit(maxParallelFetches)
	clones.SetLimit(maxParallelClones)
	for _, f := range s.fetches {
		fetches.Go(func() error { r.prepareFetch(ctx, checked, f.Request, p); return nil })
	}
	for _, request := range s.pluginRequests() {
		fetches.Go(func() error { r.preparePlugins(ctx, s, request, p); return nil })
	}
	for _, repo := range checked.wantedRepos {
		p.Repos = append(p.Repos, repo.Name)
		clones.Go(func() error { r.prepareClone(ctx, repo, p); return nil })
	}
	if err := errors.Join(fetches.Wait(), clones.Wait(), ctx.Err()); err != nil {
		return p.Prepared, err
	}
	isError := func(problem skills.Problem) bool { return problem.Severity == skills.SeverityError }
	if at := slices.IndexFunc(p.Problems, isError); at >= 0 {
		return p.Prepared, skills.Errorf(p.Problems[at].Code, "the cache is incomplete: %s", p.Problems[at].Message)
	}
	return p.Prepared, nil
}

// preparation gathers the outcomes of the steps.
type preparation struct {
	mu sync.Mutex
	Prepared
}

func (p *preparation) add(repo string, count int, problems []skills.Problem, err error, code skills.Code) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.Skills += count
	p.Problems = append(p.Problems, problems...)
	if err != nil {
		problem := skills.ProblemOf(err, code, skills.SeverityError)
		problem.Repo = repo
		p.Problems = append(p.Problems, problem)
	}
}

func (r *Run) prepareFetch(ctx context.Context, cfg *settings, request globalskills.Request, p *preparation) {
	step := r.steps.begin(StepFetch, request.Name())
	result := globalskills.Fetch(ctx, r.fetchConfig(cfg), request)
	defer result.Close()
	err := result.Verify(ctx)
	step.end(errors.Join(result.Err(), err))
	p.add(request.Name(), len(result.Set.All()), result.Set.Problems(), err, skills.CodeFetchFailed)
}

func (r *Run) prepareClone(ctx context.Context, repo environment.Repo, p *preparation) {
	step := r.steps.begin(StepClone, repo.Name)
	cloner := environment.Cloner{
		Host: r.config.Host, Cache: r.cache, Logger: r.config.Logger,
		Progress: func(_ environment.Repo, detail string) { step.advance(detail) },
	}
	problems, err := cloner.Prepare(ctx, repo)
	step.end(err)
	p.add(repo.Name, 0, problems, err, skills.CodeCloneFailed)
}
