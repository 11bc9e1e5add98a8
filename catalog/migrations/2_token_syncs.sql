-- +goose Up

-- An agent's tokens share its copy of a subscription, so one token may store skills that another
-- was never given. Bodies have growing ids. A token's horizon is the highest id that existed when
-- the registry last accepted it, and a failing token is served no copy that holds a later body.

-- The horizon for the subscriptions that the token has not tried to sync.
ALTER TABLE tokens ADD COLUMN horizon INTEGER NOT NULL DEFAULT 0;

-- Version 1 did not record which token synced, so only an agent's newest token is trusted with its
-- copies. The others regain them with one good sync.
UPDATE tokens SET horizon = (SELECT coalesce(max(last_body), 0) FROM generations)
WHERE agent = '' OR NOT EXISTS (
    SELECT 1 FROM tokens AS newer
    WHERE newer.registry = tokens.registry AND newer.agent = tokens.agent AND newer.rowid > tokens.rowid
);

-- The registry's latest verdict, to any token of the holder, was token_revoked.
ALTER TABLE subscriptions ADD COLUMN token_revoked INTEGER NOT NULL DEFAULT 0;

-- How one token's own syncs of one subscription went. The columns of the same names in
-- subscriptions tell of the latest sync by any token, and apply to a token without a row here.
CREATE TABLE token_syncs (
    registry      TEXT NOT NULL,
    digest        TEXT NOT NULL,
    id            TEXT NOT NULL, -- the subscription's
    horizon       INTEGER NOT NULL,
    synced_at     INTEGER NOT NULL,
    failed_at     INTEGER NOT NULL DEFAULT 0,
    last_error    TEXT NOT NULL DEFAULT '',
    refused       INTEGER NOT NULL DEFAULT 0,
    token_revoked INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (registry, digest, id)
) STRICT, WITHOUT ROWID;
