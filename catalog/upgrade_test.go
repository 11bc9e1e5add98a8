package catalog

import (
	"compress/gzip"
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
