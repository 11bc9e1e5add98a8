-- +goose Up

-- A published skill's place among its namesakes in the publisher's source. 0 is the first.
ALTER TABLE skills ADD COLUMN precedence BIGINT NOT NULL DEFAULT 0;

-- Version 1 kept only which namesake was first: it got the plain slug, and the others a longer one.
-- The others get a place that no publish gives, so that the next one sends them to subscribers again.
UPDATE skills SET precedence = 9999999 WHERE id IN (
    SELECT id FROM (
        SELECT id, row_number() OVER (
            PARTITION BY workspace_id, namespace, lower(name) ORDER BY length(slug), created_at, id
        ) AS place
        FROM skills WHERE namespace LIKE 'subscription:%'
    ) AS namesakes WHERE place > 1
);

-- The tokens of the agents, humans and workspaces that were removed. They tell a revoked token from
-- one that this database never issued, as when a server is started on the wrong database.
CREATE TABLE removed_tokens (
    hash BYTEA PRIMARY KEY
);

-- Version 1 kept no trace of such tokens. This table has a row if the database was used under it.
CREATE TABLE untraced_removals (
    schema_version BIGINT PRIMARY KEY
);
INSERT INTO untraced_removals SELECT DISTINCT 1 FROM workspaces;
