package environment

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/giterr"
	"github.com/skilldriver/skilldriver/internal/parallel"
	"github.com/skilldriver/skilldriver/internal/skillfs"
	"github.com/skilldriver/skilldriver/skills"
)

const (
	gitlinkMode        = "160000" // a submodule's mode in git's index
	parallelSubmodules = 8
)

// A submodule is a gitlink of the repository in parentDir.
type submodule struct {
	parentDir string
	path      string // from parentDir
	commit    string
	// name is that in .gitmodules. It and url are empty if git is not to update the submodule.
	name, url string
	isShallow bool
}

func (s submodule) dir() string { return filepath.Join(s.parentDir, s.path) }

func (s submodule) isCloned() bool { return skillfs.Exists(filepath.Join(s.dir(), ".git")) }

// fetchURL is where git gets the submodule's commits, or "" if it is not to update it.
func (s submodule) fetchURL() string {
	if s.url == "" || !s.isCloned() {
		return s.url
	}
	urls, _ := remoteURLs(s.dir()) // git reports a bad file
	return cmp.Or(urls[origin], s.url)
}

// updateSubmodules gives each submodule its own git. In a recursive update, one
// failure leaves the others cloned but empty, which a second update accepts.
func (j *job) updateSubmodules(ctx context.Context, checkout, sub string) {
	j.step("submodules")
	modules := j.gitlinks(ctx, filepath.Join(checkout, sub))
	initErrs := make([]error, len(modules))
	for i := range modules { // in turn, as each writes .git/config
		initErrs[i] = j.initSubmodule(ctx, &modules[i])
	}
	problems := make([][]skills.Problem, len(modules))
	parallel.EachUpTo(parallelSubmodules, len(modules), func(i int) {
		inner := j.forSubmodule(path.Join(sub, modules[i].path))
		err := initErrs[i]
		if err == nil {
			err = inner.updateSubmodule(ctx, checkout, modules[i])
		}
		inner.reportSubmodule(err)
		problems[i] = inner.result.Problems
	})
	for _, list := range problems {
		j.result.Problems = append(j.result.Problems, list...)
	}
}

// forSubmodule returns a job like j, with problems of its own.
func (j *job) forSubmodule(name string) *job {
	inner := *j
	inner.top = cmp.Or(j.top, j)
	inner.submodulePath, inner.remote, inner.tunnel = name, "", nil
	inner.Progress, inner.result.Problems = nil, nil
	return &inner
}

func (j *job) reportSubmodule(err error) {
	if err == nil {
		return
	}
	code := skills.CodeSubmodule
	if giterr.IsForbidden(err) {
		code = skills.CodeSourceDenied
	}
	j.warn(code, "", "the submodule is not checked out: %s", messageOf(err))
}

func (j *job) gitlinks(ctx context.Context, dir string) (modules []submodule) {
	index, _ := j.git(ctx, dir, "ls-files", "-z", "--stage") // of a checkout that has just succeeded
	for line := range strings.SplitSeq(index, "\x00") {
		header, name, _ := strings.Cut(line, "\t")
		// A sparse checkout has no directory for a submodule that it leaves out.
		if strings.HasPrefix(header, gitlinkMode) && skillfs.Exists(filepath.Join(dir, name)) {
			modules = append(modules, submodule{parentDir: dir, path: name, commit: strings.Fields(header)[1]})
		}
	}
	return modules
}

// initSubmodule has git resolve the submodule's URL, and fills in what git then knows of it.
func (j *job) initSubmodule(ctx context.Context, s *submodule) error {
	_, err := j.git(ctx, s.parentDir, "--literal-pathspecs", "submodule", "--quiet", "init", "--", s.path)
	if err != nil {
		return err
	}
	declared := j.settingsLike(ctx, s.parentDir, `^submodule\.`, "--file=.gitmodules")
	settings := j.settingsLike(ctx, s.parentDir, `^submodule\.`)
	var denied error
	for key, value := range declared {
		section, isPath := strings.CutSuffix(key, ".path")
		if !isPath || value != s.path {
			continue
		}
		url := settings[section+".url"]
		denied = cmp.Or(denied, j.checkSubmodule(*s, url))
		if settings[section+".update"] != "none" {
			s.name, s.url = strings.TrimPrefix(section, "submodule."), url
			s.isShallow = declared[section+".shallow"] == "true"
		}
	}
	return denied
}

// updateSubmodule checks out a submodule, and then what that lacks in turn. One of a new
// clone follows the same rules for the cache, outages and refusals as the clone itself.
func (j *job) updateSubmodule(ctx context.Context, checkout string, s submodule) error {
	completeAfter := func(err error) error {
		if err == nil && s.isCloned() {
			j.complete(ctx, checkout, j.submodulePath)
		}
		return err
	}
	update := func(ctx context.Context) error { return completeAfter(j.runUpdate(ctx, s, nil)) }
	url := s.fetchURL()
	repo, err := j.Host.Repo(url)
	if err != nil { // git may know a form of URL that we do not
		return update(ctx)
	}
	j.repo = Repo{Repo: repo, Ref: s.commit}
	if s.isShallow {
		j.repo.Depth = 1
	}
	return j.withEndpoint(ctx, func(ctx context.Context) error {
		if j.result.Reused {
			return j.withTunnel(ctx, s.dir(), url, update)
		}
		return completeAfter(j.cloneSubmodule(ctx, s))
	})
}

// runUpdate runs git submodule update, with options for git itself and for the update.
func (j *job) runUpdate(ctx context.Context, s submodule, gitOptions []string, options ...string) error {
	update := []string{"--literal-pathspecs", "submodule", "update"} // with --quiet, git would not tell of a redirect
	_, err := j.gitRetry(ctx, s.parentDir, slices.Concat(gitOptions, update, options, []string{"--", s.path})...)
	return err
}
