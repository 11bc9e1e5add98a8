package registry_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"testing"
	"testing/fstest"
	"time"

	"github.com/skilldriver/skilldriver/feed"
)

// publishLarge makes a subscription of one skill, and returns the bytes of its large file.
func (w *world) publishLarge(name string, size int) []byte {
	data := make([]byte, size)
	got(rand.NewChaCha8(sha256.Sum256([]byte(name))).Read(data))
	tree := folderOf(name)
	tree[name+"/a large & odd file"] = &fstest.MapFile{Data: data, Mode: 0o755}
	tree[name+"/empty"] = file("")
	w.publish(name, tree)
	check(w.t, w.Entitle(w.ctx, name, "ant"))
	return data
}

// beginPage returns an answer of which nothing has been read. A registry that stalls fails the test.
func (w *world) beginPage(subscription string) *http.Response {
	ctx, cancel := context.WithTimeout(w.ctx, 5*time.Minute)
	w.t.Cleanup(cancel)
	request := got(http.NewRequestWithContext(ctx, http.MethodGet, w.url+feed.SkillsPath(subscription), nil))
	request.Header.Set("Authorization", "Bearer "+w.setup.AgentToken)
	response, err := transport.RoundTrip(request)
	check(w.t, err)
	w.t.Cleanup(func() { response.Body.Close() })
	same(w.t, "the status", response.StatusCode, http.StatusOK)
	return response
}

func wantLargePage(t *testing.T, body, data []byte) {
	t.Helper()
	var page feed.Page
	check(t, json.Unmarshal(body, &page))
	same(t, "the skills", len(page.Skills), 1)
	skill := page.Skills[0]
	same(t, "the text", skill.Content, document(skill.Name))
	same(t, "whether the bytes arrived", bytes.Equal(skill.Files[0].Data, data), true)
	skill.Files[0].Data = nil
	same(t, "the files", skill.Files, []feed.File{{Path: "a large & odd file", Executable: true}, {Path: "empty", Data: []byte{}}})
}

func TestClientsThatDoNotReadDelayNobody(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.publish("team", folderOf("a", "b"))
		check(t, w.Entitle(w.ctx, "team", "ant"))
		team := w.mirror(w.setup.AgentToken, "team")
		same(t, "at first", team.sync(), "a b")
		w.publishLarge("huge", 41<<20) // 55 MiB in base64
		for range 7 {
			w.beginPage("huge") //nolint:bodyclose // closed at the end of the test
		}
		check(t, w.RemoveSkill(w.ctx, "a"))
		w.publish("team", folderOf("c"))
		same(t, "a change", team.sync(), "b c")
		check(t, w.Withdraw(w.ctx, "team", "ant"))
		same(t, "a revocation", team.sync(), "revoked")
	})
}

func TestEverySlowClientGetsItsWholePage(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		data := w.publishLarge("large", 15<<20)
		var bodies []io.ReadCloser
		for range 25 {
			bodies = append(bodies, w.beginPage("large").Body) //nolint:bodyclose // closed at the end of the test
		}
		check(t, bodies[0].Close()) // the client for which the page was made gives up
		first := got(io.ReadAll(bodies[1]))
		wantLargePage(t, first, data)
		var other bytes.Buffer
		for _, body := range bodies[2:] {
			other.Reset()
			got(other.ReadFrom(body))
			same(t, "whether another client's page is the same", bytes.Equal(other.Bytes(), first), true)
		}
	})
}

// Together, these pages are more than the registry keeps in memory.
func TestUsualPagesArriveFromMemoryAndDisk(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		pending := map[io.Reader][]byte{}
		for i := range 7 {
			name := fmt.Sprint("usual", i)
			data := w.publishLarge(name, 4<<20-1000)
			pending[w.beginPage(name).Body] = data //nolint:bodyclose // closed at the end of the test
		}
		for body, data := range pending {
			wantLargePage(t, got(io.ReadAll(body)), data)
		}
	})
}

func TestAPageBeingSentIsNotSharedAfterAChange(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		w.publishLarge("large", 15<<20)
		w.beginPage("large") //nolint:bodyclose // closed at the end of the test
		data := w.publishLarge("large", 5<<20)
		wantLargePage(t, got(io.ReadAll(w.beginPage("large").Body)), data) //nolint:bodyclose // as above
	})
}
