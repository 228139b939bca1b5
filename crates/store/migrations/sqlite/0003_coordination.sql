-- A backup of a PostgreSQL store held its replicas' leases, locks and letters as documents.
DELETE FROM documents WHERE kind IN ('replica', 'hold', 'letter', 'acting_turn');
