package registry_test

import (
	"compress/gzip"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skilldriver/skilldriver/catalog"
	"github.com/skilldriver/skilldriver/feed"
	"github.com/skilldriver/skilldriver/internal/registrytoken"
	"github.com/skilldriver/skilldriver/registry"
	"github.com/skilldriver/skilldriver/registry/client"
	"github.com/skilldriver/skilldriver/skills"
)

// version1 is a running registry on a database that testdata/version1/write.sh filled.
type version1 struct {
	*world
	registry.Setup
	RevokedToken string `json:"revoked_token"`
	RemovedToken string `json:"removed_token"`
}

func gunzip(t testing.TB, from, to string) {
	packed := got(os.Open(from))
	defer packed.Close()
	check(t, os.WriteFile(to, got(io.ReadAll(got(gzip.NewReader(packed)))), 0o600))
}

func openVersion1(t *testing.T, database string, edits ...func(*sql.DB)) *version1 {
	db := databases[database](t)
	if database == "sqlite" {
		gunzip(t, "testdata/version1/sqlite.db.gz", db)
	} else {
		execSQL(t, db, string(got(os.ReadFile("testdata/version1/postgres.sql"))))
	}
	for _, edit := range edits {
		pool := openSQL(db)
		edit(pool)
		check(t, pool.Close())
	}
	w := &world{t: t, ctx: t.Context(), cfg: registry.Config{DB: db}, workDir: t.TempDir()}
	v := &version1{world: w}
	check(t, json.Unmarshal(got(os.ReadFile("testdata/version1/"+database+".json")), v))
	w.Registry, w.url = w.replica()
	w.Admin = got(w.Registry.Admin(w.ctx, ""))
	w.ann, w.ant = w.client(w.url, v.HumanToken), w.client(w.url, v.AgentToken)
	return v
}

func onBothOfVersion1(t *testing.T, test func(*testing.T, *version1)) {
	t.Parallel()
	for database := range databases {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			test(t, openVersion1(t, database))
		})
	}
}

func TestVersion1KeepsItsSkillsAndEntitlements(t *testing.T) {
	onBothOfVersion1(t, func(t *testing.T, v *version1) {
		for subscription, want := range map[string]string{
			"team": "deploy deploy refund", "ops": "rotate", "lab": "revoked", v.AgentID: "draft",
		} {
			same(t, subscription, v.mirror(v.AgentToken, subscription).sync(), want)
		}
		for _, skill := range v.mirror(v.AgentToken, "team").step().Skills {
			same(t, "whether "+skill.Content+" ranks lower", skill.Precedence > 0, strings.Contains(skill.Content, "Japanese"))
			if skill.Name == "refund" {
				same(t, "the files", skill.Files, []feed.File{
					{Path: ".env", Data: []byte("KEY=example\n")},
					{Path: "go.sh", Executable: true, Data: []byte("echo refunded\n")},
				})
			}
		}
	})
}

func TestVersion1KeepsItsPendingApproval(t *testing.T) {
	onBothOfVersion1(t, func(t *testing.T, v *version1) {
		pending := got(v.ann.Approvals(v.ctx, client.ApprovalsRequest{})).Approvals
		same(t, "pending approvals", len(pending), 1)
		request := client.DeleteRequest{SkillID: pending[0].SkillID, RequestID: "first"}
		same(t, "before", got(v.ant.Delete(v.ctx, request)).Status, client.Pending)
		check(t, errOf(v.ann.Approve(v.ctx, pending[0].ID)))
		same(t, "after", got(v.ant.Delete(v.ctx, request)).Status, client.Deleted)
		same(t, "the agent's skills", v.names(v.ant, client.ListRequest{}), "")
	})
}

func TestVersion1KeepsItsRevocations(t *testing.T) {
	onBothOfVersion1(t, func(t *testing.T, v *version1) {
		for token, want := range map[string]skills.Code{
			v.RevokedToken:                        skills.CodeTokenRevoked,
			v.RemovedToken:                        skills.CodeTokenRevoked,
			registrytoken.New(v.AgentID, "WRONG"): skills.CodeUnauthorized,
			"another kind of token":               skills.CodeUnauthorized,
		} {
			wantCode(t, errOf(v.client(v.url, token).WhoAmI(v.ctx)), want)
		}
	})
}

func TestPublishingOverVersion1SendsOnlyTheOrder(t *testing.T) {
	onBothOfVersion1(t, func(t *testing.T, v *version1) {
		subscriber := v.mirror(v.AgentToken, "team")
		subscriber.sync()
		v.publish("team", fstest.MapFS{
			".agents/skills/deploy/SKILL.md": withBody("deploy", "English"),
			"docs/ja/deploy/SKILL.md":        withBody("deploy", "Japanese"),
		})
		sent := subscriber.step().Skills
		same(t, "skills sent", len(sent), 1)
		same(t, "its precedence", sent[0].Precedence, 1)
		same(t, "the subscription", subscriber.sync(), "deploy deploy refund")
	})
}

