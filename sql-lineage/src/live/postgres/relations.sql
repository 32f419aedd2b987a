SELECT nspname::text, relname::text, relkind::text, relispartition, relreplident::text,
    pg_get_expr((SELECT relpartbound FROM pg_class WHERE oid = r.oid), r.oid) AS bound,
    format_type(nullif(reloftype, 0), NULL) AS of_type,
    ARRAY(SELECT inhparent::regclass::text FROM pg_inherits WHERE inhrelid = r.oid ORDER BY inhseqno) AS parents,
    ARRAY(
        SELECT attname::text FROM pg_attribute
        WHERE attrelid = r.oid AND attnum > 0 AND NOT attisdropped AND attislocal
    ) AS local_columns,
    -- The server records each column of a partition key, or of an expression in one, as internal to its table.
    CASE relkind WHEN 'p' THEN ARRAY(
        SELECT attname::text FROM pg_depend JOIN pg_attribute ON attrelid = objid AND attnum = objsubid
        WHERE classid = 'pg_class'::regclass AND objid = r.oid AND refobjid = r.oid AND deptype = 'i'
    ) END AS partition_key,
    coalesce(not_nulls.names, '{}') AS not_null_names,
    coalesce(not_nulls.columns, '{}') AS not_null_columns,
    (SELECT c.relname::text FROM pg_index JOIN pg_class c ON c.oid = indexrelid
     WHERE indrelid = r.oid AND indisreplident) AS identity_index
FROM own_relations r,
LATERAL (
    SELECT array_agg(conname::text) AS names, array_agg(attname::text) AS columns
    FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = conkey[1]
    WHERE conrelid = r.oid AND contype = 'n' AND conislocal
        AND conname::text <> format('%s_%s_not_null', relname, attname)
) not_nulls
WHERE relkind IN ('r', 'p', 'v', 'm', 'f')
ORDER BY r.oid
