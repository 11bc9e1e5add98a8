package catalog

import (
	"errors"
	"io/fs"
	"os"
	"testing"
)

func TestATemporaryCopyKeepsSkillsAndRevocations(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	w.put("ops", "b=2")
	w.put("lab", "c=3")
	held := []string{"team", "ops", "lab"}
	first := w.tick(w.open("token", held...))
	w.must(first.Revoke(t.Context(), "ops"))
	w.must(first.Close())

	copied, err := OpenTemporary(t.Context(), Config{Path: w.path, Client: w.client("token"), Subscriptions: held})
	w.must(err)
	w.want(copied, "a=1 c=3 warning:revoked")
	w.put("team", "a=new")
	w.want(w.tick(copied), "a=new c=3 warning:revoked")

	later := w.open("token", held...)
	w.want(later, "a=1 c=3 warning:revoked")
	w.must(later.Revoke(t.Context(), "team"))
	w.want(copied, "c=3 warning:revoked warning:revoked")
	w.SetActive("lab", false)
	w.tick(later)
	w.want(copied, "warning:revoked warning:revoked error:revoked")

	w.must(copied.Close())
	if _, err := os.Stat(copied.original.copyDir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after Close, the copy's directory gives %v", err)
	}
}
