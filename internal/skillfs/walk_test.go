package skillfs

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

// texts maps paths to content. "-> target" makes a link.
type texts map[string]string

func (t texts) fs() fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range t {
		fsys[name] = &fstest.MapFile{Data: []byte(text), Mode: 0o644}
		if target, isLink := strings.CutPrefix(text, "-> "); isLink {
			fsys[name] = &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
		}
	}
	return fsys
}

func skill(name, body string) string { return "---\nname: " + name + "\ndescription: d\n---\n" + body }

func committed(fsys fs.FS) *Tree { return &Tree{FS: fsys, Root: ".", Committed: true} }

func locate(t *testing.T, reader *Reader, main string) *Folder {
	t.Helper()
	folder, err := reader.Locate(main)
	if err != nil {
		t.Fatal(err)
	}
	return folder
}

func list(t *testing.T, tree *Tree, main string, options Options) *Listing {
	t.Helper()
	reader := NewReader(tree)
	listing, err := reader.List(t.Context(), locate(t, reader, main), options)
	if err != nil {
		t.Fatal(err)
	}
	return listing
}

// paths gives each file's path, with the names of its owners.
func paths(files []File) string {
	var words []string
	for _, file := range files {
		word := file.Path
		for _, owner := range file.Owners {
			word += ":" + owner.Name
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func want(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("\n got %s\nwant %s", got, want)
	}
}

var neighbours = texts{
	"outer/SKILL.md": skill("outer", ""), "outer/notes.md": "x",
	"outer/a/SKILL.md":       skill("a", "../notes.md ../../prod/run.sh ../../shared/a.md"),
	"outer/a/own.md":         "x",
	"outer/a/borrowed":       "-> ../../prod/run.sh",
	"outer/a/docs/skill.md":  "# A page",
	"outer/a/inner/SKILL.md": skill("inner", "../../../shared/inner.md"),
	"outer/a/inner/linked":   "-> ../../../shared/a.md",
	"prod/SKILL.md":          skill("production", ""), "prod/run.sh": "x", "shared/a.md": "x", "shared/inner.md": "x",
}

func TestOwners(t *testing.T) {
	tree, options := NewTree(neighbours.fs()), Options{Outside: true, Owners: true}
	listing := list(t, tree, "outer/a/SKILL.md", options)
	want(t, paths(listing.Files), "SKILL.md borrowed:production docs/skill.md inner/SKILL.md:inner inner/linked:inner own.md")
	want(t, paths(listing.Outside), "../../prod/run.sh:production ../../shared/a.md ../../shared/inner.md ../notes.md:outer")
	for _, listed := range slices.Concat(listing.Files, listing.Outside) {
		reader := NewReader(tree)
		found, err := reader.Find(t.Context(), locate(t, reader, "outer/a/SKILL.md"), listed.Path, options)
		if err != nil {
			t.Error(err)
		}
		want(t, paths([]File{found}), paths([]File{listed}))
	}
}

func TestWithholdingASkillDropsWhatOnlyItNames(t *testing.T) {
	options := Options{Outside: true, Withhold: func(owner Owner) bool { return owner.Name != "outer" }}
	listing := list(t, NewTree(neighbours.fs()), "outer/a/SKILL.md", options)
	want(t, paths(listing.Files), "SKILL.md docs/skill.md own.md")
	want(t, paths(listing.Outside), "../../shared/a.md ../notes.md:outer")
}

func TestRecordedOwners(t *testing.T) {
	tree := committed(texts{"a/SKILL.md": skill("a", "../prod/run.sh"), "a/own": "x", "prod/run.sh": "x"}.fs())
	tree.Owners = map[string][]Owner{
		"prod/run.sh": {{Path: "prod/SKILL.md", Name: "production"}},
		"a/own":       {{Path: "a/SKILL.md", Name: "a"}, {Path: "SKILL.md", Name: "root"}}, // as other skills see it
	}
	listing := list(t, tree, "a/SKILL.md", Options{Outside: true, Owners: true})
	want(t, paths(slices.Concat(listing.Files, listing.Outside)), "SKILL.md own ../prod/run.sh:production")
}

func TestTheSetOfLockVersion1(t *testing.T) {
	tree := committed(texts{
		"a/SKILL.md": skill("a", "../node_modules/p/a.md"), "node_modules/p/a.md": "x",
		"a/.env": "x", "a/.venv/a.py": "x", "a/Thumbs.db": "x", "a/tab\there": "x", "a/node_modules/a.js": "x", "a/.DS_Store": "x",
	}.fs())
	now := list(t, tree, "a/SKILL.md", Options{Outside: true})
	want(t, paths(slices.Concat(now.Files, now.Outside)), ".env SKILL.md")
	locked := list(t, tree, "a/SKILL.md", Options{Outside: true, LockV1: true})
	want(t, paths(slices.Concat(locked.Files, locked.Outside)), ".env .venv/a.py SKILL.md Thumbs.db tab\there ../node_modules/p/a.md")
}

func TestNamesThatCannotBeCopiedAreReported(t *testing.T) {
	for _, name := range []string{"readme", "skill.md", "new\nline", strings.Repeat("d/", MaxDepth) + "f"} {
		reader := NewReader(NewTree(texts{"SKILL.md": "x", "README": "x", name: "x"}.fs()))
		problems, err := reader.Check(t.Context(), locate(t, reader, "SKILL.md"))
		if err != nil {
			t.Fatal(err)
		}
		if len(problems) != 1 {
			t.Errorf("%q: got the problems %v", name, problems)
		}
		want(t, paths(list(t, reader.Tree, "SKILL.md", Options{}).Files), "README SKILL.md")
	}
}

// countingFS notes what is asked of it, from one goroutine.
type countingFS struct {
	fstest.MapFS
	calls  int
	opened []string
}

func (c *countingFS) Open(name string) (fs.File, error) {
	c.opened = append(c.opened, name)
	return c.MapFS.Open(name)
}

func (c *countingFS) ReadDir(name string) ([]fs.DirEntry, error) {
	c.calls++
	return c.MapFS.ReadDir(name)
}

func (c *countingFS) Lstat(name string) (fs.FileInfo, error) {
	c.calls++
	return c.MapFS.Lstat(name)
}

func TestNestedSkillsShareTheirReads(t *testing.T) {
	for _, last := range []string{"x", "-> data"} {
		files := texts{}
		var mains []string
		for dir := "s"; len(mains) < 60; dir += "/s" {
			mains = append(mains, dir+"/SKILL.md")
			files[dir+"/SKILL.md"], files[dir+"/data"], files[dir+"/last"] = "x", "x", last
		}
		counted := &countingFS{MapFS: files.fs()}
		reader := NewReader(NewTree(counted))
		for _, main := range mains {
			folder, err := reader.LocateIn(parentOf(main), main, nil)
			if err == nil {
				_, err = reader.Check(t.Context(), folder)
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if counted.calls > 3*len(files) {
			t.Errorf("with %q: %d reads for %d files", last, counted.calls, len(files))
		}
	}
}

// BenchmarkList should take as long for each file, whatever their number.
func BenchmarkList(b *testing.B) {
	for _, count := range []int{1000, 5000} {
		b.Run(fmt.Sprint(count, " rules and files"), func(b *testing.B) {
			files := texts{"SKILL.md": "x"}
			var rules strings.Builder
			for i := range count {
				files[fmt.Sprintf("refs/file%d.md", i)] = "x"
				fmt.Fprintf(&rules, "*gen%d*\n", i)
			}
			files[".gitignore"] = rules.String()
			fsys := files.fs()
			for b.Loop() {
				reader := NewReader(NewTree(fsys))
				folder, _ := reader.Locate("SKILL.md")
				if _, err := reader.List(b.Context(), folder, Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
