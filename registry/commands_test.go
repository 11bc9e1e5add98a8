package registry_test

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

func TestList(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		_, token := w.addBob()
		bee := w.client(w.url, token)
		for _, name := range []string{"pear", "Apple", "100%", "École"} {
			w.create(w.ant, name)
		}
		w.create(bee, "hidden")
		check(t, w.SetSkill(w.ctx, w.create(bee, "common").ID, "", registry.VisibilityWorkspace))
		check(t, w.Grant(w.ctx, w.create(bee, "lent").ID, "ann", registry.AccessRead))
		for request, want := range map[client.ListRequest]string{
			{}:                                 "100% Apple common lent pear École",
			{View: "owned"}:                    "100% Apple pear École",
			{View: "shared"}:                   "common lent",
			{Page: 2, PerPage: 4}:              "pear École",
			{Page: 1e9, PerPage: 1e9}:          "",
			{Query: " PPL "}:                   "Apple",
			{Query: "e\u0301cole"}:             "École",
			{Query: "%"}:                       "100%",
			{Query: "hidden"}:                  "",
			{View: "templates"}:                "Checklist How-to Troubleshooting",
			{View: "templates", Query: "step"}: "How-to",
			{View: "templates", TemplateLocale: "zh_CN"}:                   "检查清单 操作指南 故障排查",
			{View: "templates", TemplateLocale: "fr", PerPage: 2, Page: 2}: "Troubleshooting",
		} {
			same(t, fmt.Sprintf("%+v", request), w.names(w.ant, request), want)
		}
		same(t, "the total", got(w.ant.List(w.ctx, client.ListRequest{PerPage: 1, Page: 3})).Total, 6)

		_, other := w.replica()
		far := w.client(other, w.setup.AgentToken)
		same(t, "on another replica", w.names(far, client.ListRequest{View: "shared"}), "common lent")
		check(t, w.SetAgent(w.ctx, "ant", "bob", ""))
		check(t, w.RemoveSkill(w.ctx, "lent"))
		same(t, "under a new owner", w.names(far, client.ListRequest{}), "common hidden")
	})
}

func TestCreate(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		skill := got(w.ant.Create(w.ctx, client.CreateRequest{
			Name: "Crème  Brûlée", Description: "Order: cream, then #fire", Tags: []string{"food"},
			Content: "\uFEFF---\r\nname: other\r\nlicense: MIT\r\n---\r\nBurn it.\r\n",
		}))
		same(t, "the skill", []string{skill.Slug, skill.Name, skill.Visibility, skill.Access, skill.Version, skill.Content}, []string{
			"creme-brulee", "Crème Brûlée", "private", "manage", "1",
			"---\nname: Crème Brûlée\ndescription: 'Order: cream, then #fire'\ntags: [food]\nlicense: MIT\n---\n\nBurn it.\n",
		})
		same(t, "get, by the catalog's id", got(w.ant.Get(w.ctx, "catalog:"+skill.ID)), skill)

		slugs := map[string]bool{}
		for _, name := range []string{"creme brulee", "退款", "发货", "C++", "C#", "C", strings.Repeat("long ", 40)} {
			slug := w.create(w.ant, name).Slug
			if slugs[slug] || slug == skill.Slug || len(slug) > 64 || strings.Trim(slug, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
				t.Errorf("%q got the slug %q", name, slug)
			}
			slugs[slug] = true
		}

		for _, template := range got(w.ant.List(w.ctx, client.ListRequest{View: "templates", TemplateLocale: "zh"})).Skills {
			made := got(w.ant.Create(w.ctx, client.CreateRequest{Name: "mine", Description: "Mine", Template: template.ID}))
			want := got(skills.Parse([]byte(got(w.ant.Get(w.ctx, template.ID)).Content), ""))
			have := got(skills.Parse([]byte(made.Content), ""))
			same(t, template.ID, []string{have.Name, have.Description, have.Body}, []string{"mine", "Mine", want.Body})
		}
	})
}

func TestUpdateChangesNothingElse(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		tree := folderOf("fig")
		tree["fig/SKILL.md"] = file("---\nname: fig\ndescription: Old\nversion: 1.10\ntags: [a]\n---\n\nBody\n")
		tree["fig/refs/a.md"] = file("A")
		before := got(w.importData(w.ant, w.create(w.ant, "fig").ID, "fig.zip", zipOf(tree)))
		own := w.mirror(w.setup.AgentToken, "")
		own.sync()

		request := client.UpdateRequest{SkillID: before.ID, Description: new("New")}
		after := got(w.ant.Update(w.ctx, request))
		same(t, "the text", after.Content, "---\nname: fig\ndescription: New\ntags: [a]\nversion: 1.10\n---\n\nBody\n")
		same(t, "the rest", []string{after.Name, after.Slug, paths(after), after.Version}, []string{"fig", "fig", "SKILL.md refs/a.md", "3"})
		own.sync()
		synced := own.skills[before.ID]
		same(t, "the feed", []string{synced.Description, synced.Content, string(synced.Files[0].Data)}, []string{"New", after.Content, "A"})

		same(t, "the same update again", got(w.ant.Update(w.ctx, request)), after)
		same(t, "what that sent", len(own.step().Skills), 0)
	})
}

func TestSkillFileAlwaysAgreesWithItsListing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, registry.Config{DB: sqliteDB(t)})
	id := w.create(w.ant, "fig").ID
	pieces := []string{"a", "退", " ", "\n", ": ", " #", "---", "'", `"`, `\`, "[", "{", "|", ">", "*", "&", "null", "1.10", "no", "\t", "\n---\n", "%"}
	text := rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 1, 6), func(p []string) string { return strings.Join(p, "") }).
		Filter(func(s string) bool { return strings.TrimSpace(s) != "" })
	rapid.Check(t, func(rt *rapid.T) {
		name, description := text.Draw(rt, "name"), text.Draw(rt, "description")
		skill, err := w.ant.Update(w.ctx, client.UpdateRequest{SkillID: id, Name: &name, Description: &description})
		if err != nil {
			rt.Fatal(err)
		}
		doc := got(skills.Parse([]byte(skill.Content), ""))
		name, description = strings.Join(strings.Fields(name), " "), strings.TrimSpace(description)
		if skill.Name != name || doc.Name != name || skill.Description != description || doc.Description != description || doc.Body != "Body of fig\n" {
			rt.Fatalf("listed as %q, %q with the file %q", skill.Name, skill.Description, skill.Content)
		}
	})
}
