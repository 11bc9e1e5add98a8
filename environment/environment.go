// Package environment prepares an agent's working directory: it clones the
// repositories, runs the setup commands, and finds the MCP servers that the
// repositories declare.
//
// [Config.Parse] checks the names, [Cloner.Clone] makes or reuses one checkout,
// [Cloner.FetchTrees] completes its history, [RunSetup] runs the commands, and
// [MCPServers] reads a checkout's .mcp.json.
// Errors are [*skills.Error] values, and wrap the kinds of package githost.
package environment

import (
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gitsyntax"
	"github.com/skilldriver/skilldriver/skills"
)

// Config describes an environment.
type Config struct {
	// Repos are OWNER/REPO, clone URLs or local paths, each with an optional @REF.
	Repos []string
	// Depth, unless 0, makes new checkouts shallow, with this many commits of history.
	Depth int
	// Sparse are REPO:PATH pairs. A new checkout of such a repo has only these
	// directories, the files of its root and its skills.
	Sparse []string
	// Setup are shell commands, run in order in the working directory.
	Setup []string
	// SetupTimeout bounds each command. Zero means [DefaultSetupTimeout].
	SetupTimeout time.Duration
	// Output gets what the commands print. Nil discards it.
	Output io.Writer
}

// A Repo is a repository and the revision to check out.
type Repo struct {
	githost.Repo
	// Ref is a branch, tag, full ref or commit; empty for the remote's HEAD.
	Ref string `json:"ref,omitempty"`
	// Depth and Sparse are those of [Config], for this repository. Sparse has only the paths.
	Depth  int      `json:"depth,omitempty"`
	Sparse []string `json:"sparse,omitempty"`
}

func (r Repo) check() error {
	if r.Depth < 0 || r.Depth > math.MaxInt32 {
		return fmt.Errorf("the depth %d is not a number of commits; 0 means all", r.Depth)
	}
	for _, name := range r.Sparse {
		if !fs.ValidPath(name) || name == "." || strings.ContainsFunc(name, unicode.IsControl) {
			return fmt.Errorf("the sparse path %q is not a directory below the repository's root, such as src/api", name)
		}
	}
	if r.Ref == "" {
		return nil
	}
	return gitsyntax.CheckRef(r.Ref)
}

// Parse is [ParseRepos] for c.Repos, with each repo's depth and sparse paths.
func (c Config) Parse(host githost.Config) ([]Repo, error) {
	repos, err := ParseRepos(c.Repos, host)
	if err != nil {
		return nil, err
	}
	for _, pair := range c.Sparse {
		colon := strings.LastIndex(pair, ":")
		named, err := parseRepo(strings.TrimSpace(pair[:max(colon, 0)]), host)
		at := slices.IndexFunc(repos, func(repo Repo) bool { return err == nil && repo.Key() == named.Key() })
		if at < 0 {
			return nil, skills.Errorf(skills.CodeInvalidSpec,
				"--sparse %s names no repo of the environment; write OWNER/REPO:PATH, with a repo that --repo names",
				gitsyntax.Redact(pair))
		}
		name := strings.Trim(filepath.ToSlash(strings.TrimSpace(pair[colon+1:])), "/")
		repos[at].Sparse = append(repos[at].Sparse, path.Clean(name))
	}
	for i := range repos {
		repos[i].Depth = c.Depth
		if err := repos[i].check(); err != nil {
			return nil, skills.Errorf(skills.CodeInvalidSpec, "%s: %w", repos[i].Name, err)
		}
	}
	return repos, nil
}

// String gives NAME[@REF].
func (r Repo) String() string {
	if r.Ref == "" {
		return r.Name
	}
	return r.Name + "@" + r.Ref
}

// ParseRepos parses [Config.Repos], keeping their order. Duplicates collapse;
// two that would need the same directory are an error.
func ParseRepos(names []string, host githost.Config) ([]Repo, error) {
	var repos []Repo
	byDir := map[string]Repo{}
	for _, name := range names {
		repo, err := parseRepo(strings.TrimSpace(name), host)
		if err != nil {
			return nil, skills.Errorf(skills.CodeInvalidSpec, "%w", err)
		}
		if err := host.CheckRepo(repo.URL); err != nil {
			return nil, err
		}
		dir := strings.ToLower(repo.Dir()) // one directory on macOS and Windows
		first, taken := byDir[dir]
		switch {
		case !taken:
			byDir[dir] = repo
			repos = append(repos, repo)
		case first.Key() != repo.Key() || first.Ref != repo.Ref:
			return nil, skills.Errorf(skills.CodeInvalidSpec,
				"%s and %s would both be cloned into the directory %q; drop one, or clone it in a setup command",
				first, repo, repo.Dir())
		}
	}
	return repos, nil
}

func parseRepo(text string, host githost.Config) (Repo, error) {
	name, ref, hasRef := cutRef(text)
	repo, err := host.Repo(name)
	if err != nil {
		// The cut may have split a password, which only the whole text hides.
		if _, whole := host.Repo(text); whole != nil {
			err = whole
		}
		return Repo{}, err
	}
	if isWebPage(repo.URL) {
		return Repo{}, fmt.Errorf(
			"%s is a web page of a repository; write OWNER/REPO@REF, or the clone URL, which ends in .git", repo.URL)
	}
	if hasRef {
		if err := gitsyntax.CheckRef(ref); err != nil {
			return Repo{}, fmt.Errorf("%s: %w", repo.Name, err)
		}
	}
	if ref == "HEAD" {
		ref = ""
	}
	return Repo{Repo: repo, Ref: ref}, nil
}

// isWebPage recognizes SCHEME://HOST/OWNER/REPO/tree/REF and its kin.
func isWebPage(url string) bool {
	segments := strings.Split(url, "/")
	if !strings.HasPrefix(url, "http") || strings.HasSuffix(url, ".git") || len(segments) <= 6 {
		return false
	}
	return slices.Contains([]string{"tree", "blob", "commit", "pull"}, segments[5]) || slices.Contains(segments, "-")
}

// cutRef cuts at the first @ that belongs to neither a login nor a directory's name.
func cutRef(text string) (name, ref string, found bool) {
	start := 0
	if scheme, rest, ok := strings.Cut(text, "://"); ok {
		authority, _, _ := strings.Cut(rest, "/")
		start = len(scheme) + len("://") + len(authority)
	} else if host, rest, ok := strings.Cut(text, ":"); ok && !strings.Contains(host, "/") {
		start = len(host) + len(":")
		path, _, _ := strings.Cut(rest, "@")
		if !strings.ContainsAny(host+path, "@/") && !strings.HasSuffix(path, ".git") {
			return text, "", false // more likely USER:PASSWORD@HOST than HOST:REPO@REF
		}
	}
	for {
		at := strings.Index(text[start:], "@")
		if at < 0 {
			return text, "", false
		}
		at += start
		segment, _, _ := strings.Cut(text[at:], "/")
		if _, err := os.Stat(strings.TrimPrefix(text[:at]+segment, "file://")); err != nil {
			return text[:at], text[at+1:], true
		}
		start = at + 1
	}
}
