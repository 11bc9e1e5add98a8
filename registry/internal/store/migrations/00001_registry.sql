-- This SQL runs unchanged on SQLite and PostgreSQL. Times are Unix milliseconds; 0 is "never".
--
-- No two indexes of a large table begin with the same column. PostgreSQL keeps the plans that it
-- made while a table was empty, and would take either: a first publish would then be quadratic.

-- +goose Up
CREATE TABLE workspaces (
    id      TEXT PRIMARY KEY,
    name    TEXT NOT NULL UNIQUE,
    version BIGINT NOT NULL,
    stamp   TEXT NOT NULL -- that of the latest commit
);

-- A random stamp for each commit, at its last version. After a backup is restored the versions
-- come again, but with other stamps.
CREATE TABLE commits (
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    version      BIGINT NOT NULL,
    stamp        TEXT NOT NULL,
    PRIMARY KEY (workspace_id, version)
);

CREATE TABLE humans (
    id           TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name         TEXT NOT NULL,
    UNIQUE (workspace_id, name)
);

CREATE TABLE agents (
    id           TEXT PRIMARY KEY,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    name         TEXT NOT NULL,
    owner_id     TEXT NOT NULL REFERENCES humans,
    permission   TEXT NOT NULL,
    UNIQUE (workspace_id, name)
);

CREATE TABLE tokens (
    id           TEXT PRIMARY KEY,
    hash         BYTEA NOT NULL UNIQUE,
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    human_id     TEXT REFERENCES humans ON DELETE CASCADE,
    agent_id     TEXT REFERENCES agents ON DELETE CASCADE,
    created_at   BIGINT NOT NULL,
    revoked_at   BIGINT NOT NULL,
    CHECK ((human_id IS NULL) <> (agent_id IS NULL))
);

CREATE TABLE sessions (
    hash       BYTEA PRIMARY KEY,
    token_id   TEXT NOT NULL REFERENCES tokens ON DELETE CASCADE,
    expires_at BIGINT NOT NULL
);

CREATE TABLE skills (
    id            TEXT PRIMARY KEY,
    workspace_id  TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    namespace     TEXT NOT NULL,
    slug          TEXT NOT NULL,
    name          TEXT NOT NULL,
    description   TEXT NOT NULL,
    tags          TEXT NOT NULL, -- JSON
    owner_id      TEXT NOT NULL,
    visibility    TEXT NOT NULL,
    grants        TEXT NOT NULL, -- JSON
    subscriptions TEXT NOT NULL, -- JSON
    revision      BIGINT NOT NULL,
    size          BIGINT NOT NULL,
    source        TEXT NOT NULL,
    digest        TEXT NOT NULL,
    created_at    BIGINT NOT NULL,
    updated_at    BIGINT NOT NULL,
    steps         BYTEA,
    parameters    BYTEA,
    UNIQUE (slug, namespace, workspace_id)
);

CREATE TABLE files (
    skill_id   TEXT NOT NULL REFERENCES skills ON DELETE CASCADE,
    path       TEXT NOT NULL,
    executable BOOLEAN NOT NULL,
    size       BIGINT NOT NULL,
    data       BYTEA, -- a driver may write an empty file as NULL
    PRIMARY KEY (skill_id, path)
);

-- The last change of each skill that each audience must hear of. Rows outlive their skills.
CREATE TABLE changes (
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    audience     TEXT NOT NULL,
    skill_id     TEXT NOT NULL,
    version      BIGINT NOT NULL,
    member       BOOLEAN NOT NULL,
    PRIMARY KEY (skill_id, audience)
);
CREATE INDEX changes_by_version ON changes (workspace_id, audience, version);

CREATE TABLE subscriptions (
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    id           TEXT NOT NULL,
    PRIMARY KEY (workspace_id, id)
);

-- The subject is an agent, a human (all of their agents) or the workspace (all agents).
CREATE TABLE entitlements (
    workspace_id    TEXT NOT NULL,
    subscription_id TEXT NOT NULL,
    subject_id      TEXT NOT NULL,
    PRIMARY KEY (workspace_id, subscription_id, subject_id),
    FOREIGN KEY (workspace_id, subscription_id) REFERENCES subscriptions ON DELETE CASCADE
);

-- An approval is history, so it outlives its skill and its agent.
CREATE TABLE approvals (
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
    UNIQUE (workspace_id, agent_id, request_id)
);
