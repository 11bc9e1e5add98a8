package environment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/freshness"
	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/gitremote"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

// A Cloner puts repositories into a working directory.
type Cloner struct {
	// WorkDir must exist. A repository goes into WorkDir/REPO.
	WorkDir string
	Host    githost.Config
	// Cache keeps git objects for later clones. It may be nil.
	Cache *cache.Dir
	// MaxStale is how old the last contact with a host may be for its repository
	// to be checked out while it is down or Host is offline. Zero is no bound.
	MaxStale time.Duration
	Logger   *slog.Logger
	// Progress, if set, is told as each step of a clone starts: "fetch",
	// "checkout", "submodules" or "cache".
	Progress func(repo Repo, step string)
	// Preview, if set, is called when a clone proves to be large, beside that
	// clone. scan then fetches and returns the skills that the checkout will have,
	// for [skills.Pending]. Preview must return when ctx ends.
	Preview func(ctx context.Context, scan func() (*skills.Set, error))
}

// A Method tells how a checkout came to be.
type Method string

// The methods.
const (
	MethodGit    Method = "git"    // a partial clone by the system's git
	MethodCached Method = "cache"  // the same, starting from cached objects
	MethodGoGit  Method = "go-git" // a full clone in process, as git is not installed
	MethodReused Method = "reused" // it was there already
)

// A Checkout is a repository in the working directory.
type Checkout struct {
	Repo
	Dir string `json:"dir"`
	// Commit is what is checked out; empty for a repository without commits.
	Commit string `json:"commit"`
	Reused bool   `json:"reused"`
	Method Method `json:"method"`
	// Problems are warnings, such as a submodule that could not be fetched.
	Problems []skills.Problem `json:"problems,omitempty"`
	// Instructions are the paths that [InstructionFiles] gave once setup had run. The driver fills them in.
	Instructions []string `json:"instructions,omitempty"`
}

// ScanConfig says how the checkout's skills are found.
func (c Checkout) ScanConfig() skills.ScanConfig {
	return skills.ScanConfig{
		Dir: c.Dir, Layout: skills.CodeRepo,
		Origin: skills.Origin{Source: skills.SourceEnvironment, Repo: c.Name, Commit: c.Commit},
	}
}

// Clone makes WorkDir/REPO a checkout of repo. It is safe to call in parallel,
// also from several processes.
//
// A new checkout appears whole or not at all. One of the same remote that is
// there already is left as it is when repo has no ref; otherwise it is moved to
// the ref, provided that it has no uncommitted or unpushed work. Anything else
// in that place is an error.
//
// A new checkout has its files and all commits and tags. git fetches older trees
// when it needs them, unless [Cloner.FetchTrees] has.
//
// The error's code is repo_denied if the host refused, source_denied if the source
// policy forbids it, and else clone_failed.
func (c Cloner) Clone(ctx context.Context, repo Repo) (Checkout, error) {
	return c.clone(ctx, &job{repo: repo})
}

func (c Cloner) clone(ctx context.Context, j *job) (Checkout, error) {
	c.Logger = cmp.Or(c.Logger, slog.New(slog.DiscardHandler))
	repo := j.repo
	j.Cloner, j.result = c, Checkout{Repo: repo}
	if err := j.run(ctx); err != nil {
		code := skills.CodeCloneFailed
		if giterr.Outcome(err) == freshness.Refused {
			code = skills.CodeRepoDenied
		} else if giterr.IsForbidden(err) {
			code = skills.CodeSourceDenied
		}
		return Checkout{}, skills.Errorf(code, "%s: %w", repo, err)
	}
	c.Logger.DebugContext(ctx, "checked out",
		"repo", repo.String(), "commit", j.result.Commit, "method", j.result.Method)
	return j.result, nil
}

const notCached = "the repository is not in the cache"