func TestAVersion1CatalogGoesOnSyncing(t *testing.T) {
	t.Parallel()
	v := openVersion1(t, "sqlite")
	path := filepath.Join(t.TempDir(), "catalog.db")
	gunzip(t, "../catalog/testdata/version1.db.gz", path)
	// The file knows its registry by the URL that it had then.
	toTestServer := &http.Transport{DialContext: func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, strings.TrimPrefix(v.url, "http://"))
	}}
	api := got(catalog.NewHTTPClient(catalog.HTTPConfig{
		URL: "http://127.0.0.1:18765", Token: v.AgentToken, Transport: toTestServer,
	}))
	c := got(catalog.Open(v.ctx, catalog.Config{Path: path, Client: api, Subscriptions: []string{"team", "ops", "lab"}}))
	defer c.Close()
	same(t, "before a sync", v.served(c), "deploy deploy draft refund error:revoked warning:revoked")

	v.publish("team", folderOf("ship"))
	check(t, c.Tick(v.ctx))
	same(t, "after a sync", v.served(c), "deploy deploy draft refund ship error:revoked warning:revoked")
}

func TestVersion1SkillsBecomeRevisions(t *testing.T) {
	onBothOfVersion1(t, func(t *testing.T, v *version1) {
		same(t, "a published skill", v.history("refund"), "1:publish:unknown")
		check(t, v.RemoveSkill(v.ctx, "refund"))
		got(v.Restore(v.ctx, "refund", 1))
		same(t, "its script", got(v.Diff(v.ctx, "refund", 0, 3))[2].Patch,
			"--- /dev/null\n+++ b/go.sh\n@@ -0,0 +1,1 @@\n+echo refunded\n")
		same(t, "an agent's skill", v.history("draft"), "1:create:unknown")
	})
}

func TestAnUpgradeMakesNoAdministrator(t *testing.T) {
	onBothOfVersion1(t, func(t *testing.T, v *version1) {
		remote := v.connect(v.HumanToken)
		wantCode(t, errOf(remote.Humans(v.ctx)), "forbidden")
		check(t, v.SetAdministrator(v.ctx, "owner", true))
		check(t, errOf(remote.Humans(v.ctx)))
	})
}

// The stored databases lack these cases, so they are added before the upgrade.
func TestUpgradeOfLargeFilesAndOldApprovals(t *testing.T) {
	t.Parallel()
	large := make([]byte, 2<<20+1)
	got(rand.Read(large))
	for _, database := range []string{"sqlite", "postgres"} {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			v := openVersion1(t, database, func(db *sql.DB) {
				for path, data := range map[string][]byte{"large": large, "twin": large, "empty": nil} {
					got(db.Exec(`INSERT INTO files SELECT id, $1, FALSE, $2, $3 FROM skills WHERE slug = 'rotate'`,
						path, len(data), data))
				}
				got(db.Exec(`UPDATE skills SET revision = 2 WHERE slug = 'draft'`))
			})
			same(t, "the files", v.mirror(v.AgentToken, "ops").step().Skills[0].Files, []feed.File{
				{Path: "empty", Data: []byte{}}, {Path: "large", Data: large}, {Path: "twin", Data: large},
			})
			same(t, "copies of the large file", v.count(`blobs WHERE part = 2`), 1)
			history := got(v.ann.Approvals(v.ctx, client.ApprovalsRequest{Decided: true})).Approvals
			same(t, "a request for an earlier version", history[0].Status, client.Outdated)
		})
	}
}

func TestUpgradeTakesARequestFromAnAgentsNewOwner(t *testing.T) {
	t.Parallel()
	for database := range databases {
		t.Run(database, func(t *testing.T) {
			t.Parallel()
			v := openVersion1(t, database, func(db *sql.DB) {
				got(db.Exec(`INSERT INTO humans SELECT 'hu_bob', id, 'bob' FROM workspaces`))
				got(db.Exec(`UPDATE agents SET owner_id = 'hu_bob'`))
			})
			bob := v.client(v.url, got(v.IssueToken(v.ctx, "bob")).Secret)
			for _, history := range []bool{false, true} {
				same(t, "what the new owner sees", got(bob.Approvals(v.ctx, client.ApprovalsRequest{Decided: history})).Total, 0)
			}
			same(t, "the first owner's history", got(v.ann.Approvals(v.ctx, client.ApprovalsRequest{Decided: true})).Total, 1)
		})
	}
}
