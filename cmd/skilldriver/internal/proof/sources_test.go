//go:build unix

package proof

import (
	"encoding/json"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/sitetest"
	"github.com/skilldriver/skilldriver/registry"
)

// A setup is a machine, its servers, and the configuration that names its sources.
type setup struct {
	*machine
	gitHost  *gittest.Server
	registry string // the URL, once it runs
	// config is the lines of the configuration file.
	config []string
	// agentDir is where `run` starts the agent, and agentTree what is there.
	agentDir  string
	agentTree *tree
}

// A source gives a tree to the setup, and returns the skills that should come of it, best first.
type source struct {
	name string
	add  func(*setup, *tree) []offer
	// oneIn is how rarely a case has the source.
	oneIn int
}

// sources are in order of precedence. A new kind of source gets a line here.
var sources = []source{
	{"clone", (*setup).addClone, 2},
	{"workdir", (*setup).addWorkDir, 2},
	{"fetch", (*setup).addFetch, 2},
	{"collection", (*setup).addCollection, 5},
	{"plugin", (*setup).addPlugin, 4},
	{"site", (*setup).addSite, 4},
	{"archive", (*setup).addArchive, 4},
	{"oci", (*setup).addImage, 4},
	{"dir", (*setup).addDir, 2},
	{"publish", (*setup).addPublished, 2},
	{"import", (*setup).addImported, 2},
}

func (s *setup) configure(key, value string) {
	quoted, _ := json.Marshal(value)
	for i, line := range s.config {
		if list, isList := strings.CutSuffix(line, "]"); isList && strings.HasPrefix(line, key+": ") {
			s.config[i] = list + ", " + string(quoted) + "]"
			return
		}
	}
	if slices.Contains([]string{"git-base", "registry"}, key) {
		s.config = append(s.config, key+": "+string(quoted))
	} else {
		s.config = append(s.config, key+": ["+string(quoted)+"]")
	}
}

// push puts what a tree tracks on the git host, and returns the commit.
func (s *setup) push(repo string, tr *tree) string {
	if s.gitHost == nil {
		var err error
		s.gitHost, err = gittest.NewServer(s.mkdir("host"), gittest.Options{})
		must(s.t, err)
		s.t.Cleanup(s.gitHost.Close)
		s.configure("git-base", s.gitHost.URL)
	}
	id, err := s.gitHost.Commit(repo, tr.below(".", func(file treeFile) bool { return !file.untracked }))
	must(s.t, err)
	return id
}

func (s *setup) addClone(tr *tree) []offer {
	s.push("acme/app", tr)
	s.configure("repo", "acme/app")
	s.agentDir, s.agentTree = filepath.Join(s.work, "app"), tr
	return offersOf(tr.inOrder(codeRepoPlaces...), found, false)
}

func (s *setup) addWorkDir(tr *tree) []offer {
	tr.write(s.machine, s.work)
	if s.agentTree == nil {
		s.agentTree = tr
	}
	return offersOf(tr.inOrder(codeRepoPlaces...), found, false)
}

func (s *setup) addDir(tr *tree) []offer {
	dir := s.mkdir("collection")
	tr.write(s.machine, dir)
	s.configure("dir", dir)
	return offersOf(tr.inOrder(append(collectionPlaces, ignoredPlace)...), found, true)
}

func (s *setup) database() string { return filepath.Join(s.root, "registry.db") }

func (s *setup) startRegistry() {
	if s.registry != "" {
		return
	}
	r, err := registry.Open(s.t.Context(), registry.Config{DB: s.database()})
	must(s.t, err)
	s.t.Cleanup(func() { must(s.t, r.Close()) })
	accounts, err := r.Init(s.t.Context(), registry.Names{})
	must(s.t, err)
	server := httptest.NewServer(r.Handler())
	s.t.Cleanup(server.Close)
	s.registry, s.registryToken = server.URL, accounts.AgentToken
	s.configure("registry", s.registry)
}

func (s *setup) addPublished(tr *tree) []offer {
	s.startRegistry()
	dir := s.mkdir("published")
	tr.write(s.machine, dir)
	s.succeed("registry", "publish", "team", dir, "--entitle", "everyone", "--db", s.database())
	s.configure("subscription", "team")
	return offersOf(tr.inOrder(append(collectionPlaces, ignoredPlace)...), found, true)
}

// addImported has the agent import an archive of one skill's directory, as it lies on disk.
func (s *setup) addImported(tr *tree) []offer {
	s.startRegistry()
	skill, files := tr.alone(tr.skills[0], tr.skills[0].name)

	dir := s.mkdir("upload")
	must(s.t, os.WriteFile(filepath.Join(dir, "skill.tar.gz"), sitetest.TarGz(files), 0o644))
	var created struct{ ID string }
	must(s.t, json.Unmarshal(s.succeed("skill", "create", "--registry", s.registry, "--json",
		"--name", skill.name, "--description", skill.mark), &created))
	s.succeed("skill", "import", created.ID, "--registry", s.registry, "--workdir", dir, "--file", "skill.tar.gz")
	return []offer{{skill, found, false}}
}
