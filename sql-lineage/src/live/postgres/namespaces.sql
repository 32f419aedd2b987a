SELECT nspname::text FROM own_schemas ORDER BY oid
