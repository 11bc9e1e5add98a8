package catalog

import (
	"compress/gzip"
	"database/sql"
	"io"
	"os"
	"testing"
)

// unpackVersion1 makes the world's file the one that registry/testdata/version1/write.sh wrote.
func (w *world) unpackVersion1() {
	packed, err := os.Open("testdata/version1.db.gz")
	w.must(err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	w.must(err)
	data, err := io.ReadAll(unpacked)
	w.must(err)
	w.must(os.WriteFile(w.path, data, 0o600))
}

func TestVersion1OpensWhole(t *testing.T) {
	w := newWorld(t)
	w.unpackVersion1()
	c := w.openWith(Config{Subscriptions: []string{"team", "ops", "lab"}})
	served := map[string]bool{}
	for _, skill := range w.set(c).All() {
		doc, err := skill.Content.Document(t.Context())
		w.must(err)
		served[skill.Name+"="+doc.Body] = true
		if skill.Name == "refund" && w.file(skill, "go.sh") != "echo refunded\n" {
			t.Errorf("go.sh is %q", w.file(skill, "go.sh"))
		}
	}
	for _, want := range []string{"deploy=English\n", "deploy=Japanese\n", "draft=# draft\n", "refund=Run go.sh.\n"} {
		if !served[want] {
			t.Errorf("%q is missing from %v", want, served)
		}
	}

	revoked := w.openWith(Config{Subscriptions: []string{"ops", "lab"}})
	w.want(revoked, "draft=# draft\n warning:revoked error:revoked")
	w.must(revoked.Restore(t.Context(), "ops"))
	w.want(revoked, "draft=# draft\n rotate=Rotate.\n error:revoked")
}

func TestVersion1TrustsOnlyAnAgentsNewestToken(t *testing.T) {
	w := newWorld(t)
	w.unpackVersion1()
	offline := func(token string) *HTTPClient {
		client, err := NewHTTPClient(HTTPConfig{Token: token})
		w.must(err)
		return client
	}
	db, err := sql.Open("sqlite", w.path)
	w.must(err)
	for rowid, token := range map[int]string{0: "older", 2: "newest"} {
		_, err = db.ExecContext(t.Context(), `INSERT INTO tokens (rowid, registry, digest, claim, standing, agent, own_subscription)
			SELECT ?, registry, ?, '', standing, agent, own_subscription FROM tokens WHERE rowid = 1`,
			rowid, offline(token).Account().TokenDigest)
		w.must(err)
	}
	w.must(db.Close())
	w.want(w.openWith(Config{Client: offline("older")}), "error:sync_failed")
	w.want(w.openWith(Config{Client: offline("newest")}), "draft=# draft\n")
}
