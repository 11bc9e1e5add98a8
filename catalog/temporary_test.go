package catalog

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/skilldriver/skilldriver/cache"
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

	copied, err := openCopy(t.Context(), Config{Path: w.path, Client: w.client("token"), Subscriptions: held})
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

func TestOpenOrCopy(t *testing.T) {
	w := newWorld(t)
	w.put("team", "a=1")
	cfg := Config{Client: w.client("token"), Subscriptions: []string{"team"}}
	open := func() *Catalog {
		c, err := OpenOrCopy(t.Context(), cfg)
		w.must(err)
		t.Cleanup(func() { w.must(c.Close()) })
		return c
	}
	w.want(w.tick(open()), "a=1") // there is no cache

	cfg.Cache = cache.Open(t.TempDir())
	c := w.tick(open())
	if want := filepath.Join(cfg.Cache.CatalogPath(), cfg.Client.Account().FileName()); c.Path() != want {
		t.Errorf("the file is %s, want %s", c.Path(), want)
	}
	w.want(open(), "a=1")

	cfg.Path = filepath.Join(c.Path(), "below-a-file.db")
	if _, err := OpenOrCopy(t.Context(), cfg); err == nil {
		t.Error("a path that cannot exist passed for an empty catalog")
	}
}
