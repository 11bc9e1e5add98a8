package globalskills

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/internal/ocitest"
	"github.com/skilldriver/skilldriver/internal/sitetest"
)

func init() { backends["archive"] = newArchiveBackend }

// An archiveBackend redirects from /latest.zip to the newest version, as a release page does.
type archiveBackend struct {
	*webHost
	version, redirects atomic.Int32
}

func newArchiveBackend(w *world) backend {
	b := &archiveBackend{}
	b.webHost = newWebHost(w, func(w http.ResponseWriter, r *http.Request, site http.Handler) {
		if r.URL.Path != "/latest.zip" {
			site.ServeHTTP(w, r)
			return
		}
		b.redirects.Add(1)
		http.Redirect(w, r, b.path(), http.StatusFound)
	})
	return b
}

func (b *archiveBackend) sendsAll()                {}
func (b *archiveBackend) path() string             { return fmt.Sprintf("/v%d.zip", b.version.Load()) }
func (b *archiveBackend) spec(skill string) string { return b.URL + "/latest.zip:" + skill }
func (b *archiveBackend) remove()                  { b.Remove(b.path()) }
func (b *archiveBackend) requestCount() int        { return b.Stats("").Requests - int(b.redirects.Load()) }

func (b *archiveBackend) publish(files gittest.Files) {
	maps.Copy(b.files, files)
	b.version.Add(1)
	b.Put(b.path(), sitetest.Zip(gittest.Commit{Files: b.files}))
}

func kitArchive(prefix, a string) gittest.Commit {
	return gittest.Commit{
		Files: gittest.Files{
			prefix + "skills/deploy/SKILL.md": ok("deploy"), prefix + "shared/a": a, prefix + "skills/other/SKILL.md": ok("other"),
		},
		Executables: gittest.Files{prefix + "skills/deploy/run.sh": "true"},
		Links:       map[string]string{prefix + "skills/deploy/a": "../../shared/a"},
	}
}

func TestEveryFormOfArchive(t *testing.T) {
	w := newWeb(t)
	for name, content := range map[string][]byte{
		"/kit.zip":     sitetest.Zip(kitArchive("", "A")),
		"/main.ZIP":    sitetest.Zip(kitArchive("kit-main/", "A")),
		"/kit.tar":     ocitest.Tar(kitArchive("./", "A")),
		"/v1.2.tar.gz": sitetest.TarGz(kitArchive("kit-1.2/", "A")),
		"/kit@1.0.tgz": sitetest.TarGz(kitArchive("package/", "A")),
	} {
		w.site.Put(name, content)
		got := w.get(name+":deploy").has("deploy", "").took(1).at("skills/deploy/SKILL.md").reads("a", "A")
		if info, err := os.Stat(filepath.Join(got.first().Dir, "run.sh")); err != nil || info.Mode()&0o100 == 0 && os.PathSeparator == '/' {
			t.Errorf("%s: the script is not executable: %v", name, err)
		}
		w.get(name).has("deploy other", "").took(1)
		if sent := w.site.Stats("").Bytes; sent > 0 {
			t.Errorf("%s was sent again", name)
		}
	}
	for _, prefix := range []string{"", "lone/"} {
		files := gittest.Files{prefix + "SKILL.md": ok("lone"), prefix + "a": "A", prefix + ".env": "KEY=1", "__MACOSX/._a": ""}
		w.site.Put("/lone.skill", sitetest.Zip(gittest.Commit{Files: files}))
		w.get("/lone.skill").has("lone", "secret_file").at(prefix + "SKILL.md").lists("SKILL.md a")
	}
}

func TestGarbledNamesInAZipAreReported(t *testing.T) {
	w := newWeb(t)
	const inGBK = "\xd6\xd0\xce\xc4.txt"
	w.site.Put("/kit.zip", sitetest.Zip(gittest.Commit{Files: gittest.Files{"SKILL.md": ok("lone"), inGBK: ""}}))
	w.get("/kit.zip").has("lone", "invalid_archive").says("UTF-8")
}

