package environment_test

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/cache"
	"github.com/skilldriver/skilldriver/environment"
	"github.com/skilldriver/skilldriver/githost"
	"github.com/skilldriver/skilldriver/internal/gittest"
	"github.com/skilldriver/skilldriver/skills"
)

// warmRig has acme/app in its cache, and an empty working directory.
func warmRig(t *testing.T) *rig {
	r := newRig(t, gittest.Options{})
	r.host.Push("acme/app", gittest.Commit{Tag: "v1", Files: gittest.Files{}.Fill("src", 30, 10_000)})
	r.clone("acme/app", "one")
	return r.anew()
}

func TestWarmCloneMovesOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	r := warmRig(t)
	equal(t, r.clone("acme/app", "one").Method, environment.MethodCached)
	equal(t, r.host.Stats("").Requests, 1)

	r.host.Push("acme/app", version("two"))
	r.anew().clone("acme/app", "two")
	if moved := r.host.Stats("").Bytes; moved > 5000 {
		t.Errorf("%d bytes moved for one small change", moved)
	}
	r.anew().clone("acme/app@v1", "one")
	equal(t, r.host.Stats("").Requests, 1)
}

func TestCheckoutSurvivesDeletingTheCache(t *testing.T) {
	t.Parallel()
	r := warmRig(t)
	r.host.Push("acme/app", version("two"))
	r.clone("acme/app", "two")
	must(t, os.RemoveAll(r.Cache.Path()))
	r.host.Close()
	r.isNormal("main")
	r.git("fsck", "--full")
	r.git("switch", "--detach", "v1")
}

func TestCheckoutSharesNoFileWithTheCache(t *testing.T) {
	t.Parallel()
	r := warmRig(t)
	r.clone("acme/app", "one")
	for _, pack := range filesUnder(t, r.app(), ".pack") {
		must(t, os.Chmod(pack, 0o644))
		must(t, os.Truncate(pack, 0))
	}
	equal(t, r.anew().clone("acme/app", "one").Method, environment.MethodCached)
}

func TestDamagedMirrorIsRebuilt(t *testing.T) {
	t.Parallel()
	r := warmRig(t)
	flip := func(data string) string {
		return data[:len(data)/2] + string([]byte{^data[len(data)/2]}) + data[len(data)/2+1:]
	}
	cut := func(data string) string { return data[:len(data)/2] }
	for suffix, damage := range map[string]func(string) string{".pack": flip, ".idx": cut, "manifest.json": cut} {
		file := filesUnder(t, r.Cache.Path(), suffix)[0]
		gittest.WriteFile(t, file, "", damage(read(t, file)))
		equal(t, r.anew().clone("acme/app", "one").Method, environment.MethodGit)
		equal(t, r.anew().clone("acme/app", "one").Method, environment.MethodCached)
		r.git("fsck", "--full")
	}
}

func TestCacheThatCannotBeUsedCostsOnlyAWarning(t *testing.T) {
	t.Parallel()
	r := warmRig(t)
	manifest := gittest.WriteFile(t, filesUnder(t, r.Cache.Path(), "manifest.json")[0], "",
		`{"version": 3, "files": []}`)
	message := r.clone("acme/app", "one", skills.CodeCacheFailed).Problems[0].Message
	if !strings.Contains(message, "newer") {
		t.Error(message)
	}
	equal(t, read(t, manifest), `{"version": 3, "files": []}`)

	r.Cache = cache.Open(filepath.Join(manifest, "below-a-file"))
	r.anew().clone("acme/app", "one", skills.CodeCacheFailed)
}

func TestMirrorMergesItsPacks(t *testing.T) {
	t.Parallel()
	r := warmRig(t)
	for i := range 12 { // three packs each
		r.host.Push("acme/app", version(fmt.Sprint(i)))
		equal(t, r.anew().clone("acme/app", fmt.Sprint(i)).Method, environment.MethodCached)
	}
	if packs := filesUnder(t, r.Cache.Path(), ".pack"); len(packs) > 32 {
		t.Errorf("the mirror has %d packs", len(packs))
	}
	r.Host.Offline = true
	r.anew().clone("acme/app@v1", "one", skills.CodeStale)
	r.isNormal("")
}

