package catalog

import (
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/feed/feedtest"
	"github.com/skilldriver/skilldriver/skills"
)

func (w *world) file(skill *skills.Skill, path string) string {
	w.t.Helper()
	file, err := skill.Content.Open(w.t.Context(), path)
	w.must(err)
	defer file.Close()
	data, err := io.ReadAll(file)
	w.must(err)
	return string(data)
}

func TestEveryFieldSurvives(t *testing.T) {
	w := newWorld(t)
	updated := time.Date(2027, 1, 2, 10, 0, 0, 5, time.UTC)
	w.Put("team", feed.Skill{
		ID: "s1", Name: "Refund  Order", Description: "Pay: it back", Kind: "flow_template", Tags: []string{"billing", "é"},
		Version: "1.10", Source: "acme", UpdatedAt: updated,
		Content:    "---\r\nname: old\r\nlicense: MIT\r\ndisable-model-invocation: true\r\n---\r\nRun go.sh.",
		Parameters: json.RawMessage(`[{"name": "n", "type": "integer", "default": 12345678901234567890, "widget": "slider"}]`),
		Steps:      json.RawMessage(`[{"tool_name": "tap", "args": {"n": "{{n}}"}}]`),
		Files:      []feed.File{{Path: "scripts/go.sh", Executable: true, Data: []byte("\x00\xff")}, {Path: "empty"}},
	})
	skill := w.set(w.tick(w.open("token", "team"))).All()[0]
	want := skills.Skill{
		ID: "catalog:s1", Name: "Refund Order", Description: "Pay: it back", Kind: skills.KindFlowTemplate, Tags: []string{"billing", "é"},
		Version: "1.10", UpdatedAt: updated, ModelHidden: true, Tools: []string{"tap"}, Content: skill.Content,
		Origin: skills.Origin{Source: skills.SourceCatalog, Subscription: "team", Publisher: "acme"},
	}
	if !reflect.DeepEqual(*skill, want) {
		t.Errorf("got  %+v\nwant %+v", *skill, want)
	}
	doc, err := skill.Content.Document(t.Context())
	if err != nil || doc.Name != want.Name || doc.Body != "Run go.sh." || !strings.Contains(doc.Raw, "license: MIT") {
		t.Errorf("document = %+v, %v", doc, err)
	}
	files, err := skill.Content.Files(t.Context())
	w.must(err)
	var listing []string
	for _, file := range files {
		listing = append(listing, fmt.Sprintf("%s %t", file.Path, file.Executable))
		if size := len(w.file(skill, file.Path)); int64(size) != file.Size {
			t.Errorf("%s has %d bytes, and is listed with %d", file.Path, size, file.Size)
		}
	}
	if got := strings.Join(listing, ", "); got != "SKILL.flow.yaml false, SKILL.md false, empty false, scripts/go.sh true" || w.file(skill, "scripts/go.sh") != "\x00\xff" {
		t.Errorf("files = %s", got)
	}
	if _, err := skill.Content.Open(t.Context(), "../scripts/go.sh"); skills.CodeOf(err) != skills.CodeFileNotFound {
		t.Errorf("opening another path: %v", err)
	}
	flow, err := skills.LoadFlow(t.Context(), skill.Content)
	w.must(err)
	if steps, err := flow.Resolve(nil); err != nil || string(steps[0].Args) != `{"n":12345678901234567890}` {
		t.Errorf("steps = %s, %v", steps, err)
	}
}

func TestUnusualSkillsLoad(t *testing.T) {
	w := newWorld(t)
	w.Put("team", feedtest.Skill("a", ""), feedtest.Skill("b", "A rule.\r\n---\r\nMore."),
		feed.Skill{ID: "d", Content: "---\nname: dove\ndescription: Own words.\ntags: [bird]\n---\nCoo."})
	c := w.tick(w.open("token", "team"))
	w.want(c, "a= b=A rule.\n---\nMore. dove=Coo.")
	if dove := w.set(c).All()[2]; dove.Description != "Own words." || dove.Tags[0] != "bird" {
		t.Errorf("%+v", dove)
	}
}

