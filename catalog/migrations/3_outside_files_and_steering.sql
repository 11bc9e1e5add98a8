-- +goose Up

-- What a skill's rows in files do not say, if there is anything. Those rows may now have paths that start with ../.
CREATE TABLE layouts (
    body   INTEGER PRIMARY KEY REFERENCES bodies ON DELETE CASCADE,
    dir    TEXT NOT NULL, -- the skill's directory in its repo
    owners BLOB NOT NULL -- JSON: by path, the other skills that a file belongs to
) STRICT;

-- Earlier versions dropped the files outside a skill. No registry gives this stamp, so the next
-- sync fetches everything. The copy is served until then.
UPDATE subscriptions SET stamp = 'before version 3' WHERE stamp != '';

-- The registry's latest steering, to any token of the holder.
CREATE TABLE steering (
    registry    TEXT NOT NULL,
    holder      TEXT NOT NULL,
    stamp       TEXT NOT NULL,
    asked_at    INTEGER NOT NULL, -- when the request began that brought it
    data        BLOB NOT NULL, -- JSON
    holdings    TEXT NOT NULL DEFAULT '', -- a digest of what the registry last heard that the holder has
    reported_at INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (registry, holder)
) STRICT;

-- The global skills that one token was last given. It never gets those that another synced later.
CREATE TABLE token_specs (
    registry TEXT NOT NULL,
    digest   TEXT NOT NULL,
    stamp    TEXT NOT NULL,
    asked_at INTEGER NOT NULL,
    specs    BLOB NOT NULL, -- JSON
    PRIMARY KEY (registry, digest)
) STRICT;
