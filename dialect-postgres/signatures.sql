-- Lists the server's own types, casts, operators and functions. Run it in an empty database:
--     psql -XAtqf dialect-postgres/signatures.sql > dialect-postgres/src/signatures.txt
-- `lineage-core/src/typing/signatures.rs` describes the lines.
CREATE FUNCTION pg_temp.shown(type_id oid) RETURNS text LANGUAGE sql
    RETURN CASE WHEN type_id = '"any"'::regtype THEN 'any' ELSE format_type(type_id, NULL) END;

SELECT format('type %s|%s%s', pg_temp.shown(oid), typcategory, CASE WHEN typispreferred THEN '*' END)
FROM pg_type
WHERE typnamespace = 'pg_catalog'::regnamespace AND typtype <> 'c' AND typname !~ '^_'
ORDER BY 1;

SELECT format('cast %s|%s', pg_temp.shown(castsource),
    string_agg(format('%s>%s', castcontext, pg_temp.shown(casttarget)), ';' ORDER BY casttarget))
FROM pg_cast
WHERE castsource <> casttarget
GROUP BY castsource
ORDER BY 1;

SELECT format('operator %s|%s', oprname, string_agg(
    format('%s>%s', concat_ws(',', pg_temp.shown(nullif(oprleft, 0)), pg_temp.shown(oprright)), pg_temp.shown(oprresult)),
    ';' ORDER BY oid))
FROM pg_operator
GROUP BY oprname
ORDER BY 1;

WITH catalogued AS (
    SELECT oid, proname::text,
        -- No one calls the plumbing of types, operators and indexes, so its names are enough.
        proname ~ '^(binary_upgrade|pg_stat_get)_|_(in|out|recv|send)$|send$'
            OR (proargtypes::oid[] || prorettype) && ARRAY['internal', 'cstring']::regtype[]::oid[]
            OR proname !~ '^(array|json|jsonb)_'
                AND obj_description(oid, 'pg_proc') ~ '^(implementation of|aggregate \w+ function|less-equal|hash|deprecated)'
            AS is_plumbing,
        format('%s>%s', (
            SELECT string_agg(CASE
                WHEN n = pronargs AND provariadic <> 0 THEN pg_temp.shown(provariadic) || '+'
                ELSE pg_temp.shown(type_id) END || CASE WHEN n > pronargs - pronargdefaults THEN '?' ELSE '' END, ',' ORDER BY n)
            FROM unnest(proargtypes::oid[]) WITH ORDINALITY AS arguments (type_id, n)
        ), pg_temp.shown(prorettype)) AS signature
    FROM pg_proc
    WHERE pronamespace = 'pg_catalog'::regnamespace
),
-- The grammar reads these itself, and their arguments are not those of a function of that name.
of_grammar (proname, signature) AS (
    VALUES ('extract', (
            SELECT string_agg(pg_temp.shown(proargtypes[1]) || '>numeric', ';' ORDER BY oid) FROM pg_proc WHERE proname = 'extract'
        )),
        ('trim', 'text+>text;bytea+>bytea'), ('position', 'any+>integer'), ('grouping', 'any+>integer'),
        ('substring', 'text,any+>text;bytea,any+>bytea;bit,any+>bit'),
        ('overlay', 'text,any+>text;bytea,any+>bytea;bit,any+>bit'),
        ('current_date', '>date'), ('current_user', '>name'), ('session_user', '>name'), ('current_schema', '>name'),
        ('current_timestamp', 'integer?>timestamp with time zone'),
        ('localtimestamp', 'integer?>timestamp without time zone'),
        ('current_time', 'integer?>time with time zone'), ('localtime', 'integer?>time without time zone'),
        ('unnest', 'anyarray>anyelement;anymultirange>anyrange;tsvector>record;any,any+>record'),
        ('normalize', ''), ('overlaps', ''), ('xmlexists', ''), ('json', ''), ('json_object', '')
),
functions AS (
    SELECT proname, CASE WHEN NOT bool_and(coalesce(is_plumbing, false)) THEN string_agg(signature, ';' ORDER BY oid) END
    FROM catalogued
    WHERE proname NOT IN (SELECT proname FROM of_grammar)
    GROUP BY proname
    UNION ALL
    TABLE of_grammar
)
SELECT format('function %s|%s', proname, signatures) FROM functions AS f (proname, signatures) ORDER BY 1;
