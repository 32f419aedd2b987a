-- The indexes on plain columns. The first `indnkeyatts` columns are keys, and the others are those of INCLUDE.
SELECT nspname::text, r.relname::text, i.relname::text AS index, contype::text, indisunique, indnkeyatts, indimmediate,
    ARRAY(
        SELECT extname::text FROM pg_depend JOIN pg_extension e ON e.oid = refobjid JOIN pg_opclass o ON o.oid = objid
        WHERE classid = 'pg_opclass'::regclass AND objid = ANY (indclass::oid[]) AND deptype = 'e' AND NOT opcdefault
    ) AS extensions,
    ARRAY(
        SELECT attname::text FROM unnest(indkey) WITH ORDINALITY AS k (number, position)
        JOIN pg_attribute ON attrelid = indrelid AND attnum = number ORDER BY position
    ) AS columns
FROM own_relations r
JOIN pg_index ON indrelid = r.oid
JOIN pg_class i ON i.oid = indexrelid
LEFT JOIN pg_constraint ON conrelid = r.oid AND conindid = i.oid AND contype IN ('p', 'u', 'x')
WHERE indexprs IS NULL AND indpred IS NULL
ORDER BY i.oid
