-- Writers share no lock, and never hold one while they wait for a client: each change is a single statement.

DELETE FROM documents WHERE kind IN ('replica', 'hold', 'letter', 'acting_turn');

-- The server's timeline when it was last seen, and whether its standby was then sure to have every commit.
ALTER TABLE store ADD timeline TEXT, ADD is_synchronous BOOLEAN NOT NULL DEFAULT false;
-- The answer to each writer's last group, which it gets again if it sends that group again.
ALTER TABLE writers ADD conflicts BIGINT[], ADD event_seqs BIGINT[];

CREATE SEQUENCE run_numbers;
CREATE SEQUENCE prompt_numbers;

CREATE FUNCTION resume_numbering() RETURNS void LANGUAGE sql AS $$
    SELECT setval('run_numbers', 1 + greatest(0, max(number), (SELECT number FROM marks WHERE name = 'runs')), false)
    FROM runs;
    SELECT setval('prompt_numbers', 1 + greatest(0, max(number), (SELECT number FROM marks WHERE name = 'prompts')), false)
    FROM prompts;
$$;
SELECT resume_numbering();

-- Audit entries, from their commit until they are chained.
CREATE TABLE unsealed (
    id           BIGINT PRIMARY KEY GENERATED ALWAYS AS IDENTITY,
    principal    TEXT   NOT NULL,
    at           BIGINT NOT NULL,
    action       TEXT   NOT NULL,
    run          TEXT,
    payload_hash BYTEA  NOT NULL,
    payload      TEXT   NOT NULL
) WITH (vacuum_truncate = false);

-- A replica is alive exactly while it has a row. An id is never used again.
CREATE TABLE replicas (
    id    TEXT   PRIMARY KEY,
    until BIGINT NOT NULL,
    body  TEXT   NOT NULL
);

CREATE TABLE locks (
    name    TEXT PRIMARY KEY,
    replica TEXT NOT NULL REFERENCES replicas ON DELETE CASCADE,
    -- Tells one taking of the lock from the next.
    token   TEXT NOT NULL
);

-- The turns of chat that move a run. Times are the replicas' own, in microseconds.
CREATE TABLE turns (
    conversation TEXT   NOT NULL,
    id           TEXT   NOT NULL,
    replica      TEXT   NOT NULL,
    since        BIGINT NOT NULL,
    ended        BIGINT,
    PRIMARY KEY (conversation, id)
);

CREATE TABLE letters (
    id   TEXT   PRIMARY KEY,
    at   BIGINT NOT NULL,
    body TEXT   NOT NULL
);

CREATE FUNCTION millis() RETURNS BIGINT LANGUAGE sql AS 'SELECT (extract(epoch FROM clock_timestamp()) * 1000)::int8';

CREATE FUNCTION timeline() RETURNS TEXT LANGUAGE sql AS 'SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)';

-- A new timeline means that a standby was promoted, or the database recovered to an earlier time. If commits may have
-- been lost in that, whatever was left to do may have been done. It is marked, fenced and made due.
CREATE FUNCTION notice_failover() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    seen store;
    -- Of several standbys, the one that is promoted need not be the one that was waited for.
    is_safe BOOLEAN := current_setting('synchronous_standby_names') <> ''
        AND current_setting('synchronous_commit') IN ('on', 'remote_apply')
        AND (SELECT count(*) FROM pg_stat_replication) <= 1;
BEGIN
    IF pg_is_in_recovery() THEN
        RETURN;
    END IF;
    SELECT * INTO seen FROM store WHERE timeline IS DISTINCT FROM timeline() OR is_synchronous <> is_safe FOR UPDATE;
    IF NOT FOUND THEN
        RETURN;
    END IF;
    IF seen.timeline <> timeline() AND NOT seen.is_synchronous THEN
        UPDATE runs SET lease_owner = 'failed over', epoch = epoch + 1, wake_at = 0
        WHERE status IN ('running', 'waiting', 'uncertain');
        UPDATE documents SET principal = 'failed over', version = version + 1
        WHERE kind = 'offer' OR kind = 'schedule' AND due_at <= millis();
        -- As after a restore: no message is read twice, and no cursor is ahead of the events to come.
        DELETE FROM documents WHERE kind = 'telegram_update';
        INSERT INTO marks VALUES ('events', millis()) ON CONFLICT (name) DO UPDATE SET number = millis();
    END IF;
    UPDATE store SET timeline = timeline(), is_synchronous = is_safe;
