-- The columns of every table, view and composite type. One that has none still has a row.
SELECT nspname::text, relname::text, relkind = 'c' AS is_type, attname::text,
    format_type(atttypid, atttypmod) AS type, attnotnull,
    attgenerated <> '' AS is_generated,
    attgenerated = 'v' AS is_virtual,
    attidentity <> '' AS is_identity,
    attidentity = 'a' AS is_always,
    atthasdef AND attgenerated = '' OR attidentity <> '' AS has_default,
    coalesce(description, '') AS comment
FROM pg_class c
JOIN pg_namespace n ON n.oid = relnamespace
LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
LEFT JOIN pg_description ON objoid = c.oid AND classoid = 'pg_class'::regclass AND objsubid = attnum
WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'c') AND relpersistence <> 't'
ORDER BY c.oid, attnum
