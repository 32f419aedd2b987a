-- Lists PostgreSQL's own tables and views:
--     psql -XAtf dialect-postgres/system_tables.sql > dialect-postgres/src/system_tables.txt
-- A line is a schema, a relation and its columns.
SELECT concat_ws(' ', nspname, relname, string_agg(attname, ' ' ORDER BY attnum))
FROM pg_class c
JOIN pg_namespace n ON n.oid = relnamespace
JOIN pg_attribute ON attrelid = c.oid AND attnum > 0
WHERE nspname IN ('pg_catalog', 'information_schema') AND relkind IN ('r', 'v')
GROUP BY nspname, relname
ORDER BY nspname, relname;
