-- +goose Up

-- A revision never changes, and outlives its skill. Only a purge removes one.
CREATE TABLE revisions (
    skill_id      TEXT NOT NULL,
    revision      BIGINT NOT NULL,
    workspace_id  TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    action        TEXT NOT NULL,
    actor         TEXT NOT NULL,
    actor_name    TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    name          TEXT NOT NULL,
    size          BIGINT NOT NULL,
    dir           TEXT NOT NULL,
    source        TEXT NOT NULL,
    source_commit TEXT NOT NULL,
    restored_from BIGINT NOT NULL,
    feed_version  BIGINT NOT NULL, -- the workspace's version that brought it; 0 if it is older than this table
    PRIMARY KEY (skill_id, revision)
);

-- Earlier formats kept only the latest revision, and not who made it. An edit cleared the digest.
INSERT INTO revisions
SELECT id, revision, workspace_id,
    CASE WHEN digest <> '' THEN 'publish' WHEN revision = 1 THEN 'create' ELSE 'update' END,
    'unknown', 'unknown', updated_at, name, size, '', CASE WHEN digest <> '' THEN source ELSE '' END, '', 0, 0
FROM skills;

CREATE TABLE revision_files (
    skill_id     TEXT NOT NULL,
    revision     BIGINT NOT NULL,
    path         TEXT NOT NULL,
    workspace_id TEXT NOT NULL,
    executable   BOOLEAN NOT NULL,
    size         BIGINT NOT NULL,
    hash         BYTEA NOT NULL, -- SHA-256
    owners       TEXT NOT NULL, -- JSON
    PRIMARY KEY (skill_id, revision, path),
    FOREIGN KEY (skill_id, revision) REFERENCES revisions ON DELETE CASCADE
);
CREATE INDEX revision_files_by_hash ON revision_files (hash);

INSERT INTO revision_files
SELECT s.id, s.revision, f.path, s.workspace_id, f.executable, f.size, sha256(COALESCE(f.data, '')), 'null'
FROM files f JOIN skills s ON s.id = f.skill_id;

-- The bytes of each distinct file of a workspace, in parts of 1 MiB. An empty file has no part.
CREATE TABLE blobs (
    hash         BYTEA NOT NULL,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    part         BIGINT NOT NULL,
    data         BYTEA NOT NULL,
    PRIMARY KEY (hash, workspace_id, part)
);

WITH RECURSIVE parts (skill_id, path, workspace_id, hash, size, part) AS (
    SELECT skill_id, path, workspace_id, hash, size, 0 FROM (
        SELECT *, row_number() OVER (PARTITION BY hash, workspace_id) AS place FROM revision_files
    ) AS equal_files WHERE place = 1 AND size > 0
    UNION ALL
    SELECT skill_id, path, workspace_id, hash, size, part + 1 FROM parts WHERE (part + 1) * 1048576 < size
)
INSERT INTO blobs
SELECT p.hash, p.workspace_id, p.part, substr(f.data, p.part * 1048576 + 1, 1048576)
FROM parts p JOIN files f ON f.skill_id = p.skill_id AND f.path = p.path;

DROP TABLE files;

ALTER TABLE skills ADD COLUMN dir TEXT NOT NULL DEFAULT '';
ALTER TABLE skills ADD COLUMN published_name TEXT NOT NULL DEFAULT '';
ALTER TABLE skills ADD COLUMN published_from TEXT NOT NULL DEFAULT '';
ALTER TABLE skills ADD COLUMN excluded BOOLEAN NOT NULL DEFAULT FALSE;
UPDATE skills SET published_name = CASE WHEN digest <> '' THEN name ELSE '' END, published_from = source
WHERE namespace LIKE 'subscription:%';
ALTER TABLE skills DROP COLUMN digest;

-- Each deleted skill's last row in skills, with the revision and the time of its deletion.
CREATE TABLE deleted_skills AS SELECT * FROM skills WHERE FALSE;
CREATE UNIQUE INDEX deleted_skills_by_id ON deleted_skills (id);

-- An approval is now for one revision, and is asked of one human. One that is outdated gives up its
-- request id. SQLite cannot drop a constraint, so the table is made anew.
CREATE TABLE delete_approvals (
    id           TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    agent_id     TEXT NOT NULL,
    agent_name   TEXT NOT NULL,
    request_id   TEXT NOT NULL,
    skill_id     TEXT NOT NULL,
    summary      TEXT NOT NULL,
    status       TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    decided_by   TEXT NOT NULL,
    decided_at   BIGINT NOT NULL,
    asked_of     TEXT NOT NULL,
    skill_name   TEXT NOT NULL,
    revision     BIGINT NOT NULL -- 0 if an earlier format did not keep it
);
CREATE INDEX delete_approvals_by_request ON delete_approvals (agent_id, request_id);
CREATE INDEX delete_approvals_by_skill ON delete_approvals (skill_id);
CREATE INDEX delete_approvals_by_human ON delete_approvals (asked_of);

-- Only its summary says which revision an old approval was for.
INSERT INTO delete_approvals
SELECT p.id, p.workspace_id, p.agent_id, p.agent_name, p.request_id, p.skill_id, p.summary, p.status,
    p.created_at, p.decided_by, p.decided_at, COALESCE(NULLIF(p.decided_by, ''), a.owner_id, ''), COALESCE(s.name, ''),
    CASE WHEN p.summary LIKE '% (' || s.slug || ', version ' || s.revision || ')%' THEN s.revision ELSE 0 END
FROM approvals p LEFT JOIN agents a ON a.id = p.agent_id LEFT JOIN skills s ON s.id = p.skill_id;

UPDATE delete_approvals SET status = 'outdated'
WHERE status <> 'rejected' AND revision = 0 AND skill_id IN (SELECT id FROM skills);

-- A request that followed its agent to a human who has no say in the skill goes back to the skill's owner.
UPDATE delete_approvals
SET status = 'outdated', asked_of = (SELECT owner_id FROM skills WHERE id = skill_id)
WHERE decided_by = '' AND EXISTS (
    SELECT 1 FROM skills
    WHERE id = skill_id AND owner_id <> asked_of AND grants NOT LIKE '%"' || asked_of || '":"manage"%'
);

DROP TABLE approvals;

-- No token gains rights by an upgrade: nobody is an administrator until `human set --admin`.
ALTER TABLE humans ADD COLUMN administrator BOOLEAN NOT NULL DEFAULT FALSE;

ALTER TABLE tokens ADD COLUMN expires_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE tokens ADD COLUMN scope TEXT NOT NULL DEFAULT '';

CREATE TABLE audit (
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    number       BIGINT NOT NULL,
    created_at   BIGINT NOT NULL,
    action       TEXT NOT NULL,
    actor        TEXT NOT NULL,
    actor_name   TEXT NOT NULL,
    token_id     TEXT NOT NULL,
    details      TEXT NOT NULL, -- JSON
    PRIMARY KEY (workspace_id, number)
);
