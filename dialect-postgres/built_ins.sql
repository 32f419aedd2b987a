-- Lists PostgreSQL's built-in functions:
--     psql -XAtf dialect-postgres/built_ins.sql > dialect-postgres/src/built_ins.txt
-- A line is `class|volatility|names|columns`. Columns are `-` for one and `?` for a record that the call defines.
WITH overloads AS (
    SELECT p.oid, proname, prokind, proretset, provolatile, coalesce(
        (SELECT string_agg(name, ' ' ORDER BY n)
         FROM unnest(proargnames, proargmodes) WITH ORDINALITY AS a (name, mode, n) WHERE mode IN ('o', 'b', 't')),
        (SELECT string_agg(attname, ' ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = typrelid AND attnum > 0),
        CASE WHEN prorettype = 'record'::regtype THEN '?' ELSE '-' END) AS columns
    FROM pg_proc p JOIN pg_type t ON t.oid = prorettype
    WHERE pronamespace = 'pg_catalog'::regnamespace
      -- The server's own plumbing: input and output, operators, index support and the steps of aggregates.
      AND NOT (proargtypes::oid[] || prorettype) && ARRAY['internal', 'cstring', 'trigger']::regtype[]::oid[]
      AND (prokind = 'a'
        OR obj_description(p.oid, 'pg_proc') !~ '^(implementation of|I/O|aggregate|hash$|less-equal-greater|for use by)')
), functions AS (
    SELECT proname,
        CASE WHEN bool_and(prokind = 'a') THEN 'aggregate' WHEN bool_or(proretset) THEN 'rows' ELSE 'scalar' END AS class,
        CASE WHEN bool_or(provolatile = 'v') THEN 'volatile' WHEN bool_or(provolatile = 's') THEN 'stable' ELSE 'pure' END
            AS volatility,
        (array_agg(columns ORDER BY oid))[1] AS columns
    FROM overloads GROUP BY proname
)
SELECT class, volatility, string_agg(proname, ' ' ORDER BY proname), columns
FROM (SELECT *, (row_number() OVER (PARTITION BY class, volatility, columns ORDER BY proname) - 1) / 8 AS line FROM functions) f
GROUP BY class, volatility, columns, line
ORDER BY class, volatility, columns COLLATE "C", line;
