package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skilldriver/skilldriver/registry"
)

func TestAdministrationWithAToken(t *testing.T) {
	t.Parallel()
	u := newRegistryUser(t)
	u.url = listening(t, u.command("", "registry", "serve", "--http", ":0"))
	// SKILLDRIVER_DB is set as well, and the flag beats it.
	as := func(token, pattern, command string) string {
		t.Helper()
		return u.run(token, pattern, strings.Fields("registry "+command+" --registry "+u.url)...)
	}
	save := func(body string) {
		u.ok(os.MkdirAll(filepath.Join(u.dir, "kit", "fig"), 0o755))
		text := "---\nname: fig\ndescription: Figs.\n---\n\n" + body + "\n"
		u.ok(os.WriteFile(filepath.Join(u.dir, "kit", "fig", "SKILL.md"), []byte(text), 0o644))
	}
	admin := u.HumanToken
	as(u.AgentToken, `administrator's token.*status 1`, "human list")
	as(admin, `not both.*status 2`, "human list --db other.db")
	as(admin, `sd_hu_`, "human add ci")
	as(admin, `status 2`, "token issue ci --expires soon")
	ci := decode[registry.Token](t, as(admin, "", "token issue ci --scope publish:team --expires 1h --json")).Secret
	as(admin, `ci +publish:team +\S+Z +\S+Z +-`, "token list")

	save("First.")
	as(ci, `fig: added\nteam: 1 added.*dry run`, "publish team kit --dry-run --prune")
	as(ci, `^team: 1 added`, "publish team kit")
	as(ci, `scope publish:team.*status 1`, "publish ops kit")
	save("Second.")
	as(ci, `1 updated`, "publish team kit")
	as(admin, `\n-First\.\n\+Second\.\n`, "skill diff fig 1 2")
	as(admin, ``, "skill remove fig")
	as(admin, `fig +3`, "skill list --deleted")
	as(admin, `at version 4`, "skill restore fig 1")
	as(admin, `4 +\S+ +owner +restore .*version 1\n3 .*delete.*\n2 +\S+ +ci +publish .*kit`, "skill history fig")
	as(admin, `"revisions": \[\s+\{\s+"version": 4,\s+"action": "restore",\s+"actor": "hu_`, "skill history fig --json")
	as(admin, `--yes.*status 2`, "skill purge fig 2")
	as(admin, `Purged`, "skill purge fig 2 --yes")
	as(admin, `owner +skill.purge.*ci +skill.publish`, "audit")

	as(admin, `sd_hu_`, "init --workspace lab")
	as(admin, `NAME\nws_\w+ +main\n<nil>`, "workspace list")
	as(admin, `only the workspace "main".*status 1`, "agent remove agent --workspace lab")
	as(admin, `only the workspace "main".*status 1`, "workspace remove lab --yes")
	as(admin, ``, "workspace remove main --yes")
}
