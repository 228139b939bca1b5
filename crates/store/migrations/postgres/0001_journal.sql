-- The tables have the columns of those in SQLite, whose migrations explain them. Keys sort by their bytes.

-- Its one row is also the lock that writers take in turn.
CREATE TABLE store (
    format      BIGINT NOT NULL,
    -- The id under which the SQLite store that this was copied from is retired.
    copied_from BIGINT
);
INSERT INTO store (format) VALUES (0);

-- The last group that each process committed. It settles a commit whose answer was lost.
CREATE TABLE writers (
    id     BIGINT      PRIMARY KEY,
    serial BIGINT      NOT NULL,
    at     TIMESTAMPTZ NOT NULL
);

CREATE TABLE runs (
    number       BIGINT PRIMARY KEY,
    id           TEXT   COLLATE "C" NOT NULL UNIQUE,
    workflow     TEXT   COLLATE "C" NOT NULL,
    requester    TEXT   COLLATE "C" NOT NULL,
    origin       TEXT   COLLATE "C" NOT NULL,
    triggered_by TEXT   COLLATE "C",
    status       TEXT   COLLATE "C" NOT NULL,
    seq          BIGINT NOT NULL,
    epoch        BIGINT NOT NULL,
    lease_owner  TEXT   COLLATE "C",
    wake_at      BIGINT,
    created_at   BIGINT NOT NULL,
    updated_at   BIGINT NOT NULL
) WITH (fillfactor = 90, autovacuum_vacuum_scale_factor = 0.02);

-- Listings order by `number + 0`, so that the planner cannot choose the primary key for them.
CREATE INDEX runs_by_status    ON runs (status, origin, (number + 0));
CREATE INDEX runs_by_requester ON runs (requester, status, origin, (number + 0));
CREATE INDEX runs_by_workflow  ON runs (workflow, status, origin, (number + 0));
CREATE INDEX runs_by_trigger   ON runs (triggered_by, status, origin, (number + 0)) WHERE triggered_by IS NOT NULL;
CREATE INDEX runs_by_creation  ON runs (created_at, number);
CREATE INDEX runs_by_wake      ON runs (wake_at) WHERE wake_at IS NOT NULL;

CREATE TABLE records (
    key       BIGINT PRIMARY KEY,
    principal TEXT   NOT NULL,
    at        BIGINT NOT NULL,
    step      TEXT,
    attempt   BIGINT,
    body      TEXT   NOT NULL
);

CREATE TABLE prompts (
    number       BIGINT PRIMARY KEY,
    id           TEXT   COLLATE "C" NOT NULL UNIQUE,
    run          TEXT   COLLATE "C" NOT NULL,
    kind         TEXT   COLLATE "C" NOT NULL,
    status       TEXT   COLLATE "C" NOT NULL,
    requester    TEXT   COLLATE "C" NOT NULL,
    conversation TEXT   COLLATE "C",
    created_at   BIGINT NOT NULL,
    closed_by    TEXT,
    closed_at    BIGINT,
    body         TEXT   NOT NULL
) WITH (autovacuum_vacuum_scale_factor = 0.02);

CREATE INDEX prompts_by_status       ON prompts (status, kind, (number + 0));
CREATE INDEX prompts_by_requester    ON prompts (requester, status, kind, (number + 0));
CREATE INDEX prompts_by_conversation ON prompts (conversation, status, kind, (number + 0)) WHERE conversation IS NOT NULL;

CREATE TABLE shelves (
    listing TEXT COLLATE "C" NOT NULL,
    status  TEXT COLLATE "C" NOT NULL,
    class   TEXT COLLATE "C" NOT NULL,
    PRIMARY KEY (listing, status, class)
);

CREATE FUNCTION shelve() RETURNS trigger LANGUAGE plpgsql SET search_path FROM CURRENT AS $$
BEGIN
    IF TG_TABLE_NAME = 'runs' THEN
        INSERT INTO shelves SELECT DISTINCT 'runs', status, origin FROM changed ON CONFLICT DO NOTHING;
    ELSE
        INSERT INTO shelves SELECT DISTINCT 'prompts', status, kind FROM changed ON CONFLICT DO NOTHING;
    END IF;
    RETURN NULL;
END
$$;

CREATE TRIGGER shelve_new     AFTER INSERT ON runs    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION shelve();
CREATE TRIGGER shelve_changed AFTER UPDATE ON runs    REFERENCING NEW TABLE AS changed EXECUTE FUNCTION shelve();
CREATE TRIGGER shelve_new     AFTER INSERT ON prompts REFERENCING NEW TABLE AS changed EXECUTE FUNCTION shelve();
CREATE TRIGGER shelve_changed AFTER UPDATE ON prompts REFERENCING NEW TABLE AS changed EXECUTE FUNCTION shelve();

CREATE TABLE events (
    conversation TEXT   COLLATE "C" NOT NULL,
    seq          BIGINT NOT NULL,
    principal    TEXT   NOT NULL,
    at           BIGINT NOT NULL,
    body         TEXT   NOT NULL,
    PRIMARY KEY (conversation, seq)
);

CREATE TABLE audit (
    seq          BIGINT PRIMARY KEY,
    principal    TEXT   NOT NULL,
    at           BIGINT NOT NULL,
    action       TEXT   NOT NULL,
    run          TEXT   COLLATE "C",
    payload_hash BYTEA  NOT NULL,
    hash         BYTEA  NOT NULL,
    payload      TEXT
);

CREATE TABLE documents (
    kind      TEXT   COLLATE "C" NOT NULL,
    key       TEXT   COLLATE "C" NOT NULL,
    version   BIGINT NOT NULL,
    principal TEXT   NOT NULL,
    due_at    BIGINT,
    body      TEXT   NOT NULL,
    PRIMARY KEY (kind, key)
);

CREATE INDEX documents_by_due ON documents (kind, due_at) WHERE due_at IS NOT NULL;
