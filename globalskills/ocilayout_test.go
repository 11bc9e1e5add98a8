package globalskills

import (
	"archive/tar"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/ocitest"
)

const (
	skillType      = "application/vnd.agentskills.skill.v1"
	collectionType = "application/vnd.agentskills.collection.v1"
	title          = ocispec.AnnotationTitle
)

func packed(files gittest.Files) []byte {
	return ocitest.Gzip(ocitest.Tar(gittest.Commit{Files: files}))
}

func agentSkill(name string) ocitest.Node { return agentSkillWith(name, ok(name)) }

func agentSkillWith(name, main string) ocitest.Node {
	config := ocitest.Blob("application/vnd.agentskills.skill.config.v1+json", []byte(`{"name": "`+name+`"}`))
	files := packed(gittest.Files{name + "/SKILL.md": main, name + "/a": "A"})
	return ocitest.Manifest(skillType, config, ocitest.Blob("application/vnd.agentskills.skill.content.v1.tar+gzip", files))
}

// memberAt is a skill's entry in a collection, as the Arconia CLI writes it: without a size.
func memberAt(name, ref string, node ocitest.Node) ocitest.Node {
	node.Size = 0
	return node.With("io.agentskills.skill.name", name).With("io.agentskills.skill.ref", ref)
}

func collectionOf(members ...ocitest.Node) ocitest.Node {
	index := ocitest.Index(collectionType, members...)
	index.Children = nil // they lie in their own repositories
	return index
}

// ociLayouts holds artifacts that each have the skill deploy, with the file a.
func ociLayouts() map[string]ocitest.Node {
	atRoot := gittest.Files{"SKILL.md": ok("deploy"), "a": "A"}
	inDir := gittest.Files{"deploy/SKILL.md": ok("deploy"), "deploy/a": "A"}
	provenance := ocitest.Artifact("", ocitest.Blob("application/vnd.in-toto+json", []byte(`{"_type": "x"}`)))
	attestation := provenance.On("unknown", "unknown").With("vnd.docker.reference.type", "attestation-manifest")
	file := func(name string, data []byte) ocitest.Node {
		return ocitest.Blob(ocispec.MediaTypeImageLayer, data).With(title, name)
	}
	return map[string]ocitest.Node{
		"agentskills": agentSkill("deploy"),
		"collection":  ocitest.Index(collectionType, agentSkill("deploy").With("io.agentskills.skill.name", "deploy")),
		"toolhive": ocitest.Index("dev.toolhive.skills.v1",
			imageOf(gittest.Files{"SKILL.md": ok("other")}).On("linux", "arm64"), imageOf(atRoot).On("linux", "amd64")),
		"kagent":   imageOf(atRoot),
		"buildkit": ocitest.Index("", attestation, imageOf(atRoot).On("linux", "arm64")),
		"nested":   ocitest.Index("", ocitest.Index("", imageOf(atRoot).On("linux", "amd64"), attestation)),
		"ramalama": ocitest.Artifact("application/vnd.cncf.skill.manifest.v1+json",
			ocitest.Blob("application/x-gzip", packed(inDir)).With(title, "tmp8f3k.tar.gz")),
		"oras-directory": ocitest.Artifact(skillType, ocitest.Blob(ocispec.MediaTypeImageLayerGzip, packed(inDir)).
			With(title, "deploy").With("io.deis.oras.content.unpack", "true")),
		"oras-files": ocitest.Artifact(skillType, file("SKILL.md", []byte(ok("deploy"))), file("a", []byte("A")),
			file("sample.tgz", packed(gittest.Files{"a": "unpacked"}))),
		"plain-tar": ocitest.Artifact(skillType, ocitest.Blob(ocispec.MediaTypeImageLayer, ocitest.Tar(gittest.Commit{})),
			ocitest.Blob(ocispec.MediaTypeImageLayer, ocitest.Tar(gittest.Commit{Files: inDir})),
			ocitest.Blob("application/json", []byte(`{"signed": true}`))),
	}
}

func TestEachOCILayoutFromARealRegistry(t *testing.T) {
	t.Parallel()
	o := newOCIWorld(t)
	registry := o.serveReal(false)
	for tag, node := range ociLayouts() {
		t.Log(tag)
		must(t, registry.Push(t.Context(), kit, tag, node))
		o.cfg.Lock = nil
		o.emptyCache()
		o.fetch(o.at(":"+tag)).has("deploy", "").reads("a", "A")
		requests := 1
		if tag == "collection" {
			requests++ // for the member, beside the index
		}
		o.fetch(o.at(":"+tag+"#deploy")).has("deploy", "").took(requests)
		o.fetch(o.at("@"+node.Digest.String())).has("deploy", "").took(1)
		o.fetch(o.at(":"+tag+"#deplo")).has("", "skill_not_found").says("deploy")
		o.cfg.Lock = o.lock(o.at(":" + tag))
		o.emptyCache()
		o.fetch(o.at(":"+tag)).has("deploy", "").reads("a", "A")
		o.fetch(o.at(":"+tag)).has("deploy", "").took(0)
	}
	o.cfg.Lock = nil
	o.fetch(o.at(":absent")).has("", "fetch_failed").says("manifest unknown")
}

