package registry_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/skills"
)

func TestNamesWithOneSlugAreTwoSkills(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		dotted := w.publishFrom("acme/kit", folderOf("node.js"))[0]
		hyphenated := w.publishFrom("acme/kit", folderOf("node-js"))[0]
		same(t, "the second", hyphenated.Outcome, registry.Added)
		dotted.Outcome, hyphenated.Outcome = registry.Unchanged, registry.Unchanged
		same(t, "both together", w.publishFrom("acme/kit", folderOf("node-js", "node.js")),
			[]registry.Published{hyphenated, dotted})

		check(t, w.RemoveSkill(w.ctx, dotted.ID))
		same(t, "once the plain slug is free", w.publishFrom("acme/kit", folderOf("node-js"))[0], hyphenated)
	})
}

func TestPublishNamesWhatItReplaces(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		id := w.publishFrom("acme/kit", folderOf("fig"))[0].ID
		check(t, w.Grant(w.ctx, id, "ann", registry.AccessWrite))
		w.setText(id, document("renamed"))
		same(t, "over an edit", w.publishFrom("acme/kit", folderOf("fig"))[0].Replaced,
			"an edit by ant, which stays as version 2")
		same(t, "the history", w.history(id), "3:publish:admin 2:import:ant 1:publish:admin")
		latest := got(w.History(w.ctx, id))[0]
		same(t, "its origin", latest.Source+"@"+latest.Commit, "acme/kit@"+strings.Repeat("c", 40))

		same(t, "from the same source", w.publishFrom("acme/kit", fullSkill())[0].Replaced, "")
		same(t, "from another", w.publishFrom("acme/ops", folderOf("fig"))[0].Replaced,
			"the skill from acme/kit, which stays as version 4")
	})
}

func TestAnExcludedSkillStaysOut(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		id := w.publishFrom("acme/kit", folderOf("fig", "plum"))[0].ID
		check(t, w.Entitle(w.ctx, "team", "ant"))
		team := w.mirror(w.setup.AgentToken, "team")
		check(t, w.Exclude(w.ctx, "team", "fig"))
		for _, tree := range []fstest.MapFS{folderOf("fig"), fullSkill()} {
			same(t, "the outcome", outcomes(w.publishFrom("acme/kit", tree)), "fig:excluded")
			same(t, "the subscription", team.sync(), "plum")
		}
		check(t, w.Include(w.ctx, "team", "fig"))
		team.sync()
		wantFullSkill(t, team.skills[id])
		same(t, "once it is included", outcomes(w.publishFrom("acme/kit", fullSkill())), "fig:unchanged")
	})
}

func TestPruneLeavesOtherSourcesAlone(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		w.publishFrom("acme/kit", folderOf("fig", "old", "moved"))
		w.publishFrom("acme/ops", folderOf("rotate", "moved"))
		kept := w.publishFrom("acme/kit", folderOf("fig"))
		same(t, "pruned", outcomes(got(w.Prune(w.ctx, "team", kept))), "old:pruned")
	})
}

func TestADryRunChangesNothing(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		w.publishFrom("acme/kit", folderOf("fig", "old", "plum"))
		state := func() []any {
			return []any{got(w.Workspaces(w.ctx)), got(w.Skills(w.ctx, "")), w.count("audit"), w.count("blobs")}
		}
		before := state()
		tree := fullSkill()
		tree["new/SKILL.md"], tree["plum/SKILL.md"] = file(document("new")), file(document("plum"))
		done, _, err := w.DryPublish(w.ctx, "team", w.scanned("acme/kit", tree))
		check(t, err)
		same(t, "the outcomes", outcomes(done), "fig:updated new:added plum:unchanged")
		same(t, "the pruned", outcomes(got(w.DryPrune(w.ctx, "team", done))), "old:pruned")
		_, _, err = w.DryPublish(w.ctx, "another", w.scanned("acme/kit", tree))
		check(t, err)
		same(t, "the registry", state(), before)
	})
}

func TestOutsideFilesAreContent(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		tree := fstest.MapFS{"skills/fig/SKILL.md": file(document("fig") + "See ../../RULES.md"), "RULES.md": file("One.")}
		id := w.publishFrom("acme/kit", tree)[0].ID
		tree["RULES.md"] = file("Two.")
		same(t, "after only that file changed", outcomes(w.publishFrom("acme/kit", tree)), "fig:updated")
		check(t, w.Grant(w.ctx, id, "ann", registry.AccessWrite))
		same(t, "after an edit", paths(w.setText(id, "Edited.")), "../../RULES.md SKILL.md")
		same(t, "after an archive", paths(got(w.importData(w.ant, id, "fig.zip", zipOf(folderOf("fig"))))), "SKILL.md")
		got(w.Restore(w.ctx, id, 2))
		same(t, "after a restore", outcomes(w.publishFrom("acme/kit", tree)), "fig:unchanged")
	})
}