// A job is one call of Clone.
type job struct {
	Cloner
	repo     Repo
	endpoint *gitremote.Endpoint // nil until the host may be needed
	outage   error               // why the host is not asked any more
	gitDir   string              // of a checkout that was there already
	result   Checkout
	// remote is the name that such a checkout has for the repository.
	remote string
	// tunnel, if set, adds the token to the fetches of such a checkout.
	tunnel *fetchTunnel
	// onlyCaching is true for Prepare, which throws the checkout away.
	onlyCaching bool
	// newClone is the stage in which the checkout is being built, if it is new.
	newClone *stage
	// A submodule has a job of its own. top is then the checkout's, and the path is from its root.
	top           *job
	submodulePath string
}

func (j *job) run(ctx context.Context) (err error) {
	// Repo's fields are open, so it may not have come from ParseRepos.
	if err := j.repo.check(); err != nil {
		return err
	}
	if _, err := j.Host.Repo(j.repo.URL); err != nil {
		return err
	}
	if err := j.Host.CheckRepo(j.repo.URL); err != nil {
		return err
	}
	if j.WorkDir, err = filepath.Abs(j.WorkDir); err != nil {
		return err
	}
	j.result.Dir = filepath.Join(j.WorkDir, j.repo.Dir())
	sweepStages(j.WorkDir)
	err = errTaken
	if !skillfs.Exists(j.result.Dir) {
		err = j.withEndpoint(ctx, j.create)
	} else if fillable(j.result.Dir) {
		err = j.withEndpoint(ctx, j.fill)
	}
	if !errors.Is(err, errTaken) {
		return err
	}
	j.endpoint, j.result.Problems = nil, nil // of a clone that another process was faster with
	return j.reuse(ctx)
}

// withEndpoint calls work with the endpoint open, and records the host's verdict.
func (j *job) withEndpoint(ctx context.Context, work func(context.Context) error) (err error) {
	host := j.Host
	if host.Offline {
		host.Token = nil // it may need the network, so only a refusal on record is worth a call
	}
	if j.endpoint, err = j.open(ctx, host); err != nil {
		return err
	}
	defer j.endpoint.Close()
	j.endpoint.UseMemory(j.Cache)
	j.outage = j.endpoint.Unavailable()
	if j.top != nil && !j.top.online() {
		j.outage = j.top.outage // which has cost its wait already
	}
	err = work(gitremote.WithTrail(ctx))
	j.recordResult(err)
	return err
}

func (j *job) open(ctx context.Context, host githost.Config) (*gitremote.Endpoint, error) {
	if j.top == nil {
		return gitremote.Open(ctx, host, j.repo.Repo)
	}
	return j.top.endpoint.Submodule(ctx, j.repo.Repo)
}

func (j *job) online() bool { return j.endpoint != nil && j.outage == nil }

// create clones in a private directory, and renames the result into place.
func (j *job) create(ctx context.Context) error {
	stage, err := newStage(j.WorkDir)
	if err != nil {
		return fmt.Errorf("the working directory cannot be written: %w", err)
	}
	defer stage.remove()
	if err := j.build(ctx, stage); err != nil {
		return err
	}
	return stage.publish(j.result.Dir)
}

func (j *job) build(ctx context.Context, stage *stage) (err error) {
	j.newClone = stage
	if gitremote.HasGit() {
		err = j.cloneWithGit(ctx, stage)
	} else {
		err = j.cloneInProcess(ctx, stage.checkout())
	}
	if j.online() && j.enterOutage(ctx, err) {
		return j.withoutCopy(ctx, notCached)
	}
	return err
}

func (j *job) step(name string) {
	if j.Progress != nil {
		j.Progress(j.repo, name)
	}
}

func (j *job) warn(code skills.Code, path, format string, args ...any) {
	j.result.Problems = append(j.result.Problems, skills.Problem{
		Code: code, Severity: skills.SeverityWarning, Repo: j.result.Name, Path: cmp.Or(path, j.submodulePath),
		Message: fmt.Sprintf(format, args...),
	})
}

// messageOf leaves out an error's code, for a warning that has its own.
func messageOf(err error) string { return skills.ProblemOf(err, "", skills.SeverityWarning).Message }
