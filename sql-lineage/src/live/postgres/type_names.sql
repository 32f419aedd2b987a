-- The types that a schema can hold: the user's, and the row type of every table.
SELECT nspname::text, typname::text FROM own_types
UNION ALL
SELECT nspname::text, relname::text FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace
WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