func TestOutsideFilesReachTheFeed(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		for _, size := range []int{1, 5 << 20} { // a large skill is sent in parts
			rules := strings.Repeat("r", size)
			w.publishFrom("acme/kit", fstest.MapFS{
				"skills/fig/SKILL.md": file(document("fig") + "See ../../RULES.md"), "RULES.md": file(rules),
			})
			check(t, w.Entitle(w.ctx, "team", "ant"))
			sent := w.mirror(w.setup.AgentToken, "team").step().Skills[0]
			same(t, "its own files", len(sent.Files), 0)
			same(t, "those outside", sent.Outside,
				&feed.Outside{Dir: "skills/fig", Files: []feed.File{{Path: "../../RULES.md", Data: []byte(rules)}}})
		}
	})
}

func TestThePublishRouteChecksWhatItGets(t *testing.T) {
	t.Parallel()
	w := newWorld(t, registry.Config{DB: sqliteDB(t)})
	post := func(skill, data string) reply {
		body := form("input", `{"subscription":"team","skills":[{"name":"a","description":"d",`+skill+`}]}`, "data", data)
		url := w.url + "/api/v1/workspaces/" + w.setup.WorkspaceID + "/admin/publish"
		return send("POST", url, w.setup.HumanToken, body, "Content-Type", formType)
	}
	const main = `{"path":"SKILL.md","size":4}`
	for _, skill := range []string{
		`"slug":"a","files":[{"path":"SKILL.md","size":5}]`, `"slug":"a","files":[{"path":"SKILL.md","size":-1}]`,
		`"slug":"a","files":[]`, `"unknown":1`,
	} {
		same(t, skill, post(skill, "text").code(), "invalid_parameter")
	}
	for _, skill := range []string{
		`"slug":"A B","files":[` + main + `]`,
		`"slug":"a","files":[{"path":"other","size":4}]`,
		`"slug":"a","files":[` + main + `,{"path":"../up","size":0}]`,
		`"slug":"a","dir":"d","files":[` + main + `,{"path":"../../up","size":0}]`,
	} {
		same(t, "whether "+skill+" is a problem", strings.Contains(post(skill, "text").body, `"severity":"error"`), true)
	}
	same(t, "skills", len(got(w.Skills(w.ctx, ""))), 0)
	post(`"slug":"a","files":[`+main+`]`, "text")
	same(t, "skills after a good one", len(got(w.Skills(w.ctx, ""))), 1)
}

// Subscribers match blocks against a skill's repo.
func TestSubscribersLearnThatASkillHasMovedToAnotherRepo(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		id := w.publishFrom("acme/kit", folderOf("fig"))[0].ID
		check(t, w.Entitle(w.ctx, "team", "ant"))
		team := w.mirror(w.setup.AgentToken, "team")
		team.sync()
		same(t, "the outcome", outcomes(w.publishFrom("acme/ops", folderOf("fig"))), "fig:unchanged")
		team.sync()
		same(t, "its repo", team.skills[id].Source, "acme/ops")
	})
}

// manyBatches is a tree of skills that fill more than two batches.
func manyBatches() fstest.MapFS {
	var names []string
	for i := range 1100 {
		names = append(names, fmt.Sprint("skill-", i))
	}
	return folderOf(names...)
}

func TestEachSkillOfALargePublishKeepsItsOwnText(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		tree := manyBatches()
		w.publishFrom("acme/kit", tree)
		check(t, w.Entitle(w.ctx, "team", "ant"))
		team := w.mirror(w.setup.AgentToken, "team")
		team.sync()
		same(t, "the count", len(team.skills), len(tree))
		for _, s := range team.skills {
			same(t, s.Name, s.Content, document(s.Name))
		}
	})
}

// cancelling is the content of a skill that ends the publish when it is read.
type cancelling struct {
	skills.Content
	cancel func()
}

func (c cancelling) Files(ctx context.Context) ([]skills.File, error) {
	c.cancel()
	return c.Content.Files(ctx)
}

// A prune after it would take out the skills that were not reached.
func TestAPublishThatIsCutShortFails(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		ctx, cancel := context.WithCancel(w.ctx)
		defer cancel()
		list := w.scanned("acme/kit", manyBatches())
		list[600].Content = cancelling{list[600].Content, cancel}
		_, _, err := w.Publish(ctx, "team", list)
		same(t, "whether it failed", err != nil, true)
	})
}