END
$$;

-- `place` is that of the write, in its group, which expects something of the row. -1 expects that there is none.
CREATE TYPE run_change AS (
    place BIGINT, id TEXT COLLATE "C", expected_seq BIGINT, expected_epoch BIGINT, seq BIGINT, epoch BIGINT, status TEXT,
    lease_owner TEXT, wake_at BIGINT, updated_at BIGINT,
    workflow TEXT, requester TEXT, origin TEXT, triggered_by TEXT, created_at BIGINT
);
CREATE TYPE new_record AS (
    run TEXT COLLATE "C", seq BIGINT, principal TEXT, at BIGINT, step TEXT, attempt BIGINT, body TEXT
);
-- One with a body is new. Any other is expected to be pending.
CREATE TYPE prompt_change AS (
    place BIGINT, id TEXT COLLATE "C", status TEXT, closed_by TEXT, closed_at BIGINT,
    run TEXT, kind TEXT, requester TEXT, conversation TEXT, created_at BIGINT, body TEXT
);
-- It is deleted if there are `deletes`, and then stored if there are `puts`. Version 0 is a document that is not there.
CREATE TYPE document_change AS (
    place BIGINT, kind TEXT COLLATE "C", key TEXT COLLATE "C", expected BIGINT, deletes BIGINT, puts BIGINT,
    principal TEXT, due_at BIGINT, body TEXT
);
CREATE TYPE new_event AS (conversation TEXT COLLATE "C", principal TEXT, at BIGINT, body TEXT);
CREATE TYPE new_entry AS (principal TEXT, at BIGINT, action TEXT, run TEXT, payload_hash BYTEA, payload TEXT);

-- Locks the rows that a group changes, in the order of their keys. If each is as expected, it makes the changes and
-- gives the events' numbers. Otherwise it changes nothing, and gives the places of the writes that conflict.
CREATE FUNCTION commit_group(
    known_format BIGINT, writer BIGINT, group_serial BIGINT, run_changes run_change[], new_records new_record[],
    prompt_changes prompt_change[], document_changes document_change[], new_events new_event[], new_entries new_entry[],
    OUT lost BIGINT[], OUT seqs BIGINT[]
) LANGUAGE plpgsql AS $$
DECLARE
    seen store;
