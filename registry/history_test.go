package registry_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
)

// history lists a skill's revisions as version:action:actor, with "admin" for whoever the test administers as.
func (w *world) history(skill string) string {
	var list []string
	for _, r := range got(w.History(w.ctx, skill)) {
		if r.ActorName == "boss" || strings.HasPrefix(r.Actor, "db:") {
			r.ActorName = "admin"
		}
		list = append(list, fmt.Sprintf("%d:%s:%s", r.Version, r.Action, r.ActorName))
	}
	return strings.Join(list, " ")
}

func (w *world) count(rows string) (count int) {
	pool := openSQL(w.cfg.DB)
	defer pool.Close()
	check(w.t, pool.QueryRow(`SELECT COUNT(*) FROM `+rows).Scan(&count))
	return count
}

func TestEveryChangeCanBeRestored(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		id := w.create(w.ant, "draft").ID
		got(w.importData(w.ant, id, "fig.zip", zipOf(fullSkill())))
		got(w.ant.Update(w.ctx, client.UpdateRequest{SkillID: id, Name: new("plum")}))
		got(w.importData(w.ant, id, "bare.zip", zipOf(folderOf("bare"))))
		own := w.mirror(w.setup.AgentToken, "")
		own.sync()

		same(t, "the restored version", got(w.Restore(w.ctx, "draft", 2)).Revision, 5)
		same(t, "restoring the latest", got(w.Restore(w.ctx, "draft", 5)).Revision, 5)
		same(t, "the feed", own.sync(), "fig")
		wantFullSkill(t, own.skills[id])
		same(t, "the history", w.history(id), "5:restore:admin 4:import:ant 3:update:ant 2:import:ant 1:create:ant")
		same(t, "what came back", got(w.History(w.ctx, id))[0].RestoredFrom, 2)
		wantCode(t, errOf(w.Restore(w.ctx, id, 9)), "not_found")
	})
}

func TestADeletedSkillComesBack(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		w.addBob()
		id := got(w.importData(w.ant, w.create(w.ant, "fig").ID, "fig.zip", zipOf(fullSkill()))).ID
		for _, subscription := range []string{"team", "gone"} {
			check(t, w.AddSubscription(w.ctx, subscription))
			check(t, w.Include(w.ctx, subscription, id))
		}
		check(t, w.Entitle(w.ctx, "team", "ant"))
		check(t, w.Grant(w.ctx, id, "bob", registry.AccessRead))
		team := w.mirror(w.setup.AgentToken, "team")
		team.sync()

		check(t, w.RemoveSkill(w.ctx, id))
		same(t, "the feed", team.sync(), "")
		same(t, "the history", w.history("fig"), "3:delete:admin 2:import:ant 1:create:ant")
		same(t, "the deleted skill", got(w.DeletedSkills(w.ctx))[0].ID, id)
		wantCode(t, errOf(w.Restore(w.ctx, id, 3)), "invalid_parameter")

		successor := w.create(w.ant, "fig")
		check(t, w.RemoveSubscription(w.ctx, "gone"))
		check(t, w.RemoveHuman(w.ctx, "bob", "ann"))
		restored := got(w.Restore(w.ctx, id, 2))
		same(t, "the subscriptions that are left", restored.Subscriptions, []string{"team"})
		same(t, "the grants that are left", len(restored.Grants), 0)
		team.sync()
		wantFullSkill(t, team.skills[id])
		same(t, "the skill that took its slug", got(w.ant.Get(w.ctx, successor.ID)), successor)
		same(t, "deleted skills", len(got(w.DeletedSkills(w.ctx))), 0)
	})
}

func TestDiff(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		tree := fullSkill()
		w.publishFrom("acme/kit", tree)
		delete(tree, "fig/empty")
		tree["fig/SKILL.md"] = file(strings.Replace(document("fig"), "Body", "Text", 1))
		tree["fig/bin"], tree["fig/large"] = file("\x00"), file(strings.Repeat("x", 3<<20))
		tree["fig/scripts/go.sh"].Mode = 0o644
		w.publishFrom("acme/kit", tree)
		same(t, "the changes", got(w.Diff(w.ctx, "fig", 1, 2)), []registry.FileChange{
			{Path: "SKILL.md", Status: "changed", Patch: "--- a/SKILL.md\n+++ b/SKILL.md\n@@ -3,4 +3,4 @@\n" +
				" description: About fig\n ---\n \n-Body of fig\n+Text of fig\n"},
			{Path: "bin", Status: "changed", Note: "binary"},
			{Path: "empty", Status: "removed"},
			{Path: "large", Status: "added", Note: "too large to compare"},
			{Path: "scripts/go.sh", Status: "changed", Note: "no longer executable"},
		})
		wantCode(t, errOf(w.Diff(w.ctx, "fig", 1, 3)), "not_found")
	})
}