func TestImagesThatSkopeoCopied(t *testing.T) {
	t.Parallel()
	skopeo := gittest.Need(t, "skopeo")
	from := newOCIWorld(t)
	from.Put(kit, "v1", ocitest.Image(
		gittest.Commit{Files: gittest.Files{"SKILL.md": ok("old"), "b": "B"}},
		gittest.Commit{Files: gittest.Files{"SKILL.md": ok("deploy"), ".wh.b": "", "a": "A"}}))
	for _, c := range []struct{ flags, mediaType string }{
		{"--format v2s2", "vnd.docker.image.rootfs"},
		{"--dest-compress-format zstd", "tar+zstd"},
	} {
		to := newOCIWorld(t)
		to.serveReal(false)
		args := strings.Fields("--insecure-policy copy --src-tls-verify=false --dest-tls-verify=false " + c.flags)
		repo := "/" + kit + ":v1"
		cmd := exec.CommandContext(t.Context(), skopeo,
			append(args, "docker://"+from.host+repo, "docker://"+to.host+repo)...)
		cmd.Env = gittest.Environ(ocitest.SkopeoVariables(t.TempDir())...)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		to.fetch("oci://"+to.host+repo).has("deploy", "").reads("a", "A").lists("SKILL.md a")
		if !to.cacheHolds(c.mediaType) {
			t.Errorf("skopeo made no layer of the type %s", c.mediaType)
		}
	}
}

func TestLayersStackInOrder(t *testing.T) {
	t.Parallel()
	o := newOCIWorld(t)
	o.Put(kit, "v1", ocitest.Image(gittest.Commit{
		Files: gittest.Files{
			"./skills/deploy/SKILL.md": ok("deploy"), "skills/deploy/a": "old", "skills/deploy/gone/x": "",
			"skills/deploy/docs/old": "", "skills/deploy/was-dir/x": "", "skills/deploy/was-file": "",
			"skills/dropped/SKILL.md": ok("dropped"), "shared/rules": "R",
		},
		Links: map[string]string{"bin/sh": "/bin/busybox", "etc/up": "../../.."},
	}, gittest.Commit{
		Files: gittest.Files{
			"/skills/deploy/a": "A", "skills/.wh.dropped": "", "skills/deploy/.wh.gone": "", "skills/deploy/.wh.a": "",
			"skills/deploy/docs/+new": "", "skills/deploy/docs/.wh..wh..opq": "",
			"skills/deploy/was-dir": "", "skills/deploy/was-file/x": "",
		},
		Executables: gittest.Files{"skills/deploy/run": "echo"},
		Links:       map[string]string{"skills/deploy/rules": "/shared/rules", "skills/deploy/out": "../../../etc"},
	}))
	got := o.fetch(o.at(":v1")).has("deploy", "bad_link").reads("a", "A").reads("rules", "R")
	got.lists("SKILL.md a docs/+new rules run was-dir was-file/x")
}

func TestAHardLinkOutlastsItsOtherName(t *testing.T) {
	t.Parallel()
	o := newOCIWorld(t)
	var lower bytes.Buffer
	archive := tar.NewWriter(&lower)
	must(t, archive.WriteHeader(&tar.Header{Name: "first", Size: 1}))
	_, err := archive.Write([]byte("A"))
	must(t, err)
	must(t, archive.WriteHeader(&tar.Header{Name: "a", Typeflag: tar.TypeLink, Linkname: "./first"}))
	must(t, archive.Close())
	upper := packed(gittest.Files{"SKILL.md": ok("deploy"), ".wh.first": ""})
	o.Put(kit, "v1", ocitest.Artifact(skillType,
		ocitest.Blob(ocispec.MediaTypeImageLayer, lower.Bytes()), ocitest.Blob(ocispec.MediaTypeImageLayerGzip, upper)))
	o.fetch(o.at(":v1")).has("deploy", "").lists("SKILL.md a").reads("a", "A")
}

func TestAnImagesSecretsAreLeftOut(t *testing.T) {
	t.Parallel()
	o := newOCIWorld(t)
	o.Put(kit, "v1", imageOf(gittest.Files{"SKILL.md": ok("deploy"), ".env": "KEY=1", ".git/config": ""}))
	o.fetch(o.at(":v1")).has("deploy", "secret_file").lists("SKILL.md")
}