func TestABadArchiveKeepsTheLastGoodCopy(t *testing.T) {
	w := newWeb(t)
	good := sitetest.TarGz(kitArchive("", "A"))
	w.site.Put("/kit.tgz", good)
	w.get("/kit.tgz:deploy")
	for cause, content := range map[string][]byte{
		"damaged": good[:len(good)/2], "web page": []byte("<html>"), "not a zip": nil,
	} {
		w.site.Put("/kit.tgz", content)
		w.get("/kit.tgz:deploy").has("deploy", "stale").says(cause)
	}
	w.site.SetFault(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Content-Length", "300000000")
	})
	w.get("/kit.tgz:deploy").has("deploy", "stale").says("256 MiB")
}

func TestALockedArchiveThatWasReplaced(t *testing.T) {
	w := newWeb(t)
	w.site.Put("/kit.zip", sitetest.Zip(kitArchive("", "A")))
	w.cfg.Lock = w.lock(w.site.URL + "/kit.zip:deploy")
	w.site.Put("/kit.zip", sitetest.Zip(kitArchive("", "B")))
	w.get("/kit.zip:deploy").reads("a", "A").took(0)
	w.emptyCache()
	w.get("/kit.zip:deploy").has("", "lock_mismatch").says("lock --update")
}

func TestARegistryGivesNoSignedURL(t *testing.T) {
	if err := CheckRemote("https://example.com/kit.zip?ref=v1:deploy"); err != nil {
		t.Error(err)
	}
	if err := CheckRemote("https://example.com/kit.zip?sig=hush"); err == nil || strings.Contains(err.Error(), "hush") {
		t.Errorf("got %v", err)
	}
}

func TestWhichQueriesNameOneArchive(t *testing.T) {
	w := newWeb(t)
	for queries, isSame := range map[[2]string]bool{
		{"?sha=v1", "?sha=v2"}:       false,
		{"?edition=1", "?edition=2"}: false,
		{"?X-Amz-Date=1&X-Amz-Signature=a", "?X-Amz-Date=2&X-Amz-Signature=b"}: true,
		{"?ref=v1&private_token=a", "?ref=v2&private_token=a"}:                 false,
	} {
		keys := []string{w.requests(w.site.URL + "/kit.zip" + queries[0])[0].Key(), w.requests(w.site.URL + "/kit.zip" + queries[1])[0].Key()}
		if got := len(slices.Compact(keys)) == 1; got != isSame {
			t.Errorf("%q have the keys %q", queries, keys)
		}
	}
}

func TestAMissingSkillNamesTheKindOfSource(t *testing.T) {
	w := newWeb(t)
	w.site.Put("/kit.zip", sitetest.Zip(kitArchive("", "A")))
	w.get("/kit.zip:absent").has("", "skill_not_found").says("the archive has no skill named")
	w.get("/kit.zip:absent/*").has("", "skill_not_found").says("the archive has no skills under")
	o := newOCIWorld(t)
	o.fetch(o.at(":v1#absent")).has("", "skill_not_found").says("the artifact has no skill named")
}

func TestANamelessSkillAtTheRootIsNamedAfterItsArchive(t *testing.T) {
	w := newWeb(t)
	nameless := gittest.Commit{Files: gittest.Files{"SKILL.md": "---\ndescription: Ships.\n---\nShip it.\n"}}
	w.site.Put("/deploy.tar.gz", sitetest.TarGz(nameless))
	spec := w.site.URL + "/deploy.tar.gz:"
	named := func(spec string) {
		t.Helper()
		if got := w.fetch(spec); got.Err() != nil || got.first().Name != "deploy" {
			t.Fatalf("%s gave %v and %v", spec, got.Set.All(), got.Set.Problems())
		}
	}
	named(spec + "*")
	named(spec + "deploy")

	// A released lock has the extension in the name, and may have it in the spec.
	pin := w.lockPlugins(spec + "deploy").Skills()[0]
	pin.Name = "deploy.tar.gz"
	for _, skill := range []string{"*", pin.Name} {
		pin.Spec = spec + skill
		var err error
		w.cfg.Lock, err = newLock([]LockedSkill{pin})
		must(t, err)
		w.emptyCache()
		named(pin.Spec)
	}
}