func TestEqualFilesAreStoredOnce(t *testing.T) {
	onBoth(t, func(t *testing.T, w *world) {
		large := make([]byte, 2<<20+1)
		got(rand.Read(large))
		tree := folderOf("fig")
		tree["fig/large"], tree["fig/twin"] = &fstest.MapFile{Data: large}, &fstest.MapFile{Data: large}
		w.publishFrom("acme/kit", tree)
		id := w.create(w.ant, "fig").ID
		got(w.importData(w.ant, id, "fig.zip", zipOf(tree)))
		w.setText(id, "Another text.")
		same(t, "three parts and two texts", w.count("blobs"), 5)
		for _, f := range w.mirror(w.setup.AgentToken, "").step().Skills[0].Files {
			same(t, "whether "+f.Path+" is whole", bytes.Equal(f.Data, large), true)
		}
	})
}

// holds reports whether a secret is in SQLite's files, or in PostgreSQL's rows.
func (w *world) holds(secret string) bool {
	if strings.HasPrefix(w.cfg.DB, "postgres") {
		return w.count(`blobs WHERE position('`+secret+`'::bytea IN data) > 0`) > 0
	}
	// Another process reads them: closing a file here would drop this process's SQLite locks.
	return bytes.Contains(concatenated(w.t, got(filepath.Glob(w.cfg.DB+"*"))), []byte(secret))
}

func TestPurgeRemovesTheBytes(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		const inFile, inHeader = "hunter2-in-a-file", "hunter2-in-the-header"
		id := w.create(w.ant, "fig").ID
		tree := folderOf("fig")
		tree["fig/notes"], tree["fig/go.sh"] = file(strings.Repeat(inFile, 100_000)), file("echo")
		got(w.importData(w.ant, id, "fig.zip", zipOf(tree)))
		wantCode(t, errOf(w.Purge(w.ctx, id, 2)), "conflict")
		delete(tree, "fig/notes")
		got(w.importData(w.ant, id, "fig.zip", zipOf(tree)))
		same(t, "whether the history has the secret", w.holds(inFile), true)

		same(t, "the files that others have", got(w.Purge(w.ctx, id, 2)).Kept, []string{"SKILL.md", "go.sh"})
		same(t, "whether the purged version is left", w.holds(inFile), false)
		same(t, "the history", w.history(id), "3:import:ant 1:create:ant")

		got(w.ant.Update(w.ctx, client.UpdateRequest{SkillID: id, Description: new(inHeader)}))
		other := got(w.importData(w.ant, w.create(w.ant, "other").ID, "fig.zip", zipOf(tree)))
		own := w.mirror(w.setup.AgentToken, "")
		own.sync()
		got(w.Purge(w.ctx, id))
		same(t, "whether the purged skill is left", w.holds(inHeader), false)
		wantCode(t, errOf(w.History(w.ctx, id)), "skill_not_found")
		same(t, "what the feed removes", own.step().RemovedIDs, []string{id})
		same(t, "a skill with equal files", got(w.ant.Get(w.ctx, other.ID)).Content, other.Content)
	})
}

func TestRemovingAWorkspaceLeavesNoRevision(t *testing.T) {
	everyWay(t, func(t *testing.T, w *world) {
		check(t, w.RemoveSkill(w.ctx, w.create(w.ant, "fig").ID))
		check(t, w.RemoveWorkspace(w.ctx))
		for _, table := range []string{"revisions", "revision_files", "blobs", "deleted_skills", "audit"} {
			same(t, table, w.count(table), 0)
		}
	})
}

func concatenated(t testing.TB, files []string) []byte {
	_, err := exec.LookPath("cat")
	needs(t, err == nil, "cat")
	return got(exec.Command("cat", files...).Output())
}
