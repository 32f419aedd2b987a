SELECT pg_advisory_xact_lock($1, lock) FROM unnest($2::int[]) AS lock