func TestWithdrawnAccessTakesEffectAndIsRemembered(t *testing.T) {
	t.Parallel()
	r := warmRig(t)
	r.host.SetFault(gittest.Status(http.StatusNotFound))
	_ = r.failsAs("acme/app", githost.ErrMissing)
	_ = r.failsAs("acme/app@"+r.first, githost.ErrMissing)

	r.host.SetFault(gittest.Status(http.StatusBadGateway))
	_ = r.failsAs("acme/app", githost.ErrDenied)
	r.Host.Offline = true
	equal(t, skills.CodeOf(r.failsAs("acme/app", githost.ErrDenied)), skills.CodeRepoDenied)

	r.Host.Offline = false
	r.host.SetFault(nil)
	equal(t, r.clone("acme/app", "one").Method, environment.MethodCached)
	r.Host.Offline = true
	r.anew().clone("acme/app", "one", skills.CodeStale)
}

func TestOfflineMakesNoRequest(t *testing.T) {
	t.Parallel()
	r := warmRig(t)
	r.host.Push("acme/app", on("never", "checked out"))
	r.clone("acme/app", "one")
	r.Host.Offline = true
	_ = r.anew().failsAs("acme/other", githost.ErrOffline)
	_ = r.failsAs("acme/app@never", githost.ErrOffline)
	r.clone("acme/app", "one", skills.CodeStale)
	_ = r.fails("acme/app@never", "offline")
	r.isNormal("main")
	r.clone("acme/app@v1", "one", skills.CodeStale)
	equal(t, r.host.Stats("").Requests, 0)
	r.git("switch", "never") // it is a partial clone like any other
}

func TestOutageGivesTheLastGoodCopy(t *testing.T) {
	t.Parallel()
	r := warmRig(t)
	r.host.Close()
	r.MaxStale = time.Hour
	r.clone("acme/app", "one", skills.CodeStale)
	r.isNormal("main")
	r.MaxStale = time.Millisecond
	_ = r.anew().fails("acme/app", "over the limit of 1ms")
	r.holds()
}

func TestOutageAfterTheHistoryGivesTheLastGoodCopy(t *testing.T) {
	t.Parallel()
	r := warmRig(t)
	r.host.Push("acme/app", version("two"))
	const forHistory = 3 // the refs, the commits and the trees
	r.host.SetFault(gittest.Status(http.StatusServiceUnavailable).When(func(*http.Request) bool {
		return r.host.Stats("").Requests > forHistory
	}))
	r.clone("acme/app", "one", skills.CodeStale)
	r.isNormal("main")
}

func TestAnAnswerThatIsNotWholeIsAnOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t, gittest.Options{})
	r.clone("acme/app", "one")
	for kind, body := range map[string]string{
		"application/x-git-upload-pack-advertisement": "000eversion 2\n", "text/html": "<p>Back\tsoon</p>\n",
	} {
		r.host.SetFault(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Type", kind)
			_, _ = io.WriteString(w, body)
		})
		r.anew().clone("acme/app", "one", skills.CodeStale)
	}
}

func TestSilentHostGivesTheLastGoodCopy(t *testing.T) {
	t.Parallel()
	r := warmRig(t)
	r.host.SetFault(gittest.Stall())
	message := r.clone("acme/app", "one", skills.CodeStale).Problems[0].Message
	if !strings.Contains(message, "did not answer within 4s") {
		t.Error(message)
	}
}

func TestSlowTransferIsNoOutage(t *testing.T) {
	t.Parallel()
	r := warmRig(t)
	r.host.Push("acme/app", version("two"))
	r.host.SetFault(func(w http.ResponseWriter, req *http.Request, git http.Handler) {
		if r.host.Stats("").Requests == 3 { // the first pack
			time.Sleep(4500 * time.Millisecond)
		}
		git.ServeHTTP(w, req)
	})
	r.clone("acme/app", "two")
}