func TestBadSkillIsWithdrawnAlone(t *testing.T) {
	w := newWorld(t)
	w.put("team", "good=1")
	c := w.open("token", "team")
	files := func(paths ...string) func(*feed.Skill) {
		return func(s *feed.Skill) {
			for _, path := range paths {
				s.Files = append(s.Files, feed.File{Path: path})
			}
		}
	}
	for _, bad := range []struct {
		spoil func(*feed.Skill)
		want  string
	}{
		{func(s *feed.Skill) { s.Kind = "hologram" }, `its kind is "hologram"`},
		{func(s *feed.Skill) { s.Name = strings.Repeat("n", skills.MaxNameLength+1) }, "name is longer"},
		{func(s *feed.Skill) { s.Description = strings.Repeat("d", skills.MaxHeaderSize+1) }, "larger than 64 KiB"},
		{func(s *feed.Skill) { s.Content = strings.Repeat("c", skills.MaxDocumentSize) }, "larger than 2 MiB"},
		{func(s *feed.Skill) { s.Content = "\x00\x01" }, "NUL"},
		{func(s *feed.Skill) { s.Content = "---\ndisable-model-invocation: true\nNever closed." }, "never closes"},
		{func(s *feed.Skill) { s.Files = make([]feed.File, feed.MaxSkillFiles) }, "more than 10000 files"},
		{files("../x"), "must be relative"},
		{files("/x"), "must be relative"},
		{files(`a\b`), "must be relative"},
		{files("a/.GIT/config"), "reserved name"},
		{files("a", "A"), "differ only in letter case"},
		{files("a", "a"), "twice"},
		{files("SKILL.md"), "twice"},
		{files("a/b/c", "a"), "both a file and a directory"},
	} {
		w.put("team", "x=1")
		w.want(w.tick(c), "good=1 x=1")
		skill := feedtest.Skill("x", "2")
		bad.spoil(&skill)
		w.Put("team", skill)
		set := w.set(w.tick(c))
		if len(set.All()) != 1 || len(set.Problems()) != 1 || !strings.Contains(set.Problems()[0].Message, bad.want) {
			t.Fatalf("%d skills and %v, want one skill and %q", len(set.All()), set.Problems(), bad.want)
		}
	}
	w.Remove("team", "x")
	w.want(w.tick(c), "good=1")
	w.wantBodies(c, 1)
	if checkFiles(&feed.Skill{Content: "x", Files: []feed.File{{Path: "a", Data: make([]byte, feed.MaxSkillBytes)}}}) == nil {
		t.Error("a skill past the limit on size was accepted")
	}
}

func TestBrokenFlowKeepsItsTextAndSaysWhy(t *testing.T) {
	w := newWorld(t)
	skill := feedtest.Skill("a", "1")
	skill.Kind, skill.Steps = "flow_template", json.RawMessage(`[{"tool_name": "t", "args": {"x": "{{nobody}}"}}]`)
	w.Put("team", skill)
	c := w.tick(w.open("token", "team"))
	w.want(c, "a=1 warning:invalid_flow_template")
	if _, err := skills.LoadFlow(t.Context(), w.set(c).All()[0].Content); err == nil || !strings.Contains(err.Error(), "{{nobody}}") {
		t.Error(err)
	}
}

// checkIncoming holds for whatever a feed sends: what is listed can be read.
func checkIncoming(t *testing.T, in incoming) {
	var u unpacker
	var skill skills.Skill
	extra := u.summary(in.record.summary, &skill)
	if u.err != nil || sortKey(&skill, extra.precedence) != in.record.key || !in.valid && extra.fault.code == "" {
		t.Fatalf("%+v, %v, %v", skill, extra, u.err)
	}
	if _, err := skills.Parse([]byte(skills.Compose(skill.Name, skill.Description, skill.Tags, in.content)), skill.Name); in.valid && err != nil {
		t.Fatalf("%+v: %v", skill, err)
	}
}

func FuzzSummary(f *testing.F) {
	f.Add(string(packSummary(&skills.Skill{ID: "a", Tags: []string{"x"}, UpdatedAt: time.Unix(-1, 1)}, extras{7, fault{"c", "m"}})))
	f.Fuzz(func(t *testing.T, packed string) {
		var u unpacker
		var first, second skills.Skill
		extra := u.summary(packed, &first)
		if u.err == nil && (u.summary(string(packSummary(&first, extra)), &second) != extra || !reflect.DeepEqual(first, second)) {
			t.Fatalf("%+v became %+v", first, second)
		}
	})
}
