-- +goose Up

-- Whole bodies are searched. bodies.opening stays, empty in new rows: dropping it would copy every body.
ALTER TABLE blocks DROP COLUMN openings;

-- The files of the search index. Each holds the bodies of one generation whose ids are above
-- after_body and at most last_body. A file that no row names is debris.
CREATE TABLE segments (
    name        TEXT PRIMARY KEY, -- random, so that no other catalog's file is taken for it
    generation  INTEGER NOT NULL REFERENCES generations ON DELETE CASCADE,
    after_body  INTEGER NOT NULL,
    last_body   INTEGER NOT NULL,
    format      TEXT NOT NULL,
    size        INTEGER NOT NULL,
    checksum    INTEGER NOT NULL,
    bodies      INTEGER NOT NULL,
    deleted     INTEGER NOT NULL, -- how many of those bodies have been deleted since
    outdated_at INTEGER NOT NULL -- when the first was; 0 if none was
) STRICT, WITHOUT ROWID;
