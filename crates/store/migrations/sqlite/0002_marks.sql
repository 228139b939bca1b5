-- The highest number that retention has removed, so that it is never given out again. The name is `runs`, `prompts`
-- or, for events, `events/` and the conversation. `events` alone is a restore's, and counts for every conversation.
CREATE TABLE marks (
    name   TEXT    PRIMARY KEY,
    number INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- A row here means that the store was copied to PostgreSQL, and must never move a run again.
CREATE TABLE retirement (
    -- Where the copy is, without a password.
    place     TEXT    NOT NULL,
    -- What the copy knows this store by.
    id        INTEGER NOT NULL,
    -- 0 until the copy is known to have committed.
    confirmed INTEGER NOT NULL
) STRICT;
