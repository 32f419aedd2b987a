-- The server has no function that gives the text of a foreign table. Creating one anew cuts it from its parents.
SELECT name, concat(
    format('CREATE FOREIGN TABLE %s (%s) SERVER %I', name, columns, srvname),
    (SELECT ' OPTIONS (' || string_agg(format('%I %L', option_name, option_value), ', ') || ')'
     FROM pg_options_to_table(ftoptions)),
    (SELECT string_agg(CASE WHEN relispartition
        THEN format(E';\nALTER TABLE %s ATTACH PARTITION %s %s', inhparent::regclass, name, pg_get_expr(relpartbound, r.oid))
        ELSE format(E';\nALTER TABLE %s INHERIT %s', name, inhparent::regclass) END, '' ORDER BY inhseqno)
     FROM pg_inherits WHERE inhrelid = r.oid)) AS sql
FROM own_relations r
JOIN pg_foreign_table ON ftrelid = r.oid
JOIN pg_foreign_server s ON s.oid = ftserver,
LATERAL (
    SELECT string_agg(concat(
        format('%I %s', attname, format_type(atttypid, atttypmod)),
        (SELECT ' OPTIONS (' || string_agg(format('%I %L', option_name, option_value), ', ') || ')'
         FROM pg_options_to_table(attfdwoptions)),
        CASE WHEN attnotnull THEN ' NOT NULL' END), ', ' ORDER BY attnum) AS columns
    FROM pg_attribute WHERE attrelid = r.oid AND attnum > 0 AND NOT attisdropped
) listed