func TestABadArtifactNamesItsCause(t *testing.T) {
	t.Parallel()
	o := newOCIWorld(t)
	layer := ocitest.Blob(ocispec.MediaTypeImageLayerGzip, packed(gittest.Files{"SKILL.md": ok("deploy")}))
	huge, forged, endless, pathless := layer, layer, layer, layer
	huge.Size = 1 << 40
	forged.Content = bytes.Repeat([]byte("x"), len(layer.Content))
	endless.Content = make([]byte, 1<<20)
	pathless.Digest = "sha256:../../x"
	forgedManifest := imageOf(nil)
	forgedManifest.Content = imageOf(gittest.Files{"SKILL.md": ok("deploy")}).Content
	with := func(layer ocitest.Node) ocitest.Node { return ocitest.Artifact(skillType, layer) }
	for _, c := range []struct {
		node       ocitest.Node
		code, says string
	}{
		{with(huge), "too_large", "256 MiB"},
		{with(forged), "fetch_failed", "wrong digest"},
		{forgedManifest, "fetch_failed", "wrong digest"},
		{with(endless), "fetch_failed", "sends more than"},
		{with(pathless), "fetch_failed", "no valid digest"},
		{with(ocitest.Blob(layer.MediaType+"+encrypted", []byte("????"))), "invalid_archive", "tar+gzip+encrypted"},
		{imageOf(gittest.Files{"../SKILL.md": ok("deploy")}), "invalid_archive", "outside"},
		{imageOf(gittest.Files{"README.md": ""}), "skill_not_found", "no skills"},
		{ocitest.Blob("text/html", []byte("<html>Sign in</html>")), "fetch_failed", "web page"},
		{ocitest.Blob("application/json", []byte(`{"schemaVersion": 1}`)), "fetch_failed", "schema 1"},
	} {
		o.emptyCache()
		o.Put(kit, "v1", c.node)
		o.fetch(o.at(":v1")).has("", c.code).says(c.says)
	}
}

func TestADamagedDownloadInTheCacheIsFetchedAgain(t *testing.T) {
	t.Parallel()
	o := newOCIWorld(t)
	o.fetch(o.at(":v1")).took(2)
	files, err := filepath.Glob(filepath.Join(o.cfg.Cache.StorePath(), "objects", "*", "*", "content"))
	must(t, err)
	for _, file := range files {
		must(t, os.WriteFile(file, []byte("edited"), 0o644))
	}
	o.fetch(o.at(":v1#deploy")).has("deploy", "").reads("a", "A").took(3)
	o.fetch(o.at(":v1#.")).has("deploy", "").took(1)
}

// withMembers gives acme/kit:v1 a collection of skills, each in a repository of its own.
func (o *ociWorld) withMembers(names ...string) (members []ocitest.Node) {
	for _, name := range names {
		o.Put("acme/"+name, "1.0", agentSkill(name))
		members = append(members, memberAt(name, o.host+"/acme/"+name+":1.0", agentSkill(name)))
	}
	o.Put(kit, "v1", collectionOf(members...))
	return members
}

func TestACollectionGivesOnlyTheNamedSkills(t *testing.T) {
	t.Parallel()
	o := newOCIWorld(t)
	o.withMembers("deploy", "review")
	o.Put("acme/deploy", "1.0", agentSkill("moved")) // the digest counts, not the tag
	if got := o.fetch(o.at(":v1#deploy")).has("deploy", "").took(3).first(); got.Path != "deploy/SKILL.md" {
		t.Errorf("the path is %s", got.Path)
	}
	o.fetch(o.at(":v1#deplo")).has("", "skill_not_found").says("deploy").took(1)
	o.fetch(o.at(":v1")).has("deploy review", "").took(5)
}

func TestABadMemberOfACollectionCostsOnlyItself(t *testing.T) {
	t.Parallel()
	o := newOCIWorld(t)
	members := o.withMembers("deploy", "review")
	bad := imageOf(gittest.Files{"../SKILL.md": ""})
	o.Put("acme/bad", "1.0", bad)
	o.Put(kit, "v1", collectionOf(append(members, memberAt("bad", o.host+"/acme/bad:1.0", bad))...))
	o.fetch(o.at(":v1")).has("deploy review", "invalid_archive")
	o.fetch(o.at(":v1#bad")).has("", "invalid_archive")

	o.withMembers("deploy", "lint")
	o.Remove("acme/lint", agentSkill("lint").Digest.String())
	o.fetch(o.at(":v1#deploy"), o.at(":v1#lint")).has("deploy", "fetch_failed").says("lint")
	o.fetch(o.at(":v1")).has("deploy", "fetch_failed").says("lint")
	o.withMembers("deploy", "lint")
	o.fetch(o.at(":v1")).has("deploy lint", "")
}

func TestACollectionsMembersInAnotherRegistry(t *testing.T) {
	t.Parallel()
	o, origin := newOCIWorld(t), newOCIWorld(t)
	members := origin.withMembers("deploy")
	o.Put(kit, "v1", collectionOf(members...))
	o.cfg.Host.Sources = sourcePolicy(t, o.host)
	o.fetch(o.at(":v1#deploy")).has("", "source_denied")
	if asked := origin.Stats("").Requests; asked > 0 {
		t.Errorf("the other registry got %d requests", asked)
	}
	o.Put(kit, "copy", agentSkill("deploy")) // as in a mirror
	o.fetch(o.at(":v1#deploy")).has("deploy", "")

	o.emptyCache()
	o.cfg.Host.Sources = nil
	o.Remove(kit, members[0].Digest.String())
	o.fetch(o.at(":v1#deploy")).has("deploy", "").reads("a", "A")
	o.fetch(o.at(":v1")).has("deploy", "").took(1)
}
