-- +goose Up

-- The global skills that an agent gets at each start.
CREATE TABLE agent_specs (
    agent_id TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    specs    TEXT NOT NULL -- JSON
);

CREATE TABLE blocks (
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    pattern      TEXT NOT NULL,
    reason       TEXT NOT NULL,
    created_at   BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, pattern)
);

-- The tables below are written without the workspace's lock, so that reports and changes do not wait for each other.

-- When each agent last asked for a feed.
CREATE TABLE visits (
    agent_id TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    seen_at  BIGINT NOT NULL
);

-- What each agent last said that it has.
CREATE TABLE holdings (
    agent_id    TEXT PRIMARY KEY REFERENCES agents ON DELETE CASCADE,
    holdings    TEXT NOT NULL, -- JSON
    reported_at BIGINT NOT NULL
);

-- The last report of each of an agent's processes, by which one that is sent again is known.
CREATE TABLE runs (
    agent_id    TEXT NOT NULL REFERENCES agents ON DELETE CASCADE,
    id          TEXT NOT NULL,
    last_report BIGINT NOT NULL,
    reported_at BIGINT NOT NULL,
    PRIMARY KEY (agent_id, id)
);

-- A row has either a skill's id, or a spec and a name. It outlives its agent: the skill was still loaded.
CREATE TABLE loads (
    workspace_id TEXT NOT NULL REFERENCES workspaces ON DELETE CASCADE,
    skill_id     TEXT NOT NULL,
    spec         TEXT NOT NULL,
    name         TEXT NOT NULL,
    agent_id     TEXT NOT NULL,
    total        BIGINT NOT NULL,
    reported_at  BIGINT NOT NULL,
    PRIMARY KEY (workspace_id, skill_id, spec, name, agent_id)
);
