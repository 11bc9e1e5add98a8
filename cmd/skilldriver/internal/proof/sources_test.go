//go:build unix

package proof

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/internal/gittest"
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
}

// sources are in order of precedence. A new kind of source gets a line here.
var sources = []source{
	{"clone", (*setup).addClone},
	{"workdir", (*setup).addWorkDir},
	{"fetch", (*setup).addFetch},
	{"dir", (*setup).addDir},
	{"publish", (*setup).addPublished},
	{"import", (*setup).addImported},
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

// push puts what a tree tracks on the git host.
func (s *setup) push(repo string, tr *tree) {
	if s.gitHost == nil {
		var err error
		s.gitHost, err = gittest.NewServer(s.mkdir("host"), gittest.Options{})
		must(s.t, err)
		s.t.Cleanup(s.gitHost.Close)
		s.configure("git-base", s.gitHost.URL)
	}
	commit := gittest.Commit{Files: gittest.Files{}, Executables: gittest.Files{}, Links: map[string]string{}}
	for _, file := range tr.files {
		switch {
		case file.untracked:
		case file.link != "":
			commit.Links[file.path] = file.link
		case file.executable:
			commit.Executables[file.path] = file.text
		default:
			commit.Files[file.path] = file.text
		}
	}
	_, err := s.gitHost.Commit(repo, commit)
	must(s.t, err)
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

// addFetch asks for all of a repo's skills, for one by its name or path, or for both.
func (s *setup) addFetch(tr *tree) []offer {
	s.push("acme/kit", tr)
	scanned := tr.inOrder(collectionPlaces...)
	var offers []offer
	form := rapid.SampledFrom([]string{"*", "name", "path", "* and name", "* and path"}).Draw(s.t, "specs")
	if strings.HasPrefix(form, "*") {
		s.configure("skill", "acme/kit:*")
		public := slices.DeleteFunc(slices.Clone(scanned), func(skill *drawnSkill) bool { return skill.internal })
		offers = offersOf(public, underStar, true)
	}
	var chosen *drawnSkill
	var spec string
	switch {
	case strings.HasSuffix(form, "name"):
		name := scanned[rapid.IntRange(0, len(scanned)-1).Draw(s.t, "named skill")].name
		chosen = scanned[slices.IndexFunc(scanned, func(skill *drawnSkill) bool { return skill.name == name })]
		spec = "acme/kit:" + name
	case strings.HasSuffix(form, "path"):
		committed := tr.inOrder(append(collectionPlaces, fixturePlace)...)
		chosen = committed[rapid.IntRange(0, len(committed)-1).Draw(s.t, "named skill")]
		spec = "acme/kit:" + chosen.dir
	default:
		return offers
	}
	how, key := named, "skill"
	if rapid.Bool().Draw(s.t, "required") {
		how, key = required, "require"
	}
	s.configure(key, spec)
	offers = slices.DeleteFunc(offers, func(o offer) bool { return o.drawnSkill == chosen })
	return append(offers, offer{chosen, how, true})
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
	skill := *tr.skills[0]
	skill.own, skill.named = maps.Clone(skill.own), map[string]servedFile{}
	maps.DeleteFunc(skill.own, func(_ string, file servedFile) bool { return file.byLink })

	dir := s.mkdir("upload")
	must(s.t, os.WriteFile(filepath.Join(dir, "skill.tar.gz"), s.archive(tr, &skill), 0o644))
	var created struct{ ID string }
	must(s.t, json.Unmarshal(s.succeed("skill", "create", "--registry", s.registry, "--json",
		"--name", skill.name, "--description", skill.mark), &created))
	s.succeed("skill", "import", created.ID, "--registry", s.registry, "--workdir", dir, "--file", "skill.tar.gz")
	return []offer{{&skill, found, false}}
}

func (s *setup) archive(tr *tree, skill *drawnSkill) []byte {
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	archive := tar.NewWriter(compressed)
	for _, file := range tr.files {
		name, inside := strings.CutPrefix(file.path, skill.dir+"/")
		leaves := strings.HasPrefix(file.link, "../") // the registry refuses the whole archive for such a link
		if !inside || leaves {
			continue
		}
		header := &tar.Header{Name: skill.name + "/" + name, Mode: int64(file.mode()), Size: int64(len(file.text))}
		if file.link != "" {
			header.Typeflag, header.Linkname, header.Size = tar.TypeSymlink, file.link, 0
		}
		must(s.t, archive.WriteHeader(header))
		_, err := archive.Write([]byte(file.text)[:header.Size])
		must(s.t, err)
	}
	must(s.t, archive.Close())
	must(s.t, compressed.Close())
	return data.Bytes()
}
