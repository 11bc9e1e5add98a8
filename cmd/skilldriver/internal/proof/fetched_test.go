//go:build unix

package proof

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/ocitest"
	"github.com/skilldriver/skilldriver/internal/sitetest"
)

// A remote is a source that specs name.
type remote struct {
	// prefix is a spec without its skill.
	prefix string
	// scanned is what a name or * finds, best first, and atPaths what a path finds.
	scanned, atPaths []*drawnSkill
	// isAlwaysWhole makes * one of the specs.
	isAlwaysWhole bool
}

// addSpecs asks for all of a source's skills, for one by its name or path, or for both.
func (s *setup) addSpecs(r remote) (offers []offer) {
	forms := []string{"*", "* and name", "* and path", "name", "path"}
	form := rapid.SampledFrom(slices.DeleteFunc(forms, func(form string) bool {
		return r.isAlwaysWhole && form[0] != '*' || r.atPaths == nil && strings.HasSuffix(form, "path")
	})).Draw(s.t, "specs")
	if strings.HasPrefix(form, "*") {
		s.configure("skill", r.prefix+"*")
		public := slices.DeleteFunc(slices.Clone(r.scanned), func(skill *drawnSkill) bool { return skill.internal })
		offers = offersOf(public, underStar, true)
	}
	draw := func(list []*drawnSkill) *drawnSkill {
		return list[rapid.IntRange(0, len(list)-1).Draw(s.t, "named skill")]
	}
	var chosen *drawnSkill
	var spec string
	switch {
	case strings.HasSuffix(form, "name"):
		name := draw(r.scanned).name
		chosen = r.scanned[slices.IndexFunc(r.scanned, func(skill *drawnSkill) bool { return skill.name == name })]
		spec = r.prefix + name
	case strings.HasSuffix(form, "path"):
		chosen = draw(r.atPaths)
		spec = r.prefix + chosen.dir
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

// inRepo returns a tree as git has it.
func (tr *tree) inRepo(prefix string) remote {
	return remote{
		prefix: prefix, scanned: tr.inOrder(collectionPlaces...), atPaths: tr.inOrder(append(collectionPlaces, fixturePlace)...),
	}
}

// packed returns a tree that was packed as it lies on disk.
func (tr *tree) packed(prefix string) remote {
	return remote{prefix: prefix, scanned: tr.inOrder(append(collectionPlaces, ignoredPlace)...), atPaths: tr.skills}
}

func (s *setup) addFetch(tr *tree) []offer {
	s.push("acme/kit", tr)
	return s.addSpecs(tr.inRepo("acme/kit:"))
}

// fillerNames are enough skills to make a repo a large collection.
func fillerNames() (list []string) {
	for i := range 51 {
		list = append(list, fmt.Sprint("filler-", i))
	}
	return list
}

// addCollection makes its fillers internal, so that * leaves them out and the test stays quick.
func (s *setup) addCollection(tr *tree) []offer {
	r := tr.inRepo("acme/many:")
	r.isAlwaysWhole = true
	for _, name := range fillerNames() {
		text := strings.Replace(gittest.Skill(name, name), "\n---", "\nmetadata:\n  internal: true\n---", 1)
		tr.add(treeFile{path: path.Join(docsPlace, name, "SKILL.md"), text: text})
	}
	s.push("acme/many", tr)
	return s.addSpecs(r)
}

// addPlugin has a marketplace pin the tree as a plugin, whose skills are those directly in skills/.
func (s *setup) addPlugin(tr *tree) []offer {
	if len(tr.inOrder(topPlace)) == 0 {
		tr.finish(tr.newSkill(topPlace, topPlace+"/lint"), "")
	}
	pinned := s.push("acme/ops", tr)
	s.push("acme/ops", &tree{files: []treeFile{{path: topPlace + "/later/SKILL.md", text: gittest.Skill("later", "later")}}})
	_, err := s.gitHost.Commit("acme/market", gittest.Commit{Files: marketplaceOf(s.gitHost.CloneURL("acme/ops"), "sha", pinned)})
	must(s.t, err)
	direct := slices.DeleteFunc(tr.inOrder(topPlace), func(skill *drawnSkill) bool { return skill.name == innerName })
	return s.addSpecs(remote{prefix: "acme/market:ops/", scanned: direct})
}

// serve returns the host and port of a new server.
func (s *setup) serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	s.t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// addSite publishes one skill of each name. The older index has plain files only, and lists what is served.
func (s *setup) addSite(tr *tree) []offer {
	version := rapid.SampledFrom([]sitetest.Version{sitetest.V2, sitetest.V1}).Draw(s.t, "index")
	var site sitetest.Site
	r := remote{prefix: "http://" + s.serve(&site) + ":"}
	published := map[string]gittest.Commit{}
	for _, drawn := range tr.inOrder(collectionPlaces...) {
		if _, isTaken := published[drawn.name]; isTaken || drawn.name == innerName {
			continue
		}
		skill, files := tr.alone(drawn, ".")
		if version == sitetest.V1 {
			files = gittest.Commit{Files: gittest.Files{}}
			for name, file := range skill.own {
				file.executable = false
				skill.own[name], files.Files[name] = file, file.text
			}
		}
		published[skill.name], r.scanned = files, append(r.scanned, skill)
	}
	site.Publish(version, published)
	return s.addSpecs(r)
}

func (s *setup) addArchive(tr *tree) []offer {
	wrapper := rapid.SampledFrom([]string{".", "kit-1.0"}).Draw(s.t, "wrapper")
	// A link that leaves an archive has it refused whole.
	files := tr.below(wrapper, func(file treeFile) bool { return !strings.HasSuffix(file.link, outsideFile) })
	var site sitetest.Site
	name := rapid.SampledFrom([]string{"/kit.zip", "/kit.tar.gz"}).Draw(s.t, "format")
	if path.Ext(name) == ".zip" {
		site.Put(name, sitetest.Zip(files))
	} else {
		site.Put(name, sitetest.TarGz(files))
	}
	return s.addSpecs(tr.packed("http://" + s.serve(&site) + name + ":"))
}

// addImage spreads the tree over two layers. The lower one has more, which the upper replaces or deletes.
func (s *setup) addImage(tr *tree) []offer {
	isScript := func(file treeFile) bool { return file.executable }
	lower, upper := tr.below(".", isScript), tr.below(".", func(file treeFile) bool { return !isScript(file) })
	for _, skill := range tr.skills {
		lower.Files[skill.dir+"/SKILL.md"] = gittest.Skill("replaced", "replaced")
		lower.Files[skill.dir+"/deleted/SKILL.md"], upper.Files[skill.dir+"/.wh.deleted"] = gittest.Skill("deleted", "deleted"), ""
	}
	var registry ocitest.Memory
	registry.Put("acme/kit", "v1", ocitest.Image(lower, upper))
	return s.addSpecs(tr.packed("oci://" + s.serve(&registry) + "/acme/kit:v1#"))
}

// below returns some of the tree's files, in a directory.
func (tr *tree) below(dir string, includes func(treeFile) bool) gittest.Commit {
	commit := gittest.Commit{Files: gittest.Files{}, Executables: gittest.Files{}, Links: map[string]string{}}
	for _, file := range tr.files {
		switch name := path.Join(dir, file.path); {
		case !includes(file):
		case file.link != "":
			commit.Links[name] = file.link
		case file.executable:
			commit.Executables[name] = file.text
		default:
			commit.Files[name] = file.text
		}
	}
	return commit
}

// alone returns a skill without what lies outside it, and its files as they are on disk, in a directory.
func (tr *tree) alone(drawn *drawnSkill, dir string) (*drawnSkill, gittest.Commit) {
	skill := *drawn
	skill.own, skill.named = maps.Clone(skill.own), maps.Clone(skill.named)
	for name, file := range skill.named {
		file.outOfReach = true
		skill.named[name] = file
	}
	maps.DeleteFunc(skill.own, func(_ string, file servedFile) bool { return file.byLink })
	var own tree
	for _, file := range tr.files {
		var isInside bool
		if file.path, isInside = strings.CutPrefix(file.path, skill.dir+"/"); isInside {
			own.files = append(own.files, file)
		}
	}
	// A link that leaves an archive has it refused whole.
	return &skill, own.below(dir, func(file treeFile) bool { return !strings.HasPrefix(file.link, "../") })
}
