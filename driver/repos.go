package driver

import (
	"context"
	"path/filepath"

	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// maxParallelClones keeps a large environment from opening a connection and a
// git process for every repo at once.
const maxParallelClones = 16

// environmentRepo is a repo of the environment. Run.mu guards the fields that
// the clone fills in.
type environmentRepo struct {
	// Repo has the ref that this run checks out, which a refresh does not change.
	environment.Repo
	// addedLater is true if a refresh brought the repo.
	addedLater bool

	// checkout and dir are nil until the repo is cloned.
	checkout *environment.Checkout
	dir      *directory
	problems []skills.Problem
	// preview has the skills while the repo is being cloned, or is nil.
	preview *skills.Set

	servers        []environment.MCPServer
	serverProblems []skills.Problem
}

// repoFor returns the state's checkout of the repo, or a repo that is still to be cloned.
func (s *state) repoFor(wanted environment.Repo) *environmentRepo {
	for _, repo := range s.repos {
		if repo.Key() == wanted.Key() && repo.checkout != nil {
			return repo
		}
	}
	repo := &environmentRepo{Repo: wanted, addedLater: !s.isEmpty()}
	if repo.addedLater && skillfs.IsCheckout(filepath.Join(s.WorkDir, wanted.Dir())) {
		repo.Ref = "" // the agent may be working there, and a ref would move the checkout
	}
	return repo
}

func (r *Run) cloner(cfg *settings) environment.Cloner {
	return environment.Cloner{
		WorkDir: cfg.WorkDir, Host: cfg.Host, Cache: r.cache, MaxStale: cfg.MaxStale, Logger: cfg.Logger,
	}
}

// clone checks a repo out, and serves its skills. It calls listed, which may be nil, if it serves them early.
func (r *Run) clone(ctx context.Context, cfg *settings, repo *environmentRepo, listed func()) error {
	step := r.steps.begin(StepClone, repo.Name)
	cloned := make(chan struct{})
	defer close(cloned)
	defer r.update(func() { repo.preview = nil })
	cloner := r.cloner(cfg)
	cloner.Progress = func(_ environment.Repo, detail string) { step.advance(detail) }
	cloner.Preview = r.previewer(repo, cloned, listed)
	checkout, err := cloner.Clone(ctx, repo.Repo)
	step.end(err)
	if err != nil {
		return err
	}
	dir := &directory{config: checkoutScan(checkout, cacheStore(r.cache))}
	r.update(func() { repo.checkout, repo.dir, repo.problems = &checkout, dir, checkout.Problems })
	r.relayLater(ctx, checkout)
	r.scanDirectory(ctx, dir)
	return nil
}

// readServers reads what each checkout declares for agents: MCP servers and instructions.
func (r *Run) readServers(s *state) {
	for _, repo := range s.repos {
		if repo.checkout == nil {
			continue
		}
		servers, problems := environment.MCPServers(repo.checkout.Dir)
		for i := range problems {
			problems[i].Repo = repo.Name
		}
		instructions := environment.InstructionFiles(repo.checkout.Dir)
		r.update(func() {
			repo.servers, repo.serverProblems, repo.checkout.Instructions = servers, problems, instructions
		})
	}
}

// Checkouts returns the environment's repos that are on disk, in the order of
// the configuration.
func (r *Run) Checkouts() []environment.Checkout {
	r.mu.Lock()
	defer r.mu.Unlock()
	var checkouts []environment.Checkout
	for _, repo := range r.state.repos {
		if repo.checkout != nil {
			checkouts = append(checkouts, *repo.checkout)
		}
	}
	return checkouts
}
