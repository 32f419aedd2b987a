-- Lists the types and functions of the extensions that come with PostgreSQL. Run it in an empty database:
--     psql -XAtqf dialect-postgres/extensions.sql > dialect-postgres/src/extensions.txt
-- A line is `extension|names`.
BEGIN;
DO $$
DECLARE
    extension text;
BEGIN
    FOR extension IN SELECT name FROM pg_available_extensions WHERE installed_version IS NULL LOOP
        EXECUTE format('CREATE EXTENSION IF NOT EXISTS %I CASCADE', extension);
    END LOOP;
END $$;
WITH members AS (
    SELECT DISTINCT extname, coalesce(typname, proname, opcname) AS name
    FROM pg_extension e
    JOIN pg_depend ON refobjid = e.oid AND deptype = 'e'
    LEFT JOIN pg_type t ON t.oid = objid AND typcategory <> 'A' AND typname !~ '^(g|_)'
    LEFT JOIN pg_opclass o ON o.oid = objid AND NOT opcdefault
    -- Left out: the plumbing of types, operators and indexes, and overloads of built-in functions.
    LEFT JOIN pg_proc p ON p.oid = objid
        AND NOT (proargtypes::oid[] || prorettype) && ARRAY['internal', 'cstring']::regtype[]::oid[]
        AND proname !~ '(_eq|_ne|_lt|_le|_gt|_ge|_cmp|_send|_dist|_op|_hash|_extended)$|^(is|bt)[nl]'
        AND proname NOT IN (SELECT proname FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace)
    WHERE extname <> 'plpgsql' AND coalesce(typname, proname, opcname) IS NOT NULL
)
SELECT extname, string_agg(name, ' ' ORDER BY name)
FROM (SELECT *, (row_number() OVER (PARTITION BY extname ORDER BY name) - 1) / 6 AS line FROM members) m
GROUP BY extname, line
ORDER BY extname, line;
ROLLBACK;
