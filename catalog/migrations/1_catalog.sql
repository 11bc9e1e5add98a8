-- +goose Up

-- Whose each token is. A token is stored only as its digest.
CREATE TABLE tokens (
    registry         TEXT NOT NULL,
    digest           TEXT NOT NULL,
    claim            TEXT NOT NULL,
    standing         TEXT NOT NULL, -- new, refused or known
    agent            TEXT NOT NULL, -- empty where the registry has no whoami
    own_subscription TEXT NOT NULL,
    PRIMARY KEY (registry, digest)
) STRICT;

-- Local revocations. No sync writes here, so no sync can undo one.
CREATE TABLE revocations (
    registry     TEXT NOT NULL,
    subscription TEXT NOT NULL,
    agent        TEXT NOT NULL, -- empty: everyone
    PRIMARY KEY (registry, subscription, agent)
) STRICT, WITHOUT ROWID;

-- One holder's copy of one subscription. Times are Unix nanoseconds; 0 is never.
CREATE TABLE subscriptions (
    registry   TEXT NOT NULL,
    holder     TEXT NOT NULL, -- an agent, or "token:" and a digest
    id         TEXT NOT NULL,
    active     INTEGER NOT NULL DEFAULT 1,
    generation INTEGER NOT NULL DEFAULT 0, -- 0: no skills are stored
    version    INTEGER NOT NULL DEFAULT 0,
    stamp      TEXT NOT NULL DEFAULT '', -- the registry's, for that version
    revision   INTEGER NOT NULL DEFAULT 0, -- grows when active, the generation or any skill changes
    synced_at  INTEGER NOT NULL DEFAULT 0,
    failed_at  INTEGER NOT NULL DEFAULT 0,
    last_error TEXT NOT NULL DEFAULT '',
    refused    INTEGER NOT NULL DEFAULT 0, -- a 401 or 403 came since the last good sync
    PRIMARY KEY (registry, holder, id)
) STRICT, WITHOUT ROWID;

-- A full fetch and the deltas on top of it. One that no subscription names is
-- being staged, or is garbage.
CREATE TABLE generations (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    subscription TEXT NOT NULL,
    last_body    INTEGER NOT NULL DEFAULT 0 -- later bodies are not committed
) STRICT;

CREATE TABLE bodies (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    generation INTEGER NOT NULL,
    entry      BLOB NOT NULL,
    opening    TEXT NOT NULL,
    content    TEXT NOT NULL
) STRICT;
CREATE INDEX bodies_by_generation ON bodies (generation);

CREATE TABLE files (
    body       INTEGER NOT NULL REFERENCES bodies ON DELETE CASCADE,
    path       TEXT NOT NULL,
    executable INTEGER NOT NULL,
    data       BLOB NOT NULL,
    PRIMARY KEY (body, path)
) STRICT;

-- From a skill's id to its body and, by its key, to its block.
CREATE TABLE skills (
    generation INTEGER NOT NULL,
    id         TEXT NOT NULL,
    sort_key   BLOB NOT NULL,
    body       INTEGER NOT NULL, -- 0: the skill is invalid, and only its fault is kept
    PRIMARY KEY (generation, id)
) STRICT, WITHOUT ROWID;

-- The metadata of a run of skills in listing order. A block never changes: a
-- delta replaces it under a new id.
CREATE TABLE blocks (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    generation INTEGER NOT NULL,
    first_key  BLOB NOT NULL,
    size       INTEGER NOT NULL,
    entries    BLOB NOT NULL,
    openings   BLOB NOT NULL
) STRICT;
CREATE INDEX blocks_in_order ON blocks (generation, first_key, size);