BEGIN
    SELECT * INTO STRICT seen FROM store;
    IF seen.format > known_format THEN
        RAISE '%', seen.format USING ERRCODE = 'SY001';
    ELSIF seen.timeline IS DISTINCT FROM timeline() THEN
        PERFORM notice_failover();
    END IF;

    INSERT INTO writers VALUES (writer, group_serial, now()) ON CONFLICT (id) DO UPDATE
    SET serial = group_serial, at = now(), conflicts = NULL, event_seqs = NULL WHERE writers.serial < group_serial;
    IF NOT FOUND THEN
        -- It writes, so that this answer waits for a synchronous standby as the first did.
        UPDATE writers SET at = now() WHERE id = writer RETURNING conflicts, event_seqs INTO lost, seqs;
        RETURN;
    END IF;

    lost := ARRAY (
        SELECT place FROM unnest(run_changes) AS it WHERE NOT coalesce(
            (SELECT seq = coalesce(it.expected_seq, seq) AND epoch = it.expected_epoch FROM runs WHERE id = it.id
             FOR NO KEY UPDATE),
            expected_epoch = -1)
        UNION ALL
        SELECT place FROM unnest(prompt_changes) AS it WHERE NOT coalesce(
            (SELECT it.body IS NULL AND status = 'pending' FROM prompts WHERE id = it.id FOR NO KEY UPDATE),
            body IS NOT NULL)
        UNION ALL
        SELECT place FROM unnest(document_changes) AS it
        WHERE coalesce((SELECT version FROM documents WHERE kind = it.kind AND key = it.key FOR UPDATE), 0) <> expected
    );
    IF cardinality(lost) > 0 THEN
        UPDATE writers SET conflicts = lost WHERE id = writer;
        RETURN;
    END IF;

    IF cardinality(run_changes) > 0 THEN
        INSERT INTO runs
        SELECT nextval('run_numbers'), id, workflow, requester, origin, triggered_by, coalesce(status, 'running'), seq,
            epoch, lease_owner, wake_at, created_at, coalesce(updated_at, created_at)
        FROM unnest(run_changes) WHERE expected_epoch = -1 ORDER BY place;
        UPDATE runs SET seq = coalesce(it.seq, runs.seq), epoch = it.epoch, status = coalesce(it.status, runs.status),
            lease_owner = CASE WHEN it.status IS NULL THEN runs.lease_owner ELSE it.lease_owner END,
            wake_at = CASE WHEN it.status IS NULL THEN runs.wake_at ELSE it.wake_at END,
            updated_at = coalesce(it.updated_at, runs.updated_at)
        FROM (SELECT * FROM unnest(run_changes) WHERE expected_epoch <> -1) AS it WHERE runs.id = it.id;
        INSERT INTO records
        SELECT (SELECT number << 32 FROM runs WHERE id = it.run) + seq, principal, at, step, attempt, body
        FROM unnest(new_records) AS it;
    END IF;

    IF cardinality(prompt_changes) > 0 THEN
        INSERT INTO prompts
        SELECT nextval('prompt_numbers'), id, run, kind, status, requester, conversation, created_at, closed_by,
            closed_at, body
        FROM unnest(prompt_changes) WHERE body IS NOT NULL ORDER BY place;
        UPDATE prompts SET status = it.status, closed_by = it.closed_by, closed_at = it.closed_at
        FROM unnest(prompt_changes) AS it WHERE it.body IS NULL AND prompts.id = it.id;
    END IF;

    IF cardinality(document_changes) > 0 THEN
        DELETE FROM documents USING unnest(document_changes) AS it
        WHERE deletes > 0 AND expected IS DISTINCT FROM 0 AND documents.kind = it.kind AND documents.key = it.key;
        -- What is not there cannot be locked. If another writer gets in first, this fails, and the group is sent again.
        INSERT INTO documents SELECT kind, key, puts, principal, due_at, body FROM unnest(document_changes)
        WHERE puts > 0 AND expected = 0;
        INSERT INTO documents SELECT kind, key, puts, principal, due_at, body FROM unnest(document_changes)
        WHERE puts > 0 AND expected IS DISTINCT FROM 0
        ON CONFLICT (kind, key) DO UPDATE SET version = documents.version + excluded.version,
            principal = excluded.principal, due_at = excluded.due_at, body = excluded.body;
    END IF;

    IF cardinality(new_events) > 0 THEN
        -- A conversation's events commit in the order of their numbers, so a reader that follows them misses none.
        PERFORM pg_advisory_xact_lock(x'53617973'::int, slot)
        FROM (SELECT DISTINCT hashtext(conversation) & 2047 AS slot FROM unnest(new_events) ORDER BY slot) AS slots;
        WITH numbered AS (
            SELECT it.*, row_number() OVER (PARTITION BY conversation ORDER BY ordinality) + greatest(0,
                (SELECT number FROM marks WHERE name = 'events'),
                (SELECT number FROM marks WHERE name = 'events/' || it.conversation),
                (SELECT seq FROM events WHERE conversation = it.conversation ORDER BY seq DESC LIMIT 1)) AS seq
            FROM unnest(new_events) WITH ORDINALITY AS it
        ), stored AS (INSERT INTO events SELECT conversation, seq, principal, at, body FROM numbered)
        UPDATE writers SET event_seqs = ARRAY (SELECT seq FROM numbered ORDER BY ordinality) WHERE id = writer
        RETURNING event_seqs INTO seqs;
    END IF;

    INSERT INTO unsealed (principal, at, action, run, payload_hash, payload) SELECT * FROM unnest(new_entries);
END
$$;

-- Moves entries to the end of the chain, and says how many. That is none if it no longer ends at `chain_end`.
CREATE FUNCTION seal(chain_end BIGINT, ids BIGINT[], hashes BYTEA[]) RETURNS BIGINT LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_advisory_xact_lock(x'536179736f53656c'::int8);
    IF coalesce((SELECT seq FROM audit ORDER BY seq DESC LIMIT 1), 0) <> chain_end THEN
        RETURN 0;
    END IF;
    WITH moved AS (
        DELETE FROM unsealed USING unnest(ids, hashes) WITH ORDINALITY AS it (id, hash, place)
        WHERE unsealed.id = it.id
        RETURNING chain_end + place, principal, at, action, run, payload_hash, hash, payload
    )
    INSERT INTO audit SELECT * FROM moved;
    RETURN cardinality(ids);
END
$$;
